"""What one run leaves behind, and the two tidy tables that runs add up to."""

from collections.abc import Iterable
from math import nan
from typing import Any, NamedTuple

import numpy as np

from sk_metaopt._extras import require

# A record is a dict with a "history" array of these columns, whose last row is the run's result,
# and any further results by name. Checkpoints store it, so this is part of their format.
HISTORY_COLUMNS = ("n_evals", "n_iter", "time", "value", "violation")
Record = dict[str, Any]


class Run(NamedTuple):
    """The labels of one run."""

    optimizer: str
    problem: str
    run: int
    seed: int
    optimum: float | None


class Experiment(NamedTuple):
    """The two tables of an experiment. Unpack it: ``results, history = ...``.

    Attributes
    ----------
    results : DataFrame
        One row a run: ``optimizer``, ``problem``, ``run``, ``seed``; the best ``value``, its
        ``error`` (NaN where the optimum is unknown), ``violation`` and ``solution``; the
        ``n_evals``, ``n_iter`` and ``time`` spent; and ``failure``, the error of a run that raised.
    history : DataFrame
        One row each time that a run improved, and one at its end: ``optimizer``, ``problem``,
        ``run``, ``n_evals``, ``n_iter``, ``time``, ``value``, ``violation`` and ``error``.

    Examples
    --------
    >>> from sk_metaopt.benchmarks import classical_suite, run_experiment
    >>> experiment = run_experiment("de", classical_suite(16), n_runs=2, max_evals=90, verbose=0)
    >>> len(experiment.results), int(experiment.history["n_evals"].max())
    (2, 90)
    """

    results: Any
    history: Any


def failed(error: Exception) -> Record:
    history = np.array([[0, 0, 0, nan, nan]])
    return {"history": history, "failure": f"{type(error).__name__}: {error}"}


def tabulate(finished: Iterable[tuple[Run, Record]]) -> Experiment:
    pandas = require("pandas", "benchmarks")
    runs, records = zip(*finished, strict=True)
    labels = pandas.DataFrame(runs).astype({"optimum": float})
    lengths = [len(record["history"]) for record in records]
    owners = np.repeat(np.arange(len(runs)), lengths)

    steps = np.concatenate([record["history"] for record in records])
    history = pandas.DataFrame(steps, columns=HISTORY_COLUMNS, copy=False)
    history = history.astype({"n_evals": int, "n_iter": int})
    history["error"] = history["value"] - labels["optimum"].to_numpy()[owners]

    last = history.iloc[np.cumsum(lengths) - 1].reset_index(drop=True)
    further = [{"solution": None} | record for record in records]
    further_columns = pandas.DataFrame(further).drop(
        columns=["history", "failure"], errors="ignore"
    )
    results = pandas.concat(
        [
            labels.drop(columns="optimum"),
            last[["value", "error", "violation", "n_evals", "n_iter", "time"]],
            further_columns,
        ],
        axis=1,
    )
    results["failure"] = [record.get("failure") for record in records]

    history.insert(0, "run", labels["run"].to_numpy()[owners])
    for name in ("problem", "optimizer"):  # categories: a full protocol has millions of rows
        codes, names = labels[name].factorize()
        history.insert(0, name, pandas.Categorical.from_codes(codes[owners], names))
    return Experiment(results, history)
