"""Time the IOOA paper's protocol against mealpy with opfunu, for the seven shared algorithms.

    python examples/benchmarks/experiment_speed.py --mealpy-python VENV/bin/python

The protocol is CEC 2017's 29 functions in 30 dimensions, with 30 members and 500 iterations. Both
sides run the same (algorithm, function) pairs once, in one process each. By default every function
meets one algorithm, in rotation; --all runs all 203 pairs. mealpy pins an old NumPy, so it needs an
environment of its own, with opfunu and setuptools<80.
"""

import argparse
import json
import subprocess
from functools import partial
from time import perf_counter

ALGORITHMS = ["PSO", "GWO", "SSA", "AOA", "SCSO", "DE", "LSHADE"]
FUNCTIONS = [1, *range(3, 31)]
N_DIMENSIONS = POPULATION_SIZE = 30


def time_ours(cells, n_iterations):
    from sk_metaopt.benchmarks import cec2017_suite, run_experiment

    run = partial(run_experiment, n_runs=1, population_size=POPULATION_SIZE, verbose=0)
    run("de", cec2017_suite(1), max_iter=1)  # imports are not timed, on either side
    spent = {}
    for name, numbers in cells.items():
        started = perf_counter()
        problems = cec2017_suite(numbers, n_dimensions=N_DIMENSIONS)
        results, _ = run(name, problems, max_iter=n_iterations)
        spent[name] = perf_counter() - started, int(results["n_evals"].sum())
    return spent


def time_mealpy(cells, n_iterations):
    import mealpy
    from opfunu.cec_based import cec2017

    algorithms = {
        "PSO": partial(mealpy.PSO.LDW_PSO, c1=2, c2=2, w_min=0.2, w_max=0.9),
        "GWO": mealpy.GWO.OriginalGWO,
        "SSA": mealpy.SSO.OriginalSSO,  # the salp swarm; mealpy's SSA is the sparrow search
        "AOA": partial(mealpy.AOA.OriginalAOA, miu=0.499),
        "SCSO": mealpy.SCSO.OriginalSCSO,
        "DE": partial(mealpy.DE.OriginalDE, wf=0.5, cr=0.2),
        "LSHADE": mealpy.SHADE.L_SHADE,
    }

    def run(name, number, epochs, mode):
        started = perf_counter()
        # opfunu closes the gap that the withdrawn F2 leaves.
        function = getattr(cec2017, f"F{max(1, number - 1)}2017")(ndim=N_DIMENSIONS)
        bounds = mealpy.FloatVar(function.lb, function.ub)
        problem = {"obj_func": function.evaluate, "bounds": bounds, "minmax": "min", "log_to": None}
        algorithms[name](epoch=epochs, pop_size=POPULATION_SIZE).solve(problem, mode=mode, seed=0)
        return perf_counter() - started, function.n_fe

    run("DE", 1, 1, "single")
    spent = {}
    for name, numbers in cells.items():
        fastest = min(["single", "swarm"], key=partial(run, name, 1, 10))
        runs = [run(name, number, n_iterations, fastest) for number in numbers]
        spent[name] = [sum(column) for column in zip(*runs, strict=True)]
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mealpy-python", required=True, help="a Python with mealpy and opfunu")
    parser.add_argument("--iterations", type=int, default=500)
    parser.add_argument("--functions", type=int, nargs="+", default=FUNCTIONS, help="7 or more")
    parser.add_argument("--all", action="store_true", help="every algorithm on every function")
    parser.add_argument("--cells", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cells:
        print(json.dumps(time_mealpy(options.cells, options.iterations)))
        return

    cells = {
        name: options.functions if options.all else options.functions[start :: len(ALGORITHMS)]
        for start, name in enumerate(ALGORITHMS)
    }
    ours = time_ours(cells, options.iterations)
    command = [options.mealpy_python, __file__, "--mealpy-python=", f"--cells={json.dumps(cells)}"]
    command.append(f"--iterations={options.iterations}")
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    for spent in (ours, theirs):
        spent["all"] = [sum(column) for column in zip(*spent.values(), strict=True)]
    print(
        "| Algorithm | Ours, s | mealpy, s | Ratio | Ratio for each evaluation |\n"
        + "|---" * 5
        + "|"
    )
    for name, (seconds, n_evals) in ours.items():
        their_seconds, their_evals = theirs[name]
        ratio = their_seconds / seconds
        figures = f"{seconds:.2f} | {their_seconds:.1f} | {ratio:.1f}"
        print(f"| {name} | {figures} | {ratio * n_evals / their_evals:.1f} |")


if __name__ == "__main__":
    main()
