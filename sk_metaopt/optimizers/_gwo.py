"""The grey wolf optimizer."""

from sk_metaopt.optimizers._operators import encircle
from sk_metaopt.optimizers._protocol import Context, Optimizer, Phase, Population


class GWO(Optimizer):
    """The grey wolf optimizer: every wolf closes in on the three best points so far.

    From Mirjalili, Mirjalili and Lewis, "Grey wolf optimizer" (2014). An iteration costs N
    evaluations.

    Parameters
    ----------
    population_size : int, default=None
        At least 3. None means 30, or fewer for a small budget.

    Notes
    -----
    The leaders are the three best points, as the text says; common ports drop a leader that is
    beaten instead of demoting it. Steps grow with a leader's distance from zero, so results are
    far better when the optimum lies at the origin.

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> box = [(-2, 3)] * 2
    >>> result = minimize(lambda x: x @ x, box, optimizer=GWO(), max_iter=40, random_state=0)
    >>> result.fun < 1e-2
    True
    """

    min_population_size = 3

    def start(self, context: Context) -> Phase[Population]:
        population = yield from super().start(context)
        context.state.leaders = population.copy()
        context.state.leaders.keep_best(3)
        return population

    def step(self, population: Population, context: Context) -> Phase[None]:
        leaders = context.state.leaders
        a = 2 * (1 - context.progress)
        moves = encircle(context.rng, leaders.positions, population.positions, a)
        population.move(moves, (yield moves))
        leaders.merge(moves, population.fitness)
