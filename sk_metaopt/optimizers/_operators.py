"""Array operations and phases that several algorithms share."""

import numpy as np

from sk_metaopt.optimizers._protocol import Context


def random_indices(rng: np.random.Generator, high: int, shape: int | tuple[int, ...]) -> np.ndarray:
    """Draw integers below ``high``. For a few dozen, this takes a third of integers()' time."""
    return (rng.random(shape) * high).astype(np.intp)


def indices_except(rng: np.random.Generator, high: int, *taken: np.ndarray) -> np.ndarray:
    """Draw, for each column of distinct indices in ``taken``, another one below ``high``."""
    drawn = random_indices(rng, high - len(taken), len(taken[0]))
    if len(taken) == 2:
        ascending = np.minimum(*taken), np.maximum(*taken)
    else:
        ascending = taken if len(taken) == 1 else np.sort(taken, axis=0)
    for index in ascending:
        drawn += drawn >= index
    return drawn


def crossover_mask(
    rng: np.random.Generator, shape: tuple[int, ...], rate: float | np.ndarray
) -> np.ndarray:
    """Binomial crossover: which coordinates come from the mutant. Each row gets at least one."""
    mask = rng.random(shape) < rate
    mask[np.arange(shape[0]), random_indices(rng, shape[1], shape[0])] = True
    return mask


def opposite(positions: np.ndarray, context: Context) -> np.ndarray:
    """Reflect points through the centre of the box."""
    return context.lower + context.upper - positions


def linearly_reduced_size(context: Context, final_size: int) -> int:
    """The population size that falls from its first value to ``final_size`` over the budget."""
    first = context.population_size
    return round(first + (min(final_size, first) - first) * context.progress)


def large_population_size(wanted: int, usual: int, max_evals: int | None) -> int:
    """Cap a size that grows with the dimension, so that the budget buys enough generations."""
    affordable = 100 if max_evals is None else min(max_evals // 150, 1000)
    return max(min(wanted, affordable), usual)


def lehmer_mean(values: np.ndarray, weights: np.ndarray, default: float) -> float:
    """The weighted mean that leans towards large values, or ``default`` where it is undefined."""
    weighted = weights * values
    total = weights.dot(values)
    return weighted.dot(values) / total if total > 0 else default


def encircle(
    rng: np.random.Generator, leaders: np.ndarray, positions: np.ndarray, reach: float
) -> np.ndarray:
    """The move of wolves and hyenas: the mean over leaders L of L - A |C L - x|.

    A is uniform in [-reach, reach] and C in [0, 2], afresh for each leader and coordinate.
    """
    total = np.zeros(positions.shape)
    # Blocks of leaders keep the work in the cache, however large the population is.
    block = max(1, 30_000 // positions.size)
    for first in range(0, len(leaders), block):
        doubled = 2 * leaders[first : first + block, None, :]
        a, distances = rng.random((2, len(doubled), *positions.shape))
        a -= 0.5
        distances *= doubled
        distances -= positions
        a *= np.abs(distances, out=distances)
        total += a.sum(axis=0)
    return (leaders.sum(axis=0) - 2 * reach * total) / len(leaders)


def spiral(centres: np.ndarray, positions: np.ndarray, turns: np.ndarray, t: float) -> np.ndarray:
    """The move of whales and moths. Uniform ``turns`` pick its parameter from [-1 - t, 1]."""
    parameter = 1 - (2 + t) * turns
    return centres + np.abs(centres - positions) * (
        np.exp(parameter) * np.cos(2 * np.pi * parameter)
    )


def random_members(rng: np.random.Generator, positions: np.ndarray) -> np.ndarray:
    """Take each coordinate of each row from a member drawn at random."""
    size, n_dimensions = positions.shape
    rows = random_indices(rng, size, positions.shape)
    return positions.take(rows * n_dimensions + np.arange(n_dimensions))
