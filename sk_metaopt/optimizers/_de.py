"""Differential evolution."""

from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._operators import crossover_mask, partners
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class DE(Optimizer):
    """Differential evolution, DE/rand/1/bin.

    From Storn and Price, "Differential evolution: a simple and efficient heuristic for global
    optimization over continuous spaces" (1997). An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 4. None means 30, or fewer for a small budget.
    min_mutation, max_mutation : float, default=0.2, 0.8
        The range from which the mutation factor F is drawn, afresh for each coordinate.
    crossover_rate : float, default=0.2
        The chance that a coordinate comes from the mutant.

    Notes
    -----
    The defaults are those that the IOOA paper gives its DE baseline, and suit separable
    functions. The textbook's are ``DE(min_mutation=0.5, max_mutation=0.5, crossover_rate=0.9)``.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> result = minimize(lambda x: x @ x, [(-1, 2)] * 2, optimizer=DE(), max_iter=40)
    >>> result.fun < 1e-3
    True
    """

    min_population_size = 4
    parameter_ranges: ClassVar = {
        "min_mutation": (0, 2),
        "max_mutation": (0, 2),
        "crossover_rate": (0, 1),
    }

    def __init__(
        self,
        population_size: int | None = None,
        *,
        min_mutation: float = 0.2,
        max_mutation: float = 0.8,
        crossover_rate: float = 0.2,
    ) -> None:
        self.population_size = population_size
        self.min_mutation = min_mutation
        self.max_mutation = max_mutation
        self.crossover_rate = crossover_rate

    def step(self, population: Population, context: Context) -> Phase[None]:
        rng, x = context.rng, population.positions
        a, b, c = partners(rng, x, 3)
        factors = self.min_mutation + (self.max_mutation - self.min_mutation) * rng.random(x.shape)
        mutants = a + factors * (b - c)
        trials = np.where(crossover_mask(rng, x.shape, self.crossover_rate), mutants, x)
        population.accept(trials, (yield trials), ties=True)
