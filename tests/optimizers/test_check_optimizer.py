"""check_optimizer accepts a sound optimizer, and names each kind of mistake."""

import numpy as np
import pytest

from sk_metaopt.optimizers import Optimizer, Population
from sk_metaopt.testing import check_optimizer


class Sound(Optimizer):
    def step(self, population, context):
        trials = context.best_position + self.offsets(population, context)
        population.accept(trials, (yield trials))

    def offsets(self, population, context):
        return context.rng.normal(size=population.positions.shape)


def with_offsets(change):
    class Faulty(Sound):
        def offsets(self, population, context):
            return change(super().offsets(population, context), population, context)

    return Faulty()


def with_step(step):
    return type("Faulty", (Optimizer,), {"step": step})()


class RenamesItsSetting(Sound):
    def __init__(self, population_size=None, sigma=1):
        self.population_size, self.width = population_size, sigma


class HasNoPopulationSize(Sound):
    def __init__(self):
        pass


class RemembersOnItself(Sound):
    def step(self, population, context):
        self.last = context.iteration
        yield from super().step(population, context)


class IgnoresX0(Sound):
    def start(self, context):
        positions = context.uniform(context.population_size)
        return Population(positions, (yield positions))


class ForgetsToReturn(Sound):
    def start(self, context):
        yield from super().start(context)


def returns_trials(self, population, context):
    return population.positions


def yields_one_point(self, population, context):
    yield context.best_position


def forgets_fitness(self, population, context):
    population.positions = context.uniform(len(population))
    yield population.positions


def goes_to_the_origin(self, population, context):
    zeros = 0 * population.positions
    population.move(zeros, (yield zeros))


def yields_nan(self, population, context):
    trials = context.uniform(len(population))
    trials[0, 0] = np.nan
    population.move(trials, (yield trials))


def test_a_sound_optimizer_passes_and_is_left_alone():
    optimizer = Sound(12)
    check_optimizer(optimizer)
    assert vars(optimizer) == {"population_size": 12}
    check_optimizer(HasNoPopulationSize())


@pytest.mark.parametrize(
    ("optimizer", "explanation"),
    [
        (RenamesItsSetting(), "argument's own name"),
        (Optimizer(), "must define step"),
        (RemembersOnItself(), "set self.last"),
        (IgnoresX0(), "starting point x0"),
        (ForgetsToReturn(), "must return a Population"),
        (with_step(returns_trials), "yielded no points"),
        (with_step(yields_one_point), r"shape \(n_points, 3\)"),
        (with_step(forgets_fitness), "fitness must be the value at its position"),
        (with_step(goes_to_the_origin), "shrink towards zero"),
        (with_step(yields_nan), "NaN coordinate"),
        (with_offsets(lambda z, p, c: z * np.random.rand()), "used np.random"),  # noqa: NPY002
        (with_offsets(lambda z, p, c: z * np.random.default_rng().random()), "one seed differed"),
        (with_offsets(lambda z, p, c: z + 0 * p.positions[2]), "min_population_size"),
        (
            with_offsets(lambda z, p, c: z + 0 * c.lower[1]),
            r"one dimension.*line \d+ of test_check",
        ),
        (with_offsets(lambda z, p, c: z / c.width), "equal bounds"),
        (with_offsets(lambda z, p, c: z + 0 / p.fitness.sum()), "flat objective"),
        (with_offsets(lambda z, p, c: z + 0 * np.sqrt(p.fitness[0])), "negative"),
        (with_offsets(lambda z, p, c: z + 0 * (p.fitness**2)[0]), "NaN or infinite"),
        (with_offsets(lambda z, p, c: z + 0 / (1 - c.progress)), "both ends"),
    ],
)
def test_each_mistake_is_explained(optimizer, explanation):
    with pytest.raises(AssertionError, match=explanation):
        check_optimizer(optimizer)
