"""The improved octopus optimization algorithm."""

from math import gamma, inf, pi, sin
from typing import ClassVar

import numpy as np

from sk_metaopt.optimizers._ooa import (
    Controls,
    fixed_controls,
    hunt,
    inherit,
    mate,
    prepare_hunt,
    resistance,
)
from sk_metaopt.optimizers._operators import (
    crossover_mask,
    opposite,
    partners,
    random_indices,
)
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class IOOA(Optimizer):
    """The improved octopus optimization algorithm: `OOA` with four further strategies.

    From "Hyperspectral Image Classification Based on an Improved Octopus Optimization
    Algorithm". The start costs 2N evaluations. An iteration costs 3N, and one or two more for
    each member that restarts. With all four strategies off, it is exactly `OOA`.

    Parameters
    ----------
    population_size : int, default=None
        At least 3. None means 30, or fewer for a small budget.
    opposition : bool, default=True
        Start from the best half of a random population and its mirror image (Eq. 17).
    adaptive_control : bool, default=True
        Use the nonlinear schedules of Eqs. 19 to 22.
    differential_mutation : bool, default=True
        Follow mating with an elite-guided differential trial for each member (Eqs. 23 to 28).
    levy_restart : bool, default=True
        Restart stagnant members among the worst 30% (Eqs. 29 to 32).
    mating_distance : int, default=12
        The threshold ``pl`` of Eq. 13.
    pbest_rate, elite_rate : float, default=0.2, 0.15
        The shares of the population in the two guiding sets of Eq. 23.
    mutation, crossover_rate : float, default=0.7, 0.9
        The centres of Eqs. 27 and 28.

    Notes
    -----
    Hunting and mating depart from the printed text as described under `OOA`. The paper leaves
    four things open. We add the elite term of Eq. 25 with probability 0.5, draw Lévy steps by
    Mantegna's method with exponent 1.5, clip to the box as OOA does, and count a member as
    stagnant while its personal best does not improve. Eq. 29's ``0.08 MaxIt`` is read as 8% of
    the budget, so that it also holds for evaluations and time.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> result = minimize(lambda x: x @ x, [(-1, 2)] * 2, optimizer=IOOA(10), max_iter=30)
    >>> result.fun < 1e-3
    True
    """

    min_population_size = 3
    parameter_ranges: ClassVar = {
        "mating_distance": (0, inf),
        "pbest_rate": (0, 1),
        "elite_rate": (0, 1),
        "mutation": (0, 2),
        "crossover_rate": (0, 1),
    }

    def __init__(
        self,
        population_size: int | None = None,
        *,
        opposition: bool = True,
        adaptive_control: bool = True,
        differential_mutation: bool = True,
        levy_restart: bool = True,
        mating_distance: int = 12,
        pbest_rate: float = 0.2,
        elite_rate: float = 0.15,
        mutation: float = 0.7,
        crossover_rate: float = 0.9,
    ) -> None:
        self.population_size = population_size
        self.opposition = opposition
        self.adaptive_control = adaptive_control
        self.differential_mutation = differential_mutation
        self.levy_restart = levy_restart
        self.mating_distance = mating_distance
        self.pbest_rate = pbest_rate
        self.elite_rate = elite_rate
        self.mutation = mutation
        self.crossover_rate = crossover_rate

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        if self.opposition:
            mirrored = opposite(population.positions, context)  # Eq. 17
            population.merge(mirrored, (yield mirrored))
        prepare_hunt(population, context)
        # For each member, the iteration and the progress at its last improvement.
        context.state.improved_at = np.zeros((len(population), 2))
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        state, size = context.state, len(population)
        controls = _adaptive_controls if self.adaptive_control else fixed_controls
        records = state.personal.fitness.copy()
        yield from hunt(population, context, controls(context.progress))
        survivors = yield from mate(population, context, self.mating_distance)
        if self.differential_mutation:
            yield from self._mutate(population, context)
        if self.levy_restart:
            improved = state.personal.fitness < inherit(records, np.full(size, inf), survivors)
            state.improved_at = state.improved_at.take(survivors % size, axis=0)
            state.improved_at[improved] = context.iteration, context.progress
            yield from self._restart(population, context)

    def _mutate(self, population: Population, context: Context) -> Phase[None]:
        rng, x, size = context.rng, population.positions, len(population)  # sorted by mating
        noise = rng.standard_normal((2, size, 1))
        factors = (self.mutation + 0.2 * noise[0]).clip(0.4, 0.9)  # Eq. 27
        centre = self.crossover_rate - 0.4 * context.progress
        rates = (centre + 0.1 * noise[1]).clip(0.2, 0.95)  # Eq. 28

        r1, r2 = partners(rng, x, 2)
        pbest = x.take(random_indices(rng, _set_size(self.pbest_rate, size), size), axis=0)
        elite = x.take(random_indices(rng, _set_size(self.elite_rate, size), size), axis=0)
        steps = factors * (pbest - x + r1 - r2)  # Eq. 24
        weight, coin = rng.random((2, size, 1))
        steps += 0.1 * weight * (coin < 0.5) * (elite - x)  # Eq. 25
        trials = x + crossover_mask(rng, x.shape, rates) * steps  # Eq. 26
        population.accept(trials, (yield trials))
        context.state.personal.accept(x, population.fitness)

    def _restart(self, population: Population, context: Context) -> Phase[None]:
        rng, state, x = context.rng, context.state, population.positions
        now = context.iteration, context.progress
        order = population.fitness.argsort(kind="stable")
        worst = order[-round(0.3 * len(order)) :]
        stagnant = worst[(now - state.improved_at[worst] >= (8, 0.08)).all(axis=1)]  # Eq. 29
        if not len(stagnant):
            return
        state.improved_at[stagnant] = now
        centre = x[order[: _set_size(self.elite_rate, len(order))]].mean(axis=0)

        origins = x[stagnant]
        alpha = 0.01 * context.width.mean() * (1 + 4 * (1 - context.progress))  # Eq. 31
        flights = origins + _levy(rng, origins.shape) * alpha * (origins - context.best_position)
        flights += 0.1 * context.width * rng.standard_normal(origins.shape)  # Eq. 30
        failed = yield from _try_moves(population, stagnant, flights)

        noise = rng.standard_normal((len(failed), x.shape[1]))
        yield from _try_moves(population, failed, centre + 0.2 * context.width * noise)  # Eq. 32
        state.personal.accept(x, population.fitness)


def _adaptive_controls(t: float) -> Controls:
    a = 2 * (1 - t**0.8)  # Eq. 19
    return Controls(a, resistance=max(resistance(t, wdamp=1.8 - 1.3 * t), 0.02))  # Eqs. 21, 22


def _set_size(rate: float, size: int) -> int:
    return max(2, int(rate * size + 0.5))  # Eq. 23, rounding halves up as MATLAB does


def _try_moves(population: Population, members: np.ndarray, moves: np.ndarray) -> Phase[np.ndarray]:
    """Keep the moves that improve their members, and return the other members."""
    fitness = yield moves
    better = fitness < population.fitness[members]
    population.positions[members[better]] = moves[better]
    population.fitness[members[better]] = fitness[better]
    return members[~better]


def _levy(rng: np.random.Generator, shape: tuple[int, ...], beta: float = 1.5) -> np.ndarray:
    """Mantegna's heavy-tailed steps."""
    ratio = gamma(1 + beta) * sin(pi * beta / 2) / (gamma((1 + beta) / 2) * beta)
    sigma = (ratio / 2 ** ((beta - 1) / 2)) ** (1 / beta)
    return sigma * rng.standard_normal(shape) / np.abs(rng.standard_normal(shape)) ** (1 / beta)
