"""Results of (trial, fold) fits: from the checkpoint if it has them, else from the workers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from sk_metaopt._budget import Budget
from sk_metaopt._compat import only_needs_predictions
from sk_metaopt._interrupt import raise_if_interrupted
from sk_metaopt.search._checkpoint import Checkpoint
from sk_metaopt.search._ensembles import family_and_size
from sk_metaopt.search._folds import FoldEvaluator, FoldResult, Task
from sk_metaopt.search._space import Key
from sk_metaopt.search._trial import Trial
from sk_metaopt.search._workers import Workers


class Fits:
    """Keeps every worker busy, running ahead of the search where it must.

    The search asks for one result at a time, in an order of its own. A result that came early
    waits until it is asked for, so the number of workers changes no decision.
    """

    def __init__(
        self, evaluator: FoldEvaluator, workers: Workers, checkpoint: Checkpoint, budget: Budget
    ) -> None:
        self._evaluator = evaluator
        self._workers = workers
        self._checkpoint = checkpoint
        self._budget = budget
        self._ready: dict[tuple[int, int], tuple[FoldResult, float]] = {}
        self._running: dict[Task, list[Trial]] = {}
        self._started: set[tuple[int, int]] = set()
        # For a trial's number, the trials that differ from it in ensemble size alone, by size.
        self._families: dict[int, dict[int, Trial]] = {}

    def expect(self, trials: Iterable[Trial]) -> None:
        """Say which trials will run on every fold, so that they can share fits."""
        if not only_needs_predictions(self._evaluator.scorer):
            return
        families: dict[Key, dict[int, Trial]] = {}
        for trial in trials:
            if found := family_and_size(self._evaluator.estimator, trial.candidate):
                family = self._families[trial.number] = families.setdefault(found[0], {})
                family[found[1]] = trial

    def has(self, trial: Trial, fold: int) -> bool:
        key = trial.number, fold
        if key not in self._ready and (stored := self._checkpoint.fit(*key)):
            self._ready[key] = stored
        return key in self._ready

    def pop(self, trial: Trial, fold: int) -> tuple[FoldResult, float]:
        """A result that `has` reported, and the seconds into the search at which it came."""
        return self._ready.pop((trial.number, fold))

    def work(self, wanted: Iterable[tuple[Trial, int]], timeout: float) -> None:
        """Give the most wanted fits to the free workers, and wait for some result."""
        for trial, fold in wanted:
            if len(self._running) == self._workers.size:
                break
            if (trial.number, fold) not in self._started and not self.has(trial, fold):
                self._start(trial, fold)
        finished = self._workers.collect(timeout)
        # An estimator that swallows Ctrl-C returns half trained; that must not be scored.
        raise_if_interrupted()
        for task, results in finished:
            self._finish(task, results)

    def _start(self, trial: Trial, fold: int) -> None:
        family = self._families.get(trial.number, {})
        members = {
            size: member
            for size, member in sorted(family.items(), reverse=True)
            if fold not in member.results
            and (member.number, fold) not in self._started
            and not self.has(member, fold)
        }
        trials = list(members.values()) or [trial]
        task = Task(trials[0].candidate, fold, tuple(members) if len(members) > 1 else ())
        self._running[task] = trials
        self._started.update((member.number, fold) for member in trials)
        self._workers.submit(task)

    def _finish(self, task: Task, results: list[FoldResult]) -> None:
        trials = self._running.pop(task)
        self._started.difference_update((trial.number, task.fold) for trial in trials)
        if len(results) < len(trials):
            # The largest ensemble failed. The smaller ones may not, so each gets its own fit.
            self._families[trials[0].number].clear()
            return
        for trial, result in zip(trials, results, strict=True):
            elapsed = self._budget.elapsed
            self._ready[trial.number, task.fold] = result, elapsed
            if result.exception is None:
                self._checkpoint.add_fit(trial.number, task.fold, result, elapsed)


def breadth_first(trials: Sequence[Trial]) -> Iterator[tuple[Trial, int]]:
    """Each trial's next fold, then the folds that racing may never ask for."""
    for folds in zip_longest(*(trial.folds_left for trial in trials)):
        yield from ((t, fold) for t, fold in zip(trials, folds, strict=True) if fold is not None)


def depth_first(trials: Iterable[Trial]) -> Iterator[tuple[Trial, int]]:
    return ((trial, fold) for trial in trials for fold in trial.folds_left)
