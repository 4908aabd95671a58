"""An RBF support vector classifier's votes as matrix products.

libsvm computes one kernel value at a time, which takes nearly all the time of mapping a scene.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

_KERNEL_VALUES = 2**19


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
    step = max(64, _KERNEL_VALUES // len(final.support_vectors_))
    winners, unsure = _vote(final, table, step)
    labels = final.classes_[winners]
    if unsure.any():
        labels[unsure] = final.predict(X[unsure])
    return labels


def _is_plain_rbf_svc(model: Any) -> bool:
    return (
        type(model) is SVC
        and model.kernel == "rbf"
        and not model.break_ties
        and hasattr(model, "_gamma")  # the number behind gamma="scale"
        and not sparse.issparse(model.support_vectors_)
    )


def _vote(svc: SVC, table: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The winning class of each row, and the rows for which rounding could change a vote."""
    n_classes, gamma = len(svc.classes_), svc._gamma
    # scikit-learn negates libsvm's coefficients when there are two classes.
    sign = -1 if n_classes == 2 else 1
    coefficients, intercepts = sign * svc.dual_coef_, sign * svc.intercept_
    first, second = np.triu_indices(n_classes, k=1)
    ends = np.cumsum(svc.n_support_)
    owned = [slice(end - count, end) for end, count in zip(ends, svc.n_support_, strict=True)]
    # Each pair gives a vote to its second class, which moves to the first if the margin is > 0.
    moves = np.eye(n_classes, dtype=np.float32)[:, first] - np.eye(n_classes)[:, second]
    base_votes = np.arange(n_classes)[:, None]

    # -gamma * |v - x|^2 is one product of [2 gamma v, -gamma |v|^2, -gamma] and [x, 1, |x|^2].
    centre = svc.support_vectors_.mean(axis=0)
    vectors = svc.support_vectors_ - centre
    norms = np.einsum("ij,ij->i", vectors, vectors)
    left = gamma * np.column_stack([2 * vectors, -norms, -np.ones(len(vectors))])
    rounding = np.finfo(float).eps * sum(left.shape) * np.abs(coefficients).sum(axis=1).max() * 8

    winners, unsure = np.empty(len(table), int), np.empty(len(table), bool)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        x = table[rows] - centre
        x_norms = np.einsum("ij,ij->i", x, x)
        kernel = left @ np.column_stack([x, np.ones(len(x)), x_norms]).T
        np.exp(kernel, out=kernel)
        sums = np.stack([coefficients[:, own] @ kernel[own] for own in owned])
        margins = sums[first, second - 1] + sums[second, first] + intercepts[:, None]
        winners[rows] = (base_votes + moves @ (margins > 0)).argmax(axis=0)
        tolerance = rounding * (1 + gamma * (x_norms + norms.max()))
        unsure[rows] = ~(np.abs(margins).min(axis=0) > tolerance)
    return winners, unsure
