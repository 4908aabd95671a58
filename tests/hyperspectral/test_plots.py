import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

from sk_metaopt.hyperspectral import Scene, predict_map, save_map
from sk_metaopt.plotting import ClassMapDisplay, FalseColorDisplay

pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_legend_names_the_colours_that_are_drawn(scene):
    display = ClassMapDisplay.from_scene(scene)
    picture = np.asarray(display.image_.get_array())
    texts = [text.get_text() for text in display.legend_.get_texts()]
    assert texts == ["2 corn", "5 oats", "6 hay", "40 woods"]
    for label, patch in zip(scene.classes, display.legend_.get_patches(), strict=True):
        assert_allclose(
            np.unique(picture[scene.labels == label], axis=0) / 255, [patch.get_fc()[:3]]
        )
    assert (picture[scene.labels == 0] == 255).all()


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_a_class_keeps_its_colour_in_a_map_without_the_others_and_in_the_file(scene, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    only_woods = np.full((40, 54), 40)
    in_truth = ClassMapDisplay.from_scene(scene).image_.get_array()[-1, -1]
    assert_array_equal(
        ClassMapDisplay.from_predictions(only_woods, scene).image_.get_array()[0, 0], in_truth
    )
    with rasterio.open(save_map(tmp_path / "map.tif", only_woods, scene)) as saved:
        assert_array_equal(saved.colormap(1)[40][:3], in_truth)


def test_many_classes_get_distinct_colours_and_names_stay_text():
    scene = Scene(np.ones((5, 10, 1)), np.arange(1, 51).reshape(5, 10), class_names=[r"$\nosuch$"])
    display = ClassMapDisplay.from_scene(scene)
    display.figure_.canvas.draw()
    assert len(np.unique(np.asarray(display.image_.get_array()).reshape(-1, 3), axis=0)) == 50


def test_a_map_from_an_estimator_goes_on_the_given_axes(scene):
    model, ax = GaussianNB().fit(*scene.labelled_pixels()), pyplot.subplots()[1]
    display = ClassMapDisplay.from_estimator(model, scene, ax=ax, legend=False)
    assert (display.ax_, ax.get_legend()) == (ax, None)
    assert_array_equal(display.class_map, predict_map(model, scene))


def test_false_colour_ignores_invalid_pixels(scene):
    cube = np.pad(scene.cube, [(0, 9), (0, 0), (0, 0)], constant_values=-9999)
    padded = Scene(cube, nodata=-9999, wavelengths=np.arange(0.45, 1.2, 0.1))
    display = FalseColorDisplay.from_scene(padded)
    assert_array_equal(display.rgba[:40], FalseColorDisplay.from_scene(scene, bands=(4, 2, 1)).rgba)
    assert not display.rgba[40:, :, 3].any()
    assert (display.rgba[:40, :, 0] == 1).mean() == pytest.approx(0.02, abs=0.002)
    with pytest.raises(ValueError, match="from 0 to 7"):
        FalseColorDisplay.from_scene(scene, bands=(1, 2, 8))
