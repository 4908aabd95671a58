"""Driving a run by hand, and choosing optimizers by name."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

from sk_metaopt.optimizers import CFGWO, DE, LSHADE, AskTell, Optimizer, get_optimizer, minimize
from sk_metaopt.optimizers._params import OptimizerParamsMixin

BOX = [(-5, 5)] * 3


def bowl(points):
    return ((points - 1) ** 2).sum(axis=1)


def test_it_is_the_same_search_as_minimize():
    run = AskTell("iooa", BOX, max_evals=333, random_state=0)
    while not run.done:
        run.tell(bowl(run.ask()).tolist())
    expected = minimize(bowl, BOX, optimizer="iooa", max_evals=333, vectorized=True, random_state=0)
    np.testing.assert_equal(dict(run.result.history), dict(expected.history))


def test_a_mistaken_tell_loses_nothing():
    run = AskTell(DE(5), BOX, max_evals=8)
    with pytest.raises(RuntimeError, match="ask"):
        run.tell([0] * 5)
    with pytest.raises(RuntimeError, match="no result"):
        _ = run.result
    points = run.ask()
    with pytest.raises(ValueError, match="Expected 5"):
        run.tell([1, 2])
    np.testing.assert_array_equal(run.ask(), points)
    run.tell(bowl(points))
    assert run.result.message == "still running"
    with pytest.raises(ValueError, match="same constraints"):
        run.tell(bowl(run.ask()), inequalities=[0, 0, 0])
    run.tell(bowl(run.ask()))
    assert run.done and run.result.nfev == 8
    with pytest.raises(RuntimeError, match="max_evals"):
        run.ask()


def test_constraint_values_decide_the_winner():
    run = AskTell(DE(4), BOX, max_evals=4)
    points = run.ask()
    run.tell([1, 2, 3, 4], inequalities=[1, -1, 0, -1], equalities=[0, 0.1, 1e-5, 0])
    np.testing.assert_array_equal(run.result.x, points[2])


def test_tell_and_stop_keeps_the_points_that_were_evaluated():
    run = AskTell(DE(4), BOX, max_evals=100)
    points = run.ask()
    with pytest.raises(ValueError, match="Expected 2"):
        run.tell_and_stop([1, 3], [7])
    run.tell_and_stop([1, 3], [7, 5], reason="out of reagent")
    assert run.done and (run.result.nfev, run.result.message) == (2, "out of reagent")
    np.testing.assert_array_equal(run.result.x, points[3])


def test_the_first_rows_of_x0_seed_the_population():
    x0 = np.arange(18).reshape(6, 3) / 10
    np.testing.assert_array_equal(AskTell(DE(4), BOX, x0=x0, max_iter=1).ask(), x0[:4])
    np.testing.assert_array_equal(AskTell(DE(8), BOX, x0=x0, max_iter=1).ask()[:6], x0)


def test_progress_replaces_the_budget_in_schedules():
    with pytest.raises(ValueError, match="Give max_evals"):
        AskTell("de", BOX)
    shares, sizes = iter([0, 0, 0.5, 7]), []
    run = AskTell(LSHADE(20), BOX, progress=lambda: next(shares))
    for _ in range(4):
        sizes.append(len(run.ask()))
        run.tell(bowl(run.ask()))
    assert sizes == [20, 20, 12, 4] and not run.done


def test_empty_batches_are_skipped():
    class Hesitant(Optimizer):
        def step(self, population, context):
            assert (yield population.positions[:0]).shape == (0,)
            yield context.uniform(2)

    result = minimize(bowl, BOX, optimizer=Hesitant(4), max_iter=3, vectorized=True)
    assert result.history.nfev.tolist() == [4, 6, 8, 10]


def test_names_may_be_spelt_as_in_the_papers():
    assert type(get_optimizer("L-SHADE")) is LSHADE and type(get_optimizer("cf_gwo")) is CFGWO
    given = DE(9)
    assert get_optimizer(given) is not given and get_optimizer(given).population_size == 9


class Tuner(OptimizerParamsMixin, BaseEstimator):
    def __init__(self, optimizer="de"):
        self.optimizer = optimizer


def test_nested_parameters_work_on_a_name():
    tuner = Tuner()
    assert tuner.get_params()["optimizer__crossover_rate"] == 0.2
    assert tuner.set_params(**tuner.get_params()).optimizer == "de"
    assert clone(tuner.set_params(optimizer__population_size=9)).optimizer.population_size == 9
    tuner.set_params(optimizer="cfgwo", optimizer__chaotic_map="tent")
    assert tuner.optimizer.get_params() == CFGWO(chaotic_map="tent").get_params()
    tuner = Tuner().set_params(optimizer="cfgwo", optimizer__fractal_scales=np.array([0.5, 0.2]))
    assert tuner.optimizer.fractal_scales.tolist() == [0.5, 0.2]
    with pytest.raises(ValueError, match="swarm_size"):
        Tuner().set_params(optimizer__swarm_size=9)
