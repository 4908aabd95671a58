"""One fit of a search: the parts are put together, and the loop runs."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from math import inf, nan
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sk_metaopt._budget import Budget
from sk_metaopt._compat import only_needs_predictions
from sk_metaopt._fingerprint import fingerprint
from sk_metaopt.search._checkpoints.checkpoint import Checkpoint, Records
from sk_metaopt.search._checkpoints.files import open_file
from sk_metaopt.search._checkpoints.recall import Recall
from sk_metaopt.search._checkpoints.records import fold_names
from sk_metaopt.search._checkpoints.terms import code_in_memory, data_digests, terms_of
from sk_metaopt.search._engine.fits import Fits
from sk_metaopt.search._engine.loop import Loop
from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate, Trial
from sk_metaopt.search._evaluators.cache import FoldCache
from sk_metaopt.search._evaluators.parts import parts_of
from sk_metaopt.search._evaluators.prefixes import grouped_by_prefix
from sk_metaopt.search._evaluators.seeding import keeps_its_none
from sk_metaopt.search._growth import size_families
from sk_metaopt.search._problem import Options, Problem
from sk_metaopt.search._reporter import Reporter
from sk_metaopt.search._savings import plan_savings
from sk_metaopt.search._schedulers.exhaustive import Exhaustive
from sk_metaopt.search._schedulers.fold_race import FoldRace, lanes_for
from sk_metaopt.search._schedulers.lanes import Lanes
from sk_metaopt.search._schedulers.trade_offs import standings_for
from sk_metaopt.search._spaces.initial import encode_initial
from sk_metaopt.search._spaces.labels import Settings, label
from sk_metaopt.search._splits import are_uneven, draw_folds
from sk_metaopt.search._workers import start_workers

_REPEATABLE_LANES = 4


class Run:
    """Everything that lives only as long as one call of ``fit``. ``resources`` releases it."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        records: Records,
        reporter: Reporter,
        resources: ExitStack,
    ) -> None:
        self._problem, self._options, self._reporter = problem, options, reporter
        self.roster = Roster(Budget(max_evals=options.n_iter, max_time=options.max_time))
        self.roster.required = {one.key: one for one in self._initial_candidates()}
        self._is_warm, self.records = bool(records), records
        self._earlier_code = records.code
        self._open_file(resources)
        self.seed = self._choose_seed()
        split_params = problem.routed.splitter.split
        folds = draw_folds(
            problem.cv, (problem.X, problem.y), split_params, self.seed, self.records
        )
        self.standings = standings_for(problem.goal, len(folds), are_uneven(folds, split_params))
        is_whole = problem.space.size <= (options.n_iter or 0)
        self._grid = list(problem.space) if is_whole else None
        self._plan = plan_savings(problem, options, folds, reporter.task.context is not None)
        evaluator = problem.evaluator(
            problem.estimator,
            problem.X,
            problem.y,
            [*folds, *self._plan.preview_folds],
            problem.scorer,
            dict(problem.routed.estimator.fit),
            dict(problem.routed.scorer.score),
            # A grid makes do with one fold at a time. A race needs them all.
            FoldCache(
                len(folds), spare_share=0 if is_whole else 0.25 / (os.process_cpu_count() or 1)
            ),
            return_train_score=options.return_train_score,
            keep_exceptions=options.error_score == "raise",
            seed=self.seed,
            task=reporter.task.for_workers(),
        )
        self._workers = start_workers(evaluator, options.n_jobs, options.fit_timeout)
        resources.callback(self._workers.close)
        self._checkpoint = Checkpoint(
            self.records,
            self._plan.space,
            problem.estimator,
            fold_names(folds),
            terms_of([problem.scoring, problem.space.terms], problem.params, self._code),
            metric=problem.goal.preferred,
            constraints=problem.goal.limits,
            needs_train_scores=options.return_train_score,
            fit_timeout=options.fit_timeout,
        )
        self._fits = Fits(self._workers, self._checkpoint, self.roster.budget)
        self._scheduler: Lanes | None = None

    def execute(self) -> None:
        problem, roster = self._problem, self.roster
        is_exact = self._grid is not None and not self._has_history
        with self._reporter.watching(
            roster, self.standings, self._fits, problem.space.size, is_exact
        ):
            self._recall()
            if self._grid is None:
                self._drive(self._race())
                # With time left and nothing new to try, the stopped candidates get their folds.
                is_finite = problem.space.size < inf and self._plan.space is problem.space
                if roster.stop_reason == "exhausted" and is_finite:
                    self._grid, roster.stop_reason = list(problem.space), None
            if self._grid is not None:
                self._drive(self._exhaustive(self._grid))

    def salvage(self, exception: BaseException) -> None:
        """After an exception, take in the results that have arrived."""
        self.roster.stop_reason = "error" if isinstance(exception, Exception) else "interrupted"
        if self._scheduler:
            self._scheduler.wind_up(self._fits)

    def trials(self) -> list[Trial]:
        """The trials that have a result: a grid's in GridSearchCV's order, else as proposed."""
        keys = self.roster if self._grid is None else [candidate.key for candidate in self._grid]
        return [trial for key in keys if (trial := self.roster.get(key)) and trial.has_run]

    def baseline_score(self) -> float:
        baseline = self._problem.space.encode({})
        trial = self.roster.get(baseline.key) if baseline else None
        return float(trial.scores.mean()) if trial else nan

    def _initial_candidates(self) -> Iterator[Candidate]:
        given, space = self._options.initial_params or [], self._problem.space
        for params in [given] if isinstance(given, dict) else given:
            if not isinstance(params, dict):
                raise TypeError(f"initial_params must be a list of dicts; got {params!r} in it.")
            yield encode_initial(space, params, self._problem.estimator)

    def _drive(self, scheduler: Lanes) -> None:
        self._scheduler, roster = scheduler, self.roster
        raises = self._options.error_score == "raise"
        Loop(roster, self._fits, self._report, self._in_order, raises).run(scheduler)
        scheduler.wind_up(self._fits)
        used_up = roster.budget.evals_left <= 0 and len(roster) < self._problem.space.size
        roster.stop_reason = roster.stop_reason or ("n_iter" if used_up else roster.end_reason)

    def _report(self, trial: Trial) -> None:
        self._checkpoint.note_end(trial)
        self._reporter.report(trial)

    def _exhaustive(self, grid: list[Candidate]) -> Exhaustive:
        problem = self._problem
        # Callbacks are owed a fit for each candidate.
        if self._reporter.task.context is None and only_needs_predictions(problem.scorer):
            self._fits.share(size_families(problem.estimator, grid, problem.params))
        required = self.roster.required
        others = (one for one in grid if one.key not in required)
        groups = [[*required.values()], *grouped_by_prefix(problem.estimator, others)]
        return Exhaustive(self.roster, self.standings, problem.goal.score, groups)

    def _race(self) -> FoldRace:
        problem, options, n_folds = self._problem, self._options, self.standings.n_folds
        plan = self._plan
        rng = np.random.default_rng(_draw_seed(None) if self.seed is None else self.seed)
        # Shuffled, so that a few of many folds are a fair sample even of sorted rows.
        fold_order = rng.permutation(n_folds).tolist()
        proposer = problem.proposer(options.optimizer, plan.space, self.roster, self.standings, rng)
        size = self._workers.size
        # Only a search that need not repeat may depend on the number of workers.
        n_lanes = _REPEATABLE_LANES if self._in_order else lanes_for(size)
        race = plan.race(problem, proposer, self.roster, self.standings, size)
        return race(
            self.roster,
            self.standings,
            problem.goal.score,
            candidates=proposer,
            fold_order=fold_order,
            n_lanes=options.batch_size or n_lanes,
            n_scouts=proposer.n_scouts,
            racing=plan.racing,
            eager=not self._in_order and size > 1,
            on_start=self._checkpoint.note_start,
        )

    def _recall(self) -> None:
        problem, roster, budget = self._problem, self.roster, self.roster.budget
        code = code_in_memory([self._code, problem.scoring])
        is_same_code, self.records.code = code and code == self._earlier_code, code
        if not self._has_history:
            return
        recall = Recall(
            self._checkpoint, self._fits, problem.goal.score, self._was_reseeded, is_same_code
        )
        roster.recalled = recall.candidates(most_starts=(self._options.n_iter or 30) / 3)
        if not self._is_warm:
            budget.started -= recall.elapsed
        elif budget.max_evals:
            budget.max_evals += recall.n_trusted

    def _was_reseeded(self, candidate: Candidate) -> bool:
        return any(map(keeps_its_none, parts_of([self._problem.estimator, candidate.params])))

    @cached_property
    def _has_history(self) -> bool:
        return any(key.startswith("fit/") for key in self.records)

    @property
    def _in_order(self) -> bool:
        """Whether the search promises to repeat. Under a time limit alone it cannot."""
        return self.seed is not None and self._options.n_iter is not None

    @property
    def _code(self) -> list[Any]:
        return [self._problem.estimator, *self._problem.space.objects()]

    def _choose_seed(self) -> int | None:
        given = self._options.random_state
        if given is None and self._options.checkpoint is None and "seed" not in self.records:
            return None
        if isinstance(given, Integral) or "seed" not in self.records:
            self.records.put("seed", _draw_seed(given))
        return self.records["seed"]

    def _open_file(self, resources: ExitStack) -> None:
        problem, options, records = self._problem, self._options, self.records
        if options.checkpoint is None:
            return
        seed = options.random_state if isinstance(options.random_state, Integral) else None

        def settings() -> Any:
            objects = [Settings(problem.estimator).changed, label(options.optimizer)]
            strict = terms_of([problem.scoring, problem.cv], problem.params, None).strict
            folds = {name: one for name, one in vars(problem.cv).items() if isinstance(one, int)}
            return [objects, problem.space.describe(), options.surrogate, seed, strict, folds]

        def version_1_digests() -> dict[str, str]:
            job = {
                "fit parameters": problem.params,
                "folds (cv)": problem.cv,
                "scoring": problem.scoring,
                "estimator": problem.estimator,
                "search space": problem.space.describe(),
                "optimizer": [options.optimizer, options.surrogate],
                "random_state": options.random_state,
            }
            return {name: fingerprint(part) for name, part in job.items()}

        data = data_digests(problem.X, problem.y)
        records.file = resources.enter_context(
            open_file(options.checkpoint, data, settings, version_1_digests)
        )
        resources.callback(setattr, records, "file", None)
        in_memory, stored = dict(records), records.file.items()
        records.clear()
        records.update(stored)
        # A warm start brings its trials into a new file.
        for key, record in () if stored else in_memory.items():
            records.put(key, record)


def _draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
