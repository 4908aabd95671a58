"""The chaotic and fractal grey wolf optimizer."""

from collections.abc import Sequence
from numbers import Real
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._chaos import check_map, iterate_map
from sk_metaopt.optimizers._gwo import GWO
from sk_metaopt.optimizers._protocol import Context, Phase, Population


class CFGWO(GWO):
    """The grey wolf optimizer with chaotic step lengths and a multi-scale fractal step.

    From "Fractal and chaotic map-enhanced grey wolf optimization for robust fire detection in
    deep convolutional neural networks", doi:10.1038/s41598-025-95519-4. An iteration costs 2N
    evaluations, or N without the fractal step.

    Parameters
    ----------
    population_size : int, default=None
        At least 3. None means 30, or fewer for a small budget.
    chaotic_map : str, default="gauss"
        One of the ten maps of `chaotic_sequence`. The paper's best variant uses the Gauss map.
    step_size : float, default=0.1
        The unit of Eq. 4's step, as a share of each side of the box.
    fractal_scales : sequence of float, default=(1.5, 0.75, 0.375)
        The factors of Eq. 6, each between 0 and 2. An empty sequence turns that step off.

    Notes
    -----
    This is an interpretation: the paper's pseudocode and scale factors were not available to us.

    - As printed, Eq. 4 has no leader and no unit, and is a random walk. We take its step from the
      centre of the three leaders, as GWO does, and measure it in shares of the box. Multiplying
      GWO's own step by the chaotic value was far worse on shifted functions.
    - The wolves are dealt out among the scales of Eq. 6. Each tries one move towards the best
      point and keeps it if it is better. A factor above 1 looks beyond that point.
    - Three maps start beside 0.7, because they degenerate from that value.

    Unlike `GWO` it has no pull towards the origin, so it does not match the paper's near-zero
    errors on functions whose optimum lies there.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=CFGWO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    parameter_ranges: ClassVar = {"step_size": (0, 1)}

    def __init__(
        self,
        population_size: int | None = None,
        *,
        chaotic_map: str = "gauss",
        step_size: float = 0.1,
        fractal_scales: Sequence[float] = (1.5, 0.75, 0.375),
    ) -> None:
        self.population_size = population_size
        self.chaotic_map = chaotic_map
        self.step_size = step_size
        self.fractal_scales = fractal_scales

    def check_parameters(self) -> None:
        super().check_parameters()
        check_map(self.chaotic_map)
        scales = self.fractal_scales
        if np.ndim(scales) != 1 or not all(isinstance(s, Real) and 0 < s <= 2 for s in scales):
            raise ValueError(
                f"fractal_scales must be a sequence of numbers above 0 and up to 2; got {scales!r}."
            )

    def start(self, context: Context) -> Phase[Population]:
        context.state.chaos = iterate_map(self.chaotic_map)
        context.state.scales = np.resize(self.fractal_scales, (context.population_size, 1))
        return (yield from super().start(context))

    def step(self, population: Population, context: Context) -> Phase[None]:
        yield from self._chaotic_step(population, context)
        if len(self.fractal_scales):
            yield from self._fractal_step(population, context)

    def _chaotic_step(self, population: Population, context: Context) -> Phase[None]:
        leaders = context.state.leaders
        rand_1, rand_2 = context.rng.random((2, *population.positions.shape))
        b = 2 * (1 - context.progress)
        m = 2 * b * rand_1 - b  # Eq. 2
        n = 2 * rand_2  # Eq. 3
        unit = next(context.state.chaos) * self.step_size * context.width
        moves = leaders.positions.mean(axis=0) + unit * m * n  # Eq. 4
        population.move(moves, (yield moves))
        leaders.merge(moves, population.fitness)

    def _fractal_step(self, population: Population, context: Context) -> Phase[None]:
        x = population.positions
        trials = x + context.state.scales * (context.best_position - x)  # Eq. 6
        fitness = yield trials
        population.accept(trials, fitness)
        context.state.leaders.merge(trials, fitness)
