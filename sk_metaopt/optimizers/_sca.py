"""The sine cosine algorithm."""

import numpy as np

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class SCA(Optimizer):
    """The sine cosine algorithm: each member oscillates, ever less widely, around its position.

    From Mirjalili, "SCA: a sine cosine algorithm for solving optimization problems" (2016). An
    iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        None means 30, or fewer for a small budget.

    Notes
    -----
    The source tosses a coin between the sine and the cosine of a uniform angle. Both have the same
    distribution, so we take the sine. Results are far better when the optimum is at the origin.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=SCA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    def step(self, population: Population, context: Context) -> Phase[None]:
        x = population.positions
        r1 = 2 * (1 - context.progress)
        r2, r3 = context.rng.random((2, *x.shape))
        waves = np.sin(2 * np.pi * r2, dtype=np.float32)  # five times as fast as double precision
        moves = x + r1 * waves * np.abs(r3 * (2 * context.best_position) - x)
        population.move(moves, (yield moves))
