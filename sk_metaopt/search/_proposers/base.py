"""What every proposer has."""

from collections.abc import Callable, Iterator, Sequence
from math import isfinite

import numpy as np
from sklearn.base import clone

from sk_metaopt.optimizers import Optimizer
from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate
from sk_metaopt.search._schedulers.standings import Standings
from sk_metaopt.search._spaces.base import Space


class Proposer:
    """An endless supply of untried candidates, until the space runs out."""

    # Trials to start before any of them is given all its folds.
    n_scouts = 0

    def __init__(
        self,
        optimizer: Optimizer,
        space: Space,
        trials: Roster,
        standings: Standings,
        rng: np.random.Generator,
    ) -> None:
        self._optimizer = optimizer
        self._space = space
        self._trials = trials
        self._standings = standings
        self._budget = trials.budget
        self._rng = rng
        # Candidates to try first, and what the promise of any other is worth at its cost.
        self.starts: Sequence[Candidate] = ()
        self.weights: Callable[[np.ndarray], np.ndarray] = lambda positions: np.ones(len(positions))
        # Where positions would really be tried.
        self.pinned: Callable[[np.ndarray], np.ndarray] = lambda positions: positions
        # Whether time allows so few fits that they should stay near the best one.
        self.are_fits_dear: Callable[[], bool] = lambda: False
        # Several optimizers are drawn to zero, which in the unit cube would be a corner.
        self._bounds = np.full((space.n_dimensions, 2), [-1.0, 1.0])
        self._sweep = iter(space) if isfinite(space.size) else iter(())

    def __iter__(self) -> Iterator[Candidate | None]:
        """Yield candidates, or None to wait for running trials."""
        raise NotImplementedError

    def _random_candidate(self) -> Candidate | None:
        for position in self._rng.random((50, self._space.n_dimensions)):
            if (candidate := self._space.decode(position)).key not in self._trials:
                return candidate
        return next((one for one in self._sweep if one.key not in self._trials), None)

    def _sized(self, default: int) -> Optimizer:
        size = self._optimizer.population_size or max(default, self._optimizer.min_population_size)
        return clone(self._optimizer).set_params(population_size=size)


def to_unit(points: np.ndarray) -> np.ndarray:
    return (points + 1) / 2
