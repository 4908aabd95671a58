"""Candidates, the steps that score them, and what is known of each so far."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from math import isfinite, nan
from typing import Any, Literal

import numpy as np

# Names and value tokens. Two candidates with one key are the same configuration.
type Key = tuple[tuple[str, str], ...]
# A number, or a number for each metric.
type Scores = float | dict[str, float]


@dataclass(frozen=True)
class Sizes:
    """A parameter that is left open, to be settled on one of these values by the fits."""

    name: str
    ladder: tuple[int, ...]
    # It is only to be compared with others, by a quick fit that is not one of the space.
    is_sketch: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    position: np.ndarray
    params: dict[str, Any]
    key: Key
    sizes: Sizes | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """A candidate on one fold. ``resource`` says with how much effort; None is a full fit."""

    candidate: Candidate
    fold: int = 0
    resource: Hashable = None

    @property
    def key(self) -> Hashable:
        return self.candidate.key, self.fold, self.resource


@dataclass(slots=True)
class Result:
    """A step's scores and cost. Times are those of a fit on its own, however much was shared."""

    test: Scores | None = None
    train: Scores | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str | None = None
    # The worker was ended, by a crash or for taking too long.
    lost: bool = False
    # Seconds into the search at which it came.
    elapsed: float = 0.0
    exception: Exception | None = None
    # What the step shares with others is too large to be kept for every fold at once.
    bulky: bool = False
    # For each size that was scored: the size, its scores, and the seconds of fitting up to it.
    curve: list[Any] | None = None

    @property
    def seconds(self) -> float:
        return self.fit_time + self.score_time


@dataclass(eq=False, slots=True)
class Trial:
    number: int
    candidate: Candidate
    fold_order: list[int]
    # Scouts run before any trial is given all its folds.
    is_scout: bool = False
    # The steering metric on each fold; NaN where it has not run or has failed.
    scores: np.ndarray = field(init=False)
    results: dict[int, Result] = field(default_factory=dict)
    status: Literal["running", "stopped", "complete", "failed"] = "running"
    revived: bool = False
    error: str | None = None
    # Its result on a subsample, and what that suggests of its score on all the rows.
    preview: Result | None = None
    preview_score: float = nan
    guess: float = nan
    # For each fold, the result and the steering metric at each size.
    curves: dict[int, dict[int, tuple[Result, float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scores = np.full(len(self.fold_order), nan)

    @property
    def folds_left(self) -> list[int]:
        return [fold for fold in self.fold_order if fold not in self.results]

    @property
    def has_run(self) -> bool:
        return bool(self.results or self.preview)

    @property
    def has_all_folds(self) -> bool:
        return len(self.results) == len(self.fold_order)

    def record(self, fold: int, result: Result, score: Callable[[Result], float]) -> None:
        if result.curve and self.candidate.sizes:
            self._settle(fold, result, score)
        else:
            self._set(fold, result, score(result))

    def _set(self, fold: int, result: Result, score: float) -> None:
        if isfinite(score):
            self.scores[fold] = score
        else:
            self.error = self.error or result.error or f"The score was non-finite: {score}."
        self.results[fold] = result

    def _settle(self, fold: int, result: Result, score: Callable[[Result], float]) -> None:
        """Take the size that does best over the folds so far; of equals, the smallest."""
        assert result.curve and self.candidate.sizes
        points = {
            n: replace(result, test=test, fit_time=t, curve=None) for n, test, t in result.curve
        }
        self.curves[fold] = {size: (point, score(point)) for size, point in points.items()}
        curves = self.curves.values()
        common = [size for size in points if all(size in curve for curve in curves)]
        totals = [sum(curve[size][1] for curve in curves) for size in common]
        best = common[int(np.nan_to_num(totals, nan=-np.inf).argmax())]
        for one, curve in self.curves.items():
            self._set(one, *curve[best])
        params = self.candidate.params | {self.candidate.sizes.name: best}
        self.candidate = replace(self.candidate, params=params)
