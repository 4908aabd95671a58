"""The one constraint mechanism: fold values and violations into a fitness that any optimizer sees.

Feasible points are ranked by value, and ahead of infeasible ones, which are ranked by violation.
A point is hardly ever within 1e-4 of an equality by chance, and a search that does get there cannot
move along it. So equalities start loose and tighten, and remembered points are ranked again.
"""

import numpy as np

from sk_metaopt.optimizers._protocol import WORST_FITNESS, Context, Population

_TIGHT_FROM = 0.7  # the progress from which the user's own tolerance holds
_QUANTILE = 0.8  # a loose band holds at most this share of the population


class Feasibility:
    """Rank points from their records: the value, the summed inequality excess, then each |h|."""

    def __init__(self, tolerance: float, counts: tuple[int, int]) -> None:
        self._tolerance = tolerance
        self.counts = counts  # of inequalities and equalities
        self._first_slack = self._slack = np.full(counts[1], tolerance)
        self._records: dict[bytes, np.ndarray] = {}

    def add(
        self, positions: np.ndarray, values: np.ndarray, g: np.ndarray, h: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the fitness that guides the search, and the one that decides the result."""
        excess = np.maximum(_capped(g), 0).sum(axis=1)
        records = np.column_stack((values, excess, _capped(np.abs(h))))
        if not self._records:
            self._first_slack = self._slack = self._typical_miss(records)
        self._records.update(zip(map(np.ndarray.tobytes, positions), records, strict=True))
        # Where the objective is undefined a violation still shows the way, but is no result.
        strict = np.where(values < np.inf, _fitness(records, self._tolerance), WORST_FITNESS)
        return _fitness(records, self._slack), strict

    def violation(self, g: np.ndarray, h: np.ndarray) -> float:
        """The most by which one point misses any constraint; zero if it is feasible."""
        return float(np.concatenate((g, np.abs(h) - self._tolerance)).max(initial=0))

    def values(self, positions: np.ndarray) -> np.ndarray:
        """Look up the objective's own values."""
        return self._look_up(positions)[:, 0]

    def tighten(self, population: Population, context: Context) -> None:
        """Narrow the equalities, rank again what the optimizer remembers, and forget the rest."""
        best = Population(context.best_position[None], np.array([context.best_fitness]))
        stored = [item for item in vars(context.state).values() if isinstance(item, Population)]
        groups = [population, best, *stored]
        positions = np.concatenate([group.positions for group in groups])
        records = self._look_up(positions)
        self._records = dict(zip(map(np.ndarray.tobytes, positions), records, strict=True))
        if (self._slack <= self._tolerance).all():
            return

        share = min(context.progress / _TIGHT_FROM, 1)
        planned = self._first_slack ** (1 - share) * self._tolerance**share
        # Staying ahead of the population keeps it from collapsing on the edge of a loose band.
        reached = self._typical_miss(records[: len(population)])
        self._slack = np.minimum(self._slack, np.minimum(planned, reached))
        fitness = _fitness(records, self._slack)
        ends = np.cumsum([len(group) for group in groups])
        for group, part in zip(groups, np.split(fitness, ends[:-1]), strict=True):
            group.fitness = part
        context.best_position = positions[fitness.argmin()]
        context.best_fitness = float(fitness.min())

    def _typical_miss(self, records: np.ndarray) -> np.ndarray:
        misses = np.sort(records[:, 2:], axis=0)
        return np.fmax(misses[int(_QUANTILE * len(misses))], self._tolerance)

    def _look_up(self, positions: np.ndarray) -> np.ndarray:
        unknown = np.full(2 + len(self._slack), np.nan)
        return np.array([self._records.get(row.tobytes(), unknown) for row in positions])


def _capped(misses: np.ndarray) -> np.ndarray:
    return np.fmin(misses, 1e90)  # NaN misses by as much as anything can


def _fitness(records: np.ndarray, slack: np.ndarray | float) -> np.ndarray:
    """Values take the floats below 1e100, and violations those above."""
    values = records[:, 0]
    violations = records[:, 1] + np.maximum(records[:, 2:] - slack, 0).sum(axis=1)
    infeasible = 1e200 * np.maximum(violations, 1e-100)
    feasible = np.where(values < np.inf, values.clip(-WORST_FITNESS, 1e99), WORST_FITNESS)
    return np.where(violations > 0, infeasible, feasible)
