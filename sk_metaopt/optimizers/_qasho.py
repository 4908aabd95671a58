"""The spotted hyena optimizer with quadratic approximation."""

from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._operators import indices_except
from sk_metaopt.optimizers._protocol import Context, Phase, Population
from sk_metaopt.optimizers._sho import SHO, offer


class QASHO(SHO):
    """`SHO`, followed in each iteration by jumps to the vertices of fitted parabolas.

    From Panda, Majhi and Pradhan, "A Hybrid Approach of Spotted Hyena Optimization Integrated
    with Quadratic Approximation for Training Wavelet Neural Network" (2022). An iteration costs
    N evaluations and one for each vertex: 1.3 N by default.

    Parameters
    ----------
    population_size : int, default=None
        At least 3. None means 30, or fewer for a small budget.
    quadratic_rate : float, default=0.3
        The number of vertices tried in an iteration, as a share of the population; at least one.

    Notes
    -----
    The hunt departs from the printed text as described under `SHO`. The paper speaks of "a
    portion" of the hyenas without a figure, so the share is ours. Where Eq. 7 divides by zero, the
    coordinate of the best point is kept. Eq. 7 is computed relative to the best point, which gives
    the same value with less cancellation.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=QASHO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 3
    parameter_ranges: ClassVar = {"quadratic_rate": (0, 1)}

    def __init__(self, population_size: int | None = None, *, quadratic_rate: float = 0.3) -> None:
        self.population_size = population_size
        self.quadratic_rate = quadratic_rate

    def step(self, population: Population, context: Context) -> Phase[None]:
        yield from super().step(population, context)
        yield from offer(self._vertices(population, context), population, context)

    def _vertices(self, population: Population, context: Context) -> np.ndarray:
        size = len(population)
        fittest = np.full(max(1, round(self.quadratic_rate * size)), population.fitness.argmin())
        second = indices_except(context.rng, size, fittest)
        third = indices_except(context.rng, size, fittest, second)
        d2, d3 = population.positions[[second, third]] - context.best_position
        y2, y3 = population.fitness[[second, third], None] - context.best_fitness
        with np.errstate(all="ignore"):
            shift = 0.5 * (d2**2 * y3 - d3**2 * y2) / (d2 * y3 - d3 * y2)  # Eq. 7
        return context.best_position + np.where(np.isfinite(shift), shift, 0)
