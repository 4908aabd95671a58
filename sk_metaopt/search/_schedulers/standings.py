"""Fold racing: which trials deserve their remaining folds."""

from bisect import insort
from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np

from sk_metaopt.search._engine.trial import Trial
from sk_metaopt.search._goal import Goal

_N_STAGES = 5
_N_ELITE = 6
_WIDEST_PRIOR = 3.0
# Standard errors by which a trial may trail the leader and still run on.
_PATIENCE = 0.75
_PATIENCE_ON_UNEVEN_FOLDS = 2.0


class Standings:
    """Compares trials with the leader, the best trial that has run on every fold.

    Comparisons are paired by fold, so a hard fold counts against nobody. A stopped trial is only
    paused: it is revived if a later, wider estimate of the noise gives it a chance again.
    """

    def __init__(self, n_folds: int, uneven: bool = False, goal: Goal | None = None) -> None:
        self.goal = goal or Goal()
        self.leader: Trial | None = None
        self.n_folds, self.are_folds_uneven = n_folds, uneven
        self._stage = ceil(n_folds / _N_STAGES)
        # Folds of other groups or periods rank candidates differently, so one of them says little.
        self._patience = _PATIENCE_ON_UNEVEN_FOLDS if uneven else _PATIENCE
        self._least_folds = self._stage * (2 if uneven else 1)
        self._elite: list[tuple[float, int, Trial]] = []
        self._paused: list[Trial] = []
        self._hopeful: list[Trial] = []
        self._fold_effects = np.zeros(n_folds)
        self._noise = 0.0

    @property
    def winners(self) -> list[Trial]:
        """The trials that could be returned as they stand."""
        return [self.leader] if self.leader else []

    def complete(self, trial: Trial) -> None:
        if self._admit(trial):
            self._hopeful = [trial for trial in self._paused if self._has_chance(trial)]

    def _admit(self, trial: Trial) -> bool:
        """Add a trial to the elite, if it belongs there, and learn from it how folds vary."""
        entry = (-float(trial.scores.mean()), trial.number, trial)
        if len(self._elite) == _N_ELITE and entry[:2] > self._elite[-1][:2]:
            return False
        insort(self._elite, entry, key=lambda one: one[:2])
        del self._elite[_N_ELITE:]
        self.leader = self._elite[0][2]
        scores = np.array([member.scores for _, _, member in self._elite])
        centred = scores - scores.mean(axis=1, keepdims=True)
        self._fold_effects = np.median(centred, axis=0)
        self._fold_effects -= self._fold_effects.mean()
        self._noise = paired_noise(centred)
        return True

    def keeps(self, trial: Trial) -> bool:
        """Whether a trial should run its next fold now."""
        n_run = len(trial.results)
        if n_run < self._least_folds or n_run % self._stage:
            return True
        return self.leader is not None and self._has_chance(trial)

    def pause(self, trial: Trial) -> None:
        if not (trial.revived and trial in self._paused):
            self._paused.append(trial)

    def challengers(self) -> list[Trial]:
        """The paused trials that have a chance against the leader, best first."""
        stopped = (one for one in dict.fromkeys(self._paused) if one.status == "stopped")
        able = [*filter(self._has_chance, stopped)]
        return [able[row] for row in np.argsort(-self.merits(able), kind="stable")]

    def forget_paused(self) -> None:
        self._paused, self._hopeful = [], []

    def revive(self) -> Trial | None:
        """The most promising paused trial, if it has a chance or nobody leads yet."""
        contenders = self._hopeful if self.leader else self._paused
        # A fold that ran ahead may have settled a trial since it was paused.
        contenders[:] = [trial for trial in contenders if trial.status == "stopped"]
        if not contenders:
            return None
        trial = contenders.pop(int(self.merits(contenders).argmax()))
        if self.leader:
            self._paused.remove(trial)
        trial.revived = True
        return trial

    def estimates(self, trials: Sequence[Trial]) -> np.ndarray:
        """Each trial's mean over all folds, judged from those that it ran; NaN if it failed."""
        scores = np.array([trial.scores for trial in trials]).reshape(-1, self.n_folds)
        ran = ~np.isnan(scores)
        sums = np.where(ran, scores - self._fold_effects, 0).sum(axis=1)
        usable = [trial.status != "failed" and bool(trial.results) for trial in trials]
        guesses = [np.nan if trial.status == "failed" else trial.guess for trial in trials]
        return np.where(usable, sums / np.maximum(ran.sum(axis=1), 1), guesses)

    @property
    def leeway(self) -> float:
        """By how much a trial may trail the leader on its first fold."""
        return self._patience * self._noise if self._least_folds == 1 else np.inf

    def merits(self, trials: Sequence[Trial]) -> np.ndarray:
        """One number for each trial, greater for a more desirable one; NaN if it failed."""
        return self.estimates(trials)

    def _has_chance(self, trial: Trial) -> bool:
        assert self.leader is not None
        gaps = (trial.scores - self.leader.scores)[list(trial.results)]
        # The folds are a finite population: with all of them run, no doubt is left.
        doubt = self._noise * sqrt(1 / len(gaps) - 1 / self.n_folds)
        return float(gaps.mean()) + self._patience * doubt >= 0


def paired_noise(centred: np.ndarray) -> float:
    """How much the gap between two good trials varies from fold to fold."""
    n_trials, n_folds = centred.shape
    squares = 2 * ((centred - centred.mean(axis=0)) ** 2).sum()
    n_free, n_prior = (n_trials - 1) * (n_folds - 1), 2
    # Until several trials have finished, the leader's own spread over folds stands in. It is often
    # many times too wide, so what has been measured sets a bound on it.
    prior = centred[0].var()
    if n_free and squares:
        prior = min(prior, _WIDEST_PRIOR * squares / n_free)
    return sqrt((squares + n_prior * prior) / (n_free + n_prior))
