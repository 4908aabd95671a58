"""The whale optimization algorithm."""

import numpy as np

from sk_metaopt.optimizers._operators import random_members, spiral_factors
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class WOA(Optimizer):
    """The whale optimization algorithm: each whale encircles a target or spirals to the best.

    From Mirjalili and Lewis, "The whale optimization algorithm" (2016). An iteration costs N
    evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.

    Notes
    -----
    As in the authors' code, A and C are one number for each whale, the random whale is drawn for
    each coordinate, and the spiral's parameter reaches down to -2. All whales move at once, from
    the positions of the last iteration. Results are far better when the optimum is at the origin.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=WOA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2

    def step(self, population: Population, context: Context) -> Phase[None]:
        rng, x, best = context.rng, population.positions, context.best_position
        a = 2 * (1 - context.progress)
        r1, r2, p = rng.random((3, len(x), 1))
        encircles = p < 0.5
        # Both moves have the form target + factor |C target - x|, with C = 1 on the spiral.
        minus_a = a - 2 * a * r1
        factors = np.where(encircles, minus_a, spiral_factors(rng, p.shape, context.progress))
        c = np.where(encircles, 2 * r2, 1.0)
        targets = best
        if a >= 1:
            targets = np.where(encircles & (np.abs(minus_a) >= 1), random_members(rng, x), best)
        moves = targets + factors * np.abs(c * targets - x)
        population.move(moves, (yield moves))
