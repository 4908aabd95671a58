import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sk_metaopt.hyperspectral import (
    EMPFeatures,
    FitnessSplit,
    RandomPixelSplit,
    Scene,
    SpatialBlockSplit,
)


def least_distance(X, train, test):
    positions = np.column_stack([X.row_indices, X.column_indices])
    return KDTree(positions[train]).query(positions[test], p=np.inf)[0].min()


@pytest.mark.parametrize(
    ("cv", "n_train", "n_test"),
    [
        (RandomPixelSplit(train_size=0.1), [1, 1, 2, 20], [0, 1, 7, 180]),
        (RandomPixelSplit(train_size=0.1, min_per_class=30), [1, 1, 5, 30], [0, 1, 4, 170]),
        (RandomPixelSplit(train_size=0.99), [1, 1, 8, 198], [0, 1, 1, 2]),
        (RandomPixelSplit(train_size=50), [1, 1, 5, 50], [0, 1, 4, 150]),
        (FitnessSplit(), [1, 1, 5, 15], [0, 1, 4, 15]),
    ],
)
def test_pixels_drawn_from_each_class(cv, n_train, n_test):
    y = np.random.default_rng(0).permutation(np.repeat([3, 4, 9, 70], [1, 2, 9, 200]))
    splits = list(cv.split(y, y))
    assert len({tuple(train) for train, _ in splits}) == cv.get_n_splits()
    for train, test in splits:
        assert not set(train) & set(test)
        assert [(y[train] == c).sum() for c in (3, 4, 9, 70)] == n_train
        assert [(y[test] == c).sum() for c in (3, 4, 9, 70)] == n_test


@pytest.mark.parametrize("splitter", [RandomPixelSplit, FitnessSplit, SpatialBlockSplit])
def test_the_seed_decides_the_split(indian_pines, splitter):
    X, y = indian_pines.labelled_pixels()
    first, again, other = (next(splitter(random_state=seed).split(X, y))[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@given(st.integers(0, 8), st.integers(2, 5), st.sampled_from([None, 5, 13]), st.integers(0, 999))
def test_the_gap_always_holds_and_no_pixel_is_tested_twice(gap, n_splits, block_size, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 7, (7, 9)).repeat(7, axis=0).repeat(8, axis=1)
    X, y = Scene(np.ones((49, 72, 1)), labels).labelled_pixels()
    cv = SpatialBlockSplit(n_splits, gap=gap, block_size=block_size, random_state=seed)
    splits = list(cv.split(X, y))
    assert len(splits) == n_splits
    assert all(least_distance(X, train, test) > gap for train, test in splits)
    assert np.bincount(np.concatenate([test for _, test in splits])).max() == 1


def test_with_widespread_classes_every_pixel_is_tested_in_whole_blocks():
    labels = np.random.default_rng(0).integers(1, 4, (60, 90))
    X, y = Scene(np.ones((60, 90, 1)), labels).labelled_pixels()
    tests = [test for _, test in SpatialBlockSplit(3, block_size=30, gap=2).split(X, y)]
    blocks = X.row_indices // 30 * 3 + X.column_indices // 30
    assert [len(set(blocks[test])) for test in tests] == [2, 2, 2]
    assert sum(map(len, tests)) == len(y)


@pytest.mark.parametrize("train_size", [None, 0.1])
def test_every_indian_pines_class_trains_in_every_fold(indian_pines, train_size):
    X, y = indian_pines.labelled_pixels()
    for train, test in SpatialBlockSplit(train_size=train_size).split(X, y):
        assert np.bincount(y[train])[1:].min() >= 2
        assert len(set(y[train])) == 16
        assert len(train) < (1030 if train_size else len(y))
        assert least_distance(X, train, test) > 2 * max(EMPFeatures().radii)


def test_labels_unrelated_to_smooth_noise_score_near_chance_only_under_blocks():
    rng = np.random.default_rng(0)
    cube = gaussian_filter(rng.normal(size=(160, 160, 12)), (4, 4, 0))
    labels = rng.permutation(np.arange(100) % 4 + 1).reshape(10, 10).repeat(16, 0).repeat(16, 1)
    X, y = Scene(cube, labels).labelled_pixels()
    X, y = X[::7], y[::7]
    model = make_pipeline(EMPFeatures(), StandardScaler(), SVC(C=10))
    random = cross_val_score(model, X, y, cv=RandomPixelSplit(1, train_size=0.3)).mean()
    spatial = cross_val_score(model, X, y, cv=SpatialBlockSplit(train_size=0.3)).mean()
    assert random > 0.65
    assert spatial == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (SpatialBlockSplit(gap=60), "gap of 60"),
        (SpatialBlockSplit(block_size=50), "2 blocks"),
        (SpatialBlockSplit(gap=-1), "gap"),
        (SpatialBlockSplit(1), "n_splits"),
        (RandomPixelSplit(train_size=1.0), "train_size"),
        (RandomPixelSplit(train_size=0), "train_size"),
    ],
)
def test_impossible_settings_are_named(scene, cv, message):
    with pytest.raises(ValueError, match=message):
        list(cv.split(*scene.labelled_pixels()))


def test_blocks_need_positions(scene):
    X, y = scene.labelled_pixels()
    with pytest.raises(ValueError, match="where the pixels lie"):
        next(SpatialBlockSplit().split(np.asarray(X), y))


@pytest.mark.parametrize("cv", [RandomPixelSplit(), FitnessSplit(), SpatialBlockSplit()])
def test_label_zero_is_never_a_class(scene, cv):
    with pytest.raises(ValueError, match="never a class"):
        next(cv.split(scene.pixels(), scene.labels.ravel()))
