"""XGBoost, which adds only the new rounds when it predicts the same matrix again."""

from typing import Any

from sk_metaopt.search._growth.base import Ensemble, Growth


class XGBoost(Ensemble):
    has_stand_ins = True
    only_with = {  # noqa: RUF012
        "booster": (None, "gbtree"),
        **dict.fromkeys(["early_stopping_rounds", "callbacks", "rate_drop", "one_drop"], (None,)),
    }

    def cut(self, model: Any, size: int) -> None:
        model.get_booster().best_iteration = size - 1

    def grow(self, growth: Growth) -> None:
        from xgboost import DMatrix
        from xgboost.callback import TrainingCallback

        model, sizes = growth.model, set(growth.sizes)
        reading = ("missing", "enable_categorical", "feature_types")
        test = DMatrix(
            growth.X_test, nthread=model.n_jobs, **{one: getattr(model, one) for one in reading}
        )

        class Watching(TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                return epoch + 1 in sizes and growth.show(epoch + 1, model.predict(test))

        model.set_params(n_estimators=growth.sizes[-1], callbacks=[Watching()])
        model.fit(growth.X, growth.y, **growth.params)
