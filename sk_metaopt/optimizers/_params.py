"""Nested parameters for estimators whose ``optimizer`` may be a name."""

from typing import Any, Self

from sk_metaopt.optimizers._names import get_optimizer, is_optimizer_name


class OptimizerParamsMixin:
    """Make ``optimizer__population_size`` work on a name. Put it before BaseEstimator."""

    optimizer: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with those of a named optimizer if ``deep``."""
        params = super().get_params(deep=deep)  # type: ignore[misc]
        if deep and is_optimizer_name(params.get("optimizer")):
            nested = get_optimizer(params["optimizer"]).get_params()
            params.update({f"optimizer__{name}": value for name, value in nested.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A named optimizer becomes an instance if one of its settings changes."""
        optimizer = params.get("optimizer", getattr(self, "optimizer", None))
        nested = [key for key in params if key.startswith("optimizer__")]
        if nested and isinstance(optimizer, str):
            settings = {key.removeprefix("optimizer__"): params.pop(key) for key in nested}
            changed = get_optimizer(optimizer).set_params(**settings)
            defaults = get_optimizer(optimizer).get_params()
            # set_params(**get_params()) must leave the name in place.
            if any(repr(value) != repr(defaults[name]) for name, value in settings.items()):
                params["optimizer"] = changed
        return super().set_params(**params)  # type: ignore[misc]
