"""Score one fit of an ensemble at several sizes."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from sk_metaopt.search._engine.fits import Job
from sk_metaopt.search._engine.trial import Result, Scores
from sk_metaopt.search._evaluators.effort import Effort
from sk_metaopt.search._evaluators.folds import Fit, FoldEvaluator
from sk_metaopt.search._evaluators.parts import own_copy
from sk_metaopt.search._evaluators.prefixes import copy_of, is_pipeline
from sk_metaopt.search._growth import family_of, size_parameter
from sk_metaopt.search._growth.base import Ensemble, Growth


@dataclass(eq=False)
class CurveEvaluator(FoldEvaluator):
    """Also runs a step that has several sizes, and a job of steps that differ in size alone."""

    _checked_stand_ins: set[str] = field(default_factory=set)

    def _finish(self, fit: Fit, job: Job, effort: Effort) -> list[Result]:
        first = job.steps[0]
        if effort.sizes:
            return [self._curve(fit, first.fold, effort)]
        if len(job.steps) == 1:
            return super()._finish(fit, job, effort)
        found = size_parameter(self.estimator, first.candidate.params, ())
        assert found
        sizes = [step.candidate.params[found[0]] for step in job.steps]
        return self._cuts(fit, first.fold, sizes, self._fit(fit, first.fold))

    def _cuts(self, fit: Fit, fold: int, sizes: Sequence[int], fit_time: float) -> list[Result]:
        """The results of a fitted ensemble at each of ``sizes``, in descending order."""
        ensemble = _last_step(fit.model)
        family, results = family_of(ensemble), []
        for size in sizes:
            family.cut(ensemble, size)
            fresh = replace(
                fit,
                model=copy(fit.model) if is_pipeline(fit.model) else fit.model,
                X=copy_of(fit.X),
            )
            if is_pipeline(fit.model) and fit.X_test is None:
                # Steps may keep state, or work in place. One that cannot be copied is trusted.
                steps = [(name, own_copy(step)) for name, step in fit.model.steps[:-1]]
                fresh.model.steps = [*steps, fit.model.steps[-1]]
            results.append(self._result(fresh, fresh.model, fold, fit_time * size / sizes[0]))
        return results

    def _curve(self, fit: Fit, fold: int, effort: Effort) -> Result:
        """One fit, scored at several sizes."""
        ensemble, sizes = _last_step(fit.model), effort.sizes
        family = family_of(ensemble)
        if effort.is_preview:
            family.hasten(ensemble)
        alone = fit.learner is ensemble and (ensemble is fit.model or fit.X_test is not None)
        if alone and (effort.grows or effort.seconds < inf or family.has_stand_ins):
            points = self._grown(fit, fold, effort, family)
            sizes = sizes[: len(points)]
            if family.has_stand_ins and not self._stand_ins_hold(fit, fold, points[-1]):
                points = self._cuts(fit, fold, sizes[::-1], points[-1].fit_time)[::-1]
        else:
            ensemble.set_params(**{family.parameter: sizes[-1]})
            points = self._cuts(fit, fold, sizes[::-1], self._fit(fit, fold))[::-1]
        curve = [[size, one.test, one.fit_time] for size, one in zip(sizes, points, strict=True)]
        return replace(points[-1], curve=curve)

    def _grown(self, fit: Fit, fold: int, effort: Effort, family: Ensemble) -> list[Result]:
        train, test = self.folds[fold]
        X_test = self._rows(fit.model, test, train) if fit.X_test is None else fit.X_test
        points: list[Result] = []
        scores: list[float] = []
        started, scoring = perf_counter(), 0.0

        def watch(size: int, model: Any) -> bool:
            nonlocal scoring
            now = perf_counter()
            points.append(point := Result(fit_time=fit.shared.fit_time + now - started - scoring))
            # A stand-in may not suit the booster's output, which the check afterwards finds out.
            with suppress(*[Exception] * family.has_stand_ins):
                point.test = self._score(model, X_test, test, point)
            point.score_time = perf_counter() - now
            scoring += point.score_time
            scores.append(_steering(point.test, effort.metric))
            return effort.has_grown_enough(scores, perf_counter() - started)

        family.grow(Growth(fit.learner, fit.X, fit.y, fit.params, X_test, effort.sizes, watch))
        return points

    def _stand_ins_hold(self, fit: Fit, fold: int, last: Result) -> bool:
        """Whether a stand-in scored as the booster does, which depends on its kind of output."""
        settings = fit.learner.get_params().items()
        kind = repr(
            [
                type(fit.learner),
                *(one for one in settings if isinstance(one[1], str | bool) or callable(one[1])),
            ]
        )
        if kind not in self._checked_stand_ins:
            real = self._result(fit, fit.model, fold, 0.0)
            if last.error or last.test is None or not _are_close(real.test, last.test):
                return False
            self._checked_stand_ins.add(kind)
        return True


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if is_pipeline(model) else model


def _steering(scores: Scores | None, metric: str | None) -> float:
    if isinstance(scores, dict):
        scores = scores.get(metric) if metric else next(iter(scores.values()), None)
    return -inf if scores is None or np.isnan(scores) else scores


def _are_close(one: Any, other: Any) -> bool:
    pairs = [(one[k], other[k]) for k in one] if isinstance(one, dict) else [(one, other)]
    return all(np.isclose(*pair, rtol=1e-6, atol=0) for pair in pairs)
