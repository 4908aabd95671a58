"""The spotted hyena optimizer with opposition and mutation."""

from math import inf
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._operators import opposite
from sk_metaopt.optimizers._protocol import Context, Phase, Population
from sk_metaopt.optimizers._sho import SHO, offer


class OBLMOSHO(SHO):
    """`SHO` with opposition-based learning and a normally distributed mutation.

    From "Oppositional spotted hyena optimizer with mutation operator for global optimization and
    application in training wavelet neural network". The start costs 3N evaluations, and an
    iteration N.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.
    mutation : float, default=0.2
        SRD in Eq. 9: the standard deviation of a mutation, relative to the coordinate.

    Notes
    -----
    The hunt departs from the printed text as described under `SHO`. The paper's pseudocode applies
    opposition and mutation once, before the loop, while its prose suggests every iteration. We
    follow the pseudocode, which did better on shifted functions. It does not say which points
    survive; we keep the best N after each operator.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=OBLMOSHO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    parameter_ranges: ClassVar = {"mutation": (0, inf)}

    def __init__(self, population_size: int | None = None, *, mutation: float = 0.2) -> None:
        self.population_size = population_size
        self.mutation = mutation

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        yield from offer(opposite(population.positions, context), population, context)  # Eq. 7
        yield from offer(self._mutants(population.positions, context), population, context)
        return population

    def _mutants(self, x: np.ndarray, context: Context) -> np.ndarray:
        return x + self.mutation * x * context.rng.standard_normal(x.shape)  # Eq. 9
