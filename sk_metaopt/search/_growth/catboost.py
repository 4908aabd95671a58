"""CatBoost, which shows its output for the test rows to a metric of the caller's."""

import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from sk_metaopt._compat import count_rows
from sk_metaopt.search._growth.base import Ensemble, Growth

_STOPPING = "early_stopping_rounds od_type od_wait od_pval use_best_model eval_fraction"
_RESCALING = "model_shrink_rate monotone_constraints langevin posterior_sampling"
_ALIASES = "eta num_boost_round num_trees"


class CatBoost(Ensemble):
    has_stand_ins = True
    # Below this, it chooses quicker settings of its own.
    least_nested = 200
    only_with = {  # noqa: RUF012
        "task_type": (None, "CPU"),
        "counter_calc_method": (None, "SkipTest"),
        **dict.fromkeys(f"{_STOPPING} {_RESCALING} {_ALIASES} save_snapshot".split(), (None,)),
    }

    def __init__(self, parameter: str = "iterations") -> None:
        self.parameter = parameter

    def as_set(self, settings: dict[str, Any]) -> Ensemble:
        return self if settings.get("n_estimators") is None else CatBoost("n_estimators")

    def is_nested(self, settings: dict[str, Any], growing: bool) -> bool:
        # Without a learning rate, it takes one that depends on the size.
        return settings.get("learning_rate") is not None and super().is_nested(settings, growing)

    def cut(self, model: Any, size: int) -> None:
        model.shrink(min(size, model.tree_count_))

    def grow(self, growth: Growth) -> None:
        model, sizes, size = growth.model, set(growth.sizes), 1
        outputs: list[np.ndarray] = []

        class Keeping:
            def is_max_optimal(self) -> bool:
                return True

            def get_final_error(self, error: float, weight: float) -> float:
                return error

            def evaluate(self, approxes: Any, target: Any, weight: Any) -> tuple[float, float]:
                # It is called for the training rows, and then for the test rows.
                if size in sizes:
                    outputs[:] = [np.array(approxes).T]
                return 0.0, 1.0

        def after_iteration(_: Any) -> bool:
            nonlocal size
            size += 1
            if size - 1 not in sizes:
                return True
            output = _as_predicted(outputs[0], growth.classes is not None)
            return not growth.show(size - 1, output)

        # The test rows' own labels stay unknown to the fit.
        labels = np.asarray(growth.y)[np.arange(count_rows(growth.X_test)) % len(growth.y)]
        watching = {"eval_metric": Keeping(), "use_best_model": False, "metric_period": 1}
        model.set_params(**{self.parameter: growth.sizes[-1]}, **watching)
        with warnings.catch_warnings():
            # It would like to compile the metric.
            warnings.filterwarnings("ignore", "Failed to (import numba|optimize method)")
            model.fit(
                growth.X,
                growth.y,
                **growth.params,
                eval_set=(growth.X_test, labels),
                callbacks=[SimpleNamespace(after_iteration=after_iteration)],
            )


def _as_predicted(raw: np.ndarray, classifies: bool) -> np.ndarray:
    if raw.shape[1] == 1:
        return expit(raw[:, 0]) if classifies else raw[:, 0]
    return softmax(raw, axis=1) if classifies else raw
