"""One run of an optimizer on a problem that stands still."""

from math import inf, isnan
from typing import Any

import numpy as np

from sk_metaopt.benchmarks._problem import INFEASIBLE, Problem
from sk_metaopt.benchmarks._record import Record
from sk_metaopt.optimizers import AskTell, Optimizer

DEFAULT_EVALS_PER_DIMENSION = 1000


def solve(problem: Problem, optimizer: Optimizer, limits: dict[str, Any], seed: int) -> Record:
    problem = problem.reseeded(seed)
    limits = limits or {"max_evals": DEFAULT_EVALS_PER_DIMENSION * problem.n_dimensions}
    run = AskTell(optimizer, problem.bounds, **limits, random_state=seed)
    budget, best = run.budget, inf
    rows, points_of_rows = [], []
    while not run.done:
        points = run.ask()
        values = problem(points)
        if np.fmin.reduce(values) < best:
            iteration = 0 if run.population is None else budget.n_iter + 1
            for index in np.flatnonzero(values < best).tolist():
                if values[index] < best:
                    best = values[index]
                    rows.append((budget.n_evals + index + 1, iteration, budget.elapsed, best, 0))
                    if problem.constraints is not None and best >= INFEASIBLE:
                        points_of_rows.append(points[index].copy())
        run.tell(values)
    result = run.result
    if isnan(result.fun):
        raise ValueError(f"Every value of {problem.name} was NaN.")

    # The last iteration may have been cut short, and still have found the best point.
    n_iter = max(result.nit, rows[-1][1] if rows else 0)
    history = np.array([*rows, (result.nfev, n_iter, budget.elapsed, result.fun, 0)])
    values, violations = history[:, 3], history[:, 4]
    infeasible = values >= INFEASIBLE
    if problem.constraints is not None and infeasible.any():
        # Not computed again: on the boundary, another batch size can round the other way.
        violations[infeasible] = np.maximum(values[infeasible] / INFEASIBLE - 1, 1e-16)
        visited = np.array([*points_of_rows, result.x])
        values[infeasible] = problem.function(visited[: infeasible.sum()])
    if problem.optimum is not None:
        values[abs(values - problem.optimum) < problem.tolerance] = problem.optimum
    return {"history": history, "solution": result.x.tolist()}
