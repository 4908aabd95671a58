"""The networks that an optimizer proposes, less those that are repeats or cost too much."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._encoding import IPEncoding
from sk_metaopt.cnn._heads import HeadEncoding
from sk_metaopt.cnn._inheritance import inherited_share
from sk_metaopt.optimizers import AskTell, Optimizer
from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Trial

# Proposals in a row that bring nothing new to train, after which a swarm has collapsed.
_PATIENCE = 300
_MOST_FRUITLESS_SWARMS = 5
_REJECTED = 1e12
# A child that keeps less of its parent's work cannot catch up with it in one round.
_LEAST_INHERITED = 0.6


def as_candidate(architecture: Architecture) -> Candidate:
    key = (("architecture", architecture.to_json()),)
    return Candidate(np.empty(0), {"architecture": architecture}, key)


@dataclass(frozen=True)
class Limits:
    """What a candidate may cost. It is checked on paper, before anything is built."""

    max_parameters: float
    max_multiply_adds: float
    max_cost: float
    cost: Callable[[Architecture], float]

    def tightest(self, architecture: Architecture) -> tuple[float, str]:
        """The largest share taken of any limit, and what to say if that is above one."""
        if architecture._is_linear:  # no head is smaller
            return 0, ""
        return max(
            (architecture.n_parameters / self.max_parameters, "over max_parameters"),
            (architecture.n_multiply_adds / self.max_multiply_adds, "over max_multiply_adds"),
            (self.cost(architecture) / self.max_cost, "too slow to train within the budget"),
        )

    def admit(self, architecture: Architecture) -> bool:
        return self.tightest(architecture)[0] <= 1


@dataclass
class Swarm:
    """``spent`` is the share of the swarm's budget that is gone, and ``limit`` names its end."""

    optimizer: Optimizer
    encoding: IPEncoding | HeadEncoding
    limits: Limits
    roster: Roster
    spent: Callable[[], float]
    limit: Callable[[], str | None]
    fitness: Callable[[Trial], float] = lambda trial: trial.scores[0]
    # The network from which the next proposal would inherit.
    parent: Callable[[], Architecture | None] = lambda: None
    # Every distinct proposal, with the reason if it was rejected.
    proposed: dict[Architecture, str | None] = field(default_factory=dict)
    stop_reason: str | None = None

    def candidates(
        self, starts: Iterable[Architecture], x0: NDArray | None, seed: int
    ) -> Iterator[Candidate]:
        for architecture in starts:
            if self.encoding._holds(architecture) and not self.limit():
                yield from self._try(architecture)
        rng = np.random.default_rng(seed)
        n_fruitless = 0
        # A swarm that has collapsed makes way for a fresh one.
        while n_fruitless < _MOST_FRUITLESS_SWARMS and not self.limit():
            n_before, bounds = len(self.roster), self.encoding.bounds
            progress = partial(self._progress, since=self.spent())
            yield from self._follow(
                AskTell(self.optimizer, bounds, x0=x0, progress=progress, random_state=rng)
            )
            n_fruitless = n_fruitless + 1 if len(self.roster) == n_before else 0
            # Children must be like their parent, which a random start never is.
            x0 = x0 if self.parent() else None
        self.stop_reason = self.limit() or "exhausted"

    def _follow(self, run: AskTell) -> Iterator[Candidate]:
        n_stale = 0
        while n_stale < _PATIENCE:
            outcomes = []
            for position in run.ask():
                if self.limit():
                    return
                n_before = len(self.roster)
                outcomes.append((yield from self._try(self.encoding.decode(position))))
                n_stale = n_stale + 1 if len(self.roster) == n_before else 0
            run.tell([-self.fitness(one) if isinstance(one, Trial) else one for one in outcomes])

    def _try(self, architecture: Architecture) -> Generator[Candidate, None, Trial | float]:
        """The network's trial, or the penalty for its rejection."""
        candidate = as_candidate(architecture)
        if candidate.key in self.roster:
            return self.roster[candidate.key]
        excess, objection = self.limits.tightest(architecture)
        if excess <= 1 and (parent := self.parent()):
            excess = 1 + _LEAST_INHERITED - inherited_share(architecture, parent)
            objection = "too unlike the leader to inherit its weights"
        self.proposed[architecture] = objection if excess > 1 else None
        if excess > 1:
            # Worse than any score, and graded so that the swarm finds its way back.
            return _REJECTED * excess
        yield candidate
        return self.roster[candidate.key]

    def _progress(self, since: float) -> float:
        return (self.spent() - since) / (1 - since) if since < 1 else 1
