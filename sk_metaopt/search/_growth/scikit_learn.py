"""scikit-learn's forests and boosters, which grow by warm starts."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from sk_metaopt._compat import has_stopped_early, keep_boosting_rounds
from sk_metaopt.search._growth.base import Ensemble, Growth


class _WarmStarted(Ensemble):
    def cut(self, model: Any, size: int) -> None:
        model.estimators_, model.n_estimators = model.estimators_[:size], size

    def grow(self, growth: Growth) -> None:
        model, has_stopped = growth.model, False
        for size in growth.sizes:
            if not has_stopped:
                setattr(model, self.parameter, size)
                with warnings.catch_warnings():
                    # It is meant for warm starts on other data.
                    warnings.filterwarnings("ignore", "class_weight presets")
                    model.fit(growth.X, growth.y, **growth.params)
                model.warm_start, has_stopped = True, self._has_stopped(model)
            if growth.watch(size, model):
                break

    def _has_stopped(self, model: Any) -> bool:
        return False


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


class HistogramBoosting(_WarmStarted):
    parameter = "max_iter"
    # Each warm start bins the data and predicts it again.
    step, smallest = 1.8, 16

    def cut(self, model: Any, size: int) -> None:
        keep_boosting_rounds(model, size)

    def _has_stopped(self, model: Any) -> bool:
        return has_stopped_early(model)
