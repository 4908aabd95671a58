"""Sand cat swarm optimization."""

import numpy as np

from sk_metaopt.optimizers._operators import random_members
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population

_COSINES = np.cos(np.arange(1, 361))


class SCSO(Optimizer):
    """Sand cat swarm optimization: each cat either searches or attacks the best point.

    From Seyyedabbasi and Kiani, "Sand cat swarm optimization: a nature-inspired algorithm to solve
    global optimization problems" (2022). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.

    Notes
    -----
    As in the authors' code, the angle is a whole number from 1 to 360, drawn with its own value as
    weight and used as radians. All cats move at once, from the positions of the last iteration.
    The search move is a scaled difference with no base point, so it pulls towards the origin.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=SCSO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2

    def step(self, population: Population, context: Context) -> Phase[None]:
        rng, x, best = context.rng, population.positions, context.best_position
        sensitivity = 2 * (1 - context.progress)
        r, abs_r = sensitivity * rng.random((2, len(x), 1))
        u, wheel = rng.random((2, *x.shape))
        # The roulette wheel, inverted: angles up to k have weight k (k + 1) / 2.
        cosines = _COSINES.take((np.sqrt(0.25 + 360 * 361 * wheel) - 0.5).astype(int), mode="clip")
        moves = best - r * np.abs(u * best - x) * cosines
        if sensitivity > 1:
            moves = np.where(abs_r <= 1, moves, r * (random_members(rng, x) - u * x))
        population.move(moves, (yield moves))
