"""The tables, figures and claims of the propensities poster."""

from __future__ import annotations

from tailwise.report.claim import Claim
from tailwise.report.figure import Figure
from tailwise.report.propensity import controlled, missing, plots, sensitivity, verdicts
from tailwise.report.results import Results
from tailwise.report.table import Table


def tables(results: Results) -> list[Table]:
    """Those tables that the run has results for."""
    made = (
        controlled.precision_table(results),
        controlled.fit_table(results),
        controlled.corrections_table(results),
        sensitivity.normalisation_table(results),
        sensitivity.order_table(results),
        missing.estimator_table(results),
        missing.training_table(results),
        missing.crossed_table(results),
        missing.rarity_table(results),
    )
    return [table for table in made if table.rows]


def figures(results: Results) -> list[Figure]:
    """Those figures that the run has results for."""
    makers = plots.long_tails, plots.jpv_curves, plots.measured_curves, plots.estimator_errors
    return [figure for make in makers if (figure := make(results))]


def claims(results: Results) -> list[Claim]:
    return [
        verdicts.jpv_fits_badly(results),
        verdicts.jpv_depends_on_n(results),
        verdicts.normalisation_hides(results),
        verdicts.controlled_sets_rank_models(results),
        verdicts.order_on_yahoo(results),
        verdicts.missing_is_not_rare(results),
    ]
