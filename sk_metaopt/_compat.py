"""Every private piece of scikit-learn that the package uses."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import _fit_context as fit_context
from sklearn.linear_model._base import _preprocess_data as centred
from sklearn.linear_model._ridge import _BaseRidge as RidgeBase
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection import RandomizedSearchCV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._search import (
    _yield_masked_array_for_each_param as parameter_columns,
)
from sklearn.utils import _safe_indexing as take
from sklearn.utils import estimator_html_repr
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import _safe_split as split_rows
from sklearn.utils.validation import _check_method_params as take_method_params
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "Interval",
    "RidgeBase",
    "SearchBase",
    "StrOptions",
    "centred",
    "count_rows",
    "fit_context",
    "fitted_gamma",
    "has_callbacks",
    "keep_boosting_rounds",
    "named_scorers",
    "one_metric",
    "only_needs_predictions",
    "parameter_columns",
    "split_rows",
    "take",
    "take_method_params",
    "takes_probabilities",
]


def named_scorers(scorer: Any) -> Mapping[str, Any] | None:
    """The scorers inside a multi-metric scorer, or None for any other."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else None


def one_metric(scorer: Any, name: Any, params: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The scorer of one metric among several, and its share of their parameters."""
    if not (named := named_scorers(scorer)):
        return scorer, dict(params)
    one, wanted = named[name], {*params}
    if not only_needs_predictions(one):
        wanted &= {"sample_weight"}
    elif get_config()["enable_metadata_routing"]:
        wanted = one.get_metadata_routing().consumes("score", wanted)
    elif not one._accept_sample_weight():
        wanted -= {"sample_weight"}
    return one, {key: params[key] for key in wanted}


def only_needs_predictions(scorer: Any) -> bool:
    """Whether ``scorer`` is sure to look at neither the raw input nor the model's insides."""
    scorers = (named_scorers(scorer) or {"score": scorer}).values()
    return all(type(one) in (_Scorer, _PassthroughScorer) for one in scorers)


def takes_probabilities(scorer: Any) -> bool:
    """Whether a scorer that only needs predictions can do without ``decision_function``."""
    scorers = (named_scorers(scorer) or {"score": scorer}).values()
    return all(getattr(one, "_response_method", None) != "decision_function" for one in scorers)


def keep_boosting_rounds(histogram_booster: Any, n_rounds: int) -> None:
    histogram_booster._predictors = histogram_booster._predictors[:n_rounds]


def fit_by_rounds(histogram_booster: Any, fit: Callable[[], Any], ends: Callable[[], bool]) -> None:
    """Call ``fit``, and ask ``ends`` before each round. It has no callbacks, but calls its loss."""
    booster = histogram_booster

    class Ended(Exception):
        pass

    def ask_then(gradient: Callable[..., Any], **arguments: Any) -> Any:
        if ends():
            raise Ended
        return gradient(**arguments)

    def watched_loss(sample_weight: Any) -> Any:
        loss = type(booster)._get_loss(booster, sample_weight)
        name = "gradient" if loss.constant_hessian else "gradient_hessian"
        setattr(loss, name, partial(ask_then, getattr(loss, name)))
        return loss

    booster._get_loss = watched_loss
    try:
        fit()
    except Ended:
        del booster._in_fit
    del booster._get_loss


class StagedBooster:
    """A histogram booster's output for ``X`` at growing sizes, even while it is being fitted."""

    def __init__(self, booster: Any, X: Any) -> None:
        self._booster, self._X, self._size = booster, X, 0

    def at(self, size: int) -> Any:
        """The booster of that size, which answers for ``X`` whatever it is asked."""
        booster = self._booster
        if not self._size:
            self._X = booster._preprocess_X(self._X, reset=False)
            self._raw = np.zeros((len(self._X), booster.n_trees_per_iteration_), order="F")
            self._raw += booster._baseline_prediction
        rounds, self._size = booster._predictors[self._size : size], size
        booster._predict_iterations(
            self._X, rounds, self._raw, False, _openmp_effective_n_threads()
        )
        answering = copy(booster)
        answering._raw_predict = lambda X: self._raw.copy()
        return answering


def fitted_gamma(svc: Any) -> float:
    """The number behind ``gamma="scale"``."""
    return svc._gamma


def has_callbacks(estimator: Any) -> bool:
    return "_skl_callbacks" in getattr(estimator, "__dict__", ())


class SearchBase(RandomizedSearchCV):
    """What a search inherits, with the private methods that ours calls under names of our own.

    Tools such as MLflow know a search by its being a GridSearchCV or a RandomizedSearchCV.
    """

    def __init__(self, estimator: Any, **options: Any) -> None:
        BaseSearchCV.__init__(self, estimator, **options)

    def _summary_html(self) -> str:
        """What a notebook shows above the diagram."""
        return ""

    def _html_repr(self) -> str:
        return self._summary_html() + estimator_html_repr(self)

    def _scorer(self) -> Any:
        return self._get_scorers()[0]

    def _route(self, X: Any, params: dict[str, Any]) -> Any:
        """The shares of ``params`` for the estimator, the scorer, the splitter and callbacks."""
        return self._get_routed_params_for_fit(take_method_params(X, params))

    def _check_refit(self, metrics: list[str]) -> None:
        self._check_refit_for_multimetric(metrics)

    def _tabulate(self, params: list[Any], n_folds: int, rows: list[Any]) -> dict[str, Any]:
        return self._format_results(params, n_folds, rows)

    def _best_row(self, metric: Any, results: dict[str, Any]) -> int:
        return self._select_best_index(self.refit, metric, results)

    def _start_callbacks(self, max_subtasks: int) -> Any:
        """The root context of scikit-learn's callbacks for one fit; None if nobody listens."""
        if has_callbacks(self):
            return self._init_callback_context(max_subtasks=max_subtasks)
        return None
