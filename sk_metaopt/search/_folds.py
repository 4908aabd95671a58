"""Fit and score candidates on one fold. This is all that a worker does."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Number
from time import perf_counter
from traceback import format_exc
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from sk_metaopt._compat import only_needs_predictions, split_rows, take, take_method_params
from sk_metaopt._interrupt import fit_interruptibly
from sk_metaopt.search._ensembles import first_members
from sk_metaopt.search._prefixes import (
    Prefix,
    PrefixCache,
    prefix_keys,
    shares_prefixes,
    step_params,
)
from sk_metaopt.search._seeding import seed_global, seeds_for, unseeded_parameters
from sk_metaopt.search._space import Candidate, Key, configure

# A number, or a number for each metric.
Scores = float | dict[str, float]


@dataclass(slots=True)
class FoldResult:
    """Times are those of a fit on its own, however much of the work was shared."""

    test: Scores | None = None
    train: Scores | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str | None = None
    exception: Exception | None = None
    # The worker was ended, by a crash or for taking too long.
    lost: bool = False


def lost(reason: str) -> list[FoldResult]:
    return [FoldResult(error=reason, lost=True)]


@dataclass(frozen=True, eq=False)
class Task:
    """One fit. With ``sizes`` it is scored at each of those ensemble sizes, the largest first."""

    candidate: Candidate
    fold: int
    sizes: tuple[int, ...] = ()


@dataclass(eq=False)
class FoldEvaluator:
    estimator: Any
    X: Any
    y: Any
    folds: Sequence[tuple[Any, Any]]
    scorer: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    return_train_score: bool
    keep_exceptions: bool
    seed: int
    _config: dict[str, Any] = field(default_factory=get_config)
    _warning_filters: list[Any] = field(default_factory=lambda: list(warnings.filters))
    _prefixes: PrefixCache = field(default_factory=PrefixCache)
    _unseeded: dict[Key, list[str]] = field(default_factory=dict)

    @contextmanager
    def callers_settings(self) -> Iterator[None]:
        """Bring the caller's scikit-learn configuration and warning filters to a worker."""
        with config_context(**self._config), warnings.catch_warnings():
            warnings.filters[:] = self._warning_filters  # type: ignore[index]
            yield

    def run_on_worker(self, task: Task) -> list[FoldResult]:
        with self.callers_settings():
            return self.run(task)

    def run(self, task: Task) -> list[FoldResult]:
        started = perf_counter()
        try:
            return self._fit_and_score(task)
        except Exception as exception:
            failure = FoldResult(fit_time=perf_counter() - started, error=format_exc())
            failure.exception = exception if self.keep_exceptions else None
            return [failure]

    def _fit_and_score(self, task: Task) -> list[FoldResult]:
        train, test = self.folds[task.fold]
        model = self._unfitted_model(task)
        fit_params = take_method_params(self.X, self.fit_params, train)
        X_test, prefix = None, Prefix([], None, None)
        if shares_prefixes(model, task.candidate.key, fit_params):
            prefix = self._fitted_prefix(model, task.candidate.key, task.fold, fit_params)
            name, last = model.steps[-1]
            fit_params = step_params(model, fit_params, name, "fit")
            started = perf_counter()
            seed_global(self.seed, task.fold)
            # A step may work in place, so it never gets the cached arrays themselves.
            fit_interruptibly(last, deepcopy(prefix.train), self._labels(train), **fit_params)
            model.steps[: len(prefix.steps)] = prefix.steps
            X_test = prefix.test if self._scores_last_step_alone() else None
        else:
            started = perf_counter()
            X_train, y_train = split_rows(model, self.X, None, train)[0], self._labels(train)
            seed_global(self.seed, task.fold)
            fit_interruptibly(model, *_present(X_train, y_train), **fit_params)
        fit_time = perf_counter() - started

        results = []
        for size in task.sizes or [None]:
            started = perf_counter()
            sized = model if size is None else first_members(model, size)
            share = 1 if size is None else size / task.sizes[0]
            result = FoldResult(fit_time=prefix.fit_time + share * fit_time)
            if X_test is None:
                rows = split_rows(model, self.X, None, test, train)[0]
                result.test = self._score(sized, rows, test, result)
            else:
                result.test = self._score(sized.steps[-1][1], deepcopy(X_test), test, result)
                result.score_time = prefix.score_time
            result.score_time += perf_counter() - started
            if self.return_train_score:
                rows = split_rows(model, self.X, None, train)[0]
                result.train = self._score(sized, rows, train, result)
            results.append(result)
        return results

    def _unfitted_model(self, task: Task) -> Any:
        params, key = task.candidate.params, task.candidate.key
        # A candidate's folds arrive close together, so a short memory spares most look-ups.
        if (names := self._unseeded.get(key)) is None:
            if len(self._unseeded) >= 64:
                self._unseeded.clear()
            names = self._unseeded[key] = unseeded_parameters(configure(self.estimator, params))
        return configure(self.estimator, params | seeds_for(names, self.seed, task.fold))

    def _fitted_prefix(
        self, pipeline: Pipeline, key: Key, fold: int, fit_params: dict[str, Any]
    ) -> Prefix:
        train, test = self.folds[fold]
        pairwise = get_tags(pipeline).input_tags.pairwise
        remaining = prefix_keys(pipeline, key)
        to_fit, prefix = [], None
        while remaining and not (prefix := self._prefixes.get((fold, pairwise, remaining[-1]))):
            to_fit.append(remaining.pop())
        if prefix is None:
            X_test = split_rows(pipeline, self.X, None, test, train)[0]
            prefix = Prefix([], split_rows(pipeline, self.X, None, train)[0], X_test)
        for index, settings in reversed(to_fit):
            name, step = pipeline.steps[index]
            X_train, X_test = prefix.train, prefix.test
            if prefix.steps:
                X_train, X_test = deepcopy(X_train), deepcopy(X_test)
            started = perf_counter()
            seed_global(self.seed, fold, index)
            if hasattr(step, "fit_transform"):
                params = step_params(pipeline, fit_params, name, "fit_transform")
                X_train = step.fit_transform(X_train, self._labels(train), **params)
            else:
                params = step_params(pipeline, fit_params, name, "fit")
                X_train = step.fit(X_train, self._labels(train), **params).transform(
                    X_train, **step_params(pipeline, fit_params, name, "transform")
                )
            fitted = perf_counter()
            X_test = step.transform(X_test) if self._scores_last_step_alone() else None
            prefix = Prefix(
                [*prefix.steps, *pipeline.steps[len(prefix.steps) : index + 1]],
                X_train,
                X_test,
                prefix.fit_time + fitted - started,
                prefix.score_time + perf_counter() - fitted,
            )
            self._prefixes.put((fold, pairwise, (index, settings)), prefix, len(self.folds))
        return prefix

    def _scores_last_step_alone(self) -> bool:
        # Routed metadata may be meant for a transformer, which only the Pipeline knows.
        routed = self.score_params and self._config["enable_metadata_routing"]
        return only_needs_predictions(self.scorer) and not routed

    def _labels(self, rows: Any) -> Any:
        if type(self.y) is np.ndarray:  # the general way is slow beside a tiny fit
            return self.y[rows]
        return None if self.y is None else take(self.y, rows)

    def _score(self, model: Any, X: Any, rows: Any, result: FoldResult) -> Scores:
        params = take_method_params(self.X, self.score_params, rows)
        scores = self.scorer(model, *_present(X, self._labels(rows)), **params)
        if not isinstance(scores, Mapping):
            return _as_float(scores)
        # A multi-metric scorer reports a metric that raised as the text of its error.
        errors = [score for score in scores.values() if isinstance(score, str)]
        result.error = result.error or next(iter(errors), None)
        return {name: _as_float(s) for name, s in scores.items() if not isinstance(s, str)}


def _present(X: Any, y: Any) -> tuple[Any, ...]:
    return (X,) if y is None else (X, y)


def _as_float(score: Any) -> float:
    number = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(number, Number) and not hasattr(number, "__float__"):
        raise ValueError(f"scoring must return a number, got {score!r} instead.")
    return float(number)  # type: ignore[arg-type]
