"""The record of a run: one row for the start and one for each iteration."""

from itertools import groupby

import numpy as np
from sklearn.utils import Bunch

from sk_metaopt.optimizers._protocol import WORST_FITNESS

# Statistics of a small population cost more in calls than in arithmetic, so populations wait
# until they hold this many coordinates and are then summarized together.
_BLOCK = 30_000


class History:
    """Collect the best and mean value and the diversity, and positions if asked to."""

    def __init__(self, keep_positions: bool) -> None:
        self.n_evals = 0
        self._bests: list[tuple[int, float, float]] = []
        self._statistics: list[np.ndarray] = [np.empty((2, 0))]
        self._positions: list[np.ndarray] | None = [] if keep_positions else None
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []

    def record(
        self, n_evals: int, best: float, violation: float, points: np.ndarray, values: np.ndarray
    ) -> None:
        """Add a row. The points must be the history's to keep."""
        self.n_evals = n_evals
        self._bests.append((n_evals, best, violation))
        self._waiting.append((points, values.copy()))
        if self._positions is not None:
            self._positions.append(points)
        if len(self._waiting) * points.size >= _BLOCK:
            self._summarize()

    def as_bunch(self) -> Bunch:
        if self._waiting:
            self._summarize()
        nfev, best, violation = np.array(self._bests).reshape(-1, 3).T
        mean, diversity = np.hstack(self._statistics)
        history = Bunch(
            nfev=nfev.astype(int), best=best, violation=violation, mean=mean, diversity=diversity
        )
        if self._positions is not None:
            history.positions = list(self._positions)
        return history

    def _summarize(self) -> None:
        for _, same_size in groupby(self._waiting, key=lambda waiting: len(waiting[1])):
            points, values = map(np.array, zip(*same_size, strict=True))
            size = values.shape[1]
            points -= np.full((1, size), 1 / size) @ points
            diversity = np.sqrt(np.einsum("ijk,ijk->ij", points, points)).sum(axis=1) / size
            finite = np.abs(values) < WORST_FITNESS
            with np.errstate(invalid="ignore"):  # no finite value gives NaN
                mean = values.sum(axis=1, where=finite) / finite.sum(axis=1)
            self._statistics.append(np.array((mean, diversity)))
        self._waiting.clear()
