"""The arithmetic optimization algorithm."""

from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class AOA(Optimizer):
    """The arithmetic optimization algorithm: divide, multiply, subtract from or add to the best.

    From Abualigah et al., "The arithmetic optimization algorithm" (2021). An iteration costs N
    evaluations.

    Parameters
    ----------
    population_size : int, default=None
        None means 30, or fewer for a small budget.
    alpha : float, default=5.0
        How fast steps shrink; larger is faster.
    mu : float, default=0.499
        The point of each side of the box whose value scales every step.

    Notes
    -----
    Copies of the authors' code disagree on the direction of the test against MOA. We follow the
    text: division and multiplication, which explore, become rarer. A move is kept if it is better.

    Those two operators scale the best point itself. The algorithm is therefore drawn strongly to
    the origin, and is no better than random search when the optimum lies elsewhere.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=AOA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    parameter_ranges: ClassVar = {"alpha": (0.01, 100), "mu": (0, 1)}

    def __init__(
        self, population_size: int | None = None, *, alpha: float = 5.0, mu: float = 0.499
    ) -> None:
        self.population_size = population_size
        self.alpha = alpha
        self.mu = mu

    def step(self, population: Population, context: Context) -> Phase[None]:
        best = context.best_position
        moa = 0.2 + 0.8 * context.progress
        mop = 1 - context.progress ** (1 / self.alpha)
        scale = self.mu * context.width + context.lower
        r1, r2 = context.rng.random((2, *population.positions.shape))
        explored = np.where(r2 < 0.5, best / (mop + np.finfo(float).eps), best * mop) * scale
        exploited = np.where(r2 < 0.5, best - mop * scale, best + mop * scale)
        trials = np.where(r1 > moa, explored, exploited)
        population.accept(trials, (yield trials))
