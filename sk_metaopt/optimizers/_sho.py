"""The spotted hyena optimizer. Equation numbers are those of the OBL-MO-SHO paper."""

import numpy as np

from sk_metaopt.optimizers._operators import encircle
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population

MAX_CLUSTER = 50  # work grows with members times cluster, and a larger mean adds little


class SHO(Optimizer):
    """The spotted hyena optimizer: every hyena closes in on a cluster of the best points.

    From Dhiman and Kumar, "Spotted hyena optimizer: a novel bio-inspired based metaheuristic
    technique for engineering applications" (2017). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.

    Notes
    -----
    The authors' code usually finds its cluster empty and then sends every hyena to the origin,
    which solves unshifted test functions and nothing else. We depart from it so that it searches:

    - The cluster always holds the best point, and its sum is divided by its size.
    - Each coordinate follows the same coordinate of the cluster; the code uses the first for all.
    - The margin M that admits a point is a share of the spread of the best N values so far. In
      the source it is in the objective's own units, so rescaling the objective changes the search.
    - Those best N include the latest iteration, and the cluster holds at most 50.

    As in `GWO`, results are far better when the optimum lies at the origin.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=SHO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        context.state.elite = population.copy()
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        elite = context.state.elite
        elite.keep_best(len(elite))
        gaps = elite.fitness - elite.fitness[0]
        margin = context.rng.uniform(0.5, 1) * gaps[-1]
        cluster = elite.positions[: min(np.count_nonzero(gaps <= margin), MAX_CLUSTER)]
        h = 5 * (1 - context.progress)
        moves = encircle(context.rng, cluster, population.positions, h)  # Eqs. 3 to 6
        population.move(moves, (yield moves))
        elite.merge(moves, population.fitness)


def offer(trials: np.ndarray, population: Population, context: Context) -> Phase[None]:
    """Evaluate further points, which displace the worst hyenas if they are better."""
    fitness = yield trials
    population.merge(trials, fitness)
    context.state.elite.merge(trials, fitness)
