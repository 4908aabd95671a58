import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from sk_metaopt.hyperspectral import EMPFeatures, Pixels, Scene


def test_pixels_act_as_a_table_of_spectra(scene):
    X, y = scene.labelled_pixels()
    table = scene.cube[scene.labels > 0]
    assert_array_equal(y, scene.labels[scene.labels > 0])
    for key in [3, -1, np.s_[5:9], y == 5, [4, 1], np.s_[:, 2], np.s_[[1, 2], ...], np.s_[3, 4]]:
        assert_array_equal(np.asarray(X[key]), table[key])
    scores = [cross_val_score(KNeighborsClassifier(), data, y, cv=2) for data in (X, table)]
    assert_array_equal(*scores)


def test_pixels_keep_their_positions_through_a_split(scene):
    X_train, _, y_train, _ = train_test_split(*scene.labelled_pixels(), random_state=0)
    assert isinstance(X_train, Pixels)
    assert_array_equal(scene.labels[X_train.row_indices, X_train.column_indices], y_train)


def test_pixels_hash_by_content_whatever_has_been_cached(scene):
    X = scene.pixels()
    before = joblib.hash(X)
    EMPFeatures().fit_transform(X)
    assert joblib.hash(X) == before
    assert len(pickle.dumps(X)) < 1.3 * scene.cube.nbytes
    scene.cube[1, 1, 1] += 1
    assert joblib.hash(scene.pixels()) != before


@pytest.mark.parametrize(
    ("value", "nodata"), [(np.nan, None), (np.inf, None), (-9999, -9999), (-3.4e38, -3.4e38)]
)
def test_one_missing_value_makes_a_pixel_invalid_but_a_missing_band_does_not(value, nodata):
    cube = np.ones((2, 3, 4), np.float32)
    cube[0, 1, 2] = cube[..., 3] = value
    X, y = Scene(cube, np.ones((2, 3)), nodata=nodata).labelled_pixels()
    assert len(y) == 5
    assert_array_equal(X.column_indices, [0, 2, 0, 1, 2])
    assert_array_equal(X, np.tile([1, 1, 1, 0], (5, 1)))


def test_nodata_zero_marks_only_pixels_that_are_zero_throughout():
    assert Scene([[[0, 0], [0, 5], [1, 0]]], nodata=0).valid.tolist() == [[False, True, True]]


def test_masks_and_masked_arrays_mark_invalid_pixels():
    cube = np.ma.masked_equal([[[1, 7, 7], [1, 1, 7], [1, 1, 7]]], 7)
    scene = Scene(cube, mask=[[False, False, True]])
    assert scene.valid.tolist() == [[False, True, False]]


def test_labels_saved_as_floats_with_nan_are_read_as_classes():
    scene = Scene(np.ones((1, 3, 2)), [[[300.0], [np.nan], [7.0]]])
    assert scene.labelled_pixels()[1].tolist() == [300, 7]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": np.ones((4, 4))}, r"labels is \(4, 4\).*cube is \(2, 3\)"),
        ({"labels": np.ones((3, 2))}, "transposed"),
        ({"labels": np.ones((3, 5))}, "bands first"),
        ({"labels": np.full((2, 3), 0.5)}, "whole class numbers"),
        ({"labels": np.full((2, 3), -1)}, "negative number -1"),
        ({"wavelengths": [1, 2]}, "2 wavelengths for 5 bands"),
        ({"cube": np.ones((4, 4))}, "rows, columns, bands"),
        ({"cube": np.ones((2, 2, 2), complex)}, "real numbers"),
        ({}, "no labels"),
        ({"labels": np.zeros((2, 3))}, "No pixel"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Scene(**{"cube": np.ones((2, 3, 5)), **arguments}).labelled_pixels()
