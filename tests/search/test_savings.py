"""Free ensemble sizes, subsamples and the clock save work, and every reported score stays real."""

import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from sk_metaopt import IOOASearchCV
from sk_metaopt.search import load_trials

X, y = make_classification(240, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
QUIET = {"n_jobs": 1, "verbose": -1, "min_child_samples": 5}
RATE = {"learning_rate": loguniform(0.05, 1)}
ROUNDS = RATE | {"n_estimators": randint(3, 60)}
ENSEMBLES = {
    "LightGBM": (LGBMClassifier(colsample_bytree=0.6, **QUIET), ROUNDS, "neg_log_loss"),
    "LightGBM, counts": (LGBMRegressor(objective="poisson", **QUIET), ROUNDS, None),
    "XGBoost": (XGBClassifier(subsample=0.7, n_jobs=1), ROUNDS, None),
    "XGBoost, hard classes": (
        XGBClassifier(objective="multi:softmax", n_jobs=1),
        ROUNDS,
        "neg_log_loss",
    ),
    "XGBoost, numbers": (XGBRegressor(n_jobs=1), ROUNDS, "neg_mean_absolute_error"),
    "boosting": (GradientBoostingRegressor(subsample=0.7, random_state=0), ROUNDS, None),
    "histograms": (
        HistGradientBoostingClassifier(max_features=0.5, max_leaf_nodes=4, random_state=0),
        RATE | {"max_iter": randint(3, 40)},
        "roc_auc_ovr",
    ),
    "histograms, counts": (
        HistGradientBoostingRegressor(loss="poisson", max_leaf_nodes=4),
        RATE | {"max_iter": randint(3, 40)},
        None,
    ),
    "histograms that stop": (
        HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=3, random_state=0),
        RATE | {"max_iter": randint(3, 60)},
        "neg_log_loss",
    ),
    "forest": (
        RandomForestClassifier(class_weight="balanced", random_state=0),
        {"max_features": uniform(0.2, 0.8), "n_estimators": range(2, 20)},
        "neg_log_loss",
    ),
}


def assert_real(search, X, y, **routed):
    results = search.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        model = clone(search.estimator).set_params(**params)
        scores = cross_val_score(model, X, y, cv=search.cv, scoring=search.scoring, params=routed)
        assert score == pytest.approx(scores.mean(), rel=1e-6)


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_size_read_off_the_fit_scores_as_a_separate_fit_does(name):
    model, space, scoring = ENSEMBLES[name]
    search = IOOASearchCV(model, space, n_iter=4, cv=3, scoring=scoring, random_state=0)
    assert_real(search.fit(X, y), X, y)


@pytest.mark.parametrize(
    ("kind", "settings", "scoring"),
    [
        ("Classifier", {"iterations": 250}, "neg_log_loss"),
        ("Regressor", {"n_estimators": 250, "cat_features": ["b"]}, None),
        ("Regressor", {"iterations": 250, "loss_function": "Poisson"}, None),
    ],
)
def test_catboost_sizes_are_free_where_its_other_settings_stay(kind, settings, scoring):
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "border_count": 8}
    model = getattr(pytest.importorskip("catboost"), f"CatBoost{kind}")(depth=2, **quiet)
    frame = pd.DataFrame({"a": X[:, 0], "b": y + (X[:, 2] > 0)})
    size, routed = next(iter(settings)), {}
    if "cat_features" in settings:
        settings = dict(settings)
        routed["cat_features"] = settings.pop("cat_features")
    model.set_params(**settings)
    for space, n_iter in (RATE | {size: randint(20, 400)}, 3), ({size: [190, 210, 300]}, 3):
        model.set_params(learning_rate=0.02)
        search = IOOASearchCV(model, space, n_iter=n_iter, cv=3, scoring=scoring, random_state=0)
        assert_real(search.fit(frame, y, **routed), frame, y, **routed)
    assert search.trials_["elapsed"][1] == pytest.approx(search.trials_["elapsed"][2], abs=1e-3)


def test_sizes_behind_a_prefix_with_text_labels_and_two_metrics():
    model = make_pipeline(StandardScaler(), LGBMClassifier(**QUIET))
    space = {f"lgbmclassifier__{name}": values for name, values in ROUNDS.items()}
    labels = np.array(["no", "yes"])[y % 2]
    search = IOOASearchCV(
        model, space, n_iter=4, cv=3, scoring=["f1_macro", "roc_auc"], refit="roc_auc"
    )
    results = search.fit(X, labels).cv_results_
    for metric in ("f1_macro", "roc_auc"):
        scores = cross_val_score(search.best_estimator_, X, labels, cv=3, scoring=metric)
        assert results[f"mean_test_{metric}"][search.best_index_] == pytest.approx(scores.mean())


@pytest.mark.parametrize(
    "model", [LGBMRegressor(**QUIET), XGBRegressor(enable_categorical=True, n_jobs=1)]
)
def test_sizes_on_a_frame_with_categories_and_gaps(model):
    frame = pd.DataFrame(
        {"a": np.where(X[:, 1] > 1, np.nan, X[:, 0]), "b": pd.Categorical(y + (X[:, 2] > 0))}
    )
    assert_real(IOOASearchCV(model, ROUNDS, n_iter=3, cv=3).fit(frame, y), frame, y)


def test_histograms_stop_growing_within_the_fit_and_read_categories():
    frame = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(y + (X[:, 2] > 0))})
    model, labels = HistGradientBoostingClassifier(learning_rate=0.5), y % 2
    search = IOOASearchCV(model, {"max_iter": range(1, 10**6)}, n_iter=2, cv=3, scoring="roc_auc")
    assert_real(search.fit(frame, labels), frame, labels)  # it would take hours to grow


def test_growth_stops_when_the_curve_has_turned_and_finds_its_peak():
    model = LGBMClassifier(learning_rate=0.1, **QUIET)
    search = IOOASearchCV(model, {"n_estimators": range(101, 10**6)}, cv=3, scoring="neg_log_loss")
    assert search.fit(X, y).best_params_ == {"n_estimators": 101}  # it would take hours to grow
    search.set_params(
        estimator__learning_rate=0.01, param_distributions={"n_estimators": range(1, 10**4)}
    )
    scores = {
        size: cross_val_score(
            clone(search.estimator).set_params(n_estimators=size),
            X,
            y,
            cv=3,
            scoring="neg_log_loss",
        ).mean()
        for size in (50, 100, 200)
    }
    assert search.fit(X, y).best_score_ > max(scores.values()) - 0.01


@pytest.mark.parametrize("name", ["LightGBM", "forest"])
def test_sizes_resume_and_load(tmp_path, name):
    model, space, scoring = ENSEMBLES[name]
    search = IOOASearchCV(model, space, n_iter=8, cv=3, scoring=scoring, checkpoint=tmp_path)
    first = search.fit(X, y).trials_
    np.testing.assert_equal(search.fit(X, y).trials_, first)
    np.testing.assert_equal(load_trials(tmp_path), first)


seen = []


class Bowl(ClassifierMixin, BaseEstimator):
    """Best at ``a=0.7``. If it ``misleads``, few rows rank the candidates the other way round."""

    def __init__(self, a=0.0, misleads=False, seconds=0.0):
        self.a, self.misleads, self.seconds = a, misleads, seconds

    def fit(self, X, y):
        seen.append((X[:, 0], y))
        self.sign_, self.classes_ = -1 if self.misleads and len(X) < 4000 else 1, np.unique(y)
        time.sleep(self.seconds)
        return self

    def score(self, X, y):
        return X[:, 0].mean() / 1e7 - self.sign_ * (self.a - 0.7) ** 2


ROWS = np.arange(24_000.0)[:, None]
RARE = (np.arange(24_000) % 400 == 0).astype(int) + (np.arange(24_000) % 4 == 0)


def tune_large(model, cv, **settings):
    seen.clear()
    search = IOOASearchCV(model, {"a": uniform()}, n_iter=40, cv=cv, refit=False, random_state=0)
    groups = ROWS[:, 0] // 100 if isinstance(cv, GroupKFold) else None
    return search.set_params(**settings).fit(ROWS, RARE, groups=groups)


@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True, random_state=0), GroupKFold(3), TimeSeriesSplit(3)]
)
def test_subsamples_keep_classes_groups_and_order(cv):
    search = tune_large(Bowl(), cv)
    folds = list(cv.split(ROWS, RARE, ROWS[:, 0] // 100 if isinstance(cv, GroupKFold) else None))
    train = folds[0][0]
    previews = [(rows, labels) for rows, labels in seen if len(rows) < 4000]
    rows, labels = previews[0]
    assert set(rows) < set(train)
    assert list(rows) == sorted(rows)
    assert Counter(labels)[0] / len(rows) == pytest.approx(0.75, abs=0.01)
    assert Counter(labels)[2] >= 10
    assert not isinstance(cv, TimeSeriesSplit) or np.median(rows) > 0.85 * train.max()
    assert len(previews) == len(search.trials_["params"]) == 40
    assert (search.trials_["n_splits"] == 0).sum() > 10
    assert search.best_params_["a"] == pytest.approx(0.7, abs=0.02)
    scores = cross_val_score(Bowl(**search.best_params_), ROWS, RARE, cv=folds)
    assert search.best_score_ == pytest.approx(scores.mean())


def test_subsamples_that_mislead_are_dropped():
    search = tune_large(Bowl(misleads=True), 3, n_iter=60)
    assert sum(len(rows) < 4000 for rows, _ in seen) < 35
    assert search.best_params_["a"] == pytest.approx(0.7, abs=0.05)


class Flat(Bowl):
    """On few rows all score the same."""

    def score(self, X, y):
        return 0.5 if len(X) < 8000 else super().score(X, y)


def test_subsamples_that_tell_nothing_are_dropped():
    search = tune_large(Flat(), 3)
    assert sum(len(rows) < 4000 for rows, _ in seen) < 10
    assert search.best_params_["a"] == pytest.approx(0.7, abs=0.05)


def test_own_settings_are_not_judged_by_a_subsample():
    search = tune_large(Bowl(a=0.7, misleads=True), 3, n_iter=None, max_time=1)
    assert search.best_params_["a"] == 0.7


def test_subsamples_resume_and_load(tmp_path):
    first = tune_large(Bowl(), 3, checkpoint=tmp_path).trials_
    np.testing.assert_equal(tune_large(Bowl(), 3, checkpoint=tmp_path).trials_, first)
    assert len(seen) == 1
    assert load_trials(tmp_path)["params"] == first["params"]


def test_no_candidate_starts_that_cannot_finish():
    seen.clear()
    search = IOOASearchCV(Bowl(seconds=0.3), {"a": uniform()}, max_time=1.6, cv=3, refit=False)
    assert search.fit(X, y).stop_reason_ == "max_time"
    assert len(seen) <= 4


def test_scouts_that_are_waiting_do_not_run_once_time_is_up():
    seen.clear()
    search = IOOASearchCV(Bowl(seconds=0.2), {"a": uniform()}, max_time=0.1, random_state=0)
    search.set_params(cv=3, refit=False).fit(X, y)
    assert len(seen) == 3


def test_a_long_ensemble_is_scored_as_given_only_if_time_allows():
    model = GradientBoostingRegressor(n_estimators=10**6, max_depth=1, random_state=0)
    space = RATE | {"n_estimators": range(1, 10**6 + 1)}
    search = IOOASearchCV(model, space, n_iter=4, max_time=2, cv=3, refit=False, random_state=0)
    assert np.isnan(search.fit(X, y).baseline_score_)
    search.set_params(estimator__n_estimators=301, max_time=1000, n_iter=2)
    expected = cross_val_score(search.estimator, X, y, cv=3).mean()
    assert search.fit(X, y).baseline_score_ == pytest.approx(expected)


def test_a_limit_that_is_never_near_changes_nothing():
    search = IOOASearchCV(Bowl(), {"a": uniform()}, n_iter=20, cv=3, random_state=0)
    unlimited = search.fit(X, y).trials_["params"]
    assert search.set_params(max_time=1e6).fit(X, y).trials_["params"] == unlimited


@pytest.mark.parametrize("own", [0.2, 5.0])
def test_the_first_candidate_is_the_estimators_own_or_the_nearest(own):
    search = IOOASearchCV(Bowl(a=own), {"a": uniform()}, n_iter=15, cv=3).fit(X, y)
    assert search.trials_["params"][0]["a"] == pytest.approx(min(own, 1), abs=1e-3)
    expected = cross_val_score(Bowl(a=own), X, y, cv=3).mean() if own < 1 else np.nan
    assert search.baseline_score_ == pytest.approx(expected, nan_ok=True)
