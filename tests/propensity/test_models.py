import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from tailwise._jpv import jpv
from tailwise.data.ratings import read_coat
from tailwise.errors import TailwiseError
from tailwise.propensity import JPV, Direct, FittedJPV, PowerLaw, Richards
from tailwise.propensity.controlled import divide, measure
from tailwise.propensity.models import fit_error
from tests.support import real_data


def with_counts(counts, n_rows):
    """A label matrix whose label j is on the first counts[j] rows."""
    return sparse.csr_array(np.arange(n_rows)[:, None] < np.asarray(counts))


@pytest.mark.parametrize(
    ("constants", "expected"),
    [((), (0.1732, 0.2171, 0.3910)), ((0.6, 2.6), (0.1858, 0.2171, 0.3704))],
)
def test_jpv_by_hand(constants, expected):
    model = JPV(*constants).fit(with_counts([0, 1, 10], 100))
    assert model.propensities_ == pytest.approx(expected, abs=5e-5)
    assert model.propensities_[1] == pytest.approx(1 / np.log(100))


def test_the_formulas_need_no_numba():
    program = (
        "import sys, tailwise.propensity.vector; from tailwise.propensity import JPV;"
        "JPV().fit([[1], [0], [1]]); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_jpv_agrees_with_napkinxc():
    metrics = pytest.importorskip("napkinxc.metrics")
    Y = with_counts([0, 1, 2, 7, 40, 300], 300).astype(np.float32)
    theirs = metrics.Jain_et_al_inverse_propensity(sparse.csr_matrix(Y), 0.5, 0.4)
    assert 1 / JPV(0.5, 0.4).fit(Y).propensities_ == pytest.approx(theirs, rel=1e-6)


def test_jpv_equals_the_published_inverse_propensities_of_eurlex():
    header, *lines = real_data("labels-only/eurlex/trn_X_Y.txt").read_text().splitlines()
    Y = sparse.lil_array(tuple(map(int, header.split())))
    for row, line in enumerate(lines):
        Y[row, [int(entry.split(":")[0]) for entry in line.split()]] = 1
    published = np.loadtxt(real_data("labels-only/eurlex/inv_prop.txt"))
    assert 1 / JPV().fit(Y).propensities_ == pytest.approx(published, abs=5e-4)


def test_jpv_tends_to_one_at_a_fixed_frequency():
    values = [float(jpv(n / 1000, n, 0.55, 1.5)) for n in (1e4, 1e6, 1e8, 1e12)]
    assert values == sorted(values)
    assert values[0] < 0.25 and values[-1] > 0.999


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (JPV(), 2, "at least 3 training rows"),
        (JPV(a=-1), 10, "a ≥ 0"),
        (JPV(b=0), 10, "b > 0"),
        (JPV(a="big"), 10, "'big'"),
        (JPV(a=float("nan")), 10, "nan"),
        (JPV(a=500, b=0.01), 10, "propensity of 0"),
    ],
)
def test_jpv_refuses_what_gives_no_probability(model, rows, message):
    with pytest.raises(TailwiseError, match=message):
        model.fit(with_counts([0, 1], rows))


def test_direct_estimates_by_hand():
    # Smoothed priors are (1, 5, 50) / 100 in training and (2, 1, 1) / 10 in the sample.
    model = Direct().fit(with_counts([0, 4, 49], 99), with_counts([1, 0, 0], 9), 0.5)
    assert model.propensities_ == pytest.approx([0.025, 0.25, 1])


@pytest.mark.parametrize(
    ("model", "curve"),
    [
        (FittedJPV(), lambda counts: jpv(counts, 4000, 0.4, 6)),
        (PowerLaw(), lambda counts: (3 * counts / 4000) ** 0.4),
        (PowerLaw(target="log"), lambda counts: (3 * counts / 4000) ** 0.4),
        (Richards(), lambda counts: 0.2 + 0.6 / (1 + 20 * np.exp(-counts / 50))),
    ],
)
def test_fits_recover_a_known_curve(model, curve):
    observed = np.geomspace(20, 600, 60).round()
    truth = curve(observed)
    complete = np.random.default_rng(0).binomial(20_000, observed / truth / 4000)
    model.fit(with_counts(observed, 4000), with_counts(complete, 20_000), 1)
    assert model.propensities_ == pytest.approx(truth, rel=0.05)


def test_a_fit_minimises_the_error_over_labels_and_not_over_counts():
    counts, found = [1] * 8 + [5, 5, 20], [9, 3, 14, 6, 9, 20, 4, 9, 8, 30, 25]
    Y, sample = with_counts(counts, 99), with_counts(found, 99)
    measured = Direct().fit(Y, sample, 1).propensities_
    priors = (np.array(counts) + 1) / 100
    by_search = min(
        fit_error((beta * priors) ** gamma, measured)
        for beta in np.geomspace(0.5, 5, 60)
        for gamma in np.linspace(0.2, 1.2, 60)
    )
    fitted = fit_error(PowerLaw().fit(Y, sample, 1).propensities_, measured)
    assert by_search * 0.99 < fitted <= by_search


def test_on_coat_the_other_curves_have_at_most_half_the_error_of_jpv():
    repeat = divide(read_coat(real_data("coat/train.ascii"), real_data("coat/test.ascii")), 0)
    Y, sample = repeat.train.Y, (repeat.validation.Y, repeat.controlled_propensity)
    fitted = [model.fit(Y, *sample).propensities_ for model in (PowerLaw(), Richards())]
    for users in (repeat.validation, repeat.test):
        measured = measure(repeat, users)
        limit = fit_error(JPV().fit(Y).propensities_, measured) / 2
        assert all(fit_error(each, measured) <= limit for each in fitted)


@pytest.mark.parametrize(
    ("model", "sample", "chance", "message"),
    [
        (Direct(), [1, 1], 0, "above 0 and at most 1"),
        (Direct(), [1, 1], 50, "above 0 and at most 1"),
        (PowerLaw(), [1, 1, 1], 1, "have 2 labels, but the controlled sample has 3"),
        (Richards(), [0, 0], 1, "no label"),
        (PowerLaw(target="logs"), [1, 1], 1, "Did you mean 'log'"),
    ],
)
def test_bad_controlled_samples_are_refused(model, sample, chance, message):
    with pytest.raises(TailwiseError, match=message):
        model.fit(with_counts([1, 5], 10), with_counts(sample, 10), chance)
