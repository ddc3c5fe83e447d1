"""The tables on label text, from made-up rankings in which text is known to help."""

import matplotlib.figure
import numpy as np
import pytest

from tailwise.report.verify import verify
from tests.report import runs
from tests.report.runs import (
    FAIR,
    FRACTION,
    LABELS,
    STRONG,
    WEAK,
    MadeUpRun,
    contents_of,
    read,
    write_tables,
)

SKILLS = {
    "pooled": FAIR,
    "pooled/without-label-text": WEAK,
    "pooled/without-letters": FAIR,
    "pooled/with-encoder": STRONG,
    "blend/with-encoder": FAIR,
    "bm25": WEAK,
}
SETS = {"tail": np.arange(30, LABELS), "unseen": np.arange(20, 30)}
SETS |= dict.fromkeys(["all", "vocabulary"], np.arange(LABELS))


def columns(key, split):
    method, _, variant = key.partition("/")
    line = {"method": method, "variant": variant or "default", "parameter": ""}
    line |= {"experiment": "label-text", "role": "ablation" if variant else "method"}
    return line | {"parameter_value": None}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run = MadeUpRun(tmp_path_factory.mktemp("run"))
    run.add("plain", {"pooled": FAIR, "tail": FAIR, "br": WEAK})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runs, "_columns", columns)
        patch.setattr(runs, "_label_sets", lambda *_: {(x, FRACTION): SETS[x] for x in SETS})
        run.add("tib-sid", SKILLS, luck="same")
        run.add("tib-sid", {"pooled": STRONG}, "with-dev")
        run.add("tib-sid", {"pooled": STRONG, "bm25": WEAK}, "thesaurus")
    write_tables(run.finish())
    return run.folder


def table(folder, name):
    return read(folder / "tables" / f"{name}.csv").set_index("Method")


def value(folder, variant="default", labels="tail", metric="P@1", split="default"):
    lines = read(folder / "metrics.csv").query("dataset == 'tib-sid' and method == 'pooled'")
    lines = lines.set_index(["variant", "labels", "metric", "split"])
    return float(lines.loc[(variant, labels, metric, split), "percent"])


def test_a_gain_is_a_share_of_the_value_without_text(folder):
    gains = table(folder, "pooled-label-text")
    assert list(gains.index) == ["Pooled (without label text)", "Pooled", "Pooled (with encoder)"]
    for labels in ("tail", "all"):
        ratio = value(folder, labels=labels) / value(folder, "without-label-text", labels)
        found = gains.loc["Pooled", f"{labels.title()} gain (%)"]
        assert float(found) == pytest.approx(100 * (ratio - 1), abs=0.06)
    assert gains.loc["Pooled", "Tail P@1 mark"] == "↑"


def test_the_ablation_tests_each_change_against_the_full_method(folder):
    lines = table(folder, "pooled-label-text-ablation")
    for variant, bold in (("without-label-text", 1), ("without-letters", 0), ("with-encoder", 1)):
        line = lines.loc[f"Pooled ({variant.replace('-', ' ')})"]
        change = value(folder, variant) - value(folder)
        assert float(line["Tail P@1"]) == pytest.approx(change, abs=0.01)
        assert (line["Tail P@1 bold"] == "yes") == bold


def test_a_variant_of_several_methods_meets_the_other_methods(folder):
    names = list(table(folder, "label-text-with-encoder").index)
    assert set(names[:2]) == {"Pooled (with encoder)", "blend (with encoder)"}
    assert set(names[2:]) == {"Pooled", "bm25", "Perfect ranker"}


@pytest.mark.parametrize(
    ("name", "labels", "metric", "split"),
    [
        ("unseen-labels", "unseen", "recall@5-micro", "default"),
        ("unseen-thesaurus", "unseen", "recall@5-micro", "thesaurus"),
        ("official-test", "all", "nDCG@5", "with-dev"),
    ],
)
def test_each_table_reads_its_own_split_and_labels(folder, name, labels, metric, split):
    expected = value(folder, labels=labels, metric=metric, split=split)
    assert float(table(folder, name).loc["Pooled", metric]) == pytest.approx(expected, abs=0.01)


def test_the_outside_figures_stand_apart_with_their_protocol(folder):
    best = table(folder, "official-test").loc["The best published system"]
    assert (best["nDCG@5"], float(best["nDCG@5 published"])) == ("", 60.2)
    assert "protocol differs" in (folder / "tables" / "official-test.md").read_text()


def test_the_headline_gives_data_sets_with_other_methods_a_row_of_their_own(folder):
    contents_of(folder).items["headline"].draw(canvas := matplotlib.figure.Figure())
    names = [{label.get_text() for label in axes.get_yticklabels()} for axes in canvas.axes]
    assert names == [{"Pooled", "TAIL", "BR"}, {"Pooled", "bm25"}]


def test_a_run_with_one_more_experiment_still_owes_all_of_the_reference(tmp_path):
    reference = MadeUpRun(tmp_path / "old", experiments=["tuned"])
    run = MadeUpRun(tmp_path / "new", experiments=["tuned", "label-text"]).add("a", {"br": FAIR})
    reference.add("a", {"br": FAIR, "br/tuned": FAIR})
    drift = verify(run.finish(), reference.finish()).drift
    assert drift
    assert all("variant=tuned" in line for line in drift)


def test_the_figure_draws_each_buckets_recall_with_text_and_without(folder):
    figure = contents_of(folder).items["pooled-label-text-recall"]
    figure.draw(canvas := matplotlib.figure.Figure())
    (axes,) = canvas.axes
    buckets = [label.get_text() for label in axes.get_xticklabels()]
    for line, variant in zip(axes.lines, ("default", "without-label-text"), strict=True):
        metrics = [f"recall@5-micro[count {buckets[at]}]" for at in line.get_xdata()]
        assert len(metrics) > 1
        assert list(line.get_ydata()) == [value(folder, variant, "all", x) for x in metrics]
