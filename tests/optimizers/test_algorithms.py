"""What is particular to single algorithms, against values worked out by hand or published."""

import numpy as np
import pytest

from sk_metaopt.optimizers import (
    CFGWO,
    CHAOTIC_MAPS,
    DE,
    IOOA,
    LSHADE,
    LSRTDE,
    OBLMOSHO,
    OOA,
    PSO,
    QASHO,
    SHO,
    SSA,
    AskTell,
    chaotic_sequence,
    minimize,
)

STRATEGIES = ["opposition", "adaptive_control", "differential_mutation", "levy_restart"]
BOX = [(-100, 100)] * 10
CENTRE = np.linspace(-70, 60, 10)


def bowl(points):
    return ((points - CENTRE) ** 2).sum(axis=1)


def batches(optimizer, objective=bowl, bounds=BOX, **settings):
    run, asked = AskTell(optimizer, bounds, random_state=0, **settings), []
    while not run.done:
        asked.append(run.ask())
        run.tell(objective(asked[-1]))
    return asked


def flat(points):
    return np.zeros(len(points))


def test_iooa_without_its_strategies_is_ooa():
    bare = IOOA(10, **dict.fromkeys(STRATEGIES, False))
    np.testing.assert_equal(batches(bare, max_iter=20), batches(OOA(10), max_iter=20))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_iooa_strategy_changes_the_search(strategy):
    full, ablated = (
        np.vstack(batches(IOOA(10, **{strategy: on}), flat, max_iter=20)) for on in (True, False)
    )
    assert not np.array_equal(full, ablated)


@pytest.mark.parametrize(("max_iter", "threshold"), [(20, 8), (200, 16)])
def test_iooa_restarts_the_worst_three_tenths_after_the_stagnation_threshold(max_iter, threshold):
    result = minimize(flat, BOX, optimizer=IOOA(10), max_iter=max_iter, vectorized=True)
    costs = np.diff(result.history.nfev)
    assert (costs[:threshold] == 30).all()
    assert costs[threshold] == 30 + 3 + 3  # three flights fail, and three rebuilds follow


@pytest.mark.parametrize("optimizer", [IOOA(6), OBLMOSHO(6)])
def test_opposition_mirrors_the_first_population(optimizer):
    first, second = batches(optimizer, flat, [(1, 5), (-10, 0)], max_iter=1)[:2]
    np.testing.assert_allclose(first + second, np.tile([6, -10], (6, 1)))


def test_oblmosho_mutates_by_a_fifth_of_each_coordinate():
    first, _, mutants = batches(
        OBLMOSHO(4), flat, [(-1e3, 1e3)] * 500, max_iter=1, x0=np.full((4, 500), 10)
    )[:3]
    assert (mutants / first).std() == pytest.approx(0.2, rel=0.05)


def test_qasho_jumps_to_the_vertex_of_a_parabola():
    asked = batches(
        QASHO(6),
        lambda x: (x[:, 0] - 1.25) ** 2,
        [(-1e3, 1e3)],
        max_iter=1,
        x0=np.arange(6.0)[:, None],
    )
    np.testing.assert_allclose(asked[2], 1.25)


def test_sho_does_not_depend_on_the_scale_of_the_objective():
    scaled = batches(SHO(10), lambda points: bowl(points) / 2**30, max_iter=30)
    np.testing.assert_equal(scaled, batches(SHO(10), max_iter=30))


def test_cfgwo_fractal_step_is_equation_6():
    first, moves, trials = batches(CFGWO(6, fractal_scales=(0.5, 0.25)), max_iter=1)
    seen = np.vstack((first, moves))
    scales = np.array([0.5, 0.25] * 3)[:, None]
    np.testing.assert_allclose(trials, moves + scales * (seen[bowl(seen).argmin()] - moves))
    assert len(batches(CFGWO(6, fractal_scales=()), max_iter=1)) == 2


def test_cfgwo_searches_with_each_map_and_each_differently():
    options = {"max_evals": 3000, "vectorized": True, "random_state": 0}
    errors = {
        minimize(bowl, BOX, optimizer=CFGWO(10, chaotic_map=name), **options).fun
        for name in CHAOTIC_MAPS
    }
    assert len(errors) == 10 and max(errors) < 1


START = 0.7 + np.sqrt(2) / 1000


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chebyshev", [0.85, 0.85, 0.49]),
        ("circle", [0.7, 0.975683]),
        ("gauss", [START, 0.425691]),
        ("iterative", [(START + 1) / 2, 0.503167]),
        ("logistic", [0.7, 0.84, 0.5376, 0.994345, 0.0224922]),
        ("piecewise", [0.7, 0.75, 0.625, 0.9375]),
        ("sine", [0.7, 0.809017, 0.564635]),
        ("singer", [0.7, 0.799643]),
        ("sinusoidal", [0.7, 0.911762]),
        ("tent", [START, 0.995286]),
    ],
)
def test_chaotic_maps_start_as_defined_and_never_degenerate(name, expected):
    values = chaotic_sequence(name, 20_000)
    np.testing.assert_allclose(values[: len(expected)], expected, atol=1e-6)
    assert values.min() >= 0 and values.max() <= 1
    assert len(np.unique(values)) > 19_900 and values[-1000:].std() > 0.1


def test_de_without_crossover_changes_one_coordinate():
    parents, trials = batches(DE(8, crossover_rate=0), max_iter=1)
    assert ((parents != trials).sum(axis=1) == 1).all()


def test_de_mutants_come_from_three_other_members():
    optimizer = DE(4, min_mutation=1, max_mutation=1)
    members = np.array([[1], [10], [100], [1000]])
    _, trials = batches(optimizer, flat, [(-1e4, 1e4)], x0=members, max_iter=1)
    for own, trial in zip(members[:, 0], trials[:, 0], strict=True):
        others = np.setdiff1d(members, own)
        assert trial in others.sum() - 2 * others  # a + b - c


def test_pso_keeps_to_its_speed_limit():
    moves = np.abs(np.diff(batches(PSO(8, max_velocity=0.05), max_iter=20), axis=0))
    assert moves.max() == pytest.approx(10)


def test_salps_follow_the_one_ahead():
    before, after = batches(SSA(6), max_iter=1, progress=lambda: 0.9)
    np.testing.assert_allclose(after[3:], (before[3:] + after[2:-1]) / 2)


@pytest.mark.parametrize(("optimizer", "first_size"), [(LSHADE(), 180), (LSRTDE(), 200)])
def test_adaptive_des_shrink_to_four_and_solve_a_rotated_valley(optimizer, first_size):
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))

    def valley(points):
        return (((points - CENTRE) @ rotation) ** 2) @ np.logspace(0, 4, 10)

    asked = batches(optimizer, valley, max_evals=50_000)
    sizes = [len(batch) for batch in asked]
    assert (sizes[0], sizes[-2]) == (first_size, 4) and sizes == sorted(sizes, reverse=True)
    assert valley(np.vstack(asked)).min() < 1e-8


@pytest.mark.parametrize(
    ("optimizer", "mean", "std"), [(IOOA(30), 528.5, 5.9), (OOA(30), 535.1, 9.6)]
)
def test_octopuses_reach_their_published_value_on_cec_2017_f5(optimizer, mean, std):
    function = pytest.importorskip("minionpy").CEC2017Functions(5, 30)
    options = {"optimizer": optimizer, "max_iter": 500, "vectorized": True}
    values = [
        minimize(lambda x: function(x.tolist()), [(-100, 100)] * 30, random_state=s, **options).fun
        for s in range(2)
    ]
    assert np.mean(values) == pytest.approx(mean, abs=3 * std)  # the literal text gives 712
