"""The optimizer tables and figures of "Fractal and chaotic map-enhanced grey wolf optimization for
robust fire detection in deep convolutional neural networks".

Its settings were not available, so these are the GWO paper's: 30 wolves, 500 iterations, 30 runs.
Nor were the definitions of its four other GWO variants, which are left out.
"""

import pandas as pd
from lab import main

from sk_metaopt import minimize
from sk_metaopt.benchmarks import MultiSwarm, classical_suite, moving_peaks_suite
from sk_metaopt.optimizers import CFGWO, CHAOTIC_MAPS
from sk_metaopt.plotting import ChaoticMapDisplay, ConvergenceCurveDisplay, SwarmHistoryDisplay

PAIR = ["cfgwo", "gwo"]
EQUAL_EVALUATIONS = {"population_size": 30, "max_evals": 15_030}


def equal_iterations(lab):
    problems = lab.pick(classical_suite())
    lab.compare("classical", PAIR, problems, control="CFGWO", population_size=30, max_iter=500)
    for problem in problems[:3]:
        settings = {"max_iter": 500, "vectorized": True, "keep_positions": True, "random_state": 0}
        result = minimize(problem, problem.bounds, optimizer=CFGWO(30), **settings)
        lab.figure(f"trajectory-{problem.name}", SwarmHistoryDisplay.from_result, result)


def equal_evaluations(lab):
    for name in ("unshifted", "shifted"):
        problems = lab.pick(classical_suite(shifted=name == "shifted"))
        lab.compare(name, PAIR, problems, control="CFGWO", **EQUAL_EVALUATIONS)


def chaotic_maps(lab):
    lab.figure("chaotic-maps", ChaoticMapDisplay.from_names)
    variants = {name: CFGWO(chaotic_map=name) for name in CHAOTIC_MAPS}
    problems = lab.pick(classical_suite(range(1, 14), shifted=True))
    lab.compare("maps", variants, problems, control="gauss", **EQUAL_EVALUATIONS)


def moving_peaks(lab):
    """Offline error of about 100 individuals, split into swarms of (neutral + quantum)."""
    layouts = [
        (1, 100, 0),
        (1, 50, 50),
        (5, 10, 10),
        (10, 10, 0),
        (10, 5, 5),
        (14, 4, 3),
        (25, 3, 1),
    ]
    entrants = [("cfgwo", *layout) for layout in layouts] + [("gwo", 10, 5, 5), ("pso", 10, 5, 5)]
    schemes = {
        f"{name.upper()} {m}({n}+{q})": MultiSwarm(name, n_swarms=m, population_size=n, n_quantum=q)
        for name, m, n, q in entrants
    }
    results, history = lab.run(
        schemes, moving_peaks_suite(2, n_environments=100 if lab.full else 10)
    )
    errors = results.groupby("optimizer", sort=False)["value"]
    table = pd.DataFrame({"offline error": errors.mean(), "standard error": errors.sem()})
    lab.table("moving-peaks", table)
    lab.figure("moving-peaks", ConvergenceCurveDisplay.from_history, history, center="mean")


if __name__ == "__main__":
    main(__doc__, [equal_iterations, equal_evaluations, chaotic_maps, moving_peaks], full_runs=30)
