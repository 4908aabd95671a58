"""From trials to the tables and messages that a user reads."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import inf, nan
from typing import Any
from warnings import catch_warnings, filterwarnings, warn

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from sk_metaopt._compat import parameter_columns
from sk_metaopt.search._engine.trial import Result, Scores, Trial
from sk_metaopt.search._goal import Goal
from sk_metaopt.search._schedulers.standings import Standings
from sk_metaopt.search._schedulers.trade_offs import TradeOffStandings


class AllCandidatesFailed(ValueError, TypeError):
    """Both kinds, as scikit-learn's InvalidParameterError is: the cause may have been either."""


class NoFeasibleCandidate(ValueError):
    pass


def trials_table(trials: Sequence[Trial], standings: Standings) -> dict[str, Any]:
    n_folds, estimates = standings.n_folds, standings.estimates(trials)
    params = [trial.candidate.params for trial in trials]
    scores = np.array([trial.scores for trial in trials]).reshape(-1, n_folds)
    status = np.array([trial.status for trial in trials], dtype=object)
    means = scores.mean(axis=1)
    results = [[*filter(None, [trial.preview, *trial.results.values()])] for trial in trials]
    return {
        **dict(parameter_columns(params)),
        "params": params,
        "status": status,
        "n_splits": np.array([len(trial.results) for trial in trials], dtype=int),
        **{f"split{fold}_test_score": scores[:, fold] for fold in range(n_folds)},
        "mean_test_score": means,
        "estimated_test_score": np.where(status == "complete", means, estimates),
        **_metric_columns(trials, standings.goal, n_folds),
        "fit_time": np.array([sum(one.fit_time for one in row) for row in results]),
        "score_time": np.array([sum(one.score_time for one in row) for row in results]),
        "elapsed": np.array([max(one.elapsed for one in row) for row in results]),
        "error": np.array([trial.error for trial in trials], dtype=object),
    }


def _metric_columns(trials: Sequence[Trial], goal: Goal, n_folds: int) -> dict[str, Any]:
    # Columns named "score" are those of the metric that steers.
    names = [name for name in goal.metrics or () if name != "score"]
    columns: dict[str, Any] = {}
    for name in names:
        values = np.array([goal.values(one, [name]) for one in trials]).reshape(-1, n_folds)
        so_far = [nan if one.error else goal.means(one, [name])[0] for one in trials]
        columns |= {f"split{fold}_test_{name}": values[:, fold] for fold in range(n_folds)}
        columns[f"mean_test_{name}"] = values.mean(axis=1)
        columns[f"estimated_test_{name}"] = np.array(so_far)
    if goal.limits:
        columns["feasible"] = np.array([goal.is_feasible(one) for one in trials], dtype=bool)
    return columns


def cv_results_table(
    trials: Sequence[Trial],
    goal: Goal,
    error_score: float,
    format_results: Callable[..., dict[str, Any]],
) -> dict[str, Any]:
    """scikit-learn's table. A failed candidate ranks last, whatever ``error_score`` is.

    Infeasible candidates rank after all feasible ones.
    """
    metrics = goal.metrics

    def filled(scores: Scores | None) -> Scores:
        if metrics is None:
            return _rankable(scores) if isinstance(scores, float) else error_score
        given = scores if isinstance(scores, dict) else {}
        return {name: _rankable(given.get(name, error_score)) for name in metrics}

    n_folds = len(trials[0].scores)
    results = [t.results.get(fold, Result()) for t in trials for fold in range(n_folds)]
    rows = [
        {
            "fit_time": result.fit_time,
            "score_time": result.score_time,
            "test_scores": filled(result.test),
            "train_scores": filled(result.train),
        }
        for result in results
    ]
    with catch_warnings(), np.errstate(invalid="ignore"):
        if any(map(_first_error, trials)):  # report_failures says more
            filterwarnings("ignore", message="One or more of the .* scores are non-finite")
        table = format_results([trial.candidate.params for trial in trials], n_folds, rows)
    failed = np.array([trial.status == "failed" for trial in trials])
    if goal.limits:
        table["feasible"] = np.array([goal.is_feasible(trial) for trial in trials])
    for name in metrics or ["score"]:
        means = table[f"mean_test_{name}"]
        losses = np.where(failed | np.isnan(means), inf, -means)
        ranks = rankdata(losses, method="min")
        if goal.limits:
            ranks = rankdata(ranks + len(ranks) * ~table["feasible"], method="min")
        table[f"rank_test_{name}"] = ranks.astype(np.int32)
    return table


def no_winner_error(trials: Sequence[Trial], standings: Standings) -> Exception:
    """Say why none of the complete candidates can win, and which candidate came nearest."""
    assert isinstance(standings, TradeOffStandings)
    goal = standings.goal
    trials = [trial for trial in trials if trial.status != "failed"]
    limited = standings.outlook(trials)[1]
    excess = standings.excess(limited)
    if any(one.status == "complete" for one, by in zip(trials, excess, strict=True) if not by):
        return NoFeasibleCandidate(f"No candidate has finite values of all of {goal.objectives}.")
    row = min(range(len(trials)), key=lambda row: (excess[row], -len(trials[row].results)))
    values = "".join(
        f"\n  {name} = {value:.6g}, allowed from {low:.6g} to {high:.6g}"
        for value, (name, (low, high)) in zip(limited[row], goal.limits.items(), strict=True)
    )
    return NoFeasibleCandidate(
        f"None of the {len(trials)} candidates met the constraints on all folds. The nearest was "
        f"{trials[row].candidate.params}, which on {len(trials[row].results)} of "
        f"{standings.n_folds} folds had{values}\n"
        "Loosen the limits, widen the space or search for longer. trials_ holds every candidate."
    )


def report_failures(trials: Sequence[Trial]) -> None:
    """Raise if no candidate completed; otherwise give one warning for all that went wrong."""
    errors = [error for trial in trials if (error := _first_error(trial))]
    if not errors:
        return
    messages = Counter(_message(error) for error in errors)
    summary = "\n".join(f"  {n} x {line}" for line, n in messages.most_common(5))
    details = f"The commonest errors:\n{summary}\nThe first in full:\n{errors[0]}"
    if not any(trial.status == "complete" for trial in trials):
        raise AllCandidatesFailed(f"All the {len(trials)} candidates' fits failed. {details}")
    warn(
        f"{len(errors)} of {len(trials)} candidates had fits that failed or had non-finite scores. "
        f"Set error_score='raise' to debug them. {details}",
        FitFailedWarning,
        stacklevel=5,
    )


def _message(error: str) -> str:
    """The first line of the exception in a traceback. What follows may be a C stack."""
    after_frames = re.split(r'^  File ".*", line \d+.*$', error, flags=re.MULTILINE)[-1]
    return next((line for line in after_frames.splitlines() if line[:1].strip()), error.strip())


def _first_error(trial: Trial) -> str | None:
    return trial.error or next((r.error for r in trial.results.values() if r.error), None)


def _rankable(score: float) -> float:
    return nan if score == inf else score
