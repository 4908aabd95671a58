"""The ant lion optimizer."""

from bisect import bisect_left
from functools import cache

import numpy as np

from sk_metaopt.optimizers._operators import random_indices
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class ALO(Optimizer):
    """The ant lion optimizer: ants walk at random in shrinking traps around good points.

    From Mirjalili, "The ant lion optimizer" (2015). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        None means 30, or fewer for a small budget.

    Notes
    -----
    - The source draws a whole walk for each coordinate of each ant in each iteration, and reads one
      step of it. We pick from 2,048 stored walks of 500 steps, which makes time linear in the
      number of iterations, not quadratic.
    - The roulette wheel weighs antlions by rank. The source's 1 / f fails for values up to zero.

    A trap's size comes from the bounds themselves, so it is too large where they lie far from zero.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=ALO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    def step(self, population: Population, context: Context) -> Phase[None]:
        size = len(population)
        population.keep_best(size)
        ranks = (size * (1 - np.sqrt(1 - context.rng.random(size)))).astype(np.intp)
        chosen = population.positions.take(ranks, axis=0)
        ants = (chosen + context.best_position + _walk(size, context) + _walk(size, context)) / 2
        population.merge(ants, (yield ants))


def _walk(size: int, context: Context) -> np.ndarray:
    """Where each ant stands in its trap, relative to the antlion."""
    t, rng = context.progress, context.rng
    stage = bisect_left((0.1, 0.5, 0.75, 0.9, 0.95), t)
    shrinkage = 1 + 10 ** (stage + 1) * t if stage else 1
    signs = np.where(rng.random((2, size, 1)) < 0.5, 1, -1) / shrinkage
    c, d = signs[0] * context.lower, signs[1] * context.upper
    walks = _stored_walks()
    places = walks[round(t * (len(walks) - 1))]
    return c + (d - c) * places[random_indices(rng, len(places), c.shape)]


@cache
def _stored_walks() -> np.ndarray:
    """Walks from zero in columns, each scaled to span [0, 1]."""
    steps = 2 * np.random.default_rng(0).integers(2, size=(501, 2048), dtype=np.int8) - 1
    steps[0] = 0
    walks = steps.cumsum(axis=0, dtype=np.float32)
    return (walks - walks.min(axis=0)) / np.ptp(walks, axis=0)
