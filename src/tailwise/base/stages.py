"""How a method describes its training, so that threads and cluster jobs can share the work.

Training is a few *stages*, run in order. A stage is a list of independent *tasks*, such as a block
of labels or a tree, and each task returns one *part* of the model. A *shard* is any subset of the
tasks. No task's result depends on another's, so sharding cannot change a score.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tailwise.utils.store import Group

if TYPE_CHECKING:
    from tailwise.data.dataset import Rows

#: The stage that chooses among listed settings, ahead of the method's own.
CHOICE = "choice"
#: The name for a stage that serves only labels without a training row. A search skips it.
UNSEEN = "unseen"

Part = Group
Task = Callable[[], Part]


@dataclass(frozen=True)
class Size:
    """The size of a data set, for estimating costs. `nonzeros` is that of the training rows."""

    rows: int
    features: int
    labels: int
    nonzeros: int
    positives: int
    test_rows: int
    #: The labels that have text, and the length of the training rows' raw text.
    named_labels: int = 0
    characters: int = 0

    @property
    def features_per_label(self) -> float:
        """About how many distinct features a label's rows have. Words repeat, so by Heaps' law
        their number grows as the square root of the rows' length."""
        nonzeros = self.positives / self.labels * self.nonzeros / self.rows
        return min(self.features, nonzeros, 30 * math.sqrt(nonzeros))


@dataclass(frozen=True)
class Cost:
    """A rough estimate for a whole stage, or for ranking the test rows."""

    #: CPU seconds on one current core.
    seconds: float
    #: The peak memory of one running task, beyond the interpreter and the data set.
    megabytes: float = 0.0
    #: About how many tasks there are: more shards than this are of no use.
    tasks: int = 1
    #: The size of all parts together, if that is far more than one task holds. A shard writes each
    #: part as soon as it is done, but a trial of a search keeps them all in memory.
    kept_megabytes: float = 0.0
    #: The memory that the tasks of a job share, however many of them run at a time.
    shared_megabytes: float = 0.0
    #: Whether a task can use only one thread.
    serial: bool = False


@dataclass(frozen=True)
class Stage:
    name: str
    #: Makes the tasks from the weighted training rows. Every shard calls it, so what it prepares
    #: for the tasks to share should be cheap beside them. Tasks may run on several threads.
    tasks: Callable[[Rows], Sequence[Task]]
    cost: Callable[[Size], Cost]
    #: All that the stage's result depends on besides the weighted rows and earlier stages, if that
    #: is less than every setting. Runs that agree on it share the stage.
    depends_on: Mapping[str, Any] | None = None
    #: Raises ValueError unless the parts, as read from a file, are safe to use; see `checks`.
    #: It may be None only if nothing but NumPy code in later stages reads the parts.
    check: Callable[[Sequence[Part]], object] | None = None
