"""This package's own estimators."""

from typing import Any

from scipy.stats import loguniform

from sk_metaopt.search._models.family import (
    UNLIMITED,
    Family,
)
from sk_metaopt.search._models.table import Table
from sk_metaopt.search._spaces.dimensions import Meaning
from sk_metaopt.search._spaces.distributions import logint


class Profiles(Family):
    package = "sk_metaopt"
    classes = ("EMPFeatures",)

    def ranges(self, table: Table) -> dict[str, Any]:
        bands = table.n_features
        return {
            # Few values, so that candidates share their features and their kernels.
            "n_components": sorted({min(n, bands) for n in (5, 10, 20, 30)}),
            "n_profile_components": sorted({min(n, bands) for n in (0, 3, 5, 10, 20, 30)}),
            "radii": [(1, 2), (2, 4), (2, 4, 6), (2, 4, 6, 8)],
        }


class Vote(Family):
    package = "sk_metaopt"
    classes = ("SpatialVote",)

    def ranges(self, table: Table) -> dict[str, Any]:
        return {"radius": [0, 2, 4, 6, 9], "edge_tolerance": [0.5, 1.0, 2.0, None]}

    def meanings(self, table: Table) -> dict[str, Meaning]:
        return {"edge_tolerance": Meaning({None: UNLIMITED})}


class WaveletNetwork(Family):
    package = "sk_metaopt"
    classes = ("BaseWNN",)

    def ranges(self, table: Table) -> dict[str, Any]:
        return {
            "n_wavelons": logint(2, min(max(table.n_rows // 20, 8), 128)),
            "alpha": loguniform(1e-6, 1),
        }

    def portfolio(self) -> str | None:
        return "wavelet_network"


class ConvolutionalNetwork(Family):
    package = "sk_metaopt"
    classes = ("CNNClassifier",)

    def ranges(self, table: Table) -> dict[str, Any]:
        return {"learning_rate": loguniform(3e-4, 3e-2)}
