"""Image sets in the manner of Larochelle et al. (2007).

They follow the published descriptions with other photographs and other draws, so errors on them
only approximate those on the published sets.
"""

from collections import defaultdict
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, signal
from sklearn.utils import check_random_state, check_scalar

_SIDE = 28
_PIXELS = np.mgrid[:_SIDE, :_SIDE].reshape(2, -1).astype(float)
_AREA_BAND = 40
_LEAST_PATCH_STD = 15


def make_digit_variation(
    images: ArrayLike,
    *,
    rotate: bool = False,
    background: str | None = None,
    random_state: Any = None,
) -> NDArray:
    """Rotate bright-on-dark digits, or put them on a background, as the MNIST variations do.

    The result only approximates the published sets.

    Parameters
    ----------
    images : array-like of shape (n, height, width)
        uint8 images, such as MNIST's.
    rotate : bool, default=False
        Turn each image by an angle that is uniform over the whole circle.
    background : {"random", "image"}, default=None
        Uniform noise, or a patch of a photograph. Each pixel is the brighter of it and the digit.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.

    Returns
    -------
    ndarray of shape (n, height, width)
        New uint8 images.

    Examples
    --------
    >>> digits = np.zeros((5, 28, 28), dtype=np.uint8)
    >>> make_digit_variation(digits, rotate=True, background="image", random_state=0).shape
    (5, 28, 28)
    """
    digits = np.array(images)
    if digits.ndim != 3 or digits.dtype != np.uint8:
        raise ValueError(
            "images must be uint8 of shape (n, height, width), "
            f"got {digits.dtype} of shape {digits.shape}."
        )
    if background not in (None, "random", "image"):
        raise ValueError(f"background must be 'random', 'image' or None, got {background!r}.")
    rng = check_random_state(random_state)
    if rotate:
        for digit, angle in zip(digits, rng.uniform(0, 360, len(digits)), strict=True):
            digit[:] = ndimage.rotate(digit, angle, reshape=False, order=1)
    if background == "random":
        return np.maximum(digits, rng.randint(256, size=digits.shape, dtype=np.uint8))
    if background == "image":
        return np.maximum(digits, _patches(digits.shape, rng))
    return digits


def make_rectangles(
    n_samples: int = 1200, *, textured: bool = False, random_state: Any = None
) -> tuple[NDArray, NDArray]:
    """Draw 28 x 28 images of a rectangle that is wide (label 0) or tall (label 1).

    The result only approximates the published sets.

    Parameters
    ----------
    n_samples : int, default=1200
        The number of images.
    textured : bool, default=False
        False draws a white outline on black, with sides that differ by 3 pixels or more. True
        fills a rectangle over 25-75% of the image with one photograph and the rest with another;
        its sides have at least 10 pixels and differ by 5 or more.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.

    Returns
    -------
    images : uint8 ndarray of shape (n_samples, 28, 28)
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> images, y = make_rectangles(10, random_state=0)
    >>> images.shape
    (10, 28, 28)
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    rng = check_random_state(random_state)
    sides = np.mgrid[1 : _SIDE + 1, 1 : _SIDE + 1].reshape(2, -1).T
    allowed = np.ptp(sides, axis=1) >= (5 if textured else 3)
    if textured:
        allowed &= (sides.min(axis=1) >= 10) & (abs(sides.prod(axis=1) / _SIDE**2 - 0.5) <= 0.25)
    sides = sides[rng.choice(np.flatnonzero(allowed), n_samples)]
    corners = rng.randint(_SIDE + 1 - sides)

    def box(margin: int) -> NDArray:
        offsets = np.arange(_SIDE) - corners[:, :, None]
        within = (offsets >= margin) & (offsets < sides[:, :, None] - margin)
        return within[:, 0, :, None] & within[:, 1, None, :]

    y = (sides[:, 0] > sides[:, 1]).astype(np.int64)
    if textured:
        inside = box(0)
        return np.where(inside, _patches(inside.shape, rng), _patches(inside.shape, rng)), y
    return (box(0) & ~box(1)) * np.uint8(255), y


def make_convex_shapes(
    n_samples: int = 8000, *, random_state: Any = None
) -> tuple[NDArray, NDArray]:
    """Draw 28 x 28 images of a white region that is convex (label 1) or not (label 0).

    A convex region is an intersection of half-planes, and the others are unions of two to four
    of them. The areas of both classes are alike. The result only approximates the published set.

    Parameters
    ----------
    n_samples : int, default=8000
        The number of images.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable.

    Returns
    -------
    images : uint8 ndarray of shape (n_samples, 28, 28)
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> images, y = make_convex_shapes(10, random_state=0)
    >>> images.shape, int(y.sum())
    ((10, 28, 28), 5)
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    rng = check_random_state(random_state)
    # Regions are kept in pairs of like area, or area alone would give the label away.
    waiting: dict[tuple[int, int], list[NDArray]] = defaultdict(list)
    regions: list[NDArray] = []
    while len(regions) < n_samples:
        for label, region in enumerate([_not_convex(rng), _convex(0.195, 19, rng)]):
            band = int(region.sum()) // _AREA_BAND
            waiting[label, band].append(region)
            if waiting[1 - label, band]:
                regions += [waiting[0, band].pop(), waiting[1, band].pop()]
    order = rng.permutation(n_samples)
    return np.array(regions)[order] * np.uint8(255), order % 2


def _convex(stop_probability: float, least_pixels: int, rng: RandomState) -> NDArray:
    while True:
        draws = rng.random_sample((rng.geometric(stop_probability), 3))
        angles = 2 * np.pi * draws[:, 0]
        normals = np.column_stack([np.cos(angles), np.sin(angles)])
        offsets = (normals * draws[:, 1:] * (_SIDE - 1)).sum(axis=1, keepdims=True)
        region = (normals @ _PIXELS >= offsets).all(axis=0)
        if np.count_nonzero(region) >= least_pixels:
            return region.reshape(_SIDE, _SIDE)


def _not_convex(rng: RandomState) -> NDArray:
    while True:
        region = np.any([_convex(0.07, 10, rng) for _ in range(rng.randint(2, 5))], axis=0)
        # Not convex: some black pixel lies halfway between two white ones.
        halfway = signal.fftconvolve(region, region.astype(float))[::2, ::2] > 0.5
        if (halfway & ~region).any():
            return region


@cache
def _photographs() -> list[NDArray]:
    """The grey photographs that scikit-image installs."""
    from skimage import data

    names = ("brick", "camera", "coins", "grass", "gravel", "moon")
    colour = (data.astronaut(), data.chelsea(), data.coffee(), data.rocket())
    return [getattr(data, name)() for name in names] + [image[:, :, 1] for image in colour]


def _patches(shape: tuple[int, ...], rng: RandomState) -> NDArray:
    """Random patches of photographs, flat ones left out."""
    photographs = _photographs()
    largest = min(min(photograph.shape) for photograph in photographs)
    if not 4 <= min(shape[1:]) <= max(shape[1:]) <= largest:
        raise ValueError(f"Backgrounds suit images of 4 to {largest} pixels, got {shape[1:]}.")
    patches = np.empty(shape, dtype=np.uint8)
    wanted = np.arange(shape[0])
    while len(wanted):
        sources = rng.randint(len(photographs), size=len(wanted))
        for source, photograph in enumerate(photographs):
            rows, windows = wanted[sources == source], sliding_window_view(photograph, shape[1:])
            corners = rng.randint(windows.shape[:2], size=(len(rows), 2))
            patches[rows] = windows[corners[:, 0], corners[:, 1]]
        wanted = wanted[patches[wanted].std(axis=(1, 2), dtype=np.float32) < _LEAST_PATCH_STD]
    return patches
