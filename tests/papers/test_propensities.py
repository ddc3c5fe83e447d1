from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas
from scipy import sparse

from tailwise import JPV, evaluate
from tailwise.data.dataset import Dataset, Rows, as_labels
from tailwise.data.ratings import simulate_ratings
from tailwise.papers.propensities import claims, controlled, missing_labels, sweep
from tailwise.papers.propensities.lookup import POSTER_MODELS, SECTION
from tailwise.pipeline.jobs.propensities import propensities_for
from tailwise.ranking import rank_scores
from tailwise.report.claim import Verdict
from tailwise.report.lines import Metric, Quantity, curve
from tailwise.report.table import Table
from tests.report.runs import FRACTION, MadeUpRun, contents_of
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
    run.measure(name, "evaluation", curve(data.train.label_counts, used, model))
    contents = contents_of(run.finish())

    tables = {x.name: x for x in contents.sections[SECTION] if isinstance(x, Table)}
    assert len(tables) == 9
    for table in tables.values():
        assert "nan" not in table.csv()
    yahoo = tables["controlled-precision"].cells[-1]
    assert [cell.published for cell in yahoo[2:8]] == POSTER.tolist()
    assert "Put the files in DIR." in tables["controlled-precision"].notes[-1]
    usual = tables["propensity-sensitivity"].rows[0]
    assert (usual[1], usual[3], usual[6]) == ("jpv(a=0.55 b=1.5)", "sharp", "0 of 1")

    figures = [x for x in contents.sections[SECTION] if x.name not in tables]
    assert len(figures) == 4
    for figure in figures:
        figure.draw(canvas := Canvas())
        assert all(len(axes.lines[-1].get_xdata()) for axes in canvas.axes)
    assert len(claims.claims(contents.results)) == 6
    for claim in claims.claims(contents.results):
        assert claim.verdict == NOT_RUN  # Synthetic data decides nothing.
        assert "nan" not in claim.finding
        assert set(claim.evidence) <= contents.items.keys()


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


@pytest.mark.parametrize(
    ("errors", "expected"),
    [((100, 90, 40, 45), HOLDS), ((100, 60, 40, 45), INCONCLUSIVE), ((30, 30, 40, 45), FAILS)],
)
def test_the_verdict_on_the_fit_of_jpv(tmp_path, errors, expected):
    table = [
        Quantity(model=model, quantity="error-test", value=error)
        for model, error in zip(POSTER_MODELS, errors, strict=False)
    ]
    assert verdict(tmp_path, "jpv_fits_badly", ("coat", "ratings"), "controlled", table) == expected


@pytest.mark.parametrize(("last", "expected"), [(0.8, HOLDS), (0.6, FAILS)])
def test_the_verdict_on_the_number_of_rows(tmp_path, last, expected):
    means = {" rows-times=100": last, "": 0.4, " rows-times=10": 0.6}
    table = [
        Quantity(model=f"jpv(a=0.55 b=1.5{n})", quantity="mean-propensity", value=x)
        for n, x in means.items()
    ]
    assert verdict(tmp_path, "jpv_depends_on_n", ["bibtex"], "propensity-sweep", table) == expected


@pytest.mark.parametrize(("low", "expected"), [(101, HOLDS), (99, INCONCLUSIVE)])
def test_the_verdict_on_normalisation(tmp_path, low, expected):
    line = partial(Metric, variant="default", role="method", tail_fraction=FRACTION, high=300)
    metrics = [
        line(method="br", metric="PSP@1", percent=50),
        line(method="br", metric="PSP@1-unnormalised", percent=110, low=low),
        line(method="perfect", role="ceiling", metric="PSP@1-unnormalised", percent=220, low=200),
    ]
    assert verdict(tmp_path, "normalisation_hides", ["bibtex"], "methods", metrics) == expected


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
    yahoo = "yahoo-r3", "ratings"
    assert verdict(tmp_path, "controlled_sets_rank_models", yahoo, "controlled", metrics) == ranked
    assert verdict(tmp_path, "order_on_yahoo", yahoo, "controlled", metrics) == ordered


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
        verdict(tmp_path, "missing_is_not_rare", ["bibtex"], "missing-labels", metrics) == expected
    )
