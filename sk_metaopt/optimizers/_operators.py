"""Array operations and phases that several algorithms share."""

import numpy as np

from sk_metaopt.optimizers._protocol import Context


def random_indices(rng: np.random.Generator, high: int, shape: int | tuple[int, ...]) -> np.ndarray:
    """Draw integers below ``high``. For a few dozen, this takes a third of integers()' time."""
    return (rng.random(shape) * high).astype(np.intp)


def indices_except(
    rng: np.random.Generator, high: int, first: np.ndarray, second: np.ndarray | None = None
) -> np.ndarray:
    """Draw indices below ``high`` that differ, place by place, from one or two distinct others."""
    taken = (first,) if second is None else (np.minimum(first, second), np.maximum(first, second))
    drawn = random_indices(rng, high - len(taken), len(first))
    for index in taken:
        drawn += drawn >= index
    return drawn


def partners(rng: np.random.Generator, positions: np.ndarray, count: int) -> np.ndarray:
    """Give each member ``count`` distinct others: its successors in a randomly ordered ring."""
    ring = rng.random(len(positions)).argsort()
    places = ring.argsort() + np.arange(1, count + 1)[:, None]
    return positions.take(ring.take(places, mode="wrap"), axis=0)


def crossover_mask(
    rng: np.random.Generator, shape: tuple[int, ...], rate: float | np.ndarray
) -> np.ndarray:
    """Binomial crossover: which coordinates come from the mutant. Each row gets at least one."""
    mask = rng.random(shape) < rate
    mask.put(np.arange(0, mask.size, shape[1]) + random_indices(rng, shape[1], shape[0]), True)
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


def spiral_factors(rng: np.random.Generator, shape: tuple[int, ...], t: float) -> np.ndarray:
    """The logarithmic spiral of whales and moths: e^l cos(2 pi l), for l uniform in [-1 - t, 1]."""
    # Random coefficients need no more than single precision, whose functions are much faster.
    parameter = 1 - (2 + t) * rng.random(shape, np.float32)
    return np.exp(parameter) * np.cos(2 * np.pi * parameter)


def random_members(rng: np.random.Generator, positions: np.ndarray) -> np.ndarray:
    """Take each coordinate of each row from a member drawn at random."""
    size, n_dimensions = positions.shape
    rows = random_indices(rng, size, positions.shape)
    return positions.take(rows * n_dimensions + np.arange(n_dimensions))
