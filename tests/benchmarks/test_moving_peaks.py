import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_metaopt.benchmarks import MovingPeaks, MultiSwarm, moving_peaks_suite, run_experiment
from sk_metaopt.optimizers import Optimizer, optimizer_names

SEEN = []


class Recorder(Optimizer):
    def start(self, context):
        population = yield from super().start(context)
        SEEN.append(population.positions.copy())
        return population

    def step(self, population, context):
        points = context.uniform(len(population))
        SEEN.append(points)
        yield points


class Idle(Optimizer):
    """Its members sit on the swarm's best point, so only the scheme can find anything."""

    def step(self, population, context):
        points = np.tile(context.best_position, (len(population), 1))
        population.move(points, (yield points))


def offline_errors(optimizers, problem, n_runs=3):
    results, _ = run_experiment(optimizers, problem, n_runs=n_runs, verbose=0)
    assert set(results["n_evals"]) == {problem.change_frequency * problem.n_environments}
    return results.groupby("optimizer")["value"].mean()


@given(st.integers(0, 2**32 - 1), st.integers(1, 6), st.integers(1, 8))
def test_the_optimum_is_the_highest_peak(seed, n_dimensions, n_peaks):
    peaks = MovingPeaks(n_peaks=n_peaks, n_dimensions=n_dimensions, n_environments=6)
    points = np.random.default_rng(seed).uniform(-100, 100, (50, n_dimensions))
    for landscape in peaks.environments(seed):
        assert -70 <= landscape(landscape.solution) == landscape.optimum <= -30
        assert np.abs(landscape.solution).max() <= 100
        assert landscape(points).min() > landscape.optimum
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(landscape))(points), landscape(points))


def test_a_peak_moves_by_the_shift_severity():
    landscapes = MovingPeaks(n_peaks=1, shift_severity=2, n_environments=5).environments(1)
    moves = [np.linalg.norm(a.solution - b.solution) for a, b in pairwise(landscapes)]
    assert moves == pytest.approx([2] * 4)


def test_a_landscape_follows_the_published_formula():
    [landscape] = MovingPeaks(n_peaks=3, n_dimensions=4, n_environments=1).environments(0)
    centers, rotations, peaks = landscape.function.args
    x = np.array([3.0, -40, 17, 60])
    heights = []
    for k in range(3):
        np.testing.assert_allclose(rotations[k] @ rotations[k].T, np.eye(4), atol=1e-12)
        total = 0
        for y, width in zip(rotations[k] @ (x - centers[k]), peaks["widths"][k], strict=True):
            etas = peaks["eta"][k, :2] if y > 0 else peaks["eta"][k, 2:]
            log = np.log(abs(y))
            total += (width * np.exp(log + peaks["tau"][k] * np.sin(etas * log).sum())) ** 2
        heights.append(peaks["heights"][k] - np.sqrt(total))
    assert landscape(x) == pytest.approx(-max(heights))


def test_offline_error_is_the_mean_gap_since_the_last_change():
    SEEN.clear()
    peaks = MovingPeaks(change_frequency=20, n_environments=3)
    results, _ = run_experiment(Recorder(5), peaks, n_runs=1, verbose=0)
    gaps = []
    environments = peaks.environments(results["seed"].item())
    for landscape, points in zip(environments, np.reshape(SEEN, (3, 20, 5)), strict=True):
        values = landscape(points)
        gaps += [values[: i + 1].min() - landscape.optimum for i in range(20)]
    assert results["value"].item() == pytest.approx(np.mean(gaps))


def test_quantum_individuals_climb_and_anti_convergence_explores():
    still = {"n_swarms": 2, "population_size": 1, "n_quantum": 0, "exclusion": False}
    schemes = {
        "nothing": MultiSwarm(Idle(), **still, anti_convergence=False),
        "quantum": MultiSwarm(Idle(), **still | {"n_quantum": 5}, anti_convergence=False),
        "restarts": MultiSwarm(Idle(), **still),
    }
    errors = offline_errors(
        schemes, MovingPeaks(n_dimensions=2, change_frequency=300, n_environments=3)
    )
    assert max(errors["quantum"], errors["restarts"]) < errors["nothing"] / 2


def test_exclusion_restarts_swarms_that_meet():
    class ToOrigin(Recorder):
        def step(self, population, context):
            context.best_position = np.zeros(2)
            yield population.positions

    starts = []
    for exclusion in (False, True):
        SEEN.clear()
        scheme = MultiSwarm(
            ToOrigin(), n_swarms=3, n_quantum=0, exclusion=exclusion, anti_convergence=False
        )
        offline_errors(
            [scheme], MovingPeaks(n_dimensions=2, change_frequency=150, n_environments=1), 1
        )
        starts.append(len(SEEN))
    assert starts[0] == 3
    assert starts[1] > 8


@pytest.mark.parametrize("change_frequency", [7, 230])
def test_any_optimizer_can_drive_the_swarms(change_frequency):
    schemes = {name: MultiSwarm(name, n_swarms=3) for name in optimizer_names()}
    peaks = MovingPeaks(change_frequency=change_frequency, n_environments=3)
    assert (offline_errors(schemes | {"alone": "gwo"}, peaks, n_runs=1) > 0).all()


def test_the_suite_has_the_competitions_instances():
    suite = moving_peaks_suite()
    assert [problem.n_dimensions for problem in suite[7:11]] == [5, 10, 20, 5]
    assert (suite[7].change_frequency, suite[11].shift_severity) == (500, 5)
    with pytest.raises(ValueError, match="F12"):
        moving_peaks_suite(13)
    with pytest.raises(ValueError, match="n_peaks"):
        MovingPeaks(n_peaks=0)
