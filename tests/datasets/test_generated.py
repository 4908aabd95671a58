import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import kstest
from skimage.morphology import convex_hull_image

from sk_metaopt.datasets import make_convex_shapes, make_digit_variation, make_rectangles


def test_outlines_match_their_labels():
    images, y = make_rectangles(200, random_state=0)
    heights, widths = images.any(axis=2).sum(axis=1), images.any(axis=1).sum(axis=1)
    assert_array_equal(y, heights > widths)
    assert abs(heights - widths).min() == 3
    inner = np.maximum(heights - 2, 0) * np.maximum(widths - 2, 0)
    assert_array_equal((images == 255).sum(axis=(1, 2)), heights * widths - inner)


def test_textured_rectangles_have_their_longer_edges_as_labelled():
    images, y = make_rectangles(1000, textured=True, random_state=0)
    upright, level = (
        abs(np.diff(images.astype(float), axis=axis)).mean(axis=(1, 2)) for axis in (2, 1)
    )
    assert (upright - level)[y == 1].mean() > (upright - level)[y == 0].mean() + 1


def test_convex_regions_equal_their_hulls_and_area_tells_nothing():
    images, y = make_convex_shapes(201, random_state=0)
    white = images == 255
    filled = [(convex_hull_image(one, offset_coordinates=False) <= one).all() for one in white]
    assert_array_equal(filled, y)
    areas = white.mean(axis=(1, 2))
    assert areas[y == 0].mean() == pytest.approx(areas[y == 1].mean(), abs=0.01)


def test_rotation_is_uniform_and_keeps_the_ink():
    images = np.zeros((200, 28, 28), dtype=np.uint8)
    images[:, 13:15, 18:24] = 200
    turned = make_digit_variation(images, rotate=True, random_state=0).astype(float)
    offsets = np.arange(28) - 13.5
    angles = np.arctan2(turned.sum(axis=2) @ offsets, turned.sum(axis=1) @ offsets)
    assert kstest(angles, "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01
    assert turned.sum(axis=(1, 2)) == pytest.approx(2400, rel=0.1)
    assert images[:, 13, 18].all()


@pytest.mark.parametrize(("background", "smooth"), [("random", False), ("image", True)])
def test_backgrounds_lie_behind_the_digit(background, smooth):
    images = np.zeros((50, 28, 28), dtype=np.uint8)
    images[:, 0] = 255
    mixed = make_digit_variation(images, background=background, random_state=0)
    assert (mixed[:, 0] == 255).all()
    neighbours = np.corrcoef(mixed[:, 1:, 1:].ravel(), mixed[:, 1:, :-1].ravel())[0, 1]
    assert (neighbours > 0.5) == smooth
    assert_array_equal(mixed, make_digit_variation(images, background=background, random_state=0))


def test_float_digits_are_refused():
    with pytest.raises(ValueError, match="uint8"):
        make_digit_variation(np.zeros((2, 28, 28)))
