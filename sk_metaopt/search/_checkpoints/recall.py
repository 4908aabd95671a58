"""Decide which stored scores still hold, by computing a few of them again.

Nothing short of running it tells whether code gives what it gave: it may read a global, a file or
an upgraded library.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from sk_metaopt.search._checkpoints.checkpoint import Checkpoint
from sk_metaopt.search._checkpoints.records import VERSION_1, Entry, as_result, read_editions
from sk_metaopt.search._engine.fits import Fits
from sk_metaopt.search._engine.roster import Recalled
from sk_metaopt.search._engine.trial import Candidate, Key, Result, Scores, Step
from sk_metaopt.search._evaluators.effort import Effort

# Threads and processors change the last digits.
_TOLERANCE = 1e-6
_N_REPEATS = 3
type Stored = list[tuple[Candidate, Entry]]


@dataclass
class Recall:
    checkpoint: Checkpoint
    fits: Fits
    score: Callable[[Result], float]
    # Whether a candidate's score in a version 1 file came from seeds that it would not get today.
    was_reseeded: Callable[[Candidate], bool]
    # Whether the code cannot have changed, provided that the witnesses agree.
    is_same_code: bool = False
    elapsed: float = 0.0
    n_trusted: int = 0

    def candidates(self, most_starts: float) -> list[Recalled]:
        """The stored candidates in today's space: those whose scores hold, then the best others.

        Those others are scored again, and added only while there are under ``most_starts`` in all.
        """
        checkpoint = self.checkpoint
        editions = read_editions(checkpoint.records)
        if "migrated" in checkpoint.records:
            editions.pop(VERSION_1, None)
        recalled: dict[Key, Recalled] = {}
        starts: dict[Key, tuple[float, Candidate]] = {}
        for edition, entries in reversed(editions.items()):
            stored, others = self._in_todays_space(edition, entries)
            if news := [pair for pair in stored if pair[0].key not in recalled]:
                if self._vouches_for(edition, news):
                    if not recalled and edition != VERSION_1:
                        checkpoint.edition = edition
                    recalled |= {one.key: self._trusted(one, entry, edition) for one, entry in news}
                    if edition == VERSION_1 and not others:
                        checkpoint.records.put("migrated", True)
                else:
                    others = stored + others
            for candidate, entry in others:
                starts.setdefault(candidate.key, (self._mean(entry), candidate))
            if edition == VERSION_1:
                most_starts = inf
        self.n_trusted = len(recalled)
        ranked = sorted(starts.values(), key=lambda start: -start[0])
        for _, candidate in ranked:
            if len(recalled) < most_starts:
                recalled.setdefault(candidate.key, Recalled(candidate))
        return [*recalled.values()]

    def _in_todays_space(self, edition: str, entries: dict[str, Entry]) -> tuple[Stored, Stored]:
        """The entries that are about today's estimator, scoring and folds, and the others."""
        checkpoint = self.checkpoint
        terms = checkpoint.records.get(f"edition/{edition}", {})
        comparable = edition == VERSION_1 or terms.get("strict") == checkpoint.terms.strict
        # Candidates that were only planned, such as the rest of a grid, bind no later run.
        items = list(entries.items())
        while items and not items[-1][1].fits:
            items.pop()
        stored: Stored = []
        others: Stored = []
        for identity, entry in items:
            if not (candidate := checkpoint.space.recall(entry.record["params"], entry.position)):
                continue
            if edition == VERSION_1:
                same = not self.was_reseeded(candidate)
            else:
                same = identity == checkpoint.identity(candidate)
            folds = {step.partition("/")[0] for step in entry.fits} or {
                *entry.record.get("folds", ())
            }
            if comparable and same and not (folds and folds.isdisjoint(checkpoint.folds)):
                stored.append((candidate, entry))
            elif self._mean(entry) > -inf:
                others.append((candidate, entry))
        return stored, others

    def _vouches_for(self, edition: str, stored: Stored) -> bool:
        terms = self.checkpoint.records.get(f"edition/{edition}", {})
        unchanged = terms.get("witnesses") == self.checkpoint.terms.witnesses
        if unchanged and self.is_same_code:
            return True
        ranked = sorted(stored, key=lambda pair: (not pair[1].was_completed, -self._mean(pair[1])))
        covered: set[str] | None = None
        for candidate, entry in ranked:
            # Each function or object in the space is code that the leader may not run.
            labels = self.checkpoint.space.labels(candidate).values()
            objects = {text for label in labels if "'digest'" in (text := repr(label))}
            if (covered is None or objects - covered) and (
                steps := [*self._steps(candidate, entry)]
            ):
                # A poor score tells more than a perfect one, which much code would give.
                steps.sort(key=lambda pair: self.score(pair[1]))
                if covered is not None or unchanged:
                    del steps[1:]
                if not all(self._repeats(step, result) for step, result in steps):
                    return False
                covered = objects | (covered or set())
        return True

    def _steps(self, candidate: Candidate, entry: Entry) -> Iterator[tuple[Step, Result]]:
        folds = self.checkpoint.folds
        for name, record in entry.fits.items():
            (fold, _, kind), result = name.partition("/"), as_result(record)
            if fold in folds and result.test is not None and not result.error:
                sizes = tuple(point[0] for point in result.curve or ())
                is_preview, grows = kind in ("preview", "sketch"), kind in ("growth", "sketch")
                effort = Effort(is_preview, sizes, grows, self.checkpoint.metric)
                yield Step(candidate, folds.index(fold), effort if kind else None), result

    def _repeats(self, step: Step, result: Result) -> bool:
        stored, fresh = _by_metric(result.test), []
        for _ in range(_N_REPEATS):
            scores = _by_metric(self.fits.run_afresh(step).test)
            if scores.keys() != stored.keys():
                return False
            fresh.append([scores[name] for name in stored])
            # Where no two fits agree, as on a GPU, a score has only to be like the others.
            spread = 3 * np.ptp(fresh, axis=0)
            values = np.array([*stored.values()])
            if np.isclose(
                values, fresh[-1], _TOLERANCE, np.nan_to_num(spread), equal_nan=True
            ).all():
                return True
        return False

    def _trusted(self, candidate: Candidate, entry: Entry, edition: str) -> Recalled:
        self.checkpoint.trust(candidate, entry, edition)
        self.elapsed = max(self.elapsed, *(fit["elapsed"] for fit in entry.fits.values()), 0)
        names, folds = entry.record.get("folds", ()), self.checkpoint.folds
        order = (
            [*map(folds.index, names)]
            if sorted(names) == sorted({*folds}) == sorted(folds)
            else None
        )
        was, shift = entry.position, None
        if edition != VERSION_1 and was is not None and was.shape == candidate.position.shape:
            shift = np.abs(candidate.position - was)
        return Recalled(candidate, order, entry.record.get("scout"), entry.was_completed, shift)

    def _mean(self, entry: Entry) -> float:
        scores = [self.score(as_result(fit)) for fit in entry.fits.values()]
        return float(np.mean(scores)) if scores and np.isfinite(scores).all() else -inf


def _by_metric(scores: Scores | None) -> dict[str, float]:
    return {} if scores is None else scores if isinstance(scores, dict) else {"": scores}
