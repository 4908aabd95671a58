"""Dot products of a table's rows, from those of a stored table where one is alike."""

import numpy as np

from sk_metaopt.search._evaluators.twins.memory import digest, has_room, keep, recall

BLOCK = 64
# From this many columns on, reading stored products is quicker than computing them.
_WIDE = 40


class Products:
    """The blocks of ``X @ X.T`` from the diagonal on.

    Candidates often differ in a few leading columns alone, as with the components of EMPFeatures.
    The stored table's own columns are then taken out of its products, and those of X are put in.
    Rounding errors are at most those of ``n_terms`` columns with squared norms of ``largest_norm``.
    """

    def __init__(self, X: np.ndarray, largest_norm: float) -> None:
        self.n_terms, self.largest_norm = X.shape[1], largest_norm
        self._left = self._right = X
        self._stored: list[np.ndarray] | None = None
        if X.shape[1] < _WIDE:
            return
        ending = "table that ends in", digest(X[:, -_WIDE:].copy())
        if (found := recall(ending)) and self._start_from(*found):
            return
        key, n_bytes = ("products", digest(X)), 4 * len(X) * (len(X) + BLOCK)
        if (stored := recall(key)) is None and has_room(n_bytes):
            keep(key, stored := [self.block(at) for at in range(0, len(X), BLOCK)], n_bytes)
            # A wider table would take the room of other folds' products.
            if X.shape[1] <= len(X):
                keep(ending, (X.copy(), key), X.nbytes)
        if stored:
            self._stored, self._left, self._right = stored, X[:, :0], X[:, :0]

    def _start_from(self, table: np.ndarray, key: tuple[object, ...]) -> bool:
        X = self._left
        width = min(X.shape[1], table.shape[1])
        is_same = (X[:, -width:] == table[:, -width:]).all(axis=0)
        n_shared = np.logical_and.accumulate(is_same[::-1]).sum()
        added, removed = X[:, :-n_shared], table[:, :-n_shared]
        n_changed = added.shape[1] + removed.shape[1]
        removed_norm = np.vecdot(removed, removed).max()
        # Taking out large values would leave little but their rounding errors.
        if 2 * n_changed > X.shape[1] or removed_norm > self.largest_norm:
            return False
        if (stored := recall(key)) is None:
            return False
        self._stored = stored
        self._left, self._right = np.hstack([added, removed]), np.hstack([added, -removed])
        self.n_terms += n_changed
        self.largest_norm += removed_norm
        return True

    def block(self, start: int) -> np.ndarray:
        """A new array: the products of ``BLOCK`` rows from ``start`` with all from there on."""
        if self._stored and not self._left.shape[1]:
            return self._stored[start // BLOCK].copy()
        block = self._left[start : start + BLOCK] @ self._right[start:].T
        if self._stored:
            block += self._stored[start // BLOCK]
        return block
