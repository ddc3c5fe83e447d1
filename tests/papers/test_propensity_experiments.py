"""The poster's experiments on stored rankings, on data whose answers can be worked by hand."""

import numpy as np
import pytest
from scipy import stats

from tailwise import JPV, evaluate
from tailwise.data.dataset import Dataset, Rows, as_features, as_labels
from tailwise.papers.propensities import jpv_constants, missing_by_row, missing_together
from tailwise.papers.propensities.effect_lines import effect_line
from tailwise.papers.propensities.lookup import measured
from tailwise.ranking.top import rank_scores
from tests.report.runs import MadeUpRun, contents_of
from tests.support import toy_data

MODULES = [jpv_constants, missing_by_row, missing_together]


def with_labels(X, Y):
    rows = Rows(as_features(X), as_labels(Y))
    return Dataset(rows, rows)


def percents(lines):
    return {(x.variant, x.propensity, x.metric): x.percent for x in lines}


def usual(count, rows):
    return 1 / (1 + (np.log(rows) - 1) * (2.5 / (count + 1.5)) ** 0.55)


def test_a_method_that_is_right_on_the_rows_that_keep_their_labels_is_flattered():
    # Every row has label 0. The first quarter are short and unlike the rest, and are missed.
    odd = np.arange(400) < 100
    data = with_labels(np.c_[odd, ~odd, ~odd], np.tile([1, 0], (400, 1)))
    found = percents(missing_by_row.measure(data, {"br": rank_scores(1.0 * np.c_[~odd, odd])}, 0))
    # The upper three quarters of a line from −1 to 1 average 1/4.
    p = usual(400, 400)
    bias = 75 * 0.8 * (1 - p) / 4 / p
    assert list(found.values()) == pytest.approx([75, bias, bias, 0, 0], abs=0.25)


@pytest.mark.parametrize(
    ("hits", "labels", "abandonment", "recall"), [(1, 1, 0, 0), (2, 2, 100, -100), (2, 3, 100, 0)]
)
def test_removal_together_has_its_closed_form(hits, labels, abandonment, recall):
    """A row keeps all or nothing, and the correction of what it keeps is ±1 or 0 or twice."""
    truth = np.isin(np.arange(8), [*range(hits), *range(5, 5 + labels - hits)])
    data = with_labels(np.ones((500, 1)), np.tile(truth, (500, 1)))
    ranking = rank_scores(np.tile(-np.arange(8.0), (500, 1)))
    found = list(percents(missing_together.measure(data, {"br": ranking}, 0)).values())
    together = np.array([0, abandonment, recall])
    complete = [20 * hits, 0, 100 * hits / labels]
    assert found == pytest.approx([*complete, 0, 0, 0, *together / 2, *together], abs=0.7)


def test_the_constants_give_the_librarys_psp():
    data, rng = toy_data(), np.random.default_rng(0)
    ranking = rank_scores(data.test.Y.toarray() + rng.normal(size=data.test.Y.shape))
    found = percents(jpv_constants.measure(data, {"br": ranking}, 0))
    wikipedia, amazon = (
        evaluate(data.test.Y, ranking, JPV(*pair).fit(data.train.Y).propensities_)
        for pair in ((0.5, 0.4), (0.6, 2.6))
    )
    for variant, metric in (("counts", "PSP@1"), ("grid", "PSP@1-unnormalised")):
        assert found[variant, "jpv(a=0.6 b=2.6)", metric] == pytest.approx(amazon[metric])
    assert found["counts", "", "PSP@1-gap"] == pytest.approx(wikipedia["PSP@1"] - amazon["PSP@1"])
    assert found["one-count", "", "PSP@1-gap"] == pytest.approx(0, abs=1e-9)


def test_a_label_on_every_row_rises_as_the_formula_says():
    data = with_labels(np.ones((200, 1)), np.tile([1, 0], (200, 1)))
    found = percents(jpv_constants.measure(data, {"br": rank_scores(data.test.Y)}, 0))
    for part, rows in {"half": 100, "quarter": 50, "tenth": 20}.items():
        rise = 100 / usual(rows, rows) - 100 / usual(200, 200)
        ours = [found[part, x, "PSP@1-unnormalised-rise"] for x in ("jpv", "n-held", "n-alone")]
        assert ours == pytest.approx([rise, 0, rise])


@pytest.mark.parametrize("module", MODULES)
@pytest.mark.parametrize("positives", [0, 1])
@pytest.mark.parametrize("methods", [[], ["mine"]])
def test_the_least_data_gives_tables_without_holes(tmp_path, module, positives, methods):
    train = with_labels(np.eye(4), np.eye(4)[:, :2]).train
    data = Dataset(train, Rows(as_features(np.zeros((1, 4))), as_labels([[positives, 0]])))
    lines = module.measure(data, dict.fromkeys(methods, rank_scores(np.ones((1, 2)))), 0)
    run = MadeUpRun(tmp_path).describe("few").measure("few", module.EXPERIMENT.name, lines)
    tables = [x for x in module.show(contents_of(run.finish()).results) if hasattr(x, "csv")]
    assert all("nan" not in table.csv() for table in tables)
    assert bool(tables[0].rows) == bool(methods and positives)


def test_an_effect_is_a_t_test_where_only_the_repeats_differ(tmp_path):
    means = [2.0, 3.5, 3.0, 4.5]
    lines = [effect_line(np.full(10**6, x), metric="m", seed=n) for n, x in enumerate(means)]
    run = MadeUpRun(tmp_path).describe("d").measure("d", "e", lines)
    found = measured(contents_of(run.finish()).results, "e").effect_test("d", "", "", "", "m")(0.01)
    expected = stats.ttest_1samp(means, 0)
    assert found[1:] == pytest.approx((*expected.confidence_interval(0.99), expected.pvalue), 1e-3)
