"""Open a saved model, and read files for it."""

from __future__ import annotations

from typing import Any

from tailwise.base.estimator import Estimator
from tailwise.base.model_file import cannot_open, read_model
from tailwise.base.registry import method_class
from tailwise.data.dataset import Rows
from tailwise.errors import TailwiseError
from tailwise.utils.files import PathLike
from tailwise.utils.store import Store


def open_model(path: PathLike) -> Estimator:
    """Open a saved model but leave its parts on disk, which suits scoring in a single pass."""
    store = Store(path, "model")
    with store.reporting_damage():
        name = str(store.meta["method"])
    try:
        model = method_class(name)()
    except TailwiseError as error:
        raise cannot_open(store, error) from None
    read_model(store, model)
    return model


def load_model(path: PathLike) -> Estimator:
    """Open a model that `save`, `tailwise fit` or the workflow wrote, as a fitted estimator.

    The file's checksums are verified, and then each array's type, shape and range. This catches
    accidents, but not a weight that was changed on purpose together with its checksum. The model
    keeps working if its file is later deleted or replaced.

    Threads and forked workers can share the model. A call uses `n_jobs` threads, by default one,
    and while it runs, BLAS is limited to one thread in the whole process.
    """
    return open_model(path).warm_up()


def read_for_model(path: PathLike, model: Estimator, **options: Any) -> Rows:
    """Read a file, with or without labels, into the columns that `model` was trained on."""
    from tailwise.data.read import read_like  # The readers are slow to import.

    model.require_fit()
    return read_like(path, model.schema_, model.n_features_in_, model.columns_.n_labels, **options)
