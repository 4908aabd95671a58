"""The file behind a resumable experiment. Its format is described in docs/experiments.md."""

import os
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from sk_metaopt._fingerprint import fingerprint
from sk_metaopt._store import RecordStore
from sk_metaopt.benchmarks._classical import classical_suite
from sk_metaopt.benchmarks._problem import Problem
from sk_metaopt.benchmarks._record import Experiment, Record, Run, tabulate
from sk_metaopt.benchmarks._solve import solve
from sk_metaopt.optimizers import Optimizer

FORMAT_VERSION = 1


class Checkpoint(RecordStore):
    """Runs keyed by all that decides their result, so that no stale run is ever reused."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, kind="experiment", version=FORMAT_VERSION, fingerprint={})

    def plan(self, runs: list[Run], keys: list[str]) -> None:
        self.put("plan", [[key, *run] for key, run in zip(keys, runs, strict=True)])

    def save(self, key: str, record: Record) -> None:
        self.put(key, record | {"history": record["history"].tolist()})

    def load(self, key: str) -> Record | None:
        record = self.get(key)
        return record and record | {"history": np.array(record["history"], dtype=float)}


def identify(item: Any) -> str:
    """Digest an optimizer or a problem: its settings and code, and a sample of what it does.

    The sample notices what the code does not show, such as an edited global array or an upgrade.
    """
    definition = fingerprint(item)
    if isinstance(item, Optimizer):
        [rastrigin] = classical_suite(9, n_dimensions=3, shifted=True)
        sample = _repeatable(
            lambda: solve(rastrigin, deepcopy(item), {"max_iter": 10}, 0)["solution"]
        )
    elif isinstance(item, Problem):
        point = np.random.default_rng(0).uniform(*item.bounds.T)[None]
        sample = _repeatable(lambda: (item.function(point), item.violation(point)))
    else:
        sample = None
    return fingerprint([definition, sample])


def _repeatable(probe: Callable[[], Any]) -> str | None:
    # A probe that raises or varies says nothing; the runs themselves will report any error.
    with suppress(Exception):
        if (digest := fingerprint(probe())) == fingerprint(probe()):
            return digest
    return None


def load_experiment(checkpoint: str | os.PathLike[str]) -> Experiment:
    """Read the finished runs of the last experiment that used a checkpoint, running nothing.

    Parameters
    ----------
    checkpoint : path
        A file written by :func:`run_experiment`.

    Returns
    -------
    Experiment
        ``(results, history)``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sk_metaopt.benchmarks import classical_suite, load_experiment, run_experiment
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/lab.sqlite"
    ...     ran = run_experiment("de", classical_suite(16), n_runs=2, checkpoint=path, verbose=0)
    ...     load_experiment(path).results.equals(ran.results)
    True
    """
    if not Path(checkpoint).expanduser().is_file():
        raise FileNotFoundError(f"There is no checkpoint at {checkpoint}.")
    with Checkpoint(checkpoint) as store:
        planned = [(Run(*labels), store.load(key)) for key, *labels in store.get("plan") or []]
    finished = [(run, record) for run, record in planned if record]
    if not finished:
        raise ValueError(f"{checkpoint} holds no finished run of its last experiment.")
    return tabulate(finished)
