"""Compare ensembles by quick sketches, then give the best one the time that is left.

Most of an ensemble's cost goes on its last gains, and those are alike for all candidates. A sketch
leaves them out: a booster learns at a high rate, and a forest has few trees.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np

from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Key, Result, Trial
from sk_metaopt.search._evaluators.effort import Effort
from sk_metaopt.search._goal import Goal
from sk_metaopt.search._growth.base import SKETCH_RATE
from sk_metaopt.search._schedulers.costs import Costs
from sk_metaopt.search._spaces.sketches import Sketches

# The most of ``max_time`` for a sketch, the estimator's own settings, and the final candidate.
_SKETCH_SHARE, _OWN_SHARE, _FINAL_SHARE = 0.05, 0.15, 0.55
_MOST_SKETCHES, _MOST_REPEATS = 90, 20
_SLOWEST_RATE, _FASTEST_RATE = 0.015, 0.35
# How much further than its sketch a slow booster gets, if that had turned, and if it had not.
_PAST_TURNED, _PAST_RISING = 1.3, 2.5
# Where the final candidate is scored, in units of its planned size. The plan may be far too small.
_FINE_LADDER = np.r_[0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.13 ** np.arange(17)]
# Without stand-ins, each size is predicted from the first member on.
_COARSE_LADDER = np.r_[0.15, 0.4, 0.75, 0.9, 1, 1.15, 1.4, 2, 3, 5]


@dataclass(frozen=True)
class _Curve:
    """What a sketch says of its full fit."""

    setup_seconds: float
    member_seconds: float
    # The learning rate times the rounds that a booster should reach.
    progress: float

    def seconds(self, size: float) -> float:
        return self.setup_seconds + self.member_seconds * size


class Pace:
    """Turns proposals into sketches, then adds the final candidate, then lets proposals through."""

    def __init__(self, space: Sketches, roster: Roster, costs: Costs, goal: Goal) -> None:
        self._space, self._roster, self._costs, self._goal = space, roster, costs, goal
        self._budget, self._family = roster.budget, space.family
        self._limit = roster.budget.max_time or inf
        self._curves: dict[Trial, _Curve] = {}
        self._final_key: Key | None = None
        self._final_sizes: tuple[int, ...] = ()
        self.is_sketching = True

    def pinned(self, positions: np.ndarray) -> np.ndarray:
        """Positions as they would be tried: all sketches have one learning rate."""
        return self._space.pinned(positions) if self.is_sketching else positions

    def paced(self, proposals: Iterator[Candidate | None]) -> Iterator[Candidate | None]:
        if not self._has_finished():
            yield from self._sketches(proposals)
            while any(trial.status == "running" for trial in self._roster.values()):
                yield None
        self.is_sketching = False
        if not self._has_finished() and (final := self.final()):
            yield final
            while (trial := self._roster.get(final.key)) and trial.status == "running":
                yield None
        for candidate in proposals:
            final_trial = self._roster.get(self._final_key or ())
            # With much less time than the final candidate had, no other can match it.
            if final_trial and self._costs.of_all_folds(final_trial) > 2 * self._budget.time_left:
                self._roster.end_reason = "max_time"
                return
            yield candidate

    def is_planned(self, candidate: Candidate) -> bool:
        return self.is_sketching or candidate.key == self._final_key

    def effort(self, candidate: Candidate, usual: Effort) -> Effort:
        """How to grow a candidate on its first fold."""
        assert candidate.sizes
        if candidate.sizes.is_sketch:
            bar = max((trial.preview_score for trial in self._curves), default=-inf)
            return replace(
                usual,
                is_preview=True,
                sizes=self._space.sizes,
                bar=bar if self._family.learns else -inf,
                seconds=_SKETCH_SHARE * self._limit,
            )
        if candidate.key == self._final_key:
            seconds = self._costs.share_of_rest(self._costs.n_growth_rounds)
            return replace(usual, sizes=self._final_sizes, bar=-inf, seconds=seconds)
        if self.is_sketching:
            return replace(usual, seconds=_OWN_SHARE / 2 * self._limit / self._costs.n_rounds)
        return usual

    def learn(self, trial: Trial) -> None:
        """Read a sketch's curve."""
        assert trial.preview and trial.preview.curve and trial.candidate.sizes
        sizes, tests, times = zip(*trial.preview.curve, strict=True)
        scores = np.nan_to_num([self._goal.score(Result(test)) for test in tests], nan=-inf)
        best = int(scores.argmax())
        is_rising = best == len(sizes) - 1
        trial.guess = trial.preview_score = float(scores[best])
        if len(sizes) > 1 and isfinite(scores.min()):
            most = self._space.sizes[-1] if self._family.learns else self._space.largest
            trial.guess = trial.preview_score = self._family.outlook(sizes, scores, most)
        member = times[-1] / sizes[-1]
        if len(sizes) > 1:  # The bounds keep a pause of the machine from passing for a trend.
            member = np.clip((times[-1] - times[0]) / (sizes[-1] - sizes[0]), member / 4, member)
        scale = self._costs.preview_scale
        self._curves[trial] = _Curve(
            scale * (times[-1] - member * sizes[-1]),
            scale * member,
            # More rows bear more rounds.
            SKETCH_RATE * sizes[best] * (_PAST_RISING if is_rising else _PAST_TURNED) * scale**0.4,
        )
        trial.candidate = self._space.at_size(trial.candidate, sizes[best])

    def _sketches(self, proposals: Iterator[Candidate | None]) -> Iterator[Candidate | None]:
        own, n_repeats = next(proposals), 0
        assert own
        yield (first := self._space.sketch(own))
        while self._costs.matter and self._roster[first.key].status == "running":
            yield None
        if self._is_quick(own, self._curves.get(self._roster[first.key])):
            yield own
        while n_repeats < _MOST_REPEATS and self._has_room() and (one := next(proposals, None)):
            sketch = self._space.sketch(one)
            n_repeats = n_repeats + 1 if sketch.key in self._roster else 0
            if not n_repeats:
                yield sketch

    def _is_quick(self, own: Candidate, curve: _Curve | None) -> bool:
        if not (curve and self._costs.matter):
            return True
        size = own.sizes.ladder[0] if own.sizes else own.params[self._space.size_name]
        return curve.seconds(size) * self._costs.n_rounds < _OWN_SHARE * self._limit

    def _has_room(self) -> bool:
        """Whether the final candidate can wait for one more sketch."""
        n_kept = (self._budget.max_evals or 0) // 10 + 1
        if len(self._roster) >= _MOST_SKETCHES or self._budget.evals_left <= n_kept:
            return False
        if not (self._costs.matter and (best := self._best())):
            return True
        curve, n_rounds = self._curves[best], self._costs.n_growth_rounds
        wished = min(curve.seconds(self._wished_size(curve)) * n_rounds, _FINAL_SHARE * self._limit)
        needed = max(wished, 1.3 * curve.seconds(self._space.smallest) * n_rounds)
        return self._budget.time_left > needed + _SKETCH_SHARE / 2 * self._limit

    def _wished_size(self, curve: _Curve) -> float:
        if not self._family.learns:
            return self._space.largest
        return min(self._space.largest, curve.progress / self._space.rate_near(_SLOWEST_RATE))

    def final(self, is_hurried: bool = False) -> Candidate | None:
        """End the sketches. The best becomes a candidate, as slow and large as time allows."""
        self.is_sketching = False
        if not (best := self._best()):
            return None
        curve, seconds = self._curves[best], self._costs.share_of_rest(self._costs.n_growth_rounds)
        size = min(self._wished_size(curve), (seconds - curve.setup_seconds) / curve.member_seconds)
        if is_hurried:
            size = min(size, best.candidate.params[self._space.size_name])
        size = max(size, self._space.smallest)
        final = self._space.full(best.candidate, min(curve.progress / size, _FASTEST_RATE))
        if final.key in self._roster:
            return None
        self._final_key = final.key
        ladder = _FINE_LADDER if self._family.has_stand_ins else _COARSE_LADDER
        self._final_sizes = self._space.sizes_near(size * ladder)
        return final

    def _best(self) -> Trial | None:
        return max(self._curves, key=lambda trial: trial.preview_score, default=None)

    def _has_finished(self) -> bool:
        """Whether an earlier run came as far as a final candidate."""
        later = [*self._roster.values()][len(self._roster.required) + 2 :]
        return any(not is_sketch(trial.candidate) for trial in later)


def is_sketch(candidate: Candidate) -> bool:
    return bool(candidate.sizes and candidate.sizes.is_sketch)
