"""The trials of one search, and whether there may be more."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sk_metaopt._budget import Budget
from sk_metaopt.search._engine.trial import Candidate, Key, Trial

# Less may come from rounding a value to its place.
_LEAST_SHIFT = 0.1


@dataclass(frozen=True)
class Recalled:
    """A candidate of an earlier run, and how it ran then."""

    candidate: Candidate
    fold_order: list[int] | None = None
    was_scout: bool | None = None
    was_completed: bool = False
    # How far its coordinates have moved, since ranges have changed.
    shift: np.ndarray | None = None


class Roster(dict[Key, Trial]):
    """Trials by key, in the order in which they started.

    Recalled candidates start whatever is left of the budget, since their results are there. So do
    those that the user requires.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget
        self.recalled: Sequence[Recalled] = ()
        self.required: dict[Key, Candidate] = {}
        self.stop_reason: str | None = None
        # Why the candidates ran out, if the running trials were left to finish.
        self.end_reason = "exhausted"

    @property
    def next_recalled(self) -> Recalled | None:
        return self.recalled[len(self)] if len(self) < len(self.recalled) else None

    @property
    def changed_axes(self) -> list[int]:
        shifts = [one.shift for one in self.recalled if one.shift is not None]
        return np.flatnonzero(np.median(shifts, axis=0) > _LEAST_SHIFT).tolist() if shifts else []

    def must_stop(self) -> bool:
        if self.budget.time_left <= 0:
            self.stop_reason = self.stop_reason or "max_time"
        return self.stop_reason is not None

    def may_start(self) -> bool:
        # However little time there is, the search tries one candidate.
        if self.next_recalled or not self:
            return True
        owed = any(key not in self for key in self.required)
        return (owed or self.budget.evals_left > 0) and not self.must_stop()

    def start(self, candidate: Candidate, fold_order: list[int], is_scout: bool = False) -> Trial:
        trial = self[candidate.key] = Trial(len(self), candidate, fold_order, is_scout)
        self.budget.n_evals += 1
        return trial

    def after_recalled(self, proposer: Iterable[Candidate | None]) -> Iterator[Candidate | None]:
        """Recalled candidates, required ones, then new ones. None means to wait for trials.

        The proposer is kept in step for as long as it proposes the recalled ones, so that it goes
        on as it would have in an unbroken run.
        """
        proposals = chain(self.required.values(), proposer)
        in_step = self.budget.max_evals is not None and not self.changed_axes
        held = []
        for candidate in (recalled.candidate for recalled in self.recalled):
            while in_step and (proposal := next(proposals, candidate)) is None:
                yield None
            if in_step and proposal and proposal.key != candidate.key:
                in_step, held = False, [proposal]
            yield candidate
        yield from (one for one in chain(held, proposals) if not one or one.key not in self)
