"""The firefly algorithm."""

from math import inf
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class FA(Optimizer):
    """The firefly algorithm: each firefly moves towards every brighter one.

    From Yang, "Firefly algorithms for multimodal optimization" (2009). An iteration costs N
    evaluations, and work that grows with the square of N.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.
    alpha : float, default=0.5
        The first size of the random step, as a share of the box. It falls to 1e-4 of that.
    beta : float, default=1.0
        The attraction at distance zero.
    gamma : float, default=10.0
        How fast attraction fades with the squared distance.

    Notes
    -----
    - Distance is the root mean square of the offsets, each as a share of the box. In the
      variables' own units, attraction vanishes in any wide box.
    - A firefly is evaluated once, after all its moves, and takes one random step. The paper's
      pseudocode does both after each move, at about N / 2 times the cost.
    - The random step shrinks, as Yang suggests, so that the swarm converges.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=FA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2
    parameter_ranges: ClassVar = {"alpha": (0, inf), "beta": (0, 2), "gamma": (0, inf)}

    def __init__(
        self,
        population_size: int | None = None,
        *,
        alpha: float = 0.5,
        beta: float = 1.0,
        gamma: float = 10.0,
    ) -> None:
        self.population_size = population_size
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma

    def step(self, population: Population, context: Context) -> Phase[None]:
        population.keep_best(len(population))
        x, width = population.positions.copy(), context.width
        unit = np.divide(1, width, out=np.zeros(len(width)), where=width > 0)
        fading = self.gamma / len(width)
        # From the dimmest to the brightest, so that each attracts from where it was evaluated.
        for brighter in reversed(range(len(x) - 1)):
            dimmer = x[brighter + 1 :]
            offsets = x[brighter] - dimmer
            squares = np.square(offsets * unit).sum(axis=1, keepdims=True)
            dimmer += self.beta * np.exp(-fading * squares) * offsets
        x += self.alpha * 1e-4**context.progress * width * (context.rng.random(x.shape) - 0.5)
        population.move(x, (yield x))
