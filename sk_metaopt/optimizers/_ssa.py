"""The salp swarm algorithm."""

from math import exp

import numpy as np

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class SSA(Optimizer):
    """The salp swarm algorithm: half a chain scatters around the best point, and the rest follow.

    From Mirjalili et al., "Salp swarm algorithm: a bio-inspired optimizer for engineering design
    problems" (2017). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.

    Notes
    -----
    As in the authors' code, half the salps lead (the text has one) and the sign of their step is a
    fair coin (the printed test is always true). A step is a scaled point of the box, so it is too
    long where the box lies far from zero.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=SSA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2

    def step(self, population: Population, context: Context) -> Phase[None]:
        x, n_leaders = population.positions.copy(), len(population) // 2
        c1 = 2 * exp(-((4 * context.progress) ** 2))
        steps = c1 * context.uniform(n_leaders)
        signs = np.where(context.rng.random(steps.shape) < 0.5, 1, -1)
        x[:n_leaders] = context.best_position + signs * steps
        for follower in range(n_leaders, len(x)):
            x[follower] = (x[follower] + x[follower - 1]) / 2
        population.move(x, (yield x))
