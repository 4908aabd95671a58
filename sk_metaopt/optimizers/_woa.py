"""The whale optimization algorithm."""

import numpy as np

from sk_metaopt.optimizers._operators import random_members, spiral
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
        r1, r2, coin, turn = rng.random((4, len(x), 1))
        big_a = a * (2 * r1 - 1)
        targets = np.where(np.abs(big_a) < 1, best, random_members(rng, x)) if a >= 1 else best
        encircled = targets - big_a * np.abs(2 * r2 * targets - x)
        moves = np.where(coin < 0.5, encircled, spiral(best, x, turn, context.progress))
        population.move(moves, (yield moves))
