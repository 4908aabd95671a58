"""On large tables, a subsample decides which candidates get a fit on all the rows."""

from math import isnan, nan
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from sk_metaopt.search._engine.trial import Trial
from sk_metaopt.search._schedulers.standings import Standings

_FEWEST_OF_A_CLASS = 10
_PROMOTED_SHARE = 0.25
_MOST_TIED = 4
# Only promoted trials can be compared, and those are alike, so any agreement is a good sign.
_FEWEST_PAIRS, _LEAST_AGREEMENT = 6, 0.1


class Previews:
    """Promotes the best quarter of the previews, for as long as they predict the full fits."""

    are_trusted = True

    def __init__(self, standings: Standings) -> None:
        self._standings = standings
        self._seen: list[Trial] = []
        self._waiting: list[Trial] = []

    def add(self, trial: Trial) -> None:
        self._seen.append(trial)
        self._waiting.append(trial)
        # On few rows, no model may beat one that always says the same.
        scores = [one.preview_score for one in self._seen]
        self.are_trusted &= scores.count(max(scores)) < _MOST_TIED
        self.compare()

    def contenders(self) -> list[Trial]:
        """The waiting trials that deserve a full fit, best first."""
        if not self._waiting:
            return []
        scores = np.unique([trial.preview_score for trial in self._seen])
        bar: float = np.quantile(scores, 1 - _PROMOTED_SHARE)
        if not (leader := self._standings.leader):
            return sorted(self._waiting, key=lambda trial: -trial.preview_score)
        if not self.are_trusted:
            bar = np.inf
        elif leader.preview_score < bar:
            bar = np.nextafter(leader.preview_score, np.inf)
        # Equal scores are mostly those of one model, such as one that always says the same.
        known = {trial.preview_score for trial in self._seen if trial.results}
        fresh = (one for one in self._waiting if one.preview_score not in known)
        best = sorted((t for t in fresh if t.preview_score >= bar), key=lambda t: -t.preview_score)
        # Few rows flatter simple models, so the estimator's own settings are not judged by them.
        own = [trial for trial in self._waiting[:1] if trial.number == 0]
        return [*dict.fromkeys(own + best)]

    def promote(self, trial: Trial) -> Trial:
        self._waiting.remove(trial)
        return trial

    def compare(self) -> None:
        """Check the previews against the full fits, and guess what the waiting ones would score."""
        promoted = [trial for trial in self._seen if trial.results and not trial.error]
        full = self._standings.estimates(promoted)
        previews = np.array([trial.preview_score for trial in promoted])
        offset = float(np.median(full - previews)) if promoted else 0.0
        # Among trials that are all good, the order is chance.
        if len(promoted) >= _FEWEST_PAIRS and np.ptp(full) > self._lead_of_best() / 2:
            agreement = spearmanr(full, previews).statistic if np.ptp(previews) > 0 else 0.0
            self.are_trusted &= not isnan(agreement) and agreement >= _LEAST_AGREEMENT
        for trial in self._waiting:
            trial.guess = trial.preview_score + offset if self.are_trusted else nan

    def _lead_of_best(self) -> float:
        scores = [trial.preview_score for trial in self._seen]
        return float(max(scores) - np.median(scores))


def subsample(
    fold: tuple[np.ndarray, np.ndarray], n_rows: int, classes: Any
) -> tuple[np.ndarray, np.ndarray]:
    """A smaller fold within ``fold``, so that groups and periods stay apart."""
    train, test = fold
    # Where the training rows are the past, the latest are most like the test rows.
    is_past = train.max() < test.min()
    return _some(train, n_rows, classes, is_past), _some(test, 2 * n_rows, classes, False)


def _some(rows: np.ndarray, n_rows: int, classes: Any, latest: bool) -> np.ndarray:
    """About ``n_rows`` of them in their own order, with each class in proportion."""
    order = (
        np.arange(len(rows))[::-1] if latest else np.random.default_rng(0).permutation(len(rows))
    )
    labels = np.zeros(len(rows)) if classes is None else classes[rows[order]]
    members = (order[labels == label] for label in np.unique(labels))
    share = n_rows / len(rows)
    return rows[
        np.sort(
            np.concatenate(
                [one[: max(_FEWEST_OF_A_CLASS, round(share * len(one)))] for one in members]
            )
        )
    ]
