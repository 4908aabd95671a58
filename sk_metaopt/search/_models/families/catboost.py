"""CatBoost."""

import sys
from typing import Any, ClassVar

from scipy.stats import loguniform, randint

from sk_metaopt.search._evaluators.parts import parts_of
from sk_metaopt.search._models.family import Family
from sk_metaopt.search._models.table import Table
from sk_metaopt.search._spaces.dimensions import Meaning
from sk_metaopt.search._spaces.distributions import logint


class CatBoost(Family):
    package = "catboost"
    classes = ("CatBoost",)
    size = "iterations"
    aliases: ClassVar = {
        "iterations": ("n_estimators", "num_boost_round", "num_trees"),
        "learning_rate": ("eta",),
        "depth": ("max_depth",),
        "l2_leaf_reg": ("reg_lambda",),
        "random_strength": (),
    }

    def ranges(self, table: Table) -> dict[str, Any]:
        return {
            "iterations": logint(20, 2000),
            "learning_rate": loguniform(0.01, 0.3),
            "depth": randint(3, 11 if table.n_rows > 5000 else 9),
            "l2_leaf_reg": loguniform(0.3, 30),
            "random_strength": loguniform(0.05, 10),
        }

    def equivalents(self) -> dict[str, Any]:
        # CatBoost chooses the learning rate from the data, unless that or l2_leaf_reg is given.
        defaults = {"iterations": 1000, "depth": 6, "random_strength": 1.0}
        if self.own("learning_rate") is not None:
            defaults["l2_leaf_reg"] = 3.0
        return {name: value for name, value in defaults.items() if self.own(name) is None}

    def meanings(self, table: Table) -> dict[str, Meaning]:
        return {"learning_rate": Meaning({None: 0.05}), "l2_leaf_reg": Meaning({None: 3})}

    def portfolio(self) -> str | None:
        return "catboost"

    def has_parameter(self, name: str) -> bool:
        return False  # Its constructors name all that there are.


def drop_unset(model: Any) -> None:
    """CatBoost's ``set_params`` keeps a None that its constructor drops, which breaks ``clone``."""
    if catboost := sys.modules.get("catboost"):
        for part in parts_of(model):
            if isinstance(part, catboost.CatBoost):
                part._init_params = {k: v for k, v in part._init_params.items() if v is not None}
