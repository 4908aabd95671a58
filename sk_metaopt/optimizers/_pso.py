"""Particle swarm optimization."""

from math import inf
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class PSO(Optimizer):
    """Particle swarm optimization with a linearly falling inertia.

    From Kennedy and Eberhart, "Particle swarm optimization" (1995), with Shi and Eberhart's
    inertia weight. An iteration costs N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        None means 30, or fewer for a small budget.
    initial_inertia, final_inertia : float, default=0.9, 0.2
        The share of its velocity that a particle keeps, at the start and at the end.
    cognitive, social : float, default=2.0
        The pulls towards a particle's own best point and towards the swarm's.
    max_velocity : float, default=0.1
        The speed limit, as a share of each side of the box.

    Notes
    -----
    The defaults are those that the IOOA paper gives its PSO baseline. It states no speed limit and
    no rule at the bounds; here a particle that hits one loses its speed in that coordinate, so
    that it does not stick there.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=PSO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    parameter_ranges: ClassVar = {
        "initial_inertia": (0, 2),
        "final_inertia": (0, 2),
        "cognitive": (0, inf),
        "social": (0, inf),
        "max_velocity": (0, inf),
    }

    def __init__(
        self,
        population_size: int | None = None,
        *,
        initial_inertia: float = 0.9,
        final_inertia: float = 0.2,
        cognitive: float = 2.0,
        social: float = 2.0,
        max_velocity: float = 0.1,
    ) -> None:
        self.population_size = population_size
        self.initial_inertia = initial_inertia
        self.final_inertia = final_inertia
        self.cognitive = cognitive
        self.social = social
        self.max_velocity = max_velocity

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        context.state.velocity = np.zeros(population.positions.shape)
        context.state.personal = population.copy()
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        x, v, personal = population.positions, context.state.velocity, context.state.personal
        r1, r2 = context.rng.random((2, *x.shape))
        v *= self.initial_inertia + (self.final_inertia - self.initial_inertia) * context.progress
        v += self.cognitive * r1 * (personal.positions - x)
        v += self.social * r2 * (context.best_position - x)
        limit = self.max_velocity * context.width
        np.minimum(np.maximum(v, -limit, out=v), limit, out=v)
        unclipped = x + v
        moves = unclipped.copy()
        population.move(moves, (yield moves))
        v[moves != unclipped] = 0
        personal.accept(moves, population.fitness)
