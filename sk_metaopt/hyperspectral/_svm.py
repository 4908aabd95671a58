"""An RBF support vector classifier's votes as matrix products.

libsvm computes one kernel value at a time, which takes nearly all the time of mapping a scene.
Here float32 settles most pixels, float64 the close calls, and libsvm whatever is still in doubt.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from sk_metaopt._compat import fitted_gamma

_KERNEL_VALUES = 2**19
_LOWEST_EXPONENT = -50  # smaller kernel values add nothing, and subnormal numbers are slow


def predict(model: Any, X: Any) -> np.ndarray:
    """Return ``model.predict(X)``."""
    final = model[-1] if type(model) is Pipeline else model
    if not _is_plain_rbf_svc(final):
        return np.asarray(model.predict(X))
    if final is not model and len(model) > 1:
        X = model[:-1].transform(X)
    if sparse.issparse(X) or X.shape[1] != final.n_features_in_:
        return final.predict(X)

    table = np.asarray(X)
    labels, unsure = np.empty(len(table), final.classes_.dtype), np.ones(len(table), bool)
    for dtype in (np.float32, np.float64):
        with np.errstate(over="ignore", invalid="ignore"):  # such rows stay unsure
            winners, still_unsure = _vote(final, table[unsure], dtype)
        labels[unsure] = final.classes_[winners]
        unsure[unsure] = still_unsure
    if unsure.any():
        labels[unsure] = final.predict(X[unsure])
    return labels


def _is_plain_rbf_svc(model: Any) -> bool:
    return (
        type(model) is SVC
        and hasattr(model, "support_")  # if not, its own predict says that it is unfitted
        and model.kernel == "rbf"
        and not model.break_ties
        and not sparse.issparse(model.support_vectors_)
    )


def _vote(svc: SVC, table: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """The winning class of each row, and the rows for which rounding could change the winner."""
    n_classes, gamma = len(svc.classes_), fitted_gamma(svc)
    # scikit-learn negates libsvm's coefficients when there are two classes.
    sign = -1 if n_classes == 2 else 1
    coefficients = (sign * svc.dual_coef_).astype(dtype)
    intercepts = (sign * svc.intercept_).astype(dtype)[:, None]
    ends = np.cumsum(svc.n_support_)
    owned = [slice(end - count, end) for end, count in zip(ends, svc.n_support_, strict=True)]
    first, second = np.triu_indices(n_classes, k=1)
    is_first, is_second = (np.eye(n_classes, dtype=np.float32)[:, side] for side in (first, second))

    def over_pairs(weights: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        sums = np.stack([weights[:, own] @ kernel[own] for own in owned])
        return sums[first, second - 1] + sums[second, first]

    # -gamma * |v - x|^2 is one product of [2 gamma v, -gamma |v|^2, -gamma] and [x, 1, |x|^2].
    centre = svc.support_vectors_.mean(axis=0)
    vectors = svc.support_vectors_ - centre
    norms = np.einsum("ij,ij->i", vectors, vectors)
    left = (gamma * np.column_stack([2 * vectors, -norms, -np.ones(len(vectors))])).astype(dtype)
    # A margin's error grows with its coefficients, and with the terms that cancel in the exponent.
    rounding = 16 * np.finfo(dtype).eps * over_pairs(np.abs(coefficients), np.ones((len(left), 1)))

    winners, unsure = np.empty(len(table), int), np.empty(len(table), bool)
    step = max(64, _KERNEL_VALUES // max(len(left), len(first)))
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        x = table[rows] - centre
        x_norms = np.einsum("ij,ij->i", x, x)
        kernel = left @ np.column_stack([x, np.ones(len(x)), x_norms]).astype(dtype).T
        np.exp(np.clip(kernel, _LOWEST_EXPONENT, 0, out=kernel), out=kernel)
        margins = over_pairs(coefficients, kernel) + intercepts
        # Only support vectors near x count, and their norms are near that of x.
        doubt = rounding * (1 + 4 * gamma * x_norms)
        won, lost = (margins > doubt).astype(np.float32), (margins < -doubt).astype(np.float32)
        fewest_votes = is_first @ won + is_second @ lost
        most_votes = n_classes - 1 - (is_first @ lost + is_second @ won)
        winners[rows] = fewest_votes.argmax(axis=0)
        # Like libsvm, argmax gives a tie to the first class.
        best = winners[rows], np.arange(len(x))
        most_votes[best] = fewest_votes[best]
        unsure[rows] = (most_votes.argmax(axis=0) != winners[rows]) | ~np.isfinite(x_norms)
    return winners, unsure
