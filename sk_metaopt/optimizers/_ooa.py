"""The octopus optimization algorithm. Equation numbers are those of the IOOA paper."""

from itertools import pairwise
from math import ceil, exp, inf, sqrt
from typing import ClassVar, NamedTuple

import numpy as np

from sk_metaopt.optimizers._operators import indices_except, random_indices
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population

BETA_1, BETA_2, BETA_3 = 0.5, 0.25, 0.75  # how fast the three pulls fade with distance
GAINS = 2 ** np.array([0.5, 1.0, 0.75]).reshape(3, 1, 1)  # the ranges of A1, A2, A3: u, mu, phi
SPEED_LIMIT = 0.1  # as a share of the box


class Controls(NamedTuple):
    """The schedules that IOOA replaces."""

    a: float
    resistance: float


class OOA(Optimizer):
    """The octopus optimization algorithm: hunting, then mating.

    From Wang, Abualigah, Smerat, Li, Wu, Liu, Shao and Mirjalili, doi:10.1093/jcde/qwaf139, as
    restated in "Hyperspectral Image Classification Based on an Improved Octopus Optimization
    Algorithm", whose equation numbers the code uses. An iteration costs 2N evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 2. None means 30, or fewer for a small budget.
    mating_distance : int, default=12
        The threshold ``pl`` of Eq. 13.

    Notes
    -----
    Taken literally, the printed equations do not reach the printed results. These readings, from
    a public MATLAB port, do:

    - The distances in Eqs. 7 to 11 are taken for each coordinate, and are not Euclidean.
    - R in Eq. 13 is the difference of the partners' indices, and p is standard normal.
    - Mating keeps the best N of parents and children, in place of Eq. 14's one-to-one choice.
    - The recoil uses the new and the previous velocity, and is subtracted in Eq. 10.

    Our own departures save time. The hunt moves up to six groups in turn, not single members,
    and peers are seen where they stood when it began. The port's second evaluation of the
    survivors is left out, since it changes nothing.

    The algorithm depends on the scale of the variables and on where zero is.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> minimize(lambda x: x @ x, [(-1, 2)] * 2, optimizer=OOA(10), max_iter=20).nfev
    410
    """

    min_population_size = 2
    parameter_ranges: ClassVar = {"mating_distance": (0, inf)}

    def __init__(self, population_size: int | None = None, *, mating_distance: int = 12) -> None:
        self.population_size = population_size
        self.mating_distance = mating_distance

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        prepare_hunt(population, context)
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        yield from hunt(population, context, fixed_controls(context.progress))
        yield from mate(population, context, self.mating_distance)


def fixed_controls(t: float) -> Controls:
    return Controls(a=2 * (1 - t), resistance=resistance(t, wdamp=1.5))


def resistance(t: float, wdamp: float) -> float:
    return 0.5 * wdamp * (1 - t) ** (1 - exp(-t))


def prepare_hunt(population: Population, context: Context) -> None:
    speeds = context.rng.random(population.positions.shape)
    context.state.velocity = np.minimum(speeds, SPEED_LIMIT * context.width)
    context.state.personal = population.copy()


def hunt(population: Population, context: Context, controls: Controls) -> Phase[None]:
    """Each member searches, escapes or attacks, and keeps the move whatever it finds."""
    rng, state, t = context.rng, context.state, context.progress
    x, size = population.positions, len(population)
    draws = rng.random((5, size, 1))
    abs_a = controls.a * draws[0]
    a1, a2, a3 = GAINS * draws[1:4]
    attacks = abs_a <= 1
    escapes = ~attacks & (draws[4] < 0.5)

    # Every term but the pull to the best point is known before anyone moves.
    velocity = controls.resistance * state.velocity
    velocity += a3 * ~escapes * _pull(state.personal.positions - x, BETA_1 * (1 - sqrt(t)))
    if controls.a > 1:
        first = random_indices(rng, size, size)
        second = indices_except(rng, size, first)
        velocity += a1 * ~attacks * _pull(x.take(first, axis=0) - x, BETA_2 * t)  # Eqs. 7, 9
        velocity += a1 * escapes * _pull(x.take(second, axis=0) - x, BETA_2 * t)  # Eq. 9
    al = 5000 * max(t, 1e-3) ** (1 - sqrt(t))  # Eq. 20, kept from zero
    recoil = (1.0 * attacks - escapes) * abs_a / (2 * al)
    base = x - recoil * state.velocity**2
    a2 *= attacks

    limit = SPEED_LIMIT * context.width
    for group in _groups(size):
        v = velocity[group]
        v += a2[group] * _pull(context.best_position - x[group], BETA_3 * (1 - t))  # Eq. 11
        np.minimum(np.maximum(v, -limit), limit, out=v)
        base[group] += v + recoil[group] * v * v  # Eqs. 8, 10, 12
        moves = base[group].copy()
        population.fitness[group] = yield moves
        x[group] = moves
    state.velocity = np.where(x == base, velocity, -velocity)  # bounce where the move was clipped
    state.personal.accept(x, population.fitness)


def mate(population: Population, context: Context, mating_distance: float) -> Phase[np.ndarray]:
    """Breed N children and keep the best N of all. Return the survivors' indices."""
    rng, state, x = context.rng, context.state, population.positions
    males, females = rng.permutation(len(x)), rng.permutation(len(x))
    k1, k2 = x.take(males, axis=0), x.take(females, axis=0)
    r = np.abs(males - females)[:, None]
    blended = k2 + rng.standard_normal(x.shape) * (k1 - k2)
    shrunk = rng.random(x.shape) * k2 + (r == 0) * k1
    children = np.where((r > 0) & (r <= mating_distance), blended, shrunk)  # Eq. 13
    fitness = yield children

    survivors = population.merge(children, fitness)
    state.velocity = inherit(state.velocity, np.zeros(x.shape), survivors)
    state.personal.move(
        inherit(state.personal.positions, children, survivors),
        inherit(state.personal.fitness, fitness, survivors),
    )
    return survivors


def inherit(of_parents: np.ndarray, of_children: np.ndarray, survivors: np.ndarray) -> np.ndarray:
    return np.concatenate((of_parents, of_children)).take(survivors, axis=0)


def _pull(offsets: np.ndarray, decay: float) -> np.ndarray:
    return np.exp(-decay * np.sqrt(np.abs(offsets))) * offsets


def _groups(size: int) -> list[slice]:
    """Split the hunt. With one group the best point is stale, and results are far worse."""
    n_groups = min(6, ceil(size / 5))
    return [slice(*ends) for ends in pairwise(size * k // n_groups for k in range(n_groups + 1))]
