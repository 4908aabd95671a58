"""The one runner: optimizers x problems x seeds."""

import os
import warnings
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from copy import deepcopy
from numbers import Integral
from traceback import format_exc
from typing import Any

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from sk_metaopt._extras import require
from sk_metaopt._fingerprint import fingerprint
from sk_metaopt._progress import ProgressBar
from sk_metaopt.benchmarks._checkpoint import Checkpoint, identify
from sk_metaopt.benchmarks._lineup import AnyOptimizer, AnyProblem, label_optimizers, label_problems
from sk_metaopt.benchmarks._moving_peaks import MovingPeaks
from sk_metaopt.benchmarks._multi_swarm import MultiSwarm, track
from sk_metaopt.benchmarks._record import Experiment, Record, Run, failed, tabulate
from sk_metaopt.benchmarks._solve import solve
from sk_metaopt.benchmarks._tuning import TuningProblem, tune
from sk_metaopt.optimizers import AskTell


def run_experiment(
    optimizers: Any,
    problems: AnyProblem | Iterable[AnyProblem],
    *,
    n_runs: int = 25,
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    population_size: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: int = 1,
) -> Experiment:
    """Run every optimizer on every problem several times.

    A run that raises is recorded in the ``failure`` column, with one warning at the end.

    Parameters
    ----------
    optimizers : list or dict
        Names or instances, or a dict of them by label.
    problems : list of Problem, MovingPeaks or TuningProblem
        A suite, or your own.
    n_runs : int, default=25
        The runs of each optimizer on each problem.
    max_evals : int, optional
        The evaluations of each run. With no limit given: 1,000 for each dimension, or 50 for a
        `TuningProblem`. `MovingPeaks` sets its own length and takes no limit.
    max_iter : int, optional
        Equal iterations, as in most papers. It favours optimizers that evaluate more points in
        each iteration.
    max_time : float, optional
        The seconds of each run. Results then depend on the machine.
    population_size : int, optional
        For each optimizer that has no size of its own.
    checkpoint : path, optional
        A file that keeps each finished run. A later call runs only what is new, has changed or
        had failed.
    n_jobs : int, optional
        The number of parallel runs; -1 uses all processors. Results do not depend on it.
    random_state : int, default=0
        A run's seed depends only on this, the problem's name and the run's number. All optimizers
        share it.
    verbose : int, default=1
        0 hides the progress bar.

    Returns
    -------
    Experiment
        ``(results, history)``: DataFrames with one row a run, and one row an improvement.

    Examples
    --------
    >>> from sk_metaopt.benchmarks import classical_suite, run_experiment
    >>> problems = classical_suite([1, 9], n_dimensions=5, shifted=True)
    >>> results, history = run_experiment(["de", "random"], problems, n_runs=2, verbose=0)
    >>> results.groupby("optimizer")["error"].mean().idxmin()
    'DE'
    """
    require("pandas", "benchmarks")  # now, not after the last run
    check_scalar(n_runs, "n_runs", Integral, min_val=1)
    check_scalar(random_state, "random_state", Integral, min_val=0)
    entrants = label_optimizers(optimizers, population_size)
    tasks = label_problems(problems)
    given = {"max_evals": max_evals, "max_iter": max_iter, "max_time": max_time}
    limits = {name: limit for name, limit in given.items() if limit is not None}
    _check_pairing(entrants.values(), tasks.values(), limits)

    runs = []
    for label, problem in tasks.items():
        entropy = [random_state, zlib.crc32(problem.name.encode())]
        seeds = np.random.SeedSequence(entropy).generate_state(n_runs).tolist()
        optimum = None if problem.optimum is None else float(problem.optimum)
        runs += [Run(name, label, *pair, optimum) for name in entrants for pair in enumerate(seeds)]

    with ExitStack() as stack:
        records: dict[int, Record] = {}
        if checkpoint is not None:
            store = stack.enter_context(Checkpoint(checkpoint))
            keys = _keys(runs, entrants, tasks, limits)
            store.plan(runs, keys)
            stored = enumerate(map(store.load, keys))
            records = {i: record for i, record in stored if record and "failure" not in record}
        jobs = [
            delayed(_attempt)(i, tasks[run.problem], entrants[run.optimizer], limits, run.seed)
            for i, run in enumerate(runs)
            if i not in records
        ]
        bar = stack.enter_context(ProgressBar("Experiment", verbose))
        tracebacks = {}
        finishing = Parallel(n_jobs, return_as="generator_unordered")(jobs)
        for count, (i, record, traceback) in enumerate(finishing, start=1):
            records[i] = record
            if checkpoint is not None:
                store.save(keys[i], record)
            if traceback:
                tracebacks[i] = traceback
            bar.update(count / len(jobs), f"{len(records)}/{len(runs)} runs")
        bar.update(1, f"{len(runs)}/{len(runs)} runs")

    if tracebacks:
        first = min(tracebacks)
        warnings.warn(
            f"{len(tracebacks)} of {len(runs)} runs failed: see the results' 'failure' column. "
            f"The first was {runs[first].optimizer} on {runs[first].problem}:\n{tracebacks[first]}",
            RuntimeWarning,
            stacklevel=2,
        )
    return tabulate((run, records[i]) for i, run in enumerate(runs))


def _check_pairing(optimizers: Iterable, problems: Iterable, limits: dict[str, Any]) -> None:
    if limits:
        AskTell("random", [(0, 1)], **limits)  # refuses a bad limit once, not in every run
    moving = [isinstance(problem, MovingPeaks) for problem in problems]
    if any(moving) and limits:
        raise ValueError(
            f"MovingPeaks takes no {' or '.join(limits)}: a run lasts for its n_environments "
            "times its change_frequency."
        )
    if not all(moving) and any(isinstance(optimizer, MultiSwarm) for optimizer in optimizers):
        raise ValueError("MultiSwarm runs only on MovingPeaks problems.")
    if "max_iter" in limits and any(isinstance(problem, TuningProblem) for problem in problems):
        raise ValueError("A TuningProblem takes max_evals or max_time, not max_iter.")


def _keys(runs: list[Run], optimizers: dict, problems: dict, limits: dict[str, Any]) -> list[str]:
    optimizers = {label: identify(optimizer) for label, optimizer in optimizers.items()}
    problems = {label: identify(problem) for label, problem in problems.items()}
    budget = fingerprint({name: float(limit) for name, limit in limits.items()})
    return [
        fingerprint([optimizers[r.optimizer], problems[r.problem], budget, r.seed]) for r in runs
    ]


def _attempt(
    index: int, problem: AnyProblem, optimizer: AnyOptimizer, limits: dict[str, Any], seed: int
) -> tuple[int, Record, str]:
    try:
        optimizer = deepcopy(optimizer)  # whatever it keeps on itself must not reach the next run
        if isinstance(problem, MovingPeaks):
            return index, track(problem, optimizer, seed), ""
        if isinstance(problem, TuningProblem):
            return index, tune(problem, optimizer, limits, seed), ""
        return index, solve(problem, optimizer, limits, seed), ""
    except Exception as error:
        return index, failed(error), format_exc()
