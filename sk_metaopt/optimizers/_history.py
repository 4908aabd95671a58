"""The record of a run: one row for the start and one for each iteration."""

import numpy as np
from sklearn.utils import Bunch

from sk_metaopt.optimizers._protocol import WORST_FITNESS


class History:
    """Collect the best and mean value and the diversity, and positions if asked to."""

    def __init__(self, keep_positions: bool) -> None:
        self.n_evals = 0
        self._rows: list[tuple[int, float, float, float, float]] = []
        self._positions: list[np.ndarray] | None = [] if keep_positions else None

    def record(
        self, n_evals: int, best: float, violation: float, positions: np.ndarray, values: np.ndarray
    ) -> None:
        # Products with a weight vector are several times faster than mean() at this size.
        weights = np.empty(len(values))
        weights.fill(1 / len(values))
        offsets = positions - weights.dot(positions)
        diversity = weights.dot(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))
        if np.abs(values).max() < WORST_FITNESS:
            mean = weights.dot(values)
        else:
            finite = values[np.abs(values) < WORST_FITNESS]
            mean = finite.mean() if len(finite) else np.nan
        self.n_evals = n_evals
        self._rows.append((n_evals, best, violation, mean, diversity))
        if self._positions is not None:
            self._positions.append(positions)

    def as_bunch(self) -> Bunch:
        nfev, best, violation, mean, diversity = np.array(self._rows).reshape(-1, 5).T
        history = Bunch(
            nfev=nfev.astype(int), best=best, violation=violation, mean=mean, diversity=diversity
        )
        if self._positions is not None:
            history.positions = list(self._positions)
        return history
