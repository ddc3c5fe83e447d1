"""Open a saved model as an estimator, and read files for it."""

from __future__ import annotations

from typing import Any

from sklearn.utils.validation import check_is_fitted

from tailwise.data.dataset import Rows
from tailwise.data.read import read_like
from tailwise.estimators import classes
from tailwise.estimators.base import Estimator
from tailwise.estimators.extras import open_with_extras
from tailwise.methods._serving import make_ready
from tailwise.methods.registry import method_class
from tailwise.utils.files import PathLike


def estimator_class(name: str) -> type[Estimator]:
    """The public class of the method `name`."""
    return getattr(classes, method_class(name).__name__)


def load_model(path: PathLike) -> Estimator:
    """Open a model that `save`, `tailwise fit` or the workflow wrote, as a fitted estimator."""
    method = open_with_extras(path)
    estimator = estimator_class(method.name)()
    estimator.__dict__.update(vars(method))
    make_ready(estimator)
    return estimator


def read_for_model(path: PathLike, model: Estimator, **options: Any) -> Rows:
    """Read a file, with or without labels, into the columns that `model` was trained on."""
    check_is_fitted(model)
    return read_like(path, model.schema_, model.n_features_in_, model.columns_.n_labels, **options)
