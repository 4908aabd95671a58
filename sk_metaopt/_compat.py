"""Every private piece of scikit-learn that the package uses. Tested on 1.6 to 1.10."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._search import (
    _yield_masked_array_for_each_param as parameter_columns,
)
from sklearn.utils import _safe_indexing as take
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import _safe_split as split_rows
from sklearn.utils.validation import _check_method_params as take_method_params

__all__ = [
    "BaseSearchCV",
    "Interval",
    "StrOptions",
    "fit_context",
    "fitted_gamma",
    "keep_boosting_rounds",
    "named_scorers",
    "only_needs_predictions",
    "parameter_columns",
    "root_callback_context",
    "split_rows",
    "take",
    "take_method_params",
]


def named_scorers(scorer: Any) -> Mapping[str, Any] | None:
    """The scorers inside a multi-metric scorer, or None for any other."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else None


def only_needs_predictions(scorer: Any) -> bool:
    """Whether ``scorer`` is sure to look at neither the raw input nor the model's insides."""
    scorers = (named_scorers(scorer) or {"score": scorer}).values()
    return all(type(one) in (_Scorer, _PassthroughScorer) for one in scorers)


def keep_boosting_rounds(histogram_booster: Any, n_rounds: int) -> None:
    histogram_booster._predictors = histogram_booster._predictors[:n_rounds]


def fitted_gamma(svc: Any) -> float:
    """The number behind ``gamma="scale"``."""
    return svc._gamma


def root_callback_context(estimator: Any, max_subtasks: int) -> Any:
    """Start scikit-learn's callbacks (1.9 and later) for one fit; None if there are none."""
    if hasattr(estimator, "_skl_callbacks"):
        return estimator._init_callback_context(max_subtasks=max_subtasks)
    return None
