"""Multi-layer perceptrons."""

from collections.abc import Mapping
from typing import Any

from scipy.stats import loguniform

from sk_metaopt.search._models.family import Family
from sk_metaopt.search._models.table import Table


class MLP(Family):
    classes = ("BaseMultilayerPerceptron",)

    def ranges(self, table: Table) -> dict[str, Any]:
        layers = [(32,), (100,), (256,), (64, 64), (128, 128)]
        ranges = {
            "hidden_layer_sizes": layers + [(256, 256)] * (table.n_rows > 5000),
            "alpha": loguniform(1e-6, 10),
        }
        if self.own("solver") != "lbfgs":
            ranges["learning_rate_init"] = loguniform(2e-4, 3e-2)
        return ranges

    def start(self, stored: Mapping[str, Any], table: Table) -> dict[str, Any]:
        return {**stored, "hidden_layer_sizes": tuple(stored["hidden_layer_sizes"])}

    def portfolio(self) -> str | None:
        return "mlp"
