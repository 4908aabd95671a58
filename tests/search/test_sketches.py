"""On large tables, ensembles are compared by sketches, and every reported score stays real."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import loguniform, randint
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from sk_metaopt import IOOASearchCV
from sk_metaopt.search import load_trials

X, TARGET = make_friedman1(6300, 5, noise=2, random_state=0)
LABELS = (np.median(TARGET) < TARGET).astype(int)
LIGHTGBM = LGBMRegressor(n_estimators=20, num_leaves=4, n_jobs=1, verbose=-1)
SPACE = {
    "n_estimators": randint(10, 121),
    "learning_rate": loguniform(0.01, 0.5),
    "num_leaves": randint(3, 12),
    "min_child_samples": randint(5, 100),
}
CASES = {
    "LightGBM": (LIGHTGBM, SPACE, TARGET, None),
    "a fixed rate": (
        XGBRegressor(learning_rate=0.05, n_estimators=20, max_depth=2, n_jobs=1),
        {"n_estimators": range(10, 80), "max_depth": [2, 3, 4], "reg_lambda": loguniform(1, 99)},
        TARGET,
        None,
    ),
    "listed rates": (
        HistGradientBoostingRegressor(max_iter=20, max_leaf_nodes=4),
        {"max_iter": [20, 40], "learning_rate": [0.03, 0.1], "max_leaf_nodes": range(3, 40)},
        TARGET,
        None,
    ),
    "forest": (
        ExtraTreesClassifier(10, max_depth=3, random_state=0),
        {"n_estimators": randint(5, 40), "max_depth": randint(2, 6)},
        LABELS,
        "neg_log_loss",
    ),
    "Pipeline": (
        make_pipeline(StandardScaler(), LGBMClassifier(**LIGHTGBM.get_params())),
        {f"lgbmclassifier__{name}": values for name, values in SPACE.items()},
        LABELS,
        "roc_auc",
    ),
}


def tune(model=LIGHTGBM, space=SPACE, y=TARGET, **settings):
    search = IOOASearchCV(model, space, n_iter=10, cv=3, refit=False, random_state=0)
    return search.set_params(**settings).fit(X, y)


def score_of(search, params, y=TARGET):
    model = clone(search.estimator).set_params(**params)
    return cross_val_score(model, X, y, cv=search.cv, scoring=search.scoring).mean()


@pytest.mark.parametrize("budget", [{}, {"n_iter": None, "max_time": 1.5}], ids=["count", "time"])
@pytest.mark.parametrize("name", CASES)
def test_the_winner_is_in_the_space_and_its_score_is_real(name, budget):
    model, space, y, scoring = CASES[name]
    search = tune(model, space, y, scoring=scoring, **budget)
    assert (search.trials_["n_splits"] == 0).any()
    assert search.best_score_ == pytest.approx(score_of(search, search.best_params_, y), rel=1e-6)
    for params in search.trials_["params"]:
        for key, values in space.items():
            if hasattr(values, "support"):
                assert values.support()[0] <= params[key] <= values.support()[1]
            else:
                assert params[key] in values


def test_few_candidates_are_fitted_in_full_and_the_untuned_model_is_beaten():
    search = tune(n_iter=20)
    assert len(search.trials_["params"]) == 20
    assert (search.trials_["n_splits"] > 0).sum() <= 5
    assert search.baseline_score_ == pytest.approx(score_of(search, {}))
    assert search.best_score_ > search.baseline_score_ + 0.1


def test_two_workers_give_the_same_search():
    one, two = tune().trials_, tune(n_jobs=2).trials_
    assert one["params"] == two["params"]
    np.testing.assert_allclose(one["estimated_test_score"], two["estimated_test_score"])


@pytest.mark.parametrize(
    "settings", [{"n_jobs": 2, "max_time": 4}, {"max_time": 1e-3}, {"cv": TimeSeriesSplit(3)}]
)
def test_there_is_always_a_complete_winner(settings):
    search = tune(**{"n_iter": None, "max_time": 1} | settings)
    assert search.best_score_ == pytest.approx(score_of(search, search.best_params_))


def test_a_callback_that_stops_at_the_first_sketch_gets_a_winner():
    search = tune(n_iter=None, max_time=60, callback=lambda *_: True)
    assert search.stop_reason_ == "callback"
    assert search.best_score_ == pytest.approx(score_of(search, search.best_params_))


def test_initial_params_are_fitted_as_given():
    known = {"n_estimators": 15, "learning_rate": 0.02, "num_leaves": 5, "min_child_samples": 9}
    search = tune(initial_params=[known])
    assert search.trials_["params"][0] == known
    assert search.trials_["mean_test_score"][0] == pytest.approx(score_of(search, known))


def test_a_finished_search_resumes_and_loads_unchanged(tmp_path):
    first = tune(checkpoint=tmp_path).trials_
    np.testing.assert_equal(tune(checkpoint=tmp_path).trials_, first)
    loaded = load_trials(tmp_path)
    assert loaded["params"] == first["params"]
    np.testing.assert_equal(loaded["mean_test_score"], first["mean_test_score"])


@pytest.mark.parametrize("n_reported", [1, 4, 8])
def test_an_interrupted_search_ends_as_an_unbroken_one(tmp_path, n_reported):
    reported = []

    def interrupt(*_):
        reported.append(None)
        if len(reported) == n_reported:
            raise RuntimeError("power cut")

    with pytest.raises(RuntimeError, match="power cut"):
        tune(checkpoint=tmp_path, callback=interrupt)
    resumed, unbroken = tune(checkpoint=tmp_path), tune()
    assert resumed.trials_["params"] == unbroken.trials_["params"]
    assert resumed.best_score_ == unbroken.best_score_


@pytest.mark.parametrize("budget", [{}, {"n_iter": None, "max_time": 1}], ids=["count", "time"])
def test_a_warm_start_keeps_its_trials_and_its_winner(budget):
    search = tune(warm_start=True, **budget)
    n_first, first_score = len(search.trials_["params"]), search.best_score_
    search.fit(X, TARGET)
    assert len(search.trials_["params"]) > n_first
    assert search.best_score_ >= first_score
    assert search.best_score_ == pytest.approx(score_of(search, search.best_params_))
