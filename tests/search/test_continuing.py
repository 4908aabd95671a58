"""Start from known candidates, and go on from an earlier fit."""

import pickle

import numpy as np
import pytest
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV

X, y = load_wine(return_X_y=True)
SPACE = {"a": uniform(0, 1), "b": uniform(0, 1)}
fits = []


class Bowl(BaseEstimator):
    def __init__(self, a=0.0, b=0.0):
        self.a, self.b = a, b

    def fit(self, X, y):
        fits.append((self.a, self.b, X.tobytes()))
        return self

    def score(self, X, y):
        return X.mean() / 1e4 - (self.a - 1.5) ** 2 - (self.b - 0.6) ** 2


def search(space=SPACE, **settings):
    return IOOASearchCV(Bowl(), space, **{"n_iter": 12, "cv": 4, "refit": False} | settings)


@pytest.mark.parametrize("surrogate", ["auto", None])
@pytest.mark.parametrize("space", [SPACE, {"a": [0.0, 0.1, 0.9], "b": [0.0, 0.5]}])
def test_initial_params_run_first_and_on_all_folds(space, surrogate):
    fits.clear()
    initial = [{"a": 0.9, "b": 0.5}, {"a": 0.1}]
    trials = search(space, initial_params=initial, surrogate=surrogate).fit(X, y).trials_
    assert [*dict.fromkeys(fit[:2] for fit in fits)][:2] == [(0.9, 0.5), (0.1, 0.0)]
    assert trials["status"][trials["params"].index({"a": 0.1, "b": 0.0})] == "complete"


@pytest.mark.parametrize(("params", "named"), [({"a": 0.5, "b": 7}, "b=7"), ({"c": 1}, "c=1")])
def test_initial_params_outside_the_space_are_refused_by_name(params, named):
    with pytest.raises(ValueError, match=f"has {named}, which is outside"):
        search(initial_params=[params]).fit(X, y)


@pytest.mark.parametrize("from_the_start", [False, True])
@pytest.mark.parametrize("seed", [None, 0])
def test_a_warm_start_keeps_its_trials_in_a_wider_space(from_the_start, seed):
    fits.clear()
    tuner = search(warm_start=from_the_start, cv=KFold(4, shuffle=True), random_state=seed)
    first = tuner.fit(X, y).trials_["params"]
    tuner = pickle.loads(pickle.dumps(tuner))
    tuner.set_params(warm_start=True, param_distributions=SPACE | {"a": uniform(0, 2)}).fit(X, y)
    assert tuner.trials_["params"][:12] == first
    assert len(tuner.trials_["params"]) == 24
    assert len(set(fits)) == len(fits)
    assert tuner.best_params_["a"] > 1
    assert len(clone(tuner).fit(X, y).trials_["params"]) == 12


def test_a_widened_range_is_tried_at_once():
    tuner = search(warm_start=True, random_state=0)
    best = tuner.fit(X, y).best_params_
    tuner.set_params(n_iter=2, param_distributions=SPACE | {"a": uniform(0, 4)}).fit(X, y)
    for params in tuner.trials_["params"][12:]:
        assert params["a"] > 1.5
        assert params | {"a": best["a"]} == pytest.approx(best)


def test_a_warm_start_refuses_other_data_and_loses_nothing():
    tuner = search(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="which had other labels"):
        tuner.fit(X, y[::-1])
    assert len(tuner.trials_["params"]) == 12
    assert len(tuner.fit(X, y).trials_["params"]) == 24


def test_a_warm_start_with_another_scorer_mixes_no_scores():
    tuner = search(warm_start=True, scoring=lambda model, X, y: model.a).fit(X, y)
    tuner.set_params(scoring=lambda model, X, y: -model.a).fit(X, y)
    assert tuner.best_score_ == pytest.approx(-tuner.best_params_["a"])


def test_a_warm_start_carries_its_trials_into_a_checkpoint(tmp_path):
    tuner = search(warm_start=True).fit(X, y)
    trials = tuner.set_params(checkpoint=tmp_path / "file").fit(X, y).trials_
    assert search(checkpoint=tmp_path / "file").fit(X, y).trials_["params"] == trials["params"]


def test_the_baseline_is_the_estimator_as_given_where_the_space_has_it():
    expected = cross_val_score(SVC(C=3), X, y).mean()
    assert IOOASearchCV(SVC(C=3), {"C": [1, 3.0]}).fit(X, y).baseline_score_ == expected
    for space in ({"C": [1, 10]}, {"C": loguniform(10, 100)}, {"gamma": loguniform(0.1, 1)}):
        assert np.isnan(IOOASearchCV(SVC(C=3), space, n_iter=3).fit(X, y).baseline_score_)
