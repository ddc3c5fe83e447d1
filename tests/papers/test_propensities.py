from dataclasses import replace

import numpy as np
import pytest
from matplotlib import cycler, rc_context
from matplotlib.figure import Figure as Canvas
from scipy import sparse

from tailwise import JPV, evaluate
from tailwise.data.dataset import Dataset, Rows, as_labels
from tailwise.data.ratings import simulate_ratings
from tailwise.papers.propensities import (
    claims,
    controlled,
    jpv_constants,
    jpv_fit,
    missing_by_row,
    missing_labels,
    missing_together,
    sweep,
)
from tailwise.papers.propensities.lookup import POSTER_MODELS, SECTION
from tailwise.pipeline.jobs.propensities import propensities_for
from tailwise.ranking.top import rank_scores
from tailwise.report.claim import Verdict
from tailwise.report.figure import COLOURS
from tailwise.report.lines import Metric, Quantity, curve
from tailwise.report.table import Table
from tests.report.runs import MadeUpRun, contents_of
from tests.support import toy_data

POSTER = np.array([66.03, 48.58, 63.53, 71.23, 68.09, 73.72])
HOLDS, FAILS, INCONCLUSIVE, NOT_RUN = Verdict


def verdict(folder, claim, dataset, experiment, lines):
    run = MadeUpRun(folder).describe(*dataset).measure(dataset[0], experiment, lines)
    return getattr(claims, claim)(contents_of(run.finish()).results).verdict


def repeats(mean, spread, seed, **key):
    noise = np.random.default_rng(seed).standard_normal(25)
    values = mean + spread * (noise - noise.mean())
    return [Metric(**key, seed=at, percent=value) for at, value in enumerate(values)]


def test_everything_is_made_from_what_the_tasks_measure(tmp_path):
    name, data, rng = "$a_b$ & <i>", toy_data(), np.random.default_rng(0)
    rankings = {
        method: rank_scores(data.test.Y.toarray() + rng.normal(0, noise, (150, 30)))
        for method, noise in {"sharp": 1, "blunt": 2}.items()
    }
    used, model, _ = propensities_for(data, {"model": "jpv", "a": 0.5, "b": 1})
    run = MadeUpRun(tmp_path).describe(name, synthetic=True).audit(name, data)
    run.describe("sim", "ratings", synthetic=True)
    run.describe("yahoo-r3", "ratings", "Put the files in DIR.")
    run.measure("sim", "controlled", controlled.measure(simulate_ratings(400, 40), [0]))
    run.measure(name, "missing-labels", missing_labels.measure(data, 2, {"epochs": 2}))
    run.measure(name, "propensity-sweep", sweep.measure(data, rankings, 0))
    run.measure("sim", "jpv-fit", jpv_fit.measure(simulate_ratings(400, 40)))
    for module in (jpv_constants, missing_by_row, missing_together):
        run.measure(name, module.EXPERIMENT.name, module.measure(data, rankings, 0))
    run.measure(name, "evaluation", curve(data.train.label_counts, used, model))
    contents = contents_of(run.finish())

    tables = {x.name: x for x in contents.sections[SECTION] if isinstance(x, Table)}
    assert len(tables) == 13
    for table in tables.values():
        assert "nan" not in table.csv()
    yahoo = tables["controlled-precision"].cells[-1]
    assert [cell.published for cell in yahoo[2:8]] == POSTER.tolist()
    assert "Put the files in DIR." in tables["controlled-precision"].notes[-1]
    usual = tables["propensity-sensitivity"].rows[0]
    assert (usual[1], usual[3], usual[6]) == ("jpv(a=0.55 b=1.5)", "sharp", "0 of 1")

    figures = [x for x in contents.sections[SECTION] if x.name not in tables]
    assert len(figures) == 6
    for figure in figures:
        figure.draw(canvas := Canvas())
        assert all(len(axes.lines[-1].get_xdata()) for axes in canvas.axes)
    assert len(claims.claims(contents.results)) == 10
    for claim in claims.claims(contents.results):
        assert claim.verdict == NOT_RUN  # Synthetic data decides nothing.
        assert "nan" not in claim.finding
        assert set(claim.evidence) <= contents.items.keys()


def test_more_data_sets_than_colours_are_drawn_apart(tmp_path):
    run, data = MadeUpRun(tmp_path), toy_data()
    used, model, _ = propensities_for(data, {"model": "jpv", "a": 0.5, "b": 1})
    for name in ["bibtex", *"abcdefgh"]:
        run.describe(name).audit(name, data)
        run.measure(name, "evaluation", curve(data.train.label_counts, used, model))
    items = contents_of(run.finish()).items
    for name in ("long-tails", "jpv-propensities"):
        with rc_context({"axes.prop_cycle": cycler(color=COLOURS)}):
            items[name].draw(canvas := Canvas())
        assert len({(x.get_color(), x.get_linestyle()) for x in canvas.axes[0].lines}) == 9


def test_a_run_without_the_experiments_has_nothing_to_show(tmp_path):
    contents = contents_of(MadeUpRun(tmp_path).leave_out("mine", "No file.").finish())
    assert SECTION not in contents.sections


def test_the_sweep_gives_the_librarys_psp():
    data, rng = toy_data(), np.random.default_rng(0)
    ranking = rank_scores(data.test.Y.toarray() + rng.normal(size=data.test.Y.shape))
    lines = [x for x in sweep.measure(data, {"a": ranking}, 0) if isinstance(x, Metric)]
    found = {x.metric: x.percent for x in lines if x.propensity == "jpv(a=0.6 b=2.6)"}
    expected = evaluate(data.test.Y, ranking, JPV(0.6, 2.6).fit(data.train.Y).propensities_)
    assert len(found) == 4
    assert found == pytest.approx({metric: expected[metric] for metric in found})


def test_data_too_large_for_the_learner_is_reported_as_not_run():
    rows = Rows(*[as_labels(sparse.eye_array(5, 20_000))] * 2)
    (line,) = missing_labels.measure(Dataset(rows, rows), 2, {})
    assert line.metric == "not-run"
    assert "over their limit" in line.note


@pytest.mark.parametrize(("last", "expected"), [(0.8, HOLDS), (0.6, FAILS)])
def test_the_verdict_on_the_number_of_rows(tmp_path, last, expected):
    means = {" rows-times=100": last, "": 0.4, " rows-times=10": 0.6}
    table = [
        Quantity(model=f"jpv(a=0.55 b=1.5{n})", quantity="mean-propensity", value=x)
        for n, x in means.items()
    ]
    assert verdict(tmp_path, "jpv_depends_on_n", ["bibtex"], "propensity-sweep", table) == expected


@pytest.mark.parametrize(
    ("means", "spread", "ranked", "ordered"),
    [
        (POSTER, 0.2, HOLDS, HOLDS),
        (POSTER, 1, HOLDS, INCONCLUSIVE),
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
    yahoo = "yahoo-r3", "ratings"
    assert verdict(tmp_path, "controlled_sets_rank_models", yahoo, "controlled", metrics) == ranked
    assert verdict(tmp_path, "order_on_yahoo", yahoo, "controlled", metrics) == ordered


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(1.3, 2, HOLDS), (1.2, 2, INCONCLUSIVE), (1, 1.2, FAILS)]
)
def test_the_verdict_on_the_fit_of_jpv_is_that_on_its_best_constants(tmp_path, low, high, expected):
    misfits = {"jpv": (3, 2, 4), "jpv-fitted": (low, low, high), "jpv-scaled": (1, 1, 1)}
    table = [
        Quantity(model=model, quantity=f"misfit{end}", value=value)
        for model, values in misfits.items()
        for end, value in zip(("", "-low", "-high"), values, strict=True)
    ]
    assert verdict(tmp_path, "jpv_fits_badly", ("coat", "ratings"), "jpv-fit", table) == expected


def test_two_repeats_that_differ_by_the_same_hits_show_nothing(tmp_path):
    shared = {"variant": "unbiased-loss", "propensity": "controlled", "metric": "controlled-P@1"}
    metrics = [
        Metric(**shared, method=model, seed=seed, percent=(hits + lead) * 100 / 7.733)
        for lead, model in enumerate(POSTER_MODELS)
        for seed, hits in enumerate([1, 7])
    ]
    claim, coat = "controlled_sets_rank_models", ("coat", "ratings")
    assert verdict(tmp_path, claim, coat, "controlled", metrics) == INCONCLUSIVE


@pytest.mark.parametrize(
    ("rare", "missing", "rows_luck", "expected"),
    [(40, 3, 1, HOLDS), (40, 3, 4, INCONCLUSIVE), (-10, 3, 1, FAILS)],
)
def test_repeats_do_not_average_away_the_luck_of_the_rows(
    tmp_path, rare, missing, rows_luck, expected
):
    shared = {"split": "missing-labels", "method": "none"}
    metrics = [
        replace(line, low=line.percent - rows_luck, high=line.percent + rows_luck)
        for name, harm in {"rare": rare, "missing": missing}.items()
        for line in repeats(harm, 0.1, 0, **shared, variant="harm", metric=name)
    ]
    for name in ("true-P@5", missing_labels.RARE, missing_labels.COMMON):
        metrics += repeats(30, 1, 0, **shared, variant="complete", metric=name)
    assert (
        verdict(tmp_path, "missing_is_not_rare", ["bibtex"], "missing-labels", metrics) == expected
    )
