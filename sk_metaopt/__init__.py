"""scikit-learn tuning estimators driven by interchangeable swarm optimizers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sk_metaopt.cnn import SwarmArchitectureSearchCNN
    from sk_metaopt.hyperspectral import EMPFeatures
    from sk_metaopt.optimizers import minimize
    from sk_metaopt.search import IOOASearchCV, MetaheuristicFeatureSelector, MetaheuristicSearchCV
    from sk_metaopt.wavelet import MetaheuristicWNNClassifier, MetaheuristicWNNRegressor

__version__ = "0.1.0"

__all__ = [
    "EMPFeatures",
    "IOOASearchCV",
    "MetaheuristicFeatureSelector",
    "MetaheuristicSearchCV",
    "MetaheuristicWNNClassifier",
    "MetaheuristicWNNRegressor",
    "SwarmArchitectureSearchCNN",
    "minimize",
]

# Subpackages load on first use, so that nobody pays for a part that they do not call.
_SUBPACKAGE_OF = {
    "EMPFeatures": "hyperspectral",
    "IOOASearchCV": "search",
    "MetaheuristicFeatureSelector": "search",
    "MetaheuristicSearchCV": "search",
    "MetaheuristicWNNClassifier": "wavelet",
    "MetaheuristicWNNRegressor": "wavelet",
    "SwarmArchitectureSearchCNN": "cnn",
    "minimize": "optimizers",
}


def __getattr__(name: str) -> Any:
    if name not in _SUBPACKAGE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_SUBPACKAGE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
