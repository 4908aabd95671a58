"""Shared kernels, neighbours and decompositions give scikit-learn's scores to the last bit."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neighbors._base import KNeighborsMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, _libsvm

from sk_metaopt import EMPFeatures, IOOASearchCV
from sk_metaopt.hyperspectral import Scene, SpatialVote
from sk_metaopt.search._evaluators.twins import products, ridge

X, y = make_classification(1100, 45, n_informative=8, n_classes=4, flip_y=0.1, random_state=0)
TABLES = {
    "wide": X,
    "narrow": X[:, :4],
    "tied": X[:, :4].round(),
    "few ties": np.vstack([X[:1090, :4], X[:10, :4]]),
    "far from 0": X[:, :4] + 1e4,
    "frame": pd.DataFrame(X[:, :20].astype("float32")).add_prefix("x"),
}


def assert_as_grid_search(model, grid, X, y, fit=(), **options):
    ours, theirs = (
        kind(model, param_grid=grid, cv=2, refit=False, error_score="raise", **options)
        .fit(X, y, **dict(fit))
        .cv_results_
        for kind in (IOOASearchCV, GridSearchCV)
    )
    for name in [name for name in theirs if name.startswith("split")]:
        np.testing.assert_array_equal(ours[name], theirs[name])


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(k) or real(*a, **k))
    return calls


@pytest.mark.parametrize("table", TABLES)
def test_svms(table):
    data, grid = TABLES[table][:600], {"gamma": ["scale", 1e-3, 30]}
    assert_as_grid_search(SVC(C=10), grid, data, y[:600], return_train_score=True)
    assert_as_grid_search(NuSVC(), grid, data, y[:600] % 2, scoring=["accuracy", "roc_auc"])
    assert_as_grid_search(
        TransformedTargetRegressor(SVR()), {"regressor__C": [1, 9]}, data, y[:600]
    )


@pytest.mark.parametrize("least", [0, 1])
def test_weighted_svms(least):
    fit = {"sample_weight": least + np.arange(600) % 3}
    assert_as_grid_search(SVC(class_weight="balanced"), {"C": [1, 9]}, X[:600], y[:600], fit)


def test_a_kernel_with_many_values_near_a_rounding_boundary_gives_the_same_fit():
    # Away from the origin, a matrix product and libsvm differ in many digits.
    grid = {"gamma": [0.02, 0.05, 0.1]}
    assert_as_grid_search(SVR(), grid, X[:, :8] + 40, y)


@pytest.mark.parametrize("scale", [1, 1e4])
def test_tables_that_differ_in_their_first_columns_share_products(scale, monkeypatch):
    # Away from the origin, many values of the kernel lie near a rounding boundary.
    data = np.hstack([scale * X[:500, :8], X[:500], X[:500] ** 2 / 9]) + 9
    model = make_pipeline(FunctionTransformer(lambda X, first: X[:, first:]), SVR(gamma=0.01))
    grid = {"functiontransformer__kw_args": [{"first": first} for first in (4, 8, 9, 0, 4, 55)]}
    stored = calls_of(monkeypatch, products, "has_room")
    assert_as_grid_search(model, grid, data, y[:500])
    assert scale > 1 or len(stored) == 2 * 2


def test_a_class_without_weight_is_never_predicted():
    fit = {"sample_weight": (y[:600] != 1).astype(float)}
    assert_as_grid_search(SVC(), {"C": [1, 9]}, X[:600], y[:600], fit)


def test_a_search_of_a_scene_uses_the_quick_kernel(monkeypatch):
    labels = np.repeat([[1, 2, 3]] * 24, 8, axis=1)
    cube = np.random.default_rng(0).normal(labels[..., None], 2, (24, 24, 8))
    model = SpatialVote(make_pipeline(EMPFeatures(), StandardScaler(), SVC()), radius=1)
    calls = calls_of(monkeypatch, _libsvm, "fit")
    grid = {"estimator__svc__C": [1, 9]}
    assert_as_grid_search(model, grid, *Scene(cube, labels).labelled_pixels())
    assert [call["kernel"] for call in calls] == ["rbf"] + ["precomputed"] * 3 + ["rbf"] * 4


def test_kernels_stay_within_the_working_memory():
    tracemalloc.start()
    with config_context(working_memory=2):
        IOOASearchCV(SVC(), {"C": [1, 2]}, cv=5, refit=False).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 880**2 * 8


def test_the_best_estimator_is_of_the_users_class():
    model = SVC()
    search = IOOASearchCV(make_pipeline(PCA(), SVC()), {"svc": [model]}, cv=2).fit(X[:99], y[:99])
    assert [type(one) for one in (*search.best_estimator_, model)] == [PCA, SVC, SVC]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("model", [KNeighborsClassifier(), KNeighborsRegressor()])
def test_neighbours(table, model):
    grid = {"n_neighbors": [1, 4, 16, 9], "weights": ["uniform", "distance"], "p": [1, 2]}
    assert_as_grid_search(model, grid, TABLES[table], y)


def test_one_query_serves_every_smaller_number_of_neighbours(monkeypatch):
    calls = calls_of(monkeypatch, KNeighborsMixin, "kneighbors")
    IOOASearchCV(KNeighborsRegressor(), {"n_neighbors": range(1, 16)}, cv=2).fit(X[:, :4], y)
    assert len(calls) == 2


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_principal_components(solver, dtype):
    data = np.hstack([X, X**2, abs(X), np.sin(X)])[:500].astype(dtype)
    grid = {"pca__n_components": [3, 40, None, 0.9], "pca__whiten": [False, True]}
    assert_as_grid_search(make_pipeline(PCA(svd_solver=solver), Ridge()), grid, data, y[:500])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", "CF")
def test_ridge(dtype, order, monkeypatch):
    data = np.random.default_rng(0).normal(1, 1, (700, 300)).astype(dtype, order=order)
    grid = {"alpha": [0.1, 7], "fit_intercept": [True, False]}
    for target in (y[:700], y[:700, None], X[:700, :3]):
        assert_as_grid_search(Ridge(), grid, data, target)
    calls = calls_of(monkeypatch, ridge, "centred")
    assert_as_grid_search(RidgeClassifier(), grid, data, y[:700] % 2, scoring="roc_auc")
    assert len(calls) == 4


def test_one_decomposition_serves_every_width(monkeypatch):
    calls = calls_of(monkeypatch, linalg, "svd")
    model = make_pipeline(PCA(svd_solver="full"), Ridge())
    IOOASearchCV(model, {"pca__n_components": range(1, 9)}, cv=2, refit=False).fit(X, y)
    assert len(calls) == 2
