"""Principal components."""

from collections.abc import Mapping
from typing import Any

from scipy.stats import uniform

from sk_metaopt.search._models.family import Family
from sk_metaopt.search._models.table import Table
from sk_metaopt.search._spaces.dimensions import Meaning
from sk_metaopt.search._spaces.distributions import logint


class PCA(Family):
    classes = ("PCA", "TruncatedSVD")

    def ranges(self, table: Table) -> dict[str, Any]:
        if not table.is_measured:  # Only a share of the variance suits any number of columns.
            takes_shares = self.own("svd_solver") in ("auto", "full", "covariance_eigh")
            return {"n_components": uniform(0.5, 0.499)} if takes_shares else {}
        # ARPACK cannot keep every component, and a fold may train on half of the rows.
        arpack = table.is_sparse or "arpack" in (self.own("svd_solver"), self.own("algorithm"))
        most = max(min(table.n_features - arpack, table.n_rows // 2 - 1, 500), 1)
        return {"n_components": logint(max(most // 20, 1), most)}

    def meanings(self, table: Table) -> dict[str, Meaning]:
        width = table.n_features
        return {"n_components": Meaning({None: width}, width)}

    def portfolio(self) -> str | None:
        return "pca"

    def units(self, table: Table) -> dict[str, float]:
        return {"n_components": table.n_features}

    def start(self, stored: Mapping[str, Any], table: Table) -> dict[str, Any]:
        return {"n_components": max(round(super().start(stored, table)["n_components"]), 1)}
