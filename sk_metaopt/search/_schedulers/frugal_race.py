"""A race that spends less than a full fit wherever it can."""

from collections.abc import Iterator
from math import inf, isfinite
from typing import Any

from sk_metaopt.search._engine.trial import Candidate, Result, Step, Trial
from sk_metaopt.search._evaluators.effort import Effort
from sk_metaopt.search._schedulers.costs import Costs
from sk_metaopt.search._schedulers.fold_race import FoldRace, lanes_for
from sk_metaopt.search._schedulers.previews import Previews

# The most of ``max_time`` that scoring the estimator as given may take.
_BASELINE_SHARE = 0.1
# The same for the first candidate to get one fold at once, and to get all.
_FIRST_FOLD_SHARE, _FIRST_SHARE = 0.12, 0.2
_MOST_PASSED_OVER = 20
_FEWEST_PREVIEWS = 5
# A trial is dear from this share of ``max_time``. It waits while so many more fits could be made.
_DEAR_SHARE, _FITS_IN_HAND = 0.04, 2.5
# Kept in hand besides, since the best trial is lost if its last fold comes too late.
_SLACK_SHARE = 0.15


class FrugalRace(FoldRace):
    """Starts trials on a subsample, reads ensemble sizes off their fits, and minds the clock.

    ``baseline``, if it is tried, gets all its folds whatever it scores, unless time is short.
    With ``trusts_one_fold``, dear trials wait after their first fold until time runs short.
    """

    def __init__(
        self,
        *arguments: Any,
        costs: Costs,
        previews: Previews | None,
        baseline: Candidate | None,
        metric: str | None,
        trusts_one_fold: bool,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self._costs, self._previews = costs, previews
        self._baseline, self._metric = baseline, metric
        self._trusts_one_fold, self._has_run_out = trusts_one_fold, False
        # What each trial runs next, if that is not a plain fit.
        self._efforts: dict[Trial, Effort] = {}
        self._candidates = self._affordable(self._candidates)

    def _has_free_lane(self) -> bool:
        # A trial that queues for a worker may no longer be affordable when its turn comes.
        has_worker = len(self._lanes) < lanes_for(self._costs.n_workers)
        return (has_worker or self._costs.is_time_ample) and super()._has_free_lane()

    def _affordable(self, candidates: Iterator[Candidate | None]) -> Iterator[Candidate | None]:
        roster, n_passed_over = self._roster, 0
        for candidate in candidates:
            if candidate and (guide := self._guide_to_baseline(candidate)):
                while guide.status == "running" and not guide.results:
                    yield None
                if self._costs.at_size(guide, candidate) > _FIRST_FOLD_SHARE * self._costs.limit:
                    continue
            if not candidate or self._is_due(candidate):
                n_passed_over = 0
                yield candidate
            elif (n_passed_over := n_passed_over + 1) > _MOST_PASSED_OVER:
                roster.end_reason = "max_time"
                break
        self._has_run_out = True

    def _guide_to_baseline(self, candidate: Candidate) -> Trial | None:
        """The ensemble that ran ahead of this candidate, if that is the baseline."""
        roster, first = self._roster, next(iter(self._roster.values()), None)
        is_baseline = self._baseline and candidate.key == self._baseline.key
        is_free = not roster.next_recalled and candidate.key not in roster.required
        sizes = first.candidate.sizes if first and is_baseline and is_free else None
        return first if sizes and not sizes.is_sketch and sizes.name in candidate.params else None

    def _is_due(self, candidate: Candidate) -> bool:
        roster = self._roster
        is_owed = roster.next_recalled or candidate.key in roster.required
        return bool(is_owed or not self._standings.leader or self._costs.can_afford(candidate))

    def _start(self, candidate: Candidate, is_scout: bool) -> Trial:
        trial = super()._start(candidate, is_scout)
        if candidate.sizes:
            self._efforts[trial] = self._growth(trial)
        elif (
            self._previews
            and self._previews.are_trusted
            and candidate.key not in self._roster.required
        ):
            self._efforts[trial] = Effort(is_preview=True)
        return trial

    def _growth(self, trial: Trial) -> Effort:
        assert trial.candidate.sizes
        return Effort(
            sizes=trial.candidate.sizes.ladder,
            grows=True,
            metric=self._metric,
            bar=self._bar(trial.fold_order[0]),
            seconds=self._costs.for_growth(is_first=not self._standings.leader),
        )

    def _settling(self, trial: Trial, effort: Effort) -> Effort:
        """The other folds settle on the first one's best size or a neighbour."""
        if not effort.grows:
            return effort
        assert trial.candidate.sizes
        [sizes] = map(list, trial.curves.values())
        best = sizes.index(trial.candidate.params[trial.candidate.sizes.name])
        return Effort(sizes=tuple(sizes[max(best - 1, 0) : best + 2]))

    def _steps(self, trial: Trial) -> Iterator[Step]:
        effort = self._efforts.get(trial)
        folds = trial.folds_left
        if effort and (effort.is_preview or effort.grows):
            # What follows depends on how this one goes.
            folds = [0] if effort.is_preview else folds[:1]
        return (Step(trial.candidate, fold, effort) for fold in folds)

    def _is_known(self, trial: Trial, step: Step) -> bool:
        return step.resource != self._efforts.get(trial) or super()._is_known(trial, step)

    def _record(self, trial: Trial, step: Step, result: Result) -> None:
        effort = self._efforts.get(trial)
        if effort and effort.is_preview:
            self._take_preview(trial, result)
            return
        super()._record(trial, step, result)
        if effort and trial.curves:
            self._efforts[trial] = self._settling(trial, effort)
        self._costs.learn(trial)
        if self._previews and trial.preview:
            self._previews.are_trusted &= self._costs.do_previews_pay
            self._previews.compare()

    def _take_preview(self, trial: Trial, result: Result) -> None:
        del self._efforts[trial]
        # What fails on few rows may work on all, so it is given them.
        if isfinite(score := self._score(result)):
            trial.preview, trial.preview_score = result, score
            if self._previews:
                self._previews.add(trial)

    def _goes_on(self, trial: Trial) -> bool:
        if not trial.results:
            # Its full fit also shows what previews save.
            is_quick = trial.preview and self._is_quick_first(trial, _FIRST_FOLD_SHARE)
            return bool(self._promoted(trial) if is_quick else not trial.preview)
        trial.revived |= self._is_quick_first(trial, _FIRST_SHARE / self._costs.n_rounds)
        if not self._costs.can_finish(trial):
            quicker = (self._costs.to_finish(one) for one in self._stopped())
            if (
                self._standings.leader
                or min(quicker, default=inf) < self._costs.to_finish(trial) / 2
            ):
                return False
        if self._standings.leader and self._is_owed(trial):
            return True
        return not self._gives_way(trial) and super()._goes_on(trial)

    def _gives_way(self, trial: Trial) -> bool:
        """Whether a dear trial's other folds should wait, for a new trial or for a better one."""
        if not (self._standings.leader and self._is_dear(trial)):
            return False
        if trial.candidate.key in self._roster.required:
            return False
        rival = self._challenger()
        is_behind = rival and self._standings.merits([trial, rival]).argmax() == 1
        return bool(is_behind) or (len(trial.results) == 1 and self._can_wait(trial))

    def _challenger(self) -> Trial | None:
        return next(filter(self._costs.can_finish, self._standings.challengers()), None)

    def _is_quick_first(self, trial: Trial, share: float) -> bool:
        """Whether it is the first trial, and need not wait for the other previews."""
        costs = self._costs
        is_first = bool(self._previews and costs.matter and trial.number == 0)
        return is_first and costs.of(trial) < share * costs.limit and not self._standings.leader

    def _takes_turns(self) -> bool:
        leader = self._standings.leader
        return super()._takes_turns() and not (leader and self._is_dear(leader))

    def _is_dear(self, trial: Trial) -> bool:
        """Whether one fold of a large table has to do for comparing it with others."""
        return (
            self._trusts_one_fold
            and self._costs.of_all_folds(trial) > _DEAR_SHARE * self._costs.limit
        )

    def _can_wait(self, trial: Trial) -> bool:
        """Whether there is time to look for a better trial before this one gets its other folds."""
        roster = self._roster
        in_hand = max(_FITS_IN_HAND * self._costs.of(trial), self._costs.dearest)
        needed = self._costs.to_finish(trial) + in_hand + _SLACK_SHARE * self._costs.limit
        is_open = roster.may_start() and not self._has_run_out
        return is_open and self._is_dear(trial) and needed < roster.budget.time_left

    def _next_trial(self) -> Trial | None:
        trial = super()._next_trial()
        # The end of the proposals may have made a waiting trial due.
        return trial or (super()._next_trial() if self._has_run_out else None)

    def _is_scouting(self) -> bool:
        # The best scout must still have time for all its folds.
        best = (
            max(self._roster.values(), key=self._merit, default=None)
            if self._costs.matter
            else None
        )
        has_few = bool(best and best.preview and len(self._roster) < _FEWEST_PREVIEWS)
        in_time = (
            not best or has_few or 2 * self._costs.to_finish(best) < self._roster.budget.time_left
        )
        return (in_time or bool(self._roster.next_recalled)) and super()._is_scouting()

    def _revive(self) -> Trial | None:
        standings, costs = self._standings, self._costs
        waiting = self._previews.contenders() if self._previews else []
        if not standings.leader:
            # The best that can finish in time, or else the quickest.
            paused = self._stopped()
            if not (waiting or costs.matter) or not paused:
                return standings.revive()
            able = [trial for trial in paused if costs.can_finish(trial)]
            if able and not standings.goal.is_plain:
                able = [able[int(standings.merits(able).argmax())]]
            trial = max(able, key=self._merit) if able else min(paused, key=costs.to_finish)
            trial.revived = True
            return self._promoted(trial) if trial in waiting else trial
        baseline = self._roster.get(self._baseline.key) if self._baseline else None
        if baseline and baseline.status == "stopped" and self._is_owed(baseline):
            return baseline if baseline.results else self._promoted(baseline)
        if self._trusts_one_fold and costs.matter:
            if (best := self._challenger()) and not self._can_wait(best):
                return best
        else:
            while hopeful := standings.revive():
                if costs.can_finish(hopeful):
                    return hopeful
        return next((self._promoted(one) for one in waiting if costs.can_finish(one)), None)

    def _stopped(self) -> list[Trial]:
        return [one for one in self._roster.values() if one.status == "stopped" and one.has_run]

    def _promoted(self, trial: Trial) -> Trial:
        return self._previews.promote(trial) if self._previews and trial.preview else trial

    def _is_owed(self, trial: Trial) -> bool:
        if not (self._baseline and trial.candidate.key == self._baseline.key):
            return False
        limit = _BASELINE_SHARE * self._costs.limit
        return self._costs.to_finish(trial) < limit and self._costs.can_finish(trial)

    def _merit(self, trial: Trial) -> float:
        if trial.error or not trial.has_run:
            return -inf
        return (
            float(trial.scores[[*trial.results]].mean()) if trial.results else trial.preview_score
        )

    def _bar(self, fold: int) -> float:
        """The score on this fold below which a trial will be stopped."""
        if not self._racing:
            return -inf
        if leader := self._standings.leader:
            return float(leader.scores[fold]) - self._standings.leeway
        scores = (trial.scores[fold] for trial in self._roster.values())
        return float(max(filter(isfinite, scores), default=-inf))
