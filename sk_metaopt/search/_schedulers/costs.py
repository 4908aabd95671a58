"""What fits will cost, under a time limit."""

from itertools import islice
from math import inf

import numpy as np

from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Trial
from sk_metaopt.search._spaces.base import Space

# Until it is measured: between a linear model's and a kernel method's.
_GROWTH_WITH_ROWS = 1.4
_MOST_LEARNT = 100
_AMPLE_TRIALS = 40
_NEGLIGIBLE_SHARE = 0.005
# A preview that saves less is not worth its bias towards models that suit few rows.
_LEAST_SAVING = 5
# The power of cost by which promise is divided at first. 0.75 did worse on small tables.
_THRIFT = 0.3


class Costs:
    """Seconds for each fold. Without ``max_time`` no decision depends on the clock."""

    def __init__(
        self, roster: Roster, space: Space, n_folds: int, n_workers: int, preview_share: float
    ) -> None:
        self._roster, self._space = roster, space
        self._n_folds, self.n_workers = n_folds, n_workers
        self._preview_ratio = preview_share**-_GROWTH_WITH_ROWS
        self.n_rounds = -(-n_folds // n_workers)
        # The other folds wait for the first, on which an ensemble finds its size.
        self.n_growth_rounds = 1 + -(-(n_folds - 1) // n_workers)
        self.preview_scale = 1 / preview_share
        self.limit = roster.budget.max_time or inf
        self.dearest = 0.0
        self._has_previews = preview_share < 1
        self._ratios: list[float] = []

    @property
    def matter(self) -> bool:
        return self._roster.budget.max_time is not None

    def learn(self, trial: Trial) -> None:
        self.dearest = max(self.dearest, self.of(trial))
        if trial.preview and len(trial.results) == 1:
            self._ratios.append(self.of(trial) / max(trial.preview.seconds, 1e-6))
            self._preview_ratio = float(np.median(self._ratios))

    def of(self, trial: Trial) -> float:
        """What was measured, or follows from a preview. Zero if nothing has run."""
        if trial.results:
            return min(result.seconds for result in trial.results.values())
        return trial.preview.seconds * self._preview_ratio if trial.preview else 0.0

    @property
    def is_time_ample(self) -> bool:
        needed = _AMPLE_TRIALS * self.dearest * self._n_folds
        return not self.matter or 0 < needed < self._roster.budget.time_left

    @property
    def are_dear(self) -> bool:
        return self.dearest * self.n_rounds > _NEGLIGIBLE_SHARE * self.limit

    @property
    def do_previews_pay(self) -> bool:
        return not self.matter or not self._ratios or self._preview_ratio >= _LEAST_SAVING

    def at_size(self, ensemble: Trial, other: Candidate) -> float:
        """What an ensemble would cost with as many members as the other has."""
        assert ensemble.candidate.sizes
        name = ensemble.candidate.sizes.name
        return self.of(ensemble) * (other.params[name] or 0) / ensemble.candidate.params[name]

    def to_finish(self, trial: Trial) -> float:
        return self.of(trial) * self._rounds_left(trial)

    def of_all_folds(self, trial: Trial) -> float:
        return self.of(trial) * self.n_rounds

    def share_of_rest(self, n_rounds: int) -> float:
        """An equal part of the time that is left, less a margin for scoring."""
        return 0.95 * self._roster.budget.time_left / max(n_rounds, 1)

    def for_each_fold_left(self, trial: Trial) -> float:
        return self.share_of_rest(self._rounds_left(trial))

    def _rounds_left(self, trial: Trial) -> int:
        return -(-len(trial.folds_left) // self.n_workers)

    def can_finish(self, trial: Trial) -> bool:
        return not self.matter or self.to_finish(trial) < self._roster.budget.time_left

    def for_growth(self, is_first: bool) -> float:
        """How long an ensemble may grow on its first fold."""
        if not self.matter:
            return inf
        budget = self._roster.budget
        assert budget.max_time
        # No candidate may take all the time, and the first is to be complete early.
        seconds = min(0.9 * budget.time_left, (0.35 if is_first else 0.5) * budget.max_time)
        return seconds / self.n_growth_rounds

    def can_afford(self, candidate: Candidate) -> bool:
        """Whether an untried candidate may yet run on every fold."""
        if self._roster.budget.time_left > self._n_folds * 10 * self.dearest:
            return True
        # An ensemble can be cut short, and a preview finds out cheaply what few trials cannot tell.
        leeway = 2 if candidate.sizes else 1 + self._has_previews * 4 / len(self._roster)
        return bool(self._shares(candidate.position[None])[0] < leeway)

    def weights(self, positions: np.ndarray) -> np.ndarray:
        """What the promise of untried candidates is worth, given what they would cost."""
        budget = self._roster.budget
        if not (budget.max_time and (shares := self._shares(positions)).all()):
            return np.ones(len(positions))
        # Cheap before dear, as far as a fit takes a part of the time that matters.
        thrift = _THRIFT * max(budget.time_left, 0) / budget.max_time
        return (shares + _NEGLIGIBLE_SHARE) ** -thrift / (1 + shares.clip(max=1e3) ** 8)

    def _shares(self, positions: np.ndarray) -> np.ndarray:
        """The share of the time left that each would take on all folds; zero if that is unknown."""
        latest = islice(reversed(self._roster.values()), _MOST_LEARNT if self.matter else 0)
        known = [trial for trial in latest if self.of(trial) > 0 and not trial.error]
        if not known:
            return np.zeros(len(positions))
        seen = np.hstack(self._space.features(np.array([t.candidate.position for t in known])))
        logs, centre = np.log([self.of(trial) for trial in known]), seen.mean(axis=0)
        seen = seen - centre
        slopes = np.linalg.solve(seen.T @ seen + 0.1 * np.eye(len(centre)), seen.T @ logs)
        seconds = np.exp(
            logs.mean() + (np.hstack(self._space.features(positions)) - centre) @ slopes
        )
        return seconds * self.n_rounds / max(self._roster.budget.time_left, 1e-9)
