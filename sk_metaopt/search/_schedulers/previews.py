"""On large tables, a subsample decides which candidates get a fit on all the rows."""

from math import isnan
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from sk_metaopt.search._engine.trial import Trial
from sk_metaopt.search._schedulers.standings import Standings

_FEWEST_OF_A_CLASS = 10
_PROMOTED_SHARE = 0.25
# Only promoted trials can be compared, and those are alike, so any agreement is a good sign.
_FEWEST_PAIRS, _LEAST_AGREEMENT = 6, 0.1


class Previews:
    """Promotes the best quarter of the previews, for as long as they predict the full fits."""

    def __init__(self, standings: Standings) -> None:
        self.are_trusted = True
        self._standings = standings
        self._seen: list[Trial] = []
        self._waiting: list[Trial] = []

    def add(self, trial: Trial) -> None:
        self._seen.append(trial)
        self._waiting.append(trial)
        self.compare()

    def contenders(self) -> list[Trial]:
        """The waiting trials that deserve a full fit, best first."""
        if not self._waiting:
            return []
        bar: float = np.quantile([trial.preview_score for trial in self._seen], 1 - _PROMOTED_SHARE)
        if not (leader := self._standings.leader):
            bar = -np.inf
        elif leader.preview_score < bar:
            bar = np.nextafter(leader.preview_score, np.inf) if self.are_trusted else bar
        return sorted(
            (t for t in self._waiting if t.preview_score >= bar), key=lambda t: -t.preview_score
        )

    def promote(self, trial: Trial) -> Trial:
        self._waiting.remove(trial)
        return trial

    def compare(self) -> None:
        """Check the previews against the full fits, and guess what the waiting ones would score."""
        promoted = [trial for trial in self._seen if trial.results and not trial.error]
        full = self._standings.estimates(promoted)
        previews = np.array([trial.preview_score for trial in promoted])
        offset = float(np.median(full - previews)) if promoted else 0.0
        for trial in self._waiting:
            trial.guess = trial.preview_score + offset
        if len(promoted) >= _FEWEST_PAIRS and np.ptp(full) > 0:
            agreement = spearmanr(full, previews).statistic if np.ptp(previews) > 0 else 0.0
            self.are_trusted &= not isnan(agreement) and agreement >= _LEAST_AGREEMENT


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
