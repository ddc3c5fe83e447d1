"""labels.csv, and the curve of how many examples a label needs."""

from dataclasses import replace

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import multilabel_confusion_matrix

from tailwise.data.dataset import Schema
from tailwise.ranking import load_rankings
from tailwise.report.chapters.examples import Point, needed
from tailwise.report.page import labels as on_page
from tests.report.runs import FAIR, STRONG, WEAK, MadeUpRun, contents_of, page_of, read
from tests.support import toy_data

TOY = toy_data()
TEXTS = [f"=secret\n{row} " + "long " * 60 for row in range(len(TOY.test))]
DATA = replace(
    TOY,
    test=replace(TOY.test, texts=TEXTS, ids=[f"00{row}@private" for row in range(len(TEXTS))]),
    schema=Schema(label_base=1, label_names=[f"={at},NA" for at in range(30)]),
)
TRUTH = DATA.test.Y.toarray() > 0


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    made = MadeUpRun(tmp_path_factory.mktemp("labels"), show={"texts": True})
    return made.add("one", {"br": FAIR, "tail": FAIR}, data=DATA).finish()


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    skills = {"br": FAIR, "own": STRONG, "br/equal-terms": FAIR, "br/plug-in": WEAK}
    made = MadeUpRun(tmp_path_factory.mktemp("seeded")).add("two", skills, seeds=(0, 1, 2))
    return made.add("two", {"br": WEAK}, "xc1").finish()


@pytest.mark.parametrize("labels", ["all", "tail"])
def test_each_line_against_peers_and_a_slow_count(run, labels):
    ranking = load_rankings(run / "work/one/default/0.ranking")[0][
        "all" if labels == "all" else "tail@0.25"
    ]
    chosen = np.zeros_like(TRUTH)
    np.put_along_axis(chosen, ranking.labels, True, axis=1)
    confusion = multilabel_confusion_matrix(TRUTH, chosen)
    lines = read(run / "labels.csv").query(f"method == 'br' and labels == {labels!r}")
    assert lines["label"].astype(int).tolist() == (ranking.label_set + 1).tolist()
    for at, line in zip(ranking.label_set, lines.to_dict("records"), strict=True):
        (_, wrong), (missed, hits) = confusion[at]
        counts = [int(line[x]) for x in ("train_rows", "test_rows", "suggested", "hits")]
        assert counts == [DATA.train.label_counts[at], hits + missed, hits + wrong, hits]
        assert line["name"] == f"'={at},NA"
        for name, trials in (("precision", hits + wrong), ("recall", hits + missed)):
            found = [line[name + end] for end in ("", "_low", "_high")]
            if trials:
                expected = hits / trials, *binomtest(hits, trials).proportion_ci(method="wilson")
                assert np.array(found, float) == pytest.approx(100 * np.array(expected), abs=1e-4)
            else:
                assert found == ["", "", ""]
        true, said = TRUTH[:, at], chosen[:, at]
        for name, rows in (("hit", true & said), ("missed", true & ~said), ("wrong", said & ~true)):
            assert line[f"{name}_rows"] == " ".join(map(str, np.flatnonzero(rows)[:2] + 1))
        instead = ranking.labels[np.flatnonzero(true & ~said)[:2]] + 1
        assert line["suggested_instead"] == "|".join(" ".join(map(str, x)) for x in instead)


def test_over_seeds_the_lines_add_up_to_the_metrics(seeded):
    keys = ["method", "variant", "labels"]
    metrics = pd.read_csv(seeded / "metrics.csv").query("split == 'default'")
    metrics = metrics.groupby([*keys, "metric"])["percent"].mean()
    groups = dict(list(pd.read_csv(seeded / "labels.csv").groupby(keys)))
    plain = {(method, "default", x) for method in ("br", "own") for x in ("all", "tail")}
    assert groups.keys() == {*plain, ("br", "equal-terms", "tail")}
    for key, lines in groups.items():
        hits, expected = 100 * lines["hits"].sum(), metrics[key]
        assert hits / lines["suggested"].sum() == pytest.approx(expected["P@5"], abs=1e-3)
        assert hits / lines["test_rows"].sum() == pytest.approx(expected["recall@5-micro"], 1e-4)
        assert lines["f"].mean() == pytest.approx(expected["macro-F1@5"], abs=1e-3)


def test_a_sample_is_its_rows_id_text_and_labels(run):
    samples = read(run / "label_samples.csv")
    named = " ".join(read(run / "labels.csv").filter(regex="(hit|missed|wrong)_rows").stack())
    assert set(samples["row"]) == set(named.split())
    for line in samples.to_dict("records"):
        at = int(line["row"]) - 1
        assert line["id"] == f"00{at}@private"
        assert line["text"] == "'" + TEXTS[at].replace("\n", " ")[:239] + "…"
        assert line["labels"] == " ".join(map(str, np.flatnonzero(TRUTH[at]) + 1))


def test_texts_and_ids_are_left_out_of_every_file_by_default(run, tmp_path):
    assert "secret" in page_of(run)
    MadeUpRun(tmp_path).add("one", {"br": FAIR}, data=DATA).finish()
    assert "texts and ids are left out" in page_of(tmp_path)
    for path in tmp_path.glob("*.*"):
        assert not [word for word in ("secret", "@private") if word in path.read_text()], path


def test_a_full_page_keeps_the_best_method_of_each_label_set(seeded, monkeypatch):
    monkeypatch.setattr(on_page, "_MOST_LINES", 0)
    [table] = on_page.label_tables(contents_of(seeded).results)
    assert [x["title"] for x in table["views"]] == ["own: all labels", "own: tail labels only"]
    assert table["leftOut"] == 3


def test_the_page_opens_a_run_that_kept_no_suggestions_for_its_misses(tmp_path):
    run = MadeUpRun(tmp_path).add("one", {"br": FAIR}, data=DATA).finish()
    read(run / "labels.csv").drop(columns="suggested_instead").to_csv(run / "labels.csv")
    [table] = on_page.label_tables(contents_of(run).results)
    assert [view["instead"] for view in table["views"]] == [{}, {}]


def test_the_curve_is_the_recall_of_each_group_of_labels(seeded):
    canvas = matplotlib.figure.Figure()
    contents_of(seeded).items["examples-curve"].draw(canvas)
    [axes] = canvas.axes
    assert [line.get_label() for line in axes.lines] == ["own", "BR"]
    lines = pd.read_csv(seeded / "labels.csv").query("method == 'own' and labels == 'all'")
    ticks = [label.get_text().split("-") for label in axes.get_xticklabels()]
    assert len(ticks) > 2
    for (low, high), drawn in zip(ticks, axes.lines[0].get_ydata(), strict=True):
        group = lines[lines["train_rows"].between(int(low), int(high))]
        assert drawn == pytest.approx(100 * group["hits"].sum() / group["test_rows"].sum(), 1e-4)


def test_a_goal_needs_the_whole_interval_of_every_larger_group():
    lows = {1: 30, 2: 10, 5: 25, 20: 60}
    curve = [Point(start, "", 99, low, 100) for start, low in lows.items()]
    expected = ["1 or more", "5 or more", "20 or more", "not reached"]
    assert [needed(curve, goal) for goal in (5, 25, 50, 75)] == expected
