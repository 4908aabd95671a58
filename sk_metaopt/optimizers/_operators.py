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
