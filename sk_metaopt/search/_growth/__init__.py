"""Ensembles whose size is free: one fit scores every size up to its own."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

from sk_metaopt.search._engine.trial import Candidate, Key
from sk_metaopt.search._evaluators.parts import package_of
from sk_metaopt.search._evaluators.prefixes import is_pipeline
from sk_metaopt.search._growth.base import Ensemble
from sk_metaopt.search._growth.catboost import CatBoost
from sk_metaopt.search._growth.lightgbm import LightGBM
from sk_metaopt.search._growth.scikit_learn import Boosting, Forest, HistogramBoosting
from sk_metaopt.search._growth.xgboost import XGBoost

# By exact class, since a subclass may fit or predict in a way of its own.
_FAMILIES = {
    (package, f"{name}{task}"): family
    for package, name, family in [
        ("sklearn", "RandomForest", Forest()),
        ("sklearn", "ExtraTrees", Forest()),
        ("sklearn", "GradientBoosting", Boosting()),
        ("sklearn", "HistGradientBoosting", HistogramBoosting()),
        ("lightgbm", "LGBM", LightGBM()),
        ("xgboost", "XGB", XGBoost()),
        ("catboost", "CatBoost", CatBoost()),
    ]
    for task in ("Classifier", "Regressor")
}
# Others may bring early stopping, or a model to go on from.
_HARMLESS_FIT_PARAMS = "sample_weight", "groups", "categorical_feature", "cat_features"


def family_of(model: Any) -> Ensemble:
    """The family of a model that has a ``size_parameter``."""
    return _FAMILIES[package_of(model), type(model).__name__].as_set(model.get_params())


def size_parameter(
    estimator: Any, params: Mapping[str, Any], fit_params: Collection[str], *, growing: bool = False
) -> tuple[str, Ensemble] | None:
    """The name that sets the size, if with these settings one fit can serve several sizes."""
    model, prefix = estimator, ""
    if is_pipeline(estimator) and "steps" not in params:
        name, model = estimator.steps[-1]
        model, prefix = params.get(name, model), f"{name}__"
    if (family := _FAMILIES.get((package_of(model), type(model).__name__))) is None:
        return None
    own = {
        name.removeprefix(prefix): one for name, one in params.items() if name.startswith(prefix)
    }
    harmless = all(name.endswith(_HARMLESS_FIT_PARAMS) for name in fit_params)
    settings = model.get_params() | own
    family = family.as_set(settings)
    if harmless and family.is_nested(settings, growing):
        return prefix + family.parameter, family
    return None


def size_families(
    estimator: Any, grid: list[Candidate], fit_params: Collection[str]
) -> list[list[Candidate]]:
    """The groups of candidates that differ in ensemble size alone, each with its largest first."""
    families: dict[Key, dict[int, Candidate]] = {}
    for candidate in grid:
        name, kind = size_parameter(estimator, candidate.params, fit_params) or ("", Ensemble())
        size = candidate.params.get(name)
        if isinstance(size, Integral) and int(size) >= kind.least_nested:
            others = tuple(item for item in candidate.key if item[0] != name)
            families.setdefault(others, {})[int(size)] = candidate
    return [[family[size] for size in sorted(family, reverse=True)] for family in families.values()]
