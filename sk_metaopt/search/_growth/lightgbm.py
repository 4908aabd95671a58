"""LightGBM, which keeps its output for the test rows up to date as it grows."""

from typing import Any

import numpy as np

from sk_metaopt._compat import count_rows
from sk_metaopt.search._growth.base import Ensemble, Growth

_ROUNDS = "num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds"
_STOPPING = "early_stopping_round early_stopping_rounds early_stopping n_iter_no_change"


class LightGBM(Ensemble):
    has_stand_ins = True
    only_with = {  # noqa: RUF012
        **dict.fromkeys(["boosting_type", "boosting", "boost"], (None, "gbdt", "goss")),
        **dict.fromkeys(f"{_ROUNDS} num_boost_round max_iter {_STOPPING}".split(), (None,)),
    }

    def cut(self, model: Any, size: int) -> None:
        model.booster_.best_iteration = size

    def grow(self, growth: Growth) -> None:
        from lightgbm import EarlyStopException

        model, sizes, outputs = growth.model, set(growth.sizes), []

        def keep(output: np.ndarray, _: Any) -> tuple[str, float, bool]:
            outputs.append(output.copy())
            return "", 0.0, False

        def after_round(state: Any) -> None:
            if (size := state.iteration + 1) in sizes:
                state.model.eval_valid(keep)
                if growth.show(size, outputs.pop()):
                    raise EarlyStopException(state.iteration, [])

        # The test rows' own labels stay unknown to the fit.
        labels = np.zeros(count_rows(growth.X_test))
        model.set_params(n_estimators=growth.sizes[-1], metric="None")
        watched = {"eval_X": growth.X_test, "eval_y": labels, "callbacks": [after_round]}
        model.fit(growth.X, growth.y, **growth.params, **watched)
