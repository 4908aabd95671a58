"""Random search."""

from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class RandomSearch(Optimizer):
    """Uniform random sampling: the baseline that every other optimizer should beat.

    An iteration costs N evaluations, for a population of N.

    Parameters
    ----------
    population_size : int, default=None
        The number of points drawn at a time. None means 30, or fewer for a small budget.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> minimize(lambda x: x @ x, [(-1, 2)] * 2, optimizer=RandomSearch(), max_evals=100).nfev
    100
    """

    def step(self, population: Population, context: Context) -> Phase[None]:
        points = context.uniform(len(population))
        population.move(points, (yield points))
