"""Support vector machines with a kernel."""

from typing import Any

from scipy.stats import loguniform, uniform
from sklearn.base import is_classifier

from sk_metaopt.search._models.family import Family
from sk_metaopt.search._models.table import Table
from sk_metaopt.search._spaces.dimensions import Meaning


class SVM(Family):
    classes = ("SVC", "SVR", "NuSVC", "NuSVR")

    def ranges(self, table: Table) -> dict[str, Any]:
        kernel, units = self.own("kernel"), self.units(table)
        C, gamma = units["C"], units["gamma"]
        # Other kernels have no bound, and with a large C their fits take very long.
        low, high = (0.1, 1000) if kernel == "rbf" else (1e-3, 10)
        ranges = {"C": loguniform(low * C, high * C), "nu": uniform(0.05, 0.65)}
        if kernel in ("rbf", "sigmoid"):
            ranges["gamma"] = loguniform(gamma / 100, gamma * 30)
        if kernel == "poly":  # There gamma only repeats what C and coef0 do.
            ranges |= {"degree": [2, 3, 4], "coef0": uniform(0, 2)}
        if self.is_a("SVR"):
            ranges["epsilon"] = loguniform(units["epsilon"] / 200, units["epsilon"] / 2)
        return ranges

    def meanings(self, table: Table) -> dict[str, Meaning]:
        scale = self.units(table)["gamma"]
        return {"gamma": Meaning({"scale": scale, "auto": 1 / table.n_features})}

    def units(self, table: Table) -> dict[str, float]:
        spread = 1.0 if is_classifier(self.model) else table.target_spread
        C = spread / table.column_variance if self.own("kernel") == "linear" else spread
        return {"C": C, "epsilon": spread, "gamma": 1 / (table.n_features * table.variance)}

    def portfolio(self) -> str | None:
        if self.own("kernel") != "rbf":
            return None
        return "svc" if is_classifier(self.model) else "svr"
