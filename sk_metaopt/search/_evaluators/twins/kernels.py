"""RBF kernels from matrix products, where libsvm computes them one value at a time.

libsvm rounds the kernel to single precision for training. So the few values that lie near the
middle of two such numbers are computed libsvm's way, and the fit is then the same to the last bit.
"""

from math import exp
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot
from sklearn import svm

from sk_metaopt._svm_votes import can_vote, vote
from sk_metaopt.search._evaluators.cache import memory_limit
from sk_metaopt.search._evaluators.twins.memory import borrowed_square, keep, recall
from sk_metaopt.search._evaluators.twins.products import BLOCK, Products

_LEAST_ROWS = 200
# The bits that a double has beyond a single, and how far from their middle a value can be checked.
_EXTRA_BITS = 29
_MOST_DOUBT = 2**18


class _Kernels:
    _gamma: float
    support_: np.ndarray

    def _dense_fit(
        self, X: Any, y: Any, weights: Any, solver: int, kernel: str, **seed: Any
    ) -> None:
        fit = super()._dense_fit  # type: ignore[misc]
        # Rows without weight are dropped, after which libsvm's indices are not those of X.
        weighted = (weights > 0).all() and np.all(getattr(self, "class_weight_", 1) > 0)
        suits = (
            kernel == "rbf" and weighted and _LEAST_ROWS <= len(X) <= (memory_limit() / 8) ** 0.5
        )
        if suits and self._may_pay(X) and _few_in_doubt(norms := np.vecdot(X, X), X, self._gamma):
            with borrowed_square(len(X)) as values:
                _fill_kernel(values, X, norms, self._gamma)
                fit(values, y, weights, solver, "precomputed", **seed)
            self.support_vectors_ = X[self.support_]
        else:
            fit(X, y, weights, solver, kernel, **seed)
        if suits:
            self._note_cost(X)

    def _may_pay(self, X: np.ndarray) -> bool:
        """libsvm computes little more than the support vectors' rows, which may be very few."""
        return bool(recall("many support vectors")) and not recall(self._situation(X))

    def _note_cost(self, X: np.ndarray) -> None:
        # libsvm's cost grows with the width. With several classes it computes some values again.
        repeats = 2 if len(getattr(self, "classes_", ())) > 2 else 1
        is_many = len(self.support_) / len(X) * (1 + X.shape[1] / 60) * repeats > 0.25
        keep("many support vectors" if is_many else self._situation(X), True)

    def _situation(self, X: np.ndarray) -> tuple[Any, ...]:
        return "few support vectors", X.shape, np.frexp(self._gamma)[1] // 3


class _Votes(_Kernels):
    """Labels from a quick kernel. libsvm itself decides wherever rounding could matter."""

    def _dense_predict(self: Any, X: Any) -> np.ndarray:
        predict = super()._dense_predict  # type: ignore[misc]
        if len(X) * len(self.support_) < _LEAST_ROWS**2 / 4 or not can_vote(self):
            return predict(X)
        labels, unsure = vote(self, X, np.float64)
        if unsure.any():
            labels[unsure] = predict(X[unsure])
        return labels


class SVC(_Votes, svm.SVC): ...


class NuSVC(_Votes, svm.NuSVC): ...


class SVR(_Kernels, svm.SVR): ...


class NuSVR(_Kernels, svm.NuSVR): ...


TWINS = (SVC, NuSVC, SVR, NuSVR)


def _few_in_doubt(norms: np.ndarray, X: np.ndarray, gamma: float) -> bool:
    return _doubt(norms.max(), X.shape[1], gamma) < _MOST_DOUBT


def _fill_kernel(kernel: np.ndarray, X: np.ndarray, norms: np.ndarray, gamma: float) -> None:
    products = Products(X, norms.max())
    margin = int(_doubt(products.largest_norm, products.n_terms, gamma))
    for start in range(0, len(X), BLOCK):
        rows = slice(start, start + BLOCK)
        block = _rbf(products.block(start), norms[rows], norms[start:], gamma)
        bits = block.view(np.int64) + (margin - 2 ** (_EXTRA_BITS - 1))
        bits &= 2**_EXTRA_BITS - 1
        for index in np.flatnonzero(bits <= 2 * margin).tolist():
            i, j = divmod(index, block.shape[1])
            a, b = X[start + i], X[start + j]
            block[i, j] = exp(-gamma * (ddot(a, a) + ddot(b, b) - 2 * ddot(a, b)))
        kernel[start:, rows] = block.T
        kernel[rows, start:] = block
    np.fill_diagonal(kernel, 1.0)


def _rbf(products: np.ndarray, rows: np.ndarray, columns: np.ndarray, gamma: float) -> np.ndarray:
    """The kernel from dot products and squared norms, in place."""
    with np.errstate(all="ignore"):
        products *= 2 * gamma
        products -= gamma * rows[:, None]
        products -= gamma * columns
        # Far below the least single, and exp is slow where its result is too small for a double.
        np.maximum(products, -700, out=products)
        return np.exp(products, out=products)


def _doubt(largest_norm: float, width: int, gamma: float) -> float:
    """The most units in the last place by which our kernel and libsvm's can differ."""
    return 8 * (width + 4) * gamma * largest_norm + 8
