from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tailwise.errors import TailwiseError
from tailwise.metrics import evaluate
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.pipeline.jobs import evaluation
from tailwise.pipeline.jobs.splitting import audit_data, split_head_tail
from tailwise.pipeline.records import read_record, write_record
from tailwise.pipeline.vectors import write_vector
from tailwise.ranking import save_rankings
from tailwise.ranking.top import rank_scores
from tests.support import toy_data

DATA, TAIL = toy_data(), np.arange(20, 29)
SCORES = DATA.test.Y.toarray() + np.random.default_rng(0).normal(size=DATA.test.Y.shape)
PROPENSITIES = np.linspace(0.9, 0.2, 30)


def run(folder, *entries, brief=False):
    DATA.save(folder / "data")
    rankings = {"tail@0.3": rank_scores(SCORES, 10, TAIL), "all": rank_scores(SCORES, 10)}
    save_rankings(folder / "usual", rankings, {})
    save_rankings(folder / "other", {"tail@0.3": rankings["all"]}, {})
    write_vector(folder / "vector", PROPENSITIES, "p")
    write_record(folder / "tail", {"fraction": 0.3})
    write_record(folder / "costs", {})
    shared = {
        "method": "m",
        "tail_fraction": None,
        "precision_only": brief,
        "about": {"title": "M"},
    }
    shared |= {"role": "method", "parameter_value": None}
    entries = [
        shared | dict(zip(("variant", "seed", "labels", "file"), x, strict=True)) for x in entries
    ]
    inputs = [folder / name for name in ("data", "tail", "vector")]
    inputs += [folder / "usual", folder / "other"], [folder / "costs"] * 2
    lines, hits = folder / "lines", folder / "hits"
    evaluation.evaluate(
        *inputs, "toy", "default", None, entries, [1, 5], 1, lines, hits, folder / "by"
    )
    return pd.DataFrame(read_record(lines)["metrics"]), HitsFile(hits)


def test_metrics_and_hits_equal_the_librarys(tmp_path):
    table, hits = run(tmp_path, ("default", 7, "tail", 0), ("default", 7, "all", 0))
    expected = evaluate(DATA.test.Y, SCORES, PROPENSITIES, [1, 5], labels=TAIL)
    ours = table.query("method == 'm' and labels == 'tail'").set_index("metric")["percent"]
    assert ours.to_dict() == pytest.approx(expected, abs=1e-4)
    gained, possible = hits.read(HitsKey("m", "default", 7, "tail", 0.3)).terms("PSnDCG@5")
    assert 100 * gained.sum() / possible.sum() == pytest.approx(expected["PSnDCG@5"])
    ceiling = table.query("method == 'perfect' and labels == 'tail' and metric == 'P@1'")
    with_tail_label = DATA.test.Y.toarray()[:, TAIL].any(axis=1).mean()
    assert ceiling["percent"].item() == pytest.approx(100 * with_tail_label, abs=1e-4)
    assert "PSP@5[count 1]" in set(table.query("labels == 'all'")["metric"])


def test_the_trial_and_not_its_name_says_to_keep_precision_only(tmp_path):
    table, _ = run(tmp_path, ("mine", 0, "tail", 0), brief=True)
    assert table.query("method == 'm'")["metric"].tolist() == ["P@1", "P@5"]
    assert "PSP@5" in set(run(tmp_path, ("gamma=0.1", 0, "tail", 0))[0]["metric"])


def test_rankings_of_different_labels_are_not_mixed(tmp_path):
    with pytest.raises(TailwiseError, match="labels differ"):
        run(tmp_path, ("default", 0, "tail", 0), ("default", 1, "tail", 1))
    assert not (tmp_path / "hits").exists()


@pytest.mark.parametrize(("width", "lines"), [(40, 40), (3_000_000, 30)])
def test_the_audit_leaves_out_empty_labels_only_where_they_are_very_many(tmp_path, width, lines):
    train, test = (replace(rows, Y=rows.Y.copy()) for rows in (DATA.train, DATA.test))
    for rows in (train, test):
        rows.Y.resize(len(rows), width)
    replace(DATA, train=train, test=test).save(tmp_path / "data")
    write_record(tmp_path / "tail", {"fraction": 0.3})
    audit_data(tmp_path / "data", tmp_path / "tail", "toy", None, tmp_path / "found")
    _, ids, _, counts, *_ = read_record(tmp_path / "found")["labels"]
    assert (ids, counts[:30]) == (list(range(lines)), DATA.train.label_counts.tolist())


def test_the_tail_is_the_given_share_or_the_papers_or_ends_at_a_count(tmp_path):
    def fraction(given=None, at_most=None, by_count=False):
        split_head_tail(tmp_path / "data", given, at_most, by_count, tmp_path / "tail")
        return read_record(tmp_path / "tail")["fraction"]

    DATA.save(tmp_path / "data")
    counts = DATA.train.label_counts[DATA.train.label_counts > 0]
    assert (fraction(0.3), fraction()) == (0.3, 0.1)
    assert round(fraction(at_most=9) * len(counts)) == np.sum(counts <= 9)
    size = round(fraction(by_count=True) * len(counts))
    assert np.sort(counts)[size - 1] < np.sort(counts)[size]
