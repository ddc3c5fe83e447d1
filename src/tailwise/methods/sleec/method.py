"""The SLEEC estimator.

Each *learner* cuts the rows into clusters by spherical k-means. In each cluster it does this:

- It links each row to the rows whose label sets have the largest cosine to its own.
- It finds embeddings whose dot products fit those cosines, on the links only.
- It fits a map V from the features to the embeddings by ridge regression, and stores X·V.
- It sets the smallest values of V, and of each column of X·V, to zero. They are stored as zeros.

A new row x goes to each learner's nearest cluster, where the stored rows nearest to x·V vote.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tailwise.base import checks as check
from tailwise.base.columns import Batch
from tailwise.base.estimator import Estimator
from tailwise.base.neighbours import labelled_rows, links, nearest, vote
from tailwise.base.settings import MOST_REPEATS, setting
from tailwise.base.stages import Cost, Part, Size, Stage, Task
from tailwise.data.dataset import Rows
from tailwise.data.weighting import unit_rows
from tailwise.linear.least_squares import product, ridge
from tailwise.methods.sleec.clusters import cluster_centres, nearest_centre
from tailwise.methods.sleec.completion import complete
from tailwise.methods.sleec.ensemble import Embedding, voters
from tailwise.ranking import Block

_ROWS_PER_CLUSTER = 6000
_MOST_AUTOMATIC_LEARNERS = 15
_RIDGE_STEPS = 30


class SLEEC(Estimator):
    """Learns to place rows with similar labels close together, and lets the nearest rows vote.

    Embeds each cluster's rows so that rows with like labels are close; the nearest rows vote.

    Rows without a label are left out, and ties go to the earlier training row. A fit on validation
    rows may have fewer clusters and learners than the final one.

    Args:
        learners: How many clusterings vote. By default 2 · clusters − 1, and at most 15.
        clusters: The clusters per learner. By default one for every 6,000 rows.
        rank: The dimension of the embeddings.
        label_neighbours: How many rows with the most similar labels each row is linked to.
        completion_penalty: The weight of the embeddings' squared norms in the fit to those links.
        rounds: The most rounds of that fit. The authors' code allows 200, but 40 were within a
            point of 3 on validation rows of Bibtex and CVE.
        penalty: The ridge penalty of the regression from features to embeddings. It is 1 / (2c)
            for the authors' cost c.
        pruning: The share of smallest values set to zero in the regressors and embeddings.
        neighbours: How many rows of each learner vote.
        distance: How they are found: `euclidean`, as published, or `cosine`.
    """

    learners: int | None = setting(None, kind=int, at_least=1, at_most=MOST_REPEATS)
    clusters: int | None = setting(None, kind=int, at_least=1)
    rank: int = setting(100, at_least=1)
    label_neighbours: int = setting(250, at_least=1)
    completion_penalty: float = setting(0.1, at_least=0)
    rounds: int = setting(5, at_least=1, at_most=MOST_REPEATS)
    penalty: float = setting(2.5, above=0)
    pruning: float = setting(0.01, at_least=0, at_most=1)
    neighbours: int = setting(25, at_least=1)
    distance: str = setting("euclidean", choices=("euclidean", "cosine"))

    name = "sleec"
    title = "SLEEC"
    scoring_settings = ("neighbours", "distance")
    search_space = {
        "distance": ("euclidean", "cosine"),
        "neighbours": (1, 4, 10, 25, 70, 200, 600),
        "label_neighbours": (10, 50, 250, 1000),
        "penalty": (0.1, 0.5, 2.5, 10.0, 50.0),
    }
    floor = 0.0

    def stages(self) -> list[Stage]:
        return [
            Stage("clusters", self._cluster_tasks, self._cluster_cost, check=self._check_clusters),
            Stage("embeddings", self._embedding_tasks, self._embedding_cost, check=self._check),
        ]

    def _ensemble(self, n_rows: int) -> tuple[int, int]:
        """The number of learners, and of clusters in each."""
        clusters = min(self.clusters or max(1, n_rows // _ROWS_PER_CLUSTER), n_rows)
        return self.learners or min(2 * clusters - 1, _MOST_AUTOMATIC_LEARNERS), clusters

    def _cluster_tasks(self, train: Rows) -> list[Task]:
        X = labelled_rows(train).X
        learners, clusters = self._ensemble(X.shape[0])

        def fit(learner: int) -> Part:
            rng = np.random.default_rng([self.random_state, learner])
            centres = cluster_centres(X, clusters, rng)
            return {"centres": centres, "homes": nearest_centre(unit_rows(X), centres)}

        return [partial(fit, learner) for learner in range(learners)]

    def _groups(self) -> list[tuple[int, int, np.ndarray]]:
        """Each learner's clusters, with their rows."""
        return [
            (learner, cluster, np.flatnonzero(part["homes"] == cluster))
            for learner, part in enumerate(self.parts_["clusters"])
            for cluster in range(part["centres"].shape[0])
        ]

    def _embedding_tasks(self, train: Rows) -> list[Task]:
        train, groups = labelled_rows(train), self._groups()
        threads = max(1, self.threads // len(groups))

        def fit(learner: int, cluster: int, members: np.ndarray) -> Part:
            rng = np.random.default_rng([self.random_state, learner, cluster, 1])
            embedding = self._embed(train.take(members), rng, threads)
            return {"learner": learner, "cluster": cluster, **embedding}

        return [partial(fit, *group) for group in groups]

    def _embed(self, rows: Rows, rng: np.random.Generator, threads: int) -> Part:
        cosines = _label_cosines(rows.Y, self.label_neighbours, threads)
        Z, _ = complete(cosines, self.rank, self.completion_penalty, self.rounds, rng, threads)
        features = np.unique(rows.X.indices)
        X = rows.X[:, features]
        V = _pruned(ridge(X, Z, self.penalty, _RIDGE_STEPS, threads=threads), self.pruning, None)
        embedded = _pruned(product(X, V, threads), self.pruning, axis=0)
        return {"features": features, "V": V, "embedded": embedded, "Y": rows.Y}

    def _check_clusters(self, parts: Sequence[Part]) -> None:
        check.require(parts, "it has no learner")
        for part in parts:
            centres = check.matrix(part, "centres", None, self.width).shape[0]
            check.require(check.ids(part, "homes", None, below=centres).size, "homes is empty")

    def _check(self, parts: Sequence[Part]) -> None:
        groups = self._groups()
        check.count(parts, len(groups))
        for part, (learner, cluster, members) in zip(parts, groups, strict=True):
            place = check.whole(part, "learner"), check.whole(part, "cluster")
            check.require(place == (learner, cluster), "a cluster is out of place")
            features = check.ids(part, "features", None, below=self.width, ascending=True)
            rank = check.values(part, "V", len(features), None).shape[1]
            check.values(part, "embedded", len(members), rank)
            check.label_rows(part, "Y", len(members), len(self.counts))

    def prepare(self) -> sparse.csr_array:
        """The labels of every cluster's rows, one cluster after another."""
        return sparse.vstack([part["Y"] for part in self.parts_["embeddings"]], "csr")

    def score_blocks(self, test: Batch, labels: np.ndarray) -> Iterator[Block]:
        centres = self.pieces(self._centres, labels)
        embeddings = self.pieces(self._embeddings, labels)
        found = voters(test.X.to_scipy(), centres, embeddings, self.neighbours, self.threads)
        return vote(found, self.prepared, self.threads)

    def _centres(self, _: np.ndarray) -> Iterator[np.ndarray]:
        return (learner["centres"].T.toarray(order="C") for learner in self.parts_["clusters"])

    def _embeddings(self, _: np.ndarray) -> Iterator[Embedding]:
        return (Embedding(part, self.distance) for part in self.parts_["embeddings"])

    def _cluster_cost(self, size: Size) -> Cost:
        learners, clusters = self._ensemble(size.rows)
        seconds = learners * size.nonzeros * (clusters + 20) * 2e-8
        megabytes = 50 + (60 * size.nonzeros + 30 * size.features * clusters) * 1e-6
        return Cost(seconds, megabytes, learners)

    def _embedding_cost(self, size: Size) -> Cost:
        learners, clusters = self._ensemble(size.rows)
        linked = size.rows * min(self.label_neighbours, size.rows)
        seconds = (
            size.rows**2 / clusters * 1e-8
            + linked * (3e-7 + self.rank * (self.rounds + 1) * 2e-9)
            + size.nonzeros * self.rank * 1e-8
        )
        # k-means can leave nearly all rows in one cluster.
        floats = (16 * size.rows + 6 * size.features) * self.rank + 12 * (linked + size.nonzeros)
        return Cost(learners * seconds, 150 + floats * 4e-6, learners * clusters)

    def ranking_cost(self, size: Size) -> Cost:
        learners, clusters = self._ensemble(size.rows)
        searched = learners * size.rows / clusters
        seconds = size.test_rows * (searched * (self.rank + 50) * 1e-10 + size.labels * 3e-9)
        voters = learners * (size.positives + size.test_rows * self.neighbours)
        floats = (size.features + 6 * size.rows) * self.rank + 12 * voters + 400 * size.test_rows
        return Cost(seconds, 250 + floats * 4e-6)


def _label_cosines(Y: sparse.csr_array, count: int, threads: int) -> sparse.csr_array:
    """Each row's cosine to the `count` rows whose labels are most like its own, where positive."""
    Y = unit_rows(Y)
    cosines = links(*nearest(Y, Y, count, threads), Y.shape[0]).to_scipy().copy()
    cosines.eliminate_zeros()
    return cosines


def _pruned(values: np.ndarray, share: float, axis: int | None) -> np.ndarray:
    if values.size:
        sizes = np.abs(values)
        values[sizes < np.quantile(sizes, share, axis)] = 0
    return values
