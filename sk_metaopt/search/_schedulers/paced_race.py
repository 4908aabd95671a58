"""A frugal race of ensembles that begins with sketches."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Result, Trial
from sk_metaopt.search._evaluators.effort import Effort
from sk_metaopt.search._schedulers.frugal_race import FrugalRace
from sk_metaopt.search._schedulers.pace import Pace, is_sketch


class PacedRace(FrugalRace):
    def __init__(
        self,
        roster: Roster,
        *arguments: Any,
        candidates: Iterable[Candidate | None],
        pace: Pace,
        **options: Any,
    ) -> None:
        self._pace = pace
        options |= {"candidates": pace.paced(iter(candidates)), "n_scouts": 0}
        super().__init__(roster, *arguments, **options)

    def _next_trial(self) -> Trial | None:
        if (trial := super()._next_trial()) or self._lanes or self._standings.leader:
            return trial
        # A search that has to stop still owes a winner, which a sketch cannot be.
        last = self._pace.is_sketching and self._pace.final(is_hurried=True)
        return self._start(last, False) if last else None

    def _is_due(self, candidate: Candidate) -> bool:
        return self._pace.is_planned(candidate) or super()._is_due(candidate)

    def _growth(self, trial: Trial) -> Effort:
        return self._pace.effort(trial.candidate, super()._growth(trial))

    def _settling(self, trial: Trial, effort: Effort) -> Effort:
        settling = super()._settling(trial, effort)
        if not self._pace.is_planned(trial.candidate):
            return settling
        return replace(settling, seconds=self._costs.for_each_fold_left(trial))

    def _take_preview(self, trial: Trial, result: Result) -> None:
        super()._take_preview(trial, result)
        if trial.preview:
            self._pace.learn(trial)
        else:
            self._efforts[trial] = super()._growth(trial)

    def _goes_on(self, trial: Trial) -> bool:
        # A planned ensemble is cut short rather than left without its last folds.
        is_planned = trial.curves and self._pace.is_planned(trial.candidate)
        is_final = is_planned and not self._pace.is_sketching
        return bool(is_final) or super()._goes_on(trial)

    def _stopped(self) -> list[Trial]:
        return [one for one in super()._stopped() if one.results or not is_sketch(one.candidate)]
