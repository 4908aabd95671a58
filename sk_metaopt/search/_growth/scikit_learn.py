"""scikit-learn's forests and boosters."""

import warnings
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from sk_metaopt._compat import StagedBooster, fit_by_rounds, keep_boosting_rounds
from sk_metaopt.search._growth.base import Ensemble, Growth


class _WarmStarted(Ensemble):
    def cut(self, model: Any, size: int) -> None:
        model.estimators_, model.n_estimators = model.estimators_[:size], size

    def grow(self, growth: Growth) -> None:
        model = growth.model
        for size in growth.sizes:
            model.n_estimators = size
            with warnings.catch_warnings():
                # It is meant for warm starts on other data.
                warnings.filterwarnings("ignore", "class_weight presets")
                model.fit(growth.X, growth.y, **growth.params)
            model.warm_start = True
            if growth.watch(size, model):
                break


class Forest(_WarmStarted):
    step, smallest = 2.0, 8
    learns = False

    def outlook(self, sizes: Sequence[int], scores: np.ndarray, most: int) -> float:
        # The error of an average falls with one over the number of its members.
        slope = (scores[-1] - scores[0]) / (1 / sizes[0] - 1 / sizes[-1])
        return float(scores[-1] + slope * (1 / sizes[-1] - 1 / most))


class Boosting(_WarmStarted):
    step = 1.5
    # Its own early stopping forgets its count at a warm start.
    grows_only_with = {"n_iter_no_change": [None]}  # noqa: RUF012


class HistogramBoosting(Ensemble):
    """It is watched within one fit, since a warm start bins and predicts all the rows again."""

    parameter = "max_iter"
    has_stand_ins = True

    def cut(self, model: Any, size: int) -> None:
        keep_boosting_rounds(model, size)

    def grow(self, growth: Growth) -> None:
        model, sizes = growth.model, deque(growth.sizes)
        staged = StagedBooster(model, growth.X_test)

        def ends_at_next_size() -> bool:
            size = sizes.popleft()
            if growth.watch(size, staged.at(size)):
                sizes.clear()
            return not sizes

        model.set_params(max_iter=sizes[-1])
        fit_by_rounds(
            model,
            lambda: model.fit(growth.X, growth.y, **growth.params),
            lambda: model.n_iter_ == sizes[0] and ends_at_next_size(),
        )
        # What is left is the last size, or lies past its own early stopping.
        while sizes:
            ends_at_next_size()
