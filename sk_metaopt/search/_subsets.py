"""Subsets of columns as a search space, and how one is scored."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import comb, inf
from typing import Any

import numpy as np

from sk_metaopt._compat import take
from sk_metaopt.search._folds import FoldEvaluator, FoldResult, Task
from sk_metaopt.search._relevance import rank_columns
from sk_metaopt.search._space import Candidate


class SubsetSpace:
    """A column is in if its coordinate is above one half, or among the highest that fit."""

    def __init__(self, X: Any, y: Any, sizes: range, penalty: float, classes: bool) -> None:
        self.n_dimensions = X.shape[1]
        self.sizes = sizes
        self.penalty = penalty
        self._data = X, y, classes
        self.size: float = 0
        for size in sizes:
            self.size += comb(self.n_dimensions, size)
            if self.size > 1e9:
                self.size = inf
                break

    @cached_property
    def rankings(self) -> list[np.ndarray]:
        """A few opinions on the order of the columns, best first."""
        return rank_columns(*self._data, n_wanted=self.sizes[-1])

    def describe(self) -> Any:
        return {"sizes": [self.sizes[0], self.sizes[-1]], "penalty": float(self.penalty)}

    def masks(self, positions: np.ndarray) -> np.ndarray:
        masks = positions > 0.5
        sizes = masks.sum(axis=1)
        allowed = sizes.clip(self.sizes[0], self.sizes[-1])
        if (misfits := sizes != allowed).any():
            ranks = np.argsort(-positions[misfits], axis=1, kind="stable").argsort(axis=1)
            masks[misfits] = ranks < allowed[misfits, None]
        return masks

    def decode(self, position: np.ndarray) -> Candidate:
        mask = self.masks(position[None])[0]
        # No Pipeline step has this name, so fitted steps are never shared between subsets.
        key = (("__columns", np.packbits(mask).tobytes().hex()),)
        return Candidate(position, {"columns": tuple(np.flatnonzero(mask).tolist())}, key)

    def candidate(self, columns: Any) -> Candidate:
        position = np.zeros(self.n_dimensions)
        position[columns] = 1
        return self.decode(position)

    def features(self, positions: np.ndarray) -> list[np.ndarray]:
        return [self.masks(positions).astype(float)]

    def __iter__(self) -> Iterator[Candidate]:
        for size in self.sizes:
            for columns in combinations(range(self.n_dimensions), size):
                yield self.candidate(list(columns))


class SubsetEvaluator(FoldEvaluator):
    """The estimator and the scorer both see the candidate's columns alone."""

    def __init__(self, *args: Any, penalty: float = 0.0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._penalty = penalty

    def _fit_and_score(self, task: Task) -> list[FoldResult]:
        columns = list(task.candidate.params["columns"])
        narrowed = replace(self, X=take(self.X, columns, axis=1))
        unchanged = Task(replace(task.candidate, params={}), task.fold)
        [result] = FoldEvaluator._fit_and_score(narrowed, unchanged)
        if not isinstance(result.test, float):
            raise TypeError(f"Selection needs a single score, and scoring gave {result.test}.")
        return [replace(result, test=result.test - self._penalty * len(columns))]
