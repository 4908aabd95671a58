"""After the starting networks have been raced, the leader's children try to overtake it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import inf

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._evaluator import Origin, measured
from sk_metaopt.search._engine.trial import Candidate, Result, Step, Trial
from sk_metaopt.search._schedulers.halving import Halving

BROOD = 3
# The share of the parent's loss that a child must save. Less is noise.
_CLEAR_GAIN = 0.02


@dataclass(kw_only=True)
class Generations(Halving):
    """Children start from the leader's weights, and then they and the leader train equally long.

    So scores within a generation compare fairly, and its winner keeps all the training before it.
    """

    origins: dict[Architecture, Origin]
    wants_start: Callable[[], bool]
    wants_generation: Callable[[], bool]
    parent: Trial | None = None
    # Generations in a row that the parent has won.
    n_fruitless: int = 0
    _best_by_round: dict[int, float] = field(default_factory=dict)

    def take(self, step: Step, result: Result) -> Trial:
        trial = super().take(step, result)
        if not trial.error:
            n_rounds = len(self.efforts[trial])
            best = self._best_by_round.get(n_rounds, -inf)
            self._best_by_round[n_rounds] = max(best, trial.scores[0])
        if trial is self.parent:
            self._end_generation(trial)
        return trial

    def ranking(self) -> list[Trial]:
        return sorted(super().ranking(), key=lambda trial: trial is not self.parent)

    def fitness(self, trial: Trial) -> float:
        """The score less the best after as many rounds. Of two leaders, the later is ahead."""
        if trial.error:
            return -inf
        n_rounds = len(self.efforts[trial])
        return trial.scores[0] - self._best_by_round[n_rounds] + 1e-6 * n_rounds

    def _schedule(self, candidates: Iterable[Candidate], effort: int) -> Iterator[Step]:
        candidates = iter(candidates)
        starts = iter(lambda: next(candidates, None) if self.wants_start() else None, None)
        yield from super()._schedule(starts, effort)
        self.parent = self.standings.leader
        while (parent := self.parent) and not self.roster.stop_reason and self.wants_generation():
            origin = Origin(parent.candidate.params["architecture"], self.efforts[parent])
            n_before = len(self.roster)
            for child in islice(candidates, BROOD):
                self.origins[child.params["architecture"]] = origin
                self.roster.start(child, [0])
                yield Step(child, resource=(*origin.rounds, effort))
                if self.roster.stop_reason:
                    return
            if len(self.roster) == n_before:
                return
            # The parent goes last, since its children need its weights as they were.
            yield Step(parent.candidate, resource=(*origin.rounds, effort))

    def _end_generation(self, parent: Trial) -> None:
        best = next(iter(super().ranking()), None)
        if best and not parent.error:
            loss, parents_loss = (measured(one.results[0], "loss") for one in (best, parent))
            best = best if loss < (1 - _CLEAR_GAIN) * parents_loss else parent
        self.n_fruitless = self.n_fruitless + 1 if best is parent else 0
        self.parent = self.standings.leader = best
