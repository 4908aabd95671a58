"""An RBF support vector classifier's votes as matrix products.

libsvm computes one kernel value at a time, which takes nearly all the time of a prediction.
"""

from typing import Any

import numpy as np
from scipy import sparse

from sk_metaopt._compat import fitted_gamma

_KERNEL_VALUES = 2**19
_LOWEST_EXPONENT = -50  # smaller kernel values add nothing, and subnormal numbers are slow


def can_vote(svc: Any) -> bool:
    # libsvm drops a class whose rows have no weight, and then numbers the others differently.
    is_dense_rbf = svc.kernel == "rbf" and not sparse.issparse(svc.support_vectors_)
    return is_dense_rbf and len(svc.n_support_) == len(svc.classes_)


@np.errstate(all="ignore")  # rows that overflow are unsure
def vote(svc: Any, table: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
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

    # -gamma * |v - x|^2 is one product of [v, |v|^2, 1] and [2 gamma x, -gamma, -gamma |x|^2].
    centre = svc.support_vectors_.mean(axis=0)
    left = _centred(svc.support_vectors_, centre, dtype)
    # In float64 this is the worst case. In float32 that would leave too many rows unsure.
    units = 16 if dtype is np.float32 else 8 * left.shape[1] + len(left)
    # A margin's error grows with its coefficients, and with the terms that cancel in the exponent.
    sizes = over_pairs(np.abs(coefficients), np.ones((len(left), 1)))
    rounding = units * np.finfo(dtype).eps * sizes

    winners, unsure = np.empty(len(table), int), np.empty(len(table), bool)
    step = max(64, _KERNEL_VALUES // max(len(left), len(first)))
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        x = _centred(table[rows], centre, dtype)
        x_norms = x[:, -2].copy()
        x[:, -2], x[:, -1] = -0.5, -0.5 * x_norms
        x *= 2 * gamma
        kernel = left @ x.T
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


def _centred(rows: np.ndarray, centre: np.ndarray, dtype: Any) -> np.ndarray:
    """The rows less the centre, then their squared norms, then ones."""
    table = np.empty((len(rows), len(centre) + 2), dtype)
    values = np.subtract(rows, centre, out=table[:, :-2])
    table[:, -2], table[:, -1] = np.vecdot(values, values), 1
    return table
