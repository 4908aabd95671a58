"""Fit and score candidates on one fold."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Number
from time import perf_counter
from traceback import format_exc
from typing import Any
from zlib import crc32

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from sk_metaopt._compat import (
    has_callbacks,
    named_scorers,
    only_needs_predictions,
    split_rows,
    take,
    take_method_params,
)
from sk_metaopt._interrupt import fit_interruptibly
from sk_metaopt.search._callbacks import SklearnTask
from sk_metaopt.search._engine.fits import Job
from sk_metaopt.search._engine.trial import Candidate, Key, Result, Scores
from sk_metaopt.search._evaluators.cache import FoldCache, memory_limit
from sk_metaopt.search._evaluators.effort import Effort
from sk_metaopt.search._evaluators.parts import own_copy, parts_of
from sk_metaopt.search._evaluators.prefixes import (
    CannotShare,
    Prefix,
    copy_of,
    prefix_keys,
    shares_prefixes,
    step_params,
)
from sk_metaopt.search._evaluators.seeding import seeded
from sk_metaopt.search._evaluators.twins import remembering, use_twins
from sk_metaopt.search._spaces.labels import is_plain
from sk_metaopt.search._spaces.parameters import configure

_MOST_TEMPLATES = 64


@dataclass
class Fit:
    """What is left to do for one job: ``learner`` is the whole model, or a Pipeline's last step."""

    model: Any
    learner: Any
    # The learner's training rows and labels, and its test rows if it can be scored alone.
    X: Any
    y: Any
    X_test: Any
    params: dict[str, Any]
    shared: Result = field(default_factory=Result)


@dataclass(eq=False)
class FoldEvaluator:
    estimator: Any
    X: Any
    y: Any
    folds: Sequence[tuple[Any, Any]]
    scorer: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    cache: FoldCache
    return_train_score: bool
    keep_exceptions: bool
    # None leaves every seed and generator alone.
    seed: int | None
    # The search, where it has scikit-learn callbacks.
    task: SklearnTask
    _templates: dict[Key, Any] = field(default_factory=dict)
    _config: dict[str, Any] = field(default_factory=get_config)
    _warning_filters: list[Any] = field(default_factory=lambda: list(warnings.filters))

    @contextmanager
    def callers_settings(self) -> Iterator[None]:
        """Bring the caller's scikit-learn configuration and warning filters to a worker."""
        with config_context(**self._config), warnings.catch_warnings():
            warnings.filters[:] = self._warning_filters  # type: ignore[index]
            yield

    def run(self, job: Job) -> list[Result]:
        started = perf_counter()
        try:
            with remembering(self.cache):
                return self._fit_and_score(job)
        except Exception as exception:
            failure = Result(fit_time=perf_counter() - started, error=format_exc())
            failure.exception = exception if self.keep_exceptions else None
            return [failure]

    def _fit_and_score(self, job: Job) -> list[Result]:
        step = job.steps[0]
        candidate, fold = step.candidate, step.fold
        effort = step.resource if isinstance(step.resource, Effort) else Effort()
        if effort.is_preview and fold < len(self.folds) - 1:
            return [self._preview(job)]
        fit = self._prepare(job)
        draws = not only_needs_predictions(self.scorer)
        with seeded(fit.learner, self._seed(fold), _number(candidate.key), others_draw=draws):
            return self._finish(fit, job, effort)

    def _finish(self, fit: Fit, job: Job, effort: Effort) -> list[Result]:
        fold = job.steps[0].fold
        return [self._result(fit, fit.model, fold, self._fit(fit, fold, job.context))]

    def _fit(self, fit: Fit, fold: int, context: Any = None) -> float:
        started = perf_counter()
        with self.task.fit(context, fit.learner, fit.X, fit.y, self.folds[fold][0]):
            fit_interruptibly(fit.learner, *_present(fit.X, fit.y), **fit.params)
        if not (self.return_train_score and fit.learner is fit.model):
            fit.X = None  # scoring needs the room
        return perf_counter() - started

    def _preview(self, job: Job) -> Result:
        """The result on the last of ``folds``, a subsample. Failing there is no failure."""
        [result] = self.run(Job([replace(job.steps[0], fold=len(self.folds) - 1)], job.context))
        return Result(fit_time=result.fit_time) if result.error else result

    def _prepare(self, job: Job) -> Fit:
        candidate, fold = job.steps[0].candidate, job.steps[0].fold
        model, params = self._unfitted(candidate, fold)
        # Callbacks are owed every step's events.
        if shares_prefixes(model, candidate.key, params) and not (
            job.context or any(map(has_callbacks, parts_of(model)))
        ):
            with suppress(CannotShare):
                return self._after_prefix(model, candidate.key, fold, params)
            model, params = self._unfitted(candidate, fold)
        started, train = perf_counter(), self.folds[fold][0]
        X, y = self._rows(model, train), self._labels(train)
        return Fit(model, model, X, y, None, params, Result(fit_time=perf_counter() - started))

    def _unfitted(self, candidate: Candidate, fold: int) -> tuple[Any, dict[str, Any]]:
        params = own_copy(take_method_params(self.X, self.fit_params, self.folds[fold][0]))
        if (template := self._templates.get(candidate.key)) is not None:
            return copy(template), params
        model = configure(self.estimator, candidate.params)
        # Any other scorer may look at the model's class.
        if only_needs_predictions(self.scorer):
            use_twins(model)
        # Cloning takes as long as a tiny fit. Where every setting is plain, a copy is the same.
        if isinstance(model, BaseEstimator) and all(map(is_plain, vars(model).values())):
            if len(self._templates) >= _MOST_TEMPLATES:
                self._templates.clear()
            self._templates[candidate.key] = copy(model)
        return model, params

    def _after_prefix(self, pipeline: Any, key: Key, fold: int, params: dict[str, Any]) -> Fit:
        prefix = self._fitted_prefix(pipeline, key, fold, params)
        # Neither a step that works in place nor one that keeps state may reach the next candidate.
        X, y, X_test = copy_of((prefix.train, prefix.labels, prefix.test))
        steps = copy_of(prefix.steps) if X_test is None else prefix.steps
        name, last = pipeline.steps[-1]
        params = step_params(pipeline, params, name, "fit")
        pipeline.steps[: len(steps)] = steps
        shared = Result(
            fit_time=prefix.fit_time,
            score_time=0.0 if X_test is None else prefix.score_time,
            bulky=prefix.n_bytes * len(self.folds) > memory_limit(),
        )
        return Fit(pipeline, last, X, y, X_test, params, shared)

    def _fitted_prefix(self, pipeline: Any, key: Key, fold: int, params: dict[str, Any]) -> Prefix:
        train, test = self.folds[fold]
        pairwise = get_tags(pipeline).input_tags.pairwise
        keys = [(pairwise, *one) for one in prefix_keys(pipeline, key)]
        remaining, to_fit, prefix = [*keys], [], None
        while remaining and not (prefix := self.cache.get(fold, remaining[-1])):
            to_fit.append(remaining.pop())
        if prefix is CannotShare or not keys:
            raise CannotShare
        if prefix is None:
            X_train = self._rows(pipeline, train)
            X_test = self._rows(pipeline, test, train)
            alone = self._scores_last_step_alone()
            prefix = Prefix([], X_train, self._labels(train), X_test if alone else None)
        once = (
            not (self.return_train_score or named_scorers(self.scorer)) and prefix.test is not None
        )
        for one in reversed(to_fit):
            _, index, settings = one
            try:
                with seeded(pipeline.steps[index][1], self._seed(fold, index), _number(settings)):
                    prefix = prefix.extended(pipeline, index, params, applied_once=once)
            except CannotShare:
                self.cache.put(fold, keys[-1], CannotShare, 0, keys)
                raise
            self.cache.put(fold, one, prefix, prefix.n_bytes, keys)
        return prefix

    def _result(self, fit: Fit, model: Any, fold: int, fit_time: float) -> Result:
        train, test = self.folds[fold]
        started = perf_counter()
        result = Result(fit_time=fit.shared.fit_time + fit_time, bulky=fit.shared.bulky)
        if fit.X_test is None:
            rows = self._rows(model, test, train)
            result.test = self._score(model, rows, test, result)
        else:
            result.test = self._score(model.steps[-1][1], copy_of(fit.X_test), test, result)
        result.score_time = fit.shared.score_time + perf_counter() - started
        if self.return_train_score:
            rows = self._rows(model, train) if fit.X is None else fit.X
            result.train = self._score(model, rows, train, result)
        return result

    def _seed(self, *stream: int) -> tuple[int, ...] | None:
        return None if self.seed is None else (self.seed, len(stream), *stream)

    def _scores_last_step_alone(self) -> bool:
        # Routed metadata may be meant for a transformer, which only the Pipeline knows.
        routed = self.score_params and self._config["enable_metadata_routing"]
        return only_needs_predictions(self.scorer) and not routed

    def _rows(self, model: Any, rows: Any, train: Any = None) -> Any:
        if type(self.X) is np.ndarray and not get_tags(model).input_tags.pairwise:
            return self.X[rows]
        return split_rows(model, self.X, None, rows, train)[0]

    def _labels(self, rows: Any) -> Any:
        if type(self.y) is np.ndarray:  # the general way is slow beside a tiny fit
            return self.y[rows]
        return None if self.y is None else take(self.y, rows)

    def _score(self, model: Any, X: Any, rows: Any, result: Result) -> Scores:
        params = take_method_params(self.X, self.score_params, rows)
        scores = self.scorer(model, *_present(X, self._labels(rows)), **params)
        if not isinstance(scores, Mapping):
            return _as_float(scores)
        # A multi-metric scorer reports a metric that raised as the text of its error.
        errors = [score for score in scores.values() if isinstance(score, str)]
        result.error = result.error or next(iter(errors), None)
        return {name: _as_float(s) for name, s in scores.items() if not isinstance(s, str)}


def _number(key: Key) -> int:
    return crc32(repr(key).encode())


def _present(X: Any, y: Any) -> tuple[Any, ...]:
    return (X,) if y is None else (X, y)


def _as_float(score: Any) -> float:
    number = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(number, Number) and not hasattr(number, "__float__"):
        raise ValueError(f"scoring must return a number, got {score!r} instead.")
    return float(number)  # type: ignore[arg-type]
