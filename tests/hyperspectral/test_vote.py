import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV
from sk_metaopt.hyperspectral import (
    EMPFeatures,
    Scene,
    SpatialBlockSplit,
    SpatialVote,
    _maps,
    predict_map,
)


@pytest.fixture
def noisy(scene):
    scene.cube += np.random.default_rng(1).normal(0, 80, scene.shape)
    scene.cube[5:8, 9] = np.nan
    return scene


@given(
    st.integers(1, 9),
    st.integers(6, 12),
    st.integers(0, 14),
    st.sampled_from([None, 0.5, 2]),
    st.integers(0, 999),
)
def test_shares_equal_a_sum_over_all_pairs_of_pixels(rows, columns, radius, tolerance, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((rows, columns)) < 0.2
    mask[0, :6] = False
    X = Scene(rng.normal(size=(rows, columns, 3)), mask=mask).pixels()
    model = SpatialVote(SVC(), radius, tolerance).fit(X[:6], list("abcabc"))

    places = np.column_stack([X.row_indices, X.column_indices])
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    weights = (apart <= radius) * np.exp(-0.5 * (apart / (max(radius, 1) / 2)) ** 2)
    if tolerance:
        guide = make_pipeline(StandardScaler(), PCA()).fit_transform(X)
        unlike = np.linalg.norm(guide[:, None] - guide, axis=2)
        weights *= np.exp(-0.5 * (unlike / (tolerance * np.median(unlike[apart == 1]))) ** 2)
    votes = weights @ (model.estimator_.predict(X)[:, None] == model.classes_)
    some = rng.choice(len(X), 5)
    expected = (votes / votes.sum(axis=1, keepdims=True))[some]
    assert_allclose(model.predict_proba(X[some]), expected, atol=1e-4)
    assert_array_equal(model.predict(X[some]), model.classes_[expected.argmax(axis=1)])


def test_the_vote_gains_on_new_ground_and_can_be_tuned(noisy):
    X, y = noisy.labelled_pixels()
    cv = SpatialBlockSplit(3, gap=4, train_size=0.1)
    space = {"radius": [0, 4], "estimator__var_smoothing": [1e-9, 1e-3]}
    search = IOOASearchCV(SpatialVote(GaussianNB()), space, cv=cv, random_state=0).fit(X, y)
    assert search.best_params_["radius"] == 4
    assert search.best_score_ > cross_val_score(GaussianNB(), X, y, cv=cv).mean() + 0.2


def test_a_thin_road_survives_only_the_vote_that_keeps_edges():
    labels = np.ones((30, 30), int)
    labels[14] = 2
    X, y = Scene(
        np.random.default_rng(0).normal(8 * labels[..., None], 1, (30, 30, 4)), labels
    ).labelled_pixels()
    assert_array_equal(SpatialVote(GaussianNB()).fit(X, y).predict(X), y)
    assert set(SpatialVote(GaussianNB(), edge_tolerance=None).fit(X, y).predict(X)) == {1}


def test_labels_other_than_those_passed_to_fit_are_never_read(noisy):
    X, y = noisy.labelled_pixels()
    model = SpatialVote(GaussianNB()).fit(X[::9], y[::9])
    unlabelled = Scene(noisy.cube).pixels(noisy.labels)
    blind = SpatialVote(GaussianNB()).fit(unlabelled[::9], y[::9].tolist())
    assert_array_equal(model.predict_proba(X), blind.predict_proba(unlabelled))
    assert len(pickle.dumps(model)) < 4000


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_strips_of_a_map_leave_no_seams(noisy, monkeypatch, n_jobs):
    X, y = noisy.labelled_pixels()
    model = SpatialVote(make_pipeline(EMPFeatures(4, 1, (1,)), SVC()), 3).fit(X[::9], y[::9])
    whole = model.predict(noisy.pixels())
    monkeypatch.setattr(_maps, "_PIXELS_AT_ONCE", 100)
    monkeypatch.setattr(_maps, "_STRIP_HEIGHT_IN_RADII", 0)
    class_map = predict_map(model, noisy, n_jobs=n_jobs)
    assert_array_equal(class_map[noisy.valid], whole)
    assert not class_map[~noisy.valid].any()


def test_a_fitted_model_can_be_given_a_vote(noisy):
    X, y = noisy.labelled_pixels()
    frozen = FrozenEstimator(GaussianNB().fit(X, y))
    expected = SpatialVote(GaussianNB()).fit(X, y).predict(X)
    assert_array_equal(SpatialVote(frozen).fit(X[:2], y[:2]).predict(X), expected)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_estimator(scene, routing):
    X, y = scene.labelled_pixels()
    with config_context(enable_metadata_routing=routing):
        inner = DummyClassifier()
        if routing:
            inner.set_fit_request(sample_weight=True)
        model = SpatialVote(inner).fit(X, y, sample_weight=1.0 + (y == 6))
    assert set(model.predict(X)) == {6}


def test_bad_input_is_named(scene):
    X, y = scene.labelled_pixels()
    with pytest.raises(NotFittedError):
        SpatialVote(SVC()).predict(X)
    with pytest.raises(ValueError, match="where the pixels lie"):
        SpatialVote(SVC()).fit(np.asarray(X), y)
    for name, value in (("radius", -1), ("edge_tolerance", 0), ("edge_tolerance", np.nan)):
        with pytest.raises(ValueError, match=name):
            SpatialVote(SVC(), **{name: value}).fit(X, y)
    with pytest.raises(ValueError, match="'C' parameter"):
        SpatialVote(SVC(C=-1)).fit(X, y)


def test_mapping_with_an_unfitted_vote_asks_for_a_fit():
    scene = Scene(np.arange(8.0).reshape(2, 2, 2), [[1, 1], [2, 2]])
    with pytest.raises(NotFittedError, match="SpatialVote"):
        predict_map(SpatialVote(SVC().fit(*scene.labelled_pixels())), scene)
