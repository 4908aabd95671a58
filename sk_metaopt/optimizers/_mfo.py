"""Moth-flame optimization."""

import numpy as np

from sk_metaopt.optimizers._operators import linearly_reduced_size, spiral_factors
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class MFO(Optimizer):
    """Moth-flame optimization: each moth spirals around one of the best points so far.

    From Mirjalili, "Moth-flame optimization algorithm: a novel nature-inspired heuristic
    paradigm" (2015). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        None means 30, or fewer for a small budget.

    Notes
    -----
    Moths beyond the number of flames measure their distance to the last flame, which they circle.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=MFO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        context.state.flames = population.copy()
        context.state.flames.keep_best(len(population))
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        x, flames = population.positions, context.state.flames
        followed = np.minimum(np.arange(len(x)), linearly_reduced_size(context, 1) - 1)
        centres = flames.positions.take(followed, axis=0)
        moves = centres + spiral_factors(context.rng, x.shape, context.progress) * np.abs(
            centres - x
        )
        population.move(moves, (yield moves))
        flames.merge(moves, population.fitness)
