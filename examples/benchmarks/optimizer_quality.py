"""Measure how well the optimizers search, and print Markdown tables.

    python examples/benchmarks/optimizer_quality.py octopus    # IOOA and OOA beside their paper
    python examples/benchmarks/optimizer_quality.py baselines  # that paper's six baselines
    python examples/benchmarks/optimizer_quality.py adaptive   # L-SHADE and L-SRTDE
    python examples/benchmarks/optimizer_quality.py shift      # the pull towards the origin
    python examples/benchmarks/optimizer_quality.py small      # 200 evaluations

Needs the benchmarks extra. Runs have the seeds 0, 1, ... With --cache, finished runs are kept in
a folder; empty it after changing an algorithm.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

from sk_metaopt.benchmarks import cec2017_suite, classical_suite
from sk_metaopt.optimizers import get_optimizer, minimize, optimizer_names

# Mean errors on CEC 2017 in 30 dimensions after 300,000 evaluations. L-SHADE: 51 runs, from
# github.com/snenovgmailcom/lshade_hazard_project. L-SRTDE: its authors' 25 runs, from
# github.com/VladimirStanovov/L-SRTDE_CEC-2024.
PUBLISHED_ERRORS = pd.DataFrame(
    {
        "LSHADE": [0, 58.6, 6.60, 1458, 31.8, 1000, 3.26, 353],
        "LSRTDE": [0, 58.8, 2.31, 288, 0.199, 1.28, 1.11, 341],
    },
    index=[1, 4, 5, 10, 11, 12, 15, 23],
)
CLASSICAL = {1: "Sphere", 5: "Rosenbrock", 9: "Rastrigin", 10: "Ackley"}
NAMES = [type(get_optimizer(name)).__name__ for name in optimizer_names()]


def final_error(suite, number, options, name, population_size, limit, seed):
    [problem] = suite(number, **options)
    optimizer = get_optimizer(name).set_params(population_size=population_size)
    result = minimize(
        problem, problem.bounds, optimizer=optimizer, vectorized=True, random_state=seed, **limit
    )
    return result.fun - problem.optimum


def print_table(table):
    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[label, *cells] for label, cells in zip(table.index, table.to_numpy(), strict=True)]
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows), end="\n\n")


def beside_table_4(names, n_runs, run):
    """Thirty dimensions, thirty members and 500 iterations, as in the IOOA paper."""
    table = pd.read_csv(Path(__file__).with_name("optimizer_iooa_table4.csv"), comment="#")
    table = table[table["optimizer"].isin(names)].copy()
    table["ours"] = [
        100 * number
        + np.mean(
            [run(cec2017_suite, number, {}, name, 30, {"max_iter": 500}, s) for s in range(n_runs)]
        )
        for number, name in zip(table["function"], table["optimizer"], strict=True)
    ]
    table["gap"] = (table["ours"] - table["mean"]) / table["std"]
    table["cell"] = [
        f"{row.ours:.4g} / {row.mean:.4g}" + (f" ({row.gap:+.1f})" if abs(row.gap) > 1 else "")
        for row in table.itertuples()
    ]
    print("Mean value: ours / the paper's (gap in the paper's standard deviations, if over 1)\n")
    print_table(table.pivot(index="function", columns="optimizer", values="cell")[names])
    gaps = table.groupby("optimizer", sort=False)["gap"]
    counts = {
        "Within one": gaps.agg(lambda gap: (gap.abs() <= 1).sum()),
        "Better": gaps.agg(lambda gap: (gap < -1).sum()),
        "Worse": gaps.agg(lambda gap: (gap > 1).sum()),
    }
    print_table(pd.DataFrame(counts))


def octopus(run):
    beside_table_4(["IOOA", "OOA"], 10, run)


def baselines(run):
    beside_table_4(["PSO", "GWO", "SSA", "AOA", "SCSO", "DE"], 3, run)


def adaptive(run):
    def cell(number, name):
        limit = {"max_evals": 300_000}
        errors = [run(cec2017_suite, number, {}, name, None, limit, seed) for seed in range(3)]
        errors = np.where(np.less(errors, 1e-8), 0, errors)
        published = PUBLISHED_ERRORS.loc[number, name]
        return f"{errors.mean():.4g} ± {errors.std(ddof=1):.2g} / {published:g}"

    numbers = PUBLISHED_ERRORS.index
    cells = {name: [cell(number, name) for number in numbers] for name in PUBLISHED_ERRORS}
    print("Error: our mean ± standard deviation / published mean\n")
    print_table(pd.DataFrame(cells, index=numbers))


def median_errors(run, n_dimensions, max_evals, n_runs, shifted):
    def median(name, number):
        options, limit = (
            {"n_dimensions": n_dimensions, "shifted": shifted},
            {"max_evals": max_evals},
        )
        return np.median(
            [run(classical_suite, number, options, name, None, limit, s) for s in range(n_runs)]
        )

    medians = {title: [median(name, k) for name in NAMES] for k, title in CLASSICAL.items()}
    return pd.DataFrame(medians, index=NAMES)


def print_by_rank(cells, errors):
    ranks = errors.rank().mean(axis=1).sort_values(kind="stable")
    print_table(cells.loc[ranks.index].assign(**{"Mean rank": ranks.map("{:.1f}".format)}))


def shift(run):
    centred, shifted = (median_errors(run, 30, 15_000, 5, moved) for moved in (False, True))
    print("Median error: unshifted / shifted. Ranks are on the shifted functions.\n")
    print_by_rank(centred.map("{:.2g} / ".format) + shifted.map("{:.2g}".format), shifted)


def small(run):
    errors = median_errors(run, 5, 200, 25, shifted=True)
    print_by_rank(errors.map("{:.2g}".format), errors)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (octopus, baselines, adaptive, shift, small)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--cache", help="a folder that keeps finished runs")
    arguments = parser.parse_args()
    studies[arguments.study](Memory(arguments.cache, verbose=0).cache(final_error))
