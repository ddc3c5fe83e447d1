"""Published benchmarks from download to their tables, on synthetic files with their layouts."""

import numpy as np
import pandas as pd
import pytest
import yaml

import tailwise
from tailwise.data.catalogue import CATALOGUE
from tailwise.data.dataset import Dataset
from tailwise.ranking import load_rankings
from tests.data.look_alikes import product_files, products_archive
from tests.data.stand_ins import serve
from tests.support import ROOT
from tests.workflow.support import read_csv, run

pytestmark = pytest.mark.workflow
ACTS, FEW_WORDS, PRODUCTS = "eurlex57k", "eurlex57k-5000", "lf-amazontitles-131k"
NAMES = [f"word{label}" for label in range(40)]


def rows(seed, count, n_labels):
    """Each has two labels, and mostly holds their words."""
    rng = np.random.default_rng(seed)
    for labels in (n_labels * rng.random((count, 2)) ** 2.5).astype(int).tolist():
        words = [x for x in labels if rng.random() < 0.7] + rng.integers(0, 80, 5).tolist()
        yield " ".join(f"word{word}" for word in words), sorted({*labels})


TRAIN, TEST = list(rows(0, 400, 30)), list(rows(1, 150, 40))
PAIRS = [(row, 0) for row in range(0, 150, 2)]


def write_files(web):
    (web / ACTS).mkdir(parents=True)
    for part, lines in {"train": TRAIN, "dev": TEST[:5], "test": TEST}.items():
        table = [
            (f"{part}{at}", x, "|".join(f"c{y}" for y in ys)) for at, (x, ys) in enumerate(lines)
        ]
        pd.DataFrame(table, columns=["id", "text", "labels"]).to_csv(
            web / ACTS / f"{part}.csv.xz", index=False
        )
    names = pd.DataFrame({"id": [f"c{at}" for at in range(40)], "name": NAMES})
    names.to_csv(web / ACTS / "labels.csv.gz", index=False)
    (web / PRODUCTS).mkdir()
    archive = products_archive(product_files(TRAIN, TEST, NAMES, PAIRS))
    (web / PRODUCTS / CATALOGUE[PRODUCTS].forms["default"][0][0]).write_bytes(archive)

    real = yaml.safe_load((ROOT / "src/tailwise/data/catalogue.yaml").read_text())
    small = {"shape": {"training rows": 400, "test rows": 150}, "content": {}, "nonzeros": 0}
    entries = {x: real[x] | small | {"synthetic": True} for x in (ACTS, FEW_WORDS, PRODUCTS)}
    for name in (ACTS, FEW_WORDS):  # tests/data/test_corpora.py downloads the raw form.
        entries[name]["forms"] = {"default": real[name]["forms"]["default"][1:]}
    entries[FEW_WORDS]["words"] = 50
    (web / "catalogue.yaml").write_text(yaml.safe_dump(entries))
    return web / "catalogue.yaml"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    catalogue = write_files(folder / "web")
    with serve(folder / "web") as server:
        config = {
            "datasets": [ACTS, FEW_WORDS, PRODUCTS],
            "addresses": [server.address],
            "methods": ["tail", "br", "bm25"],
            "seeds": [0],
            "depth": 5,  # Too shallow for a group's ranking to be cut from that of all labels.
            "experiments": ["equal-terms"],
            "equal_terms": {"methods": ["br"], "trials": 2, "labels": ["all"]},
            "data": {
                ACTS: {"methods": ["br", "bm25"]},
                FEW_WORDS: {"methods": ["tail", "br"], "experiments": []},
                PRODUCTS: {"methods": ["br"], "experiments": []},
            },
        }
        (folder / "tailwise.yaml").write_text(yaml.safe_dump(config))
        run(folder, TAILWISE_CATALOGUE=catalogue, no_proxy="*")
    return folder / "results" / "study"


def table(results, name):
    return {line["Method"]: line for line in read_csv(results / "tables" / f"{name}.csv")}


@pytest.mark.parametrize(
    ("method", "group", "least", "most"),
    [("BR", "Frequent", 51, 400), ("BR", "Few-shot", 1, 50), ("BM25", "Zero-shot", 0, 0)],
)
def test_a_group_is_ranked_alone_over_the_rows_that_have_it(results, method, group, least, most):
    data = Dataset.load(results / "work" / ACTS / "default" / "prepared.data")
    counts = data.train.label_counts
    labels = np.flatnonzero((least <= counts) & (counts <= most))
    model = getattr(tailwise, method)(features="tfidf")
    truth = data.test.Y.toarray()[:, labels]
    kept = truth.any(axis=1)
    assert 0 < kept.sum() < len(kept)
    scores = model.fit(data).decision_function(data.test, labels=labels)[kept]
    truth, top = truth[kept], np.argsort(-scores, kind="stable")[:, :5]
    hits = np.take_along_axis(truth * (scores > model.floor), top, axis=1)
    ideal = np.cumsum(discounts := 1 / np.log2(np.arange(2, 2 + top.shape[1])))
    most_hits = np.minimum(truth.sum(axis=1), 5).astype(int)
    expected = {
        "RP@5": hits.sum(axis=1) / most_hits,
        "nDCG@5": hits @ discounts / ideal[most_hits - 1],
    }

    line = table(results, f"{ACTS}-results")[method]
    for metric, values in expected.items():
        low, found, high = (float(line[f"{group} {metric}{x}"]) for x in (" low", "", " high"))
        assert low <= found == pytest.approx(100 * values.mean(), abs=0.006)
        assert low < high >= found


def test_tuned_methods_rank_the_groups_and_synthetic_data_meets_no_published_figure(results):
    usual, tuned = (table(results, f"{ACTS}-{x}") for x in ("results", "equal-terms"))
    assert (list(usual), list(tuned)) == (["BR", "BM25"], ["BR"])
    assert float(tuned["BR"]["Few-shot RP@5"]) > 0
    assert usual["BR"]["Zero-shot RP@5"] == ""


def test_the_stand_in_shares_its_files_and_its_table_says_what_it_is(results):
    assert {x.name for x in (results.parent / "downloads").iterdir()} == {ACTS, PRODUCTS}
    assert "stands in for the paper's EUR-Lex" in (results / "tables" / "table2.md").read_text()
    titles = {line["Data set"] for line in read_csv(results / "tables" / "table2.csv")}
    assert titles == {f"{CATALOGUE[FEW_WORDS].title} (synthetic)"}


def test_filter_pairs_are_neither_suggested_nor_true(results):
    (path,) = (results / "rankings" / PRODUCTS).rglob("*.ranking")
    top = load_rankings(path)[0]["all"].suggested
    assert 0 in top[1::2] and 0 not in top[::2]
    precision = np.mean(
        [first in labels for first, (_, labels) in zip(top[:, 0], TEST, strict=True)]
    )
    found = float(table(results, f"{PRODUCTS}-results")["BR"]["P@1"])
    assert found == pytest.approx(100 * precision, abs=0.006)
