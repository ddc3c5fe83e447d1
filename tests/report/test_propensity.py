from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tailwise._files import write_json
from tailwise.pipeline.propensities import fit_propensities
from tailwise.pipeline.propensity_experiments import (
    run_controlled,
    run_missing_labels,
    sweep_propensities,
)
from tailwise.pipeline.propensity_rows import write_metrics, write_propensities
from tailwise.ranking import rank_scores, save_rankings
from tailwise.report import propensity
from tailwise.report.claim import Verdict
from tailwise.report.propensity._lookup import POSTER_MODELS
from tailwise.report.results import Results
from tests.support import toy_data

PUBLISHED = Path(__file__).parents[2] / "workflow" / "published"
POSTER = np.array([66.03, 48.58, 63.53, 71.23, 68.09, 73.72])
HOLDS, FAILS, INCONCLUSIVE, NOT_RUN = Verdict


def results_of(folder, *datasets):
    """Each data set is (name, kind, synthetic), with a reason after it if it was not run."""
    lines = [
        (*each[:3], "not run" if each[3:] else "ok", "".join(each[3:]), 0.1) for each in datasets
    ]
    columns = ["dataset", "kind", "synthetic", "status", "reason", "tail_fraction"]
    pd.DataFrame(lines, columns=columns).to_csv(folder / "datasets.csv", index=False)
    return Results(folder, PUBLISHED)


def verdict(folder, claim, dataset, metrics=(), table=()):
    write_metrics(folder / "metrics.csv", metrics, dataset=dataset[0])
    write_propensities(folder / "propensities.csv", table, dataset=dataset[0])
    return getattr(propensity.verdicts, claim)(results_of(folder, dataset)).verdict


def repeats(mean, spread, seed, **key):
    noise = np.random.default_rng(seed).standard_normal(25)
    values = mean + spread * (noise - noise.mean())
    return [{**key, "seed": at, "percent": value} for at, value in enumerate(values)]


def test_everything_is_made_from_what_the_jobs_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, data = "$a_b$ & <i>", toy_data()
    data.save("data")
    write_json("record", {"files": {}})
    for method in (0, 1):
        scores = data.test.Y.toarray() + np.random.default_rng(method).normal(
            0, 1 + method, (150, 30)
        )
        save_rankings(f"r{method}", {"all": rank_scores(scores)}, {})
    run_controlled("sim", "record", [0], {"simulated": {"users": 400, "items": 40}}, "m1", "p1")
    run_missing_labels("data", name, [0, 1], {"learner": {"epochs": 2}}, "m2", "p2")
    sweep_propensities("data", name, ["sharp", "blunt"], ["r0", "r1"], 0, "m3", "p3")
    fit_propensities("data", name, {"model": "jpv", "a": 0.5, "b": 1}, "vector", "p4")
    for table, parts in (("metrics", "m?"), ("propensities", "p?")):
        joined = pd.concat(map(pd.read_csv, tmp_path.glob(parts))).sample(frac=1, random_state=0)
        joined.to_csv(f"{table}.csv", index=False)
    pd.DataFrame({"dataset": name, "count": data.train.label_counts}).to_csv("label_counts.csv")
    missing = "yahoo-r3", "ratings", False, "Put the files in DIR."
    results = results_of(tmp_path, (name, "labels", True), ("sim", "ratings", True), missing)

    tables = {table.name: table for table in propensity.tables(results)}
    assert len(tables) == 9
    for table in tables.values():
        assert "nan" not in table.csv()
    yahoo = tables["controlled-precision"].cells[-1]
    assert [cell.published for cell in yahoo[2:8]] == POSTER.tolist()
    assert "Put the files in DIR." in tables["controlled-precision"].notes[-1]
    usual = tables["propensity-sensitivity"].rows[0]
    assert (usual[1], usual[3], usual[6]) == ("jpv(a=0.55 b=1.5)", "sharp", "0 of 1")

    figures = propensity.figures(results)
    assert len(figures) == 4
    from matplotlib.figure import Figure

    for figure in figures:
        canvas = Figure()
        figure.draw(canvas)
        assert all(len(axes.lines[-1].get_xdata()) for axes in canvas.axes)
    for claim in propensity.claims(results):
        assert claim.verdict == NOT_RUN  # Synthetic data decides nothing.
        assert "nan" not in claim.finding
        assert set(claim.evidence) <= {*tables, *(figure.name for figure in figures)}


def test_a_run_without_the_experiments_has_nothing_to_show(tmp_path):
    write_metrics(tmp_path / "metrics.csv", [])
    results = results_of(tmp_path, ("mine", "labels", False))
    assert propensity.tables(results) == propensity.figures(results) == []
    assert {claim.verdict for claim in propensity.claims(results)} == {NOT_RUN}


@pytest.mark.parametrize(
    ("errors", "expected"),
    [((100, 90, 40, 45), HOLDS), ((100, 60, 40, 45), INCONCLUSIVE), ((30, 30, 40, 45), FAILS)],
)
def test_the_verdict_on_the_fit_of_jpv(tmp_path, errors, expected):
    table = [
        {"experiment": "controlled", "model": model, "quantity": "error-test", "value": error}
        for model, error in zip(POSTER_MODELS, errors, strict=False)
    ]
    assert verdict(tmp_path, "jpv_fits_badly", ("coat", "ratings", False), table=table) == expected


@pytest.mark.parametrize(("last", "expected"), [(0.8, HOLDS), (0.6, FAILS)])
def test_the_verdict_on_the_number_of_rows(tmp_path, last, expected):
    means = {" rows-times=100": last, "": 0.4, " rows-times=10": 0.6}
    shared = {"experiment": "propensity-sweep", "quantity": "mean-propensity"}
    table = [{**shared, "model": f"jpv(a=0.55 b=1.5{n})", "value": x} for n, x in means.items()]
    assert (
        verdict(tmp_path, "jpv_depends_on_n", ("bibtex", "labels", False), table=table) == expected
    )


@pytest.mark.parametrize(("low", "expected"), [(101, HOLDS), (99, INCONCLUSIVE)])
def test_the_verdict_on_normalisation(tmp_path, low, expected):
    shared = {"split": "default", "variant": "default", "tail_fraction": 0.1, "high": 300}
    metrics = [
        {**shared, "method": "br", "metric": "PSP@1", "percent": 50},
        {**shared, "method": "br", "metric": "PSP@1-unnormalised", "percent": 110, "low": low},
        {**shared, "method": "perfect", "metric": "PSP@1-unnormalised", "percent": 220, "low": 200},
    ]
    assert (
        verdict(tmp_path, "normalisation_hides", ("bibtex", "labels", False), metrics) == expected
    )


@pytest.mark.parametrize(
    ("means", "spread", "ranked", "ordered"),
    [
        (POSTER, 1, HOLDS, HOLDS),
        (POSTER[::-1], 1, HOLDS, FAILS),
        (POSTER[::-1], 15, INCONCLUSIVE, INCONCLUSIVE),
    ],
)
def test_the_verdicts_on_ranking_the_models(tmp_path, means, spread, ranked, ordered):
    shared = {"split": "controlled", "variant": "unbiased-loss", "propensity": "controlled"}
    metrics = [
        line
        for seed, (model, mean) in enumerate(zip(POSTER_MODELS, means, strict=True))
        for line in repeats(mean, spread, seed, **shared, method=model, metric="controlled-P@1")
    ]
    yahoo = "yahoo-r3", "ratings", False
    assert verdict(tmp_path, "controlled_sets_rank_models", yahoo, metrics) == ranked
    assert verdict(tmp_path, "order_on_yahoo", yahoo, metrics) == ordered


@pytest.mark.parametrize(
    ("rare", "thinned", "expected"), [(30, 25, HOLDS), (30, 28, INCONCLUSIVE), (80, 25, FAILS)]
)
def test_the_verdict_on_missing_and_rare_labels(tmp_path, rare, thinned, expected):
    shared = {"split": "missing-labels", "method": "none"}
    metrics = [
        *repeats(rare, 1, 0, **shared, variant="complete", metric="true-recall@5[rarest third]"),
        *repeats(70, 1, 1, **shared, variant="complete", metric="true-recall@5[commonest third]"),
        *repeats(28, 1, 2, **shared, variant="complete", metric="true-P@5"),
        *repeats(thinned, 1, 3, **shared, variant="constant", metric="true-P@5"),
    ]
    assert (
        verdict(tmp_path, "missing_is_not_rare", ("bibtex", "labels", False), metrics) == expected
    )
