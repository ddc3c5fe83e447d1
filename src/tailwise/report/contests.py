"""Every family of comparisons that a run supports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tailwise.report.contest import REPOSITORY_SPLITS, Contest, repository_splits
from tailwise.report.entrants import (
    BR,
    CENTROID,
    INSTANCE_ONLY,
    LABEL_ONLY,
    PLAIN_POOLED,
    POOLED,
    RIVALS,
    TAIL,
    TUNED_BR,
    Entrant,
    competes,
    is_users,
)
from tailwise.report.results import Results, Scope

PFASTREXML, POOLED_PLUG_IN = Entrant("pfastrexml"), Entrant("pooled", "plug-in")


class Contests:
    """The families, each named after the table that shows it. Tests run on first use."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.all: list[Contest] = []
        found = results.entrants()
        self.competing = [entrant for entrant in found if competes(entrant)]
        users = [entrant for entrant in found if is_users(entrant)]
        precision, plain = self.at_each_k("P"), self.at_each_k("P", "nDCG")
        shown, ran = ([Scope(name) for name in names] for names in (results.shown, results.ran))

        leads = [POOLED] if POOLED in found else [TAIL]
        self.headline = self._add("tail-precision", ran, self.competing, precision[:1], leads)
        baselines = [BR, TUNED_BR, CENTROID, TAIL, POOLED, *users]
        self.baselines = self._add("baselines", ran, baselines, precision, leads)
        resplit = [x._replace(split=REPOSITORY_SPLITS) for x in ran]
        resplit = [x for x in resplit if len(repository_splits(results, x.dataset)) > 1]
        self.splits = self._add("ten-splits", resplit, self.competing, precision, [TAIL, POOLED])
        alike = [BR, TUNED_BR, TAIL, PLAIN_POOLED]
        evened = [x for x in resplit if self.splits.value(x, PLAIN_POOLED, precision[0])]
        self.same_weighting = self._add("same-weighting", evened, alike, precision, alike[-1:])
        reduced = [x for x in found if x.method == "pooled" and x.variant.startswith("without-")]
        ablated = self._having(reduced)
        self.ablation = self._add("pooled-ablation", ablated, [POOLED, *reduced], precision, leads)

        rivals = [*RIVALS, *([PFASTREXML] if PFASTREXML in found else []), TAIL, *users]
        self.table2 = self._add("table2", shown, [BR, TAIL, *users], plain, [TAIL])
        self.table3 = self._add("table3", shown, rivals, plain, [TAIL])
        weighted = self.at_each_k("PSP", "PSnDCG")
        self.table3_psp = self._add("table3-psp", shown, rivals, weighted, [TAIL])
        self.table4 = self._add("table4", shown, [TAIL, INSTANCE_ONLY], precision, [TAIL])
        self.table5 = self._add("table5", shown, [TAIL, LABEL_ONLY], precision, [TAIL])

        sized = [entrant for entrant in found if entrant.variant == "tail-size"]
        depth = ["P@5"] if 5 in results.ks else precision[-1:]
        cuts = [x for name in results.ran for x in results.scopes(name)]
        cuts = [x for x in cuts if set(sized) & set(results.entrants(x))]
        self.tail_sizes = self._add(
            "tail-sizes", cuts, sized, depth, [Entrant("tail", "tail-size")]
        )

        everything = [scope._replace(labels="all") for scope in ran]
        ranked = [x for x in found if competes(x) or x.variant == "plug-in"]
        metrics = self.at_each_k("P", "PSP")
        self.all_labels = self._add("all-labels", everything, ranked, metrics, [POOLED_PLUG_IN])

    def at_each_k(self, *families: str) -> list[str]:
        return [f"{family}@{k}" for family in families for k in self.results.ks]

    def _having(self, entrants: Iterable[Entrant]) -> list[Scope]:
        scopes = map(Scope, self.results.ran)
        return [scope for scope in scopes if set(entrants) & set(self.results.entrants(scope))]

    def _add(
        self,
        name: str,
        scopes: Sequence[Scope],
        entrants: Sequence[Entrant],
        metrics: Sequence[str],
        references: Sequence[Entrant],
    ) -> Contest:
        self.all.append(Contest(self.results, name, scopes, entrants, metrics, references))
        return self.all[-1]
