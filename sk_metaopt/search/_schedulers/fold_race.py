"""A proposer's candidates, a few at a time, for as many folds as each deserves."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Result, Step, Trial
from sk_metaopt.search._schedulers.lanes import Lanes
from sk_metaopt.search._schedulers.standings import Standings


def lanes_for(n_workers: int) -> int:
    """As many trials at once as keep the workers busy."""
    return n_workers + n_workers // 4


class FoldRace(Lanes):
    """Advances ``n_lanes`` trials one fold at a time, in a fixed rotation.

    The first ``n_scouts`` trials run one fold; the best of them gets all its folds and leads.
    Without ``racing``, every trial gets all its folds. An ``eager`` race goes on scouting until
    there is a leader, so that no worker waits.
    """

    def __init__(
        self,
        roster: Roster,
        standings: Standings,
        score: Callable[[Result], float],
        candidates: Iterable[Candidate | None],
        *,
        fold_order: list[int],
        n_lanes: int,
        n_scouts: int,
        racing: bool,
        eager: bool,
        on_start: Callable[[Trial], None],
    ) -> None:
        super().__init__(roster, standings, score)
        self._candidates = roster.after_recalled(candidates)
        self._fold_order = fold_order
        self._n_lanes = n_lanes
        self._n_scouts = n_scouts if racing else 0
        self._racing = racing
        self._eager = eager
        self._on_start = on_start

    def next_step(self) -> Step | None:
        while self._has_free_lane() and (trial := self._next_trial()):
            trial.status = "running"
            self._lanes.append(trial)
        return super().next_step()

    def steps_ahead(self) -> Iterator[Step]:
        if not self._racing:
            yield from super().steps_ahead()
            return
        yield from (s for t in self._lanes if self._is_first_leader(t) for s in self._steps(t))
        # Each trial's next fold, then the folds that racing may never ask for.
        for steps in zip_longest(*map(self._steps, self._lanes)):
            yield from filter(None, steps)

    def take(self, step: Step, result: Result) -> Trial | None:
        ended = super().take(step, result)
        if not ended and self._racing and self._standings.leader and not self._eager:
            self._lanes.rotate(-1)
        return ended

    def can_give_up(self) -> bool:
        # Another scout has run, and can still become the leader.
        is_spare = not (self._standings.leader or self._is_first_leader(self._lanes[0])) and any(
            trial.status == "stopped" and trial.has_run for trial in self._roster.values()
        )
        return is_spare or super().can_give_up()

    def _has_free_lane(self) -> bool:
        return len(self._lanes) < self._n_lanes

    def _next_trial(self) -> Trial | None:
        standings, may_start = self._standings, self._roster.may_start()
        scouting = may_start and self._is_scouting()
        if standings.leader:
            if not self._roster.must_stop() and (trial := self._revive()):
                return trial
        elif self._racing and not scouting:
            # Nothing can be raced, or reported, until one trial has run on every fold.
            waits = any(map(self._is_first_leader, self._lanes)) if self._eager else self._lanes
            if not waits and (trial := self._revive()):
                return trial
            if self._lanes and not self._eager:
                return None
            scouting = bool(self._eager and self._lanes and self._n_scouts)
        if may_start and (candidate := next(self._candidates, None)):
            return self._start(candidate, scouting)
        return None if self._lanes or standings.leader else self._revive()

    def _revive(self) -> Trial | None:
        return self._standings.revive()

    def _is_scouting(self) -> bool:
        if (recalled := self._roster.next_recalled) and recalled.was_scout is not None:
            return recalled.was_scout
        budget = self._roster.budget
        in_time = bool(recalled) or budget.time_left > 0.7 * (budget.max_time or 0)
        return len(self._roster) < self._n_scouts and in_time

    def _start(self, candidate: Candidate, is_scout: bool) -> Trial:
        order, recalled = self._fold_order, self._roster.next_recalled
        if recalled and recalled.fold_order:
            order = recalled.fold_order
        elif self._takes_turns() and not is_scout and self._standings.leader:
            # Scouts share a first fold, to be compared. Later trials take turns, lest the search
            # learn what suits one fold.
            turn = len(self._roster) % len(order)
            order = order[turn:] + order[:turn]
        trial = self._roster.start(candidate, order, is_scout)
        self._on_start(trial)
        return trial

    def _takes_turns(self) -> bool:
        return self._racing

    def _is_first_leader(self, trial: Trial) -> bool:
        return not self._standings.leader and (trial.revived or not trial.is_scout)

    def _goes_on(self, trial: Trial) -> bool:
        required = trial.candidate.key in self._roster.required
        return (
            required
            or not self._racing
            or self._is_first_leader(trial)
            or self._standings.keeps(trial)
        )

    def _pause(self, trial: Trial) -> None:
        super()._pause(trial)
        if self._racing and trial.results and not trial.error:
            self._standings.pause(trial)
