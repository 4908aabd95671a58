"""L-SRTDE."""

from math import exp, expm1, tanh

import numpy as np

from sk_metaopt.optimizers._operators import (
    crossover_mask,
    indices_except,
    large_population_size,
    lehmer_mean,
    linearly_reduced_size,
    random_indices,
)
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class LSRTDE(Optimizer):
    """Differential evolution steered by its success rate, which won the CEC 2024 competition.

    From Stanovov and Semenkin, "Success rate-based adaptive differential evolution L-SRTDE for CEC
    2024 competition" (2024). An iteration costs one evaluation for each remaining member.

    Parameters
    ----------
    population_size : int, default=None
        The first size, at least 4; it falls to 4. None means the authors' 20 for each dimension,
        but at most one for each 150 evaluations and 1,000 in all (100 without ``max_evals``).

    Notes
    -----
    The authors write each success into the population at once. We evaluate a generation as one
    batch and write its successes afterwards, so that it can be vectorized or run in parallel. The
    population shrinks with whichever limit is nearest, so also with iterations or time.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=LSRTDE(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 4

    def default_population_size(self, n_dimensions: int, max_evals: int | None) -> int:
        usual = super().default_population_size(n_dimensions, max_evals)
        return large_population_size(20 * n_dimensions, usual, max_evals)

    def start(self, context: Context) -> Phase[Population]:
        # The population holds the latest successes, and `top` the best points so far.
        population = yield from super().start(context)
        population.keep_best(len(population))
        state = context.state
        state.top = population.copy()
        state.success_rate = 0.5
        state.rates = np.ones(5)
        state.slot = state.pointer = 0
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        rng, state = context.rng, context.state
        size = min(linearly_reduced_size(context, self.min_population_size), len(population))
        kept = np.sort(population.fitness.argsort(kind="stable")[:size])  # in order of arrival
        population.move(population.positions.take(kept, axis=0), population.fitness[kept])
        state.top.keep_best(size)

        targets = random_indices(rng, size, size)
        x = population.positions.take(targets, axis=0)
        rates = state.rates[random_indices(rng, 5, size)] + rng.normal(0, 0.05, size)
        mask = crossover_mask(rng, x.shape, rates[:, None])
        factors = rng.normal(0.4 + 0.25 * tanh(5 * state.success_rate), 0.02, (size, 1))
        trials = x + mask * factors * (_directions(population, targets, context) - x)
        outside = (trials < context.lower) | (trials > context.upper)
        if outside.any():
            np.copyto(trials, context.uniform(size), where=outside)

        fitness = yield trials
        gains = population.fitness[targets] - fitness
        won = (gains >= 0).nonzero()[0]
        state.success_rate = len(won) / size
        if len(won):
            winners, places = trials.take(won, axis=0), (state.pointer + np.arange(len(won))) % size
            state.top.merge(winners, fitness[won])
            population.positions[places], population.fitness[places] = winners, fitness[won]
            state.pointer = places[-1] + 1
            learnt = lehmer_mean(mask[won].mean(axis=1), gains[won], default=1)
            state.rates[state.slot] = (state.rates[state.slot] + learnt) / 2
            state.slot = (state.slot + 1) % 5


def _directions(population: Population, targets: np.ndarray, context: Context) -> np.ndarray:
    """Return pbest + r1 - r2: two points of `top`, and one of the population drawn by rank."""
    rng, top, size = context.rng, context.state.top.positions, len(population)
    n_best = max(2, int(0.7 * size * exp(-7 * context.state.success_rate)))
    pbest = (rng.random(size) * (n_best - (targets < n_best))).astype(np.intp)
    pbest += pbest >= targets
    by_rank = population.fitness.argsort(kind="stable")
    r1, clashes = np.empty(size, np.intp), np.arange(size)
    while len(clashes):
        ranks = np.log1p(expm1(-3) * rng.random(len(clashes))) * (-size / 3)  # weight e^(-3 r / N)
        r1[clashes] = by_rank.take(ranks.astype(np.intp), mode="clip")
        clashes = (r1 == pbest).nonzero()[0]
    r2 = indices_except(rng, size, pbest, r1)
    return top.take(pbest, axis=0) + population.positions.take(r1, axis=0) - top.take(r2, axis=0)
