"""A real-coded genetic algorithm."""

from math import inf
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._operators import random_indices
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class GA(Optimizer):
    """A genetic algorithm with tournaments, simulated binary crossover and polynomial mutation.

    The operators are those of Deb and Agrawal, "Simulated binary crossover for continuous search
    space" (1995). The best N of parents and children survive. An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.
    crossover_rate : float, default=0.9
        The chance that a child has two parents.
    n_mutations : float, default=1.0
        The mean number of mutated coordinates in a child.
    crossover_index, mutation_index : float, default=20.0
        The larger these are, the nearer a child stays to its parents.

    Notes
    -----
    The papers that use a GA as a baseline do not define it, so this is the usual real-coded one.
    Each pair of parents has one child, not two, and children are clipped to the box.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=GA(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 2
    parameter_ranges: ClassVar = {
        "crossover_rate": (0, 1),
        "n_mutations": (0, inf),
        "crossover_index": (0, inf),
        "mutation_index": (0, inf),
    }

    def __init__(
        self,
        population_size: int | None = None,
        *,
        crossover_rate: float = 0.9,
        n_mutations: float = 1.0,
        crossover_index: float = 20.0,
        mutation_index: float = 20.0,
    ) -> None:
        self.population_size = population_size
        self.crossover_rate = crossover_rate
        self.n_mutations = n_mutations
        self.crossover_index = crossover_index
        self.mutation_index = mutation_index

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        population.keep_best(len(population))
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        # The population is sorted, so the lower index wins a binary tournament.
        rivals = random_indices(context.rng, len(population), (2, 2, len(population)))
        mothers, fathers = population.positions.take(np.minimum(*rivals), axis=0)
        children = self._cross(mothers, fathers, context.rng)
        self._mutate(children, context)
        population.merge(children, (yield children))

    def _cross(
        self, mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        u, coin = rng.random((2, *mothers.shape))
        spread = np.where(u < 0.5, 2 * u, 0.5 / (1 - u)) ** (1 / (self.crossover_index + 1))
        # Half the coordinates are crossed, and each lands near either parent.
        crossed = np.abs(coin - 0.5) < 0.25 * (rng.random((len(u), 1)) < self.crossover_rate)
        return mothers + crossed * (0.5 + np.copysign(0.5 * spread, coin - 0.5)) * (
            fathers - mothers
        )

    def _mutate(self, children: np.ndarray, context: Context) -> None:
        rng, n_dimensions = context.rng, children.shape[1]
        genes = (rng.random(children.size) < self.n_mutations / n_dimensions).nonzero()[0]
        u = 2 * rng.random(len(genes)) - 1
        shares = np.copysign(1 - np.abs(u) ** (1 / (self.mutation_index + 1)), u)
        children.flat[genes] += shares * context.width[genes % n_dimensions]
