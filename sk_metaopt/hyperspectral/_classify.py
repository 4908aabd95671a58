"""Fitting and asking any classifier, whatever it makes of ``Pixels``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from sk_metaopt._svm_votes import can_vote, vote
from sk_metaopt.hyperspectral._pixels import Pixels


def with_pixels[T](call: Callable[[Any], T], X: Pixels) -> T:
    """Only trying tells a model that needs positions from one that takes nothing but arrays."""
    try:
        return call(X)
    except Exception as error:
        try:
            return call(np.asarray(X))
        except Exception:
            raise error from None


def classify(model: Any, X: Pixels) -> np.ndarray:
    """One label for each pixel. CatBoost, for one, gives a column."""
    model = getattr(model, "best_estimator_", model)
    labels = with_pixels(lambda table: _predict(model, table), X)
    if labels.size != len(X):
        raise ValueError(
            f"The model must predict one class for each pixel, but for {len(X)} pixels it gave "
            f"an array of shape {labels.shape}."
        )
    return labels.ravel()


def _predict(model: Any, X: Any) -> np.ndarray:
    """Return ``model.predict(X)``.

    For an RBF SVC, float32 settles most pixels, float64 the close calls, and libsvm the rest.
    """
    final = model[-1] if type(model) is Pipeline else model
    is_fitted_svc = type(final) is SVC and hasattr(final, "support_")
    if not (is_fitted_svc and can_vote(final)) or final.break_ties:
        return np.asarray(model.predict(X))
    if final is not model and len(model) > 1:
        X = model[:-1].transform(X)
    if sparse.issparse(X) or X.shape[1] != final.n_features_in_:
        return final.predict(X)

    table = np.asarray(X)
    labels, unsure = np.empty(len(table), final.classes_.dtype), np.ones(len(table), bool)
    for dtype in (np.float32, np.float64):
        winners, still_unsure = vote(final, table[unsure], dtype)
        labels[unsure] = final.classes_[winners]
        unsure[unsure] = still_unsure
    if unsure.any():
        labels[unsure] = final.predict(X[unsure])
    return labels
