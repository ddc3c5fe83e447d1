import numpy as np
import pandas as pd
import pytest

from tailwise.errors import TailwiseError
from tailwise.metrics import evaluate
from tailwise.metrics.hits_file import HitsFile, HitsKey
from tailwise.pipeline.evaluation import Entry, evaluate_split
from tailwise.ranking import rank_scores, save_rankings
from tests.support import toy_data

DATA, TAIL = toy_data(), np.arange(20, 29)
SCORES = DATA.test.Y.toarray() + np.random.default_rng(0).normal(size=DATA.test.Y.shape)
PROPENSITIES = np.linspace(0.9, 0.2, 30)


def run(folder, *entries):
    DATA.save(folder / "data")
    rankings = {"tail": rank_scores(SCORES, 10, TAIL), "all": rank_scores(SCORES, 10)}
    save_rankings(folder / "ranking", rankings, {})
    entries = [Entry("m", *each[:3], 0.3, folder / "ranking", each[3]) for each in entries]
    outputs = folder / "metrics.csv", folder / "hits"
    evaluate_split(
        folder / "data", "toy", "default", entries, PROPENSITIES, "p", [1, 5], 1, *outputs
    )
    return pd.read_csv(outputs[0]), HitsFile(outputs[1])


def test_metrics_and_hits_equal_the_librarys(tmp_path):
    table, hits = run(tmp_path, ("default", 7, "tail", "tail"), ("default", 7, "all", "all"))
    expected = evaluate(DATA.test.Y, SCORES, PROPENSITIES, [1, 5], labels=TAIL)
    ours = table.query("method == 'm' and labels == 'tail'").set_index("metric")["percent"]
    assert ours.to_dict() == pytest.approx(expected, abs=1e-4)
    gained, possible = hits.read(HitsKey("m", "default", 7, "tail", 0.3)).terms("PSnDCG@5")
    assert 100 * gained.sum() / possible.sum() == pytest.approx(expected["PSnDCG@5"])
    ceiling = table.query("method == 'perfect' and labels == 'tail' and metric == 'P@1'")
    with_tail_label = DATA.test.Y.toarray()[:, TAIL].any(axis=1).mean()
    assert ceiling["percent"].item() == pytest.approx(100 * with_tail_label, abs=1e-4)
    assert "PSP@5[count 1]" in set(table.query("labels == 'all'")["metric"])


def test_a_sweep_keeps_precision_only(tmp_path):
    table, _ = run(tmp_path, ("gamma=0.1", 0, "tail", "tail"))
    assert table.query("method == 'm'")["metric"].tolist() == ["P@1", "P@5"]


def test_rankings_of_different_labels_are_not_mixed(tmp_path):
    with pytest.raises(TailwiseError, match="labels differ"):
        run(tmp_path, ("default", 0, "tail", "tail"), ("default", 1, "tail", "all"))
    assert not (tmp_path / "hits").exists()
