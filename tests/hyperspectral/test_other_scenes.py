"""A model meets a second scene, or trains on several."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sk_metaopt import MetaheuristicFeatureSelector, MetaheuristicSearchCV
from sk_metaopt.hyperspectral import (
    EMPFeatures,
    Scene,
    SpatialBlockSplit,
    SpatialVote,
    pool_scenes,
    predict_map,
)

NM = np.arange(400.0, 480, 10)
MODELS = {
    "svm": make_pipeline(StandardScaler(), SVC()),
    "forest": RandomForestClassifier(5, random_state=0),
    "search": GridSearchCV(SVC(), {"C": [1, 10]}, cv=2),
    "profiles": make_pipeline(EMPFeatures(4, 1, (1,)), GaussianNB()),
    "vote": SpatialVote(GaussianNB(), 2),
}


def fitted(model, scene):
    X, y = scene.labelled_pixels()
    return pickle.loads(pickle.dumps(model.fit(X[::9], y[::9])))


@pytest.mark.parametrize("name", MODELS)
def test_bands_are_found_by_wavelength(scene, name):
    scene.wavelengths = NM
    model = fitted(MODELS[name], scene)
    expected = predict_map(model, scene)
    wider = np.insert(scene.cube, [0, 8], 5.0, axis=2)
    for other in (
        Scene(scene.cube[..., ::-1], wavelengths=NM[::-1]),
        Scene(scene.cube, wavelengths=(NM + 1) / 1000, wavelength_units="Micrometers"),
        Scene(scene.cube, wavelengths=1e7 / NM, wavelength_units="Wavenumber"),
        Scene(wider, wavelengths=[390, *NM, 900]),
        Scene(scene.cube),
    ):
        assert_array_equal(predict_map(model, other), expected)
    for wavelengths in (NM + 10, NM * 2):
        with pytest.raises(ValueError, match=r"other wavelengths.*such as 400 nm"):
            predict_map(model, Scene(scene.cube, wavelengths=wavelengths))


@pytest.mark.filterwarnings("error:The model has no record")
@pytest.mark.parametrize("name", ["bayes", "lda", "ridge", "sgd", "xgboost", "catboost"])
def test_a_model_with_no_record_never_maps_other_bands_in_silence(scene, name):
    model = {
        "bayes": GaussianNB,
        "lda": LinearDiscriminantAnalysis,
        "ridge": RidgeClassifier,
        "sgd": lambda: make_pipeline(StandardScaler(), SGDClassifier(random_state=0)),
        "xgboost": lambda: pytest.importorskip(name).XGBClassifier(n_estimators=3, n_jobs=1),
        "catboost": lambda: pytest.importorskip(name).CatBoostClassifier(
            3, verbose=0, thread_count=1, allow_writing_files=False
        ),
    }[name]()
    labels = np.searchsorted([0, 2, 5, 6, 40], scene.labels)
    scene = Scene(scene.cube, labels, wavelengths=NM, class_names=list("abcd"))
    X, y = scene.labelled_pixels()
    model.fit(np.asarray(X), y - 1 if name == "xgboost" else y.tolist())
    expected = model.predict(scene.cube.reshape(-1, 8)).reshape(40, 54) + (name == "xgboost")
    assert_array_equal(predict_map(model, scene), expected)

    backwards = Scene(scene.cube[..., ::-1], wavelengths=NM[::-1])
    with pytest.raises(ValueError, match=r"long wavelengths to short.*fitted_on="):
        predict_map(model, backwards)
    for source in (scene, X[:1]):
        class_map = predict_map(model, backwards, fitted_on=source)
        assert_array_equal(class_map, expected)
        assert class_map.legend.names == scene.class_names

    infrared = Scene(scene.cube, wavelengths=NM * 2)
    for other in (infrared, Scene(scene.cube, band_names=list("abcdefgh"))):
        with pytest.warns(UserWarning, match=r"taken to be the same.*fitted_on=") as caught:
            predict_map(model, other)
        assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="other wavelengths"):
        predict_map(model, infrared, fitted_on=X)
    assert_array_equal(predict_map(model, scene.cube), expected)


def test_a_training_scene_may_run_backwards(scene):
    backwards = Scene(scene.cube[..., ::-1], scene.labels, wavelengths=NM[::-1])
    forwards = Scene(scene.cube, scene.labels, wavelengths=NM)
    X, y = pool_scenes([backwards, forwards])
    model = GaussianNB().fit(X, y)
    expected = model.predict(backwards.pixels()).reshape(40, 54)
    with pytest.warns(UserWarning, match="fitted_on="):
        assert_array_equal(predict_map(model, backwards), expected)
    with pytest.warns(UserWarning, match="fitted_on="):
        predict_map(model, forwards)
    assert_array_equal(predict_map(model, forwards, fitted_on=X), expected)


def test_fitted_on_finds_selected_bands_and_must_suit_the_model(scene):
    scene.wavelengths = NM
    X, y = scene.labelled_pixels()
    chosen = X.select_bands([5, 1, 2])
    model = SVC().fit(chosen[::9], y[::9])
    expected = model.predict(scene.pixels()[:, [5, 1, 2]])
    assert_array_equal(predict_map(model, scene, fitted_on=chosen).ravel(), expected)
    with pytest.raises(ValueError, match="fitted_on has 8 bands, but the model has 3"):
        predict_map(model, scene, fitted_on=scene)
    with pytest.raises(ValueError, match="fitted_on must be the training Scene"):
        predict_map(model, scene, fitted_on=np.asarray(chosen))


@pytest.mark.parametrize(
    "model", [*MODELS.values(), GaussianNB(var_smoothing=1e-3), LinearDiscriminantAnalysis()]
)
def test_an_empty_band_is_refused_unless_the_model_did_without_it(scene, model):
    blank = Scene(scene.cube.copy(), scene.labels)
    blank.cube[..., 3] = np.nan
    with pytest.raises(ValueError, match=r"bands \[3\].*no data"):
        predict_map(fitted(model, scene), blank)
    class_map = predict_map(fitted(model, blank), blank)
    assert (class_map == scene.labels)[scene.labels > 0].mean() > 0.8
    assert not predict_map(model, Scene(np.full((2, 2, 8), np.nan))).any()


@pytest.mark.parametrize("name", MODELS)
def test_a_band_that_was_empty_in_training_is_not_used_later(scene, name):
    blank = Scene(scene.cube.copy(), scene.labels)
    blank.cube[..., 3] = np.nan
    model = fitted(MODELS[name], blank)
    assert_array_equal(predict_map(model, scene), predict_map(model, blank))


@pytest.mark.parametrize("name", MODELS)
def test_a_scale_that_only_one_scene_declares_is_refused(scene, name):
    with pytest.raises(ValueError, match="scale="):
        predict_map(fitted(MODELS[name], scene), Scene(scene.cube / 1e4))


def test_a_class_wholly_on_nodata_is_named_and_not_counted(scene):
    scene.cube[scene.labels == 5] = np.nan
    assert scene.classes.tolist() == [2, 6, 40]
    assert "3 classes, 1458 labelled pixels; wholly on no-data: class 5 oats" in repr(scene)
    with pytest.warns(UserWarning, match="class 5 oats"):
        assert len(scene.labelled_pixels()[1]) == 1458


@pytest.fixture
def pair(scene):
    scene.wavelengths = NM
    cube = (scene.cube[10:30, 5:45, ::-1] + 3).astype(np.float32)
    return scene, Scene(cube, scene.labels[10:30, 5:45], wavelengths=NM[::-1])


def test_pooled_pixels_are_the_scenes_tables_in_turn(pair):
    X, y = pool_scenes(pair)
    (first, y_first), (second, y_second) = (scene.labelled_pixels() for scene in pair)
    table, order = np.vstack([first, second[:, ::-1]]), np.random.default_rng(0).permutation(len(X))
    assert_array_equal(pickle.loads(pickle.dumps(X))[order], table[order])
    assert_array_equal(y, np.concatenate([y_first, y_second]))
    assert_array_equal(X.row_indices, np.concatenate([first.row_indices, second.row_indices]))
    assert_array_equal(X.select_bands([5, 1])[order], table[order][:, [5, 1]])
    model = SpatialVote(make_pipeline(EMPFeatures(4, 1, (1,)), GaussianNB()), 2)
    assert cross_val_score(model, X, y, groups=X.scene_indices, cv=LeaveOneGroupOut()).min() > 0.9


def test_components_come_from_all_pooled_scenes_and_nothing_reaches_across(pair):
    X, y = pool_scenes(pair)
    spectra = np.vstack([pair[0].pixels(), pair[1].pixels()[:, ::-1]])
    emp, vote = EMPFeatures(3, 2).fit(X[:5]), SpatialVote(GaussianNB()).fit(X, y)
    expected = make_pipeline(StandardScaler(), PCA(3)).fit(spectra).transform(X)
    assert_allclose(emp.transform(X)[:, :3], expected, atol=1e-5)
    for method in (emp.transform, vote.predict_proba):
        alone = np.vstack([method(scene.labelled_pixels()[0]) for scene in pair])
        assert_allclose(method(X[::-1]), alone[::-1], atol=1e-5)


@pytest.mark.parametrize("overlap", [False, True])
def test_spatial_blocks_keep_their_gap_in_each_scene_and_between_two_dates(pair, overlap):
    for scene, (x, y) in zip(pair, [(0, 0), (50, -100) if overlap else (9e4, 0)], strict=True):
        scene.crs, scene.transform = "EPSG:32616", (10, 0, x, 0, -10, y, 0, 0, 1)
    X, y = pool_scenes(pair)
    shift = np.outer(X.scene_indices, [10, 5] if overlap else [0, 9000])
    places = np.column_stack([X.row_indices, X.column_indices]) + shift
    for train, test in SpatialBlockSplit(3, gap=3).split(X, y):
        assert np.abs(places[train, None] - places[test]).max(axis=2).min() == 4


def test_scenes_that_cannot_be_pooled_are_named(scene):
    with pytest.raises(ValueError, match=r"Scene 1 .*5 bands.*first scene has 8"):
        pool_scenes([scene, Scene(scene.cube[..., :5], scene.labels)])
    with pytest.raises(ValueError, match=r"Scene 1 .*no labels"):
        pool_scenes([scene, Scene(scene.cube)])
    with pytest.raises(ValueError, match="one or more Scene"):
        pool_scenes([])


def test_selected_bands_give_the_features_of_a_cube_of_those_bands(scene):
    X = scene.pixels()
    EMPFeatures().fit_transform(X)
    for bands in ([6, 1, 2], [0, 1, 2]):
        expected = EMPFeatures().fit_transform(Scene(scene.cube[..., bands]).pixels())
        assert_allclose(EMPFeatures().fit_transform(X.select_bands(bands)), expected, atol=1e-5)


@pytest.mark.parametrize(
    "judge", [GaussianNB(), make_pipeline(EMPFeatures(2, 1, (1,)), GaussianNB())]
)
def test_the_feature_selector_works_with_blocks_and_before_profiles(scene, judge):
    cube = np.random.default_rng(0).normal(1000, 30, (40, 54, 4))
    cube[20:, :, 1] += 200
    cube[:, 27:, 3] += 200
    scene = Scene(cube, scene.labels, wavelengths=NM[:4])
    X, y = scene.labelled_pixels()
    cv = SpatialBlockSplit(2, gap=2, train_size=0.1)
    selector = MetaheuristicFeatureSelector(judge, max_features=2, cv=cv)
    model = make_pipeline(selector, EMPFeatures(2, 1, (1,)), SVC()).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 3]
    assert_array_equal(selector.transform(X), X[:, [1, 3]])
    class_map = predict_map(model, Scene(cube[..., ::-1], wavelengths=NM[3::-1]))
    assert (class_map == scene.labels)[scene.labels > 0].mean() > 0.99
    frame = selector.set_output(transform="pandas").transform(X)
    assert_array_equal(frame, X[:, [1, 3]])


def test_a_checkpoint_of_the_first_release_resumes_on_a_scene_with_names(tmp_path):
    path = shutil.copy(Path(__file__).with_name("data") / "checkpoint-0.1.0.sqlite", tmp_path)
    cube, labels = np.arange(48.0).reshape(4, 4, 3), np.arange(16).reshape(4, 4) // 8 + 1
    X, y = Scene(cube, labels, wavelengths=NM[:3], class_names=["a", "b"]).labelled_pixels()
    grid = {"var_smoothing": [0.1, 1.0]}
    search = MetaheuristicSearchCV(GaussianNB(), grid, cv=2, checkpoint=path, random_state=0)
    stored_times = [0.0010733029998846177, 0.0008624019999388111]
    assert_allclose(search.fit(X, y).cv_results_["mean_fit_time"], stored_times)
