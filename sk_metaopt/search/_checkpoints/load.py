"""Read a checkpoint without its data or estimator."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from sk_metaopt._store import read_records
from sk_metaopt.search._checkpoints.records import (
    FORMAT_VERSION,
    KIND,
    VERSION_1,
    as_result,
    fold_names,
    read_editions,
    unpack_folds,
)
from sk_metaopt.search._engine.trial import Candidate, Sizes, Trial
from sk_metaopt.search._goal import Goal, read_limits
from sk_metaopt.search._results import trials_table
from sk_metaopt.search._schedulers.previews import Previews
from sk_metaopt.search._schedulers.trade_offs import standings_for
from sk_metaopt.search._spaces.labels import value_of


def load_trials(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the ``trials_`` of a search or a selector from its checkpoint, even while it runs.

    It needs neither the data nor the estimator, and leaves the file as it is. A value that was an
    object appears as its name, such as ``"<StandardScaler>"``.

    Parameters
    ----------
    path : path
        The checkpoint, or a folder that holds just one.

    Returns
    -------
    dict of columns
        As ``trials_``: each candidate whose scores the last run computed or found still to hold.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt import IOOASearchCV
    >>> with TemporaryDirectory() as folder:
    ...     search = IOOASearchCV(SVC(), {"C": [0.1, 10]}, checkpoint=folder)
    ...     _ = search.fit(*load_iris(return_X_y=True))
    ...     load_trials(folder)["mean_test_score"].round(2)
    array([0.92, 0.98])
    """
    records = read_records(_only_file(Path(path).expanduser()), KIND, FORMAT_VERSION)
    old_folds = fold_names(unpack_folds(records.get("folds", ())))
    latest = records.get("latest", {"edition": VERSION_1, "folds": old_folds, "metric": None})
    folds = latest["folds"]
    goal = Goal(search_metric=latest["metric"], limits=read_limits(latest.get("constraints")))
    standings = standings_for(goal, len(folds) or 1)
    trials: list[Trial] = []
    previews = Previews(standings)
    for entry in read_editions(records).get(latest["edition"], {}).values():
        params = {name: value_of(one) for name, one in entry.record["params"].items()}
        if params.keys() == {"columns"}:
            params["columns"] = tuple(params["columns"])
        ladders = (Sizes(n, one["sizes"]) for n, one in params.items() if _is_ladder(one))
        candidate = Candidate(np.empty(0), params, (), next(ladders, None))
        trial = Trial(len(trials), candidate, list(range(len(folds))))
        for step, record in entry.fits.items():
            (fold, _, effort), result = step.partition("/"), as_result(record)
            if effort == "preview":
                trial.preview, trial.preview_score = result, goal.score(result)
                previews.add(trial)
            elif effort == "sketch":
                if entry.sketch and candidate.sizes:
                    params[candidate.sizes.name], trial.guess = entry.sketch
                    trial.preview = result
            elif fold in folds and (
                entry.was_completed or entry.taken is None or fold in entry.taken
            ):
                trial.record(folds.index(fold), result, goal.score)
        trial.status = "failed" if trial.error else "complete" if trial.has_all_folds else "stopped"
        if trial.status == "complete":
            standings.complete(trial)
        if trial.has_run:
            trials.append(trial)
    previews.compare()
    return trials_table(trials, standings)


def _is_ladder(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() - {"sketch"} == {"sizes"}


def _only_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    files = sorted(path.glob("*.sqlite"))
    if len(files) != 1:
        names = "".join(f"\n  {file.name}" for file in files)
        raise ValueError(f"{path} holds {len(files)} checkpoints; give the path of one.{names}")
    return files[0]
