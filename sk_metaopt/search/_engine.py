"""The search loop: propose, run folds, race, and stop."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from math import inf, isfinite, nan

import numpy as np

from sk_metaopt._budget import Budget
from sk_metaopt.search._callbacks import Callback, SearchProgress
from sk_metaopt.search._checkpoint import Checkpoint
from sk_metaopt.search._fits import Fits, breadth_first, depth_first
from sk_metaopt.search._folds import FoldResult, Scores
from sk_metaopt.search._proposers import Proposer
from sk_metaopt.search._race import Race
from sk_metaopt.search._space import Candidate, Key, Space
from sk_metaopt.search._trial import Trial


class Engine:
    """Advances a few trials, its lanes, one fold at a time in a fixed rotation.

    Every decision follows from the seed and the results taken so far, never from which worker
    finished first. That makes a search the same at any ``n_jobs``, and lets a resumed search
    retrace its steps through the stored results.
    """

    def __init__(
        self,
        space: Space,
        race: Race,
        fits: Fits,
        budget: Budget,
        checkpoint: Checkpoint,
        *,
        fold_order: list[int],
        steering_score: Callable[[Scores], float],
        callbacks: Sequence[Callback],
        raise_errors: bool,
    ) -> None:
        self.trials: dict[Key, Trial] = {}
        self.stop_reason: str | None = None
        self._space = space
        self._race = race
        self._fits = fits
        self._budget = budget
        self._checkpoint = checkpoint
        self._fold_order = fold_order
        self._steering_score = steering_score
        self._callbacks = callbacks
        self._raise_errors = raise_errors
        self._lanes: deque[Trial] = deque()
        self._racing = self._exhaustive = False
        self._n_scouts = 0
        self._reported: set[int] = set()
        self._best_score, self._improved_at = -inf, 0

    @property
    def progress(self) -> float:
        planned = min(self._budget.max_evals or inf, self._space.size)
        return max(
            len(self._reported) / planned, self._budget.elapsed / (self._budget.max_time or inf)
        )

    def evaluate_all(self, candidates: Sequence[Candidate]) -> None:
        """Run each of ``candidates`` on every fold."""
        self._exhaustive, self._racing, self.stop_reason = True, False, None
        self._race.forget_paused()
        for candidate in self._after_stored(iter(candidates)):
            if candidate is not None and candidate.key not in self.trials:
                self._add(candidate)
        for trial in self.trials.values():
            if trial.status in ("running", "stopped"):
                trial.status = "running"
                self._lanes.append(trial)
        self._fits.expect(self._lanes)
        self._run(iter(()), n_lanes=1)

    def search(self, proposer: Proposer, n_lanes: int, racing: bool) -> None:
        """Run the proposer's candidates until the budget or the space is used up."""
        self._racing = racing
        self._n_scouts = proposer.n_scouts if racing else 0
        self._run(self._after_stored(iter(proposer)), n_lanes)

    def salvage(self) -> None:
        """After an interrupt, take in the results that have arrived."""
        self.stop_reason, self._raise_errors = "interrupted", False
        self._take_in_arrived()

    def _take_in_arrived(self) -> None:
        self._racing = False
        for trial in self.trials.values():
            # What completed in an earlier run can win, even if this run's race went another way.
            if trial.status == "stopped" and self._checkpoint.was_completed(trial.number):
                trial.status = "running"
            while trial.status == "running" and self._next_is_ready(trial):
                self._advance(trial)
            if trial.status == "running":
                self._pause(trial)

    def _run(self, candidates: Iterator[Candidate | None], n_lanes: int) -> None:
        lanes = self._lanes
        while True:
            while len(lanes) < n_lanes and (trial := self._next_trial(candidates)):
                trial.status = "running"
                lanes.append(trial)
            if not lanes:
                break
            trial = lanes[0]
            if self._wait_for_next_fold(trial):
                self._advance(trial)
            else:
                self._pause(trial)
            if trial.status != "running":
                lanes.popleft()
                self._report(trial)
            elif self._racing and self._race.leader:
                lanes.rotate(-1)
        self._take_in_arrived()
        used_up = self._budget.evals_left <= 0 and len(self.trials) < self._space.size
        self.stop_reason = self.stop_reason or ("n_iter" if used_up else "exhausted")

    def _next_trial(self, candidates: Iterator[Candidate | None]) -> Trial | None:
        stored = self._checkpoint.position(len(self.trials)) is not None
        may_start = stored or (self._budget.evals_left > 0 and not self._must_stop())
        if self._race.leader:
            if not self._must_stop() and (trial := self._race.revive()):
                return trial
        elif not (may_start and self._is_scouting()):
            # Nothing can be raced, or reported, until one trial has run on every fold.
            if self._racing and self._lanes:
                return None
            if trial := self._race.revive():
                return trial
        # However little time there is, the search tries one candidate.
        candidate = next(candidates, None) if may_start or not self.trials else None
        if candidate is not None:
            return self._add(candidate)
        return None if self._lanes or self._race.leader else self._race.revive()

    def _is_scouting(self) -> bool:
        number = len(self.trials)
        if number >= self._n_scouts:
            return False
        if self._checkpoint.position(number) is not None:  # the clock has moved on since then
            return self._checkpoint.fit(number, self._fold_order[0]) is not None
        return self._budget.time_left > 0.7 * (self._budget.max_time or 0)

    def _must_stop(self) -> bool:
        if self._budget.time_left <= 0:
            self.stop_reason = self.stop_reason or "max_time"
        return self.stop_reason is not None

    def _after_stored(self, proposals: Iterator[Candidate | None]) -> Iterator[Candidate | None]:
        """The checkpoint's candidates, then new ones.

        The proposer is kept in step for as long as it proposes the stored ones, so that it goes on
        as it would have in an unbroken run.
        """
        in_step = self._budget.max_time is None or self._budget.max_evals is not None
        held = []
        while (position := self._checkpoint.position(len(self.trials))) is not None:
            stored = self._space.decode(position)
            while in_step and (proposal := next(proposals, stored)) is None:
                yield None
            if in_step and proposal and proposal.key != stored.key:
                in_step, held = False, [proposal]
            yield stored
        yield from (candidate for candidate in held if candidate.key not in self.trials)
        yield from proposals

    def _add(self, candidate: Candidate) -> Trial:
        number, order = len(self.trials), self._fold_order
        # Scouts share a first fold, to be compared. Later trials take turns, lest the search
        # learn what suits one fold.
        if self._racing and number >= self._n_scouts and self._race.leader:
            turn = number % len(order)
            order = order[turn:] + order[:turn]
        trial = Trial(number, candidate, order, np.full(len(order), nan))
        self._checkpoint.add_trial(number, candidate.position, candidate.params)
        self.trials[candidate.key] = trial
        self._budget.n_evals += 1
        return trial

    def _next_is_ready(self, trial: Trial) -> bool:
        return any(self._fits.has(trial, fold) for fold in trial.folds_left[:1])

    def _wait_for_next_fold(self, trial: Trial) -> bool:
        while not self._next_is_ready(trial):
            leader = self._race.leader
            if leader and self._must_stop():
                return False
            racing = self._racing and (leader or len(self._lanes) > 1)
            wanted = breadth_first(self._lanes) if racing else depth_first(self._lanes)
            self._fits.work(wanted, self._budget.time_left if leader else inf)
        return True

    def _advance(self, trial: Trial) -> None:
        fold = trial.fold_order[len(trial.results)]
        result, elapsed = self._fits.pop(trial, fold)
        if self._raise_errors and result.error:
            raise _exception_of(result)
        score = nan if result.test is None else self._steering_score(result.test)
        if isfinite(score):
            trial.scores[fold] = score
        else:
            trial.error = trial.error or result.error or f"The score was {score}."
        trial.results[fold], trial.elapsed = result, max(trial.elapsed, elapsed)
        finished = len(trial.results) == len(trial.fold_order)
        if trial.error:
            # A grid gives a failing candidate all its folds, as GridSearchCV does.
            if finished or not self._exhaustive or result.lost:
                trial.status = "failed"
        elif finished:
            trial.status = "complete"
            self._checkpoint.mark_complete(trial.number)
            self._race.complete(trial)
        elif self._racing and not self._keeps(trial):
            self._pause(trial)

    def _keeps(self, trial: Trial) -> bool:
        if not self._race.leader and (trial.revived or trial.number >= self._n_scouts):
            return True
        return self._race.keeps(trial)

    def _pause(self, trial: Trial) -> None:
        trial.status = "failed" if trial.error else "stopped"
        if self._racing and trial.results and not trial.error:
            self._race.pause(trial)

    def _report(self, trial: Trial) -> None:
        if not trial.results:
            return
        self._reported.add(trial.number)
        leader = self._race.leader
        if trial is leader and (score := float(trial.scores.mean())) > self._best_score:
            self._best_score, self._improved_at = score, len(self._reported)
        progress = SearchProgress(
            trial.candidate.params,
            trial.status,
            len(self._reported),
            len(self._reported) - self._improved_at,
            self._best_score if leader else None,
            leader.candidate.params if leader else None,
            self._budget.elapsed,
        )
        answers = [callback(progress) for callback in self._callbacks]
        if any(answers):
            self.stop_reason = self.stop_reason or "callback"


def _exception_of(result: FoldResult) -> Exception:
    if result.exception is None:
        return RuntimeError(result.error)
    if result.exception.__traceback__ is None:
        result.exception.add_note(f"In the worker:\n{result.error}")
    return result.exception
