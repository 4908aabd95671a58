"""Mirrored and shifted training images, and whether the labels allow them."""

from collections.abc import Callable, Collection

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# The share of its confidence that every class must keep. A network that has seen only centred
# objects loses up to half to a harmless shift; a change that alters a label takes nearly all.
_KEPT_WHEN_FLIPPED = 0.75
_KEPT_WHEN_SHIFTED = 0.3


def _largest_shift(side: int) -> int:
    return min(side - 1, max(1, side // 16))


def augmented(pixels: Tensor, augment: Collection[str], generator: torch.Generator) -> Tensor:
    """Mirror or shift each image at random, in one gather. Edges repeat."""
    if not augment:
        return pixels
    n, height, width, _ = pixels.shape
    device = pixels.device

    def draw(low: int, high: int) -> Tensor:
        return torch.randint(low, high + 1, (n, 1), generator=generator, device=device)

    def indices(side: int) -> Tensor:
        reach = _largest_shift(side) if "shift" in augment else 0
        return (torch.arange(side, device=device) + draw(-reach, reach)).clamp_(0, side - 1)

    rows, columns = indices(height), indices(width)
    if "flip" in augment:
        columns = torch.where(draw(0, 1) == 1, width - 1 - columns, columns)
    return pixels[torch.arange(n, device=device)[:, None, None], rows[:, :, None], columns[:, None]]


def harmless_augmentations(
    probabilities: Callable[[NDArray], NDArray], images: NDArray, labels: NDArray
) -> tuple[str, ...]:
    """The changes after which a network trained without them still knows every class."""
    present, counts = np.unique(labels, return_counts=True)

    def confidence(changed: NDArray) -> NDArray:
        in_true_class = probabilities(changed)[np.arange(len(labels)), labels]
        return np.bincount(labels, in_true_class)[present] / counts

    plain = confidence(images)
    if plain.mean() < 1.2 / len(present):  # a network that guesses cannot tell
        return ()
    harmless = []
    if (confidence(images[:, :, ::-1].copy()) >= _KEPT_WHEN_FLIPPED * plain).all():
        harmless.append("flip")
    shifted = (_shifted(images, axis, sign) for axis in (1, 2) for sign in (-1, 1))
    if all((confidence(moved) >= _KEPT_WHEN_SHIFTED * plain).all() for moved in shifted):
        harmless.append("shift")
    return tuple(harmless)


def _shifted(images: NDArray, axis: int, sign: int) -> NDArray:
    side = images.shape[axis]
    return images.take(np.arange(side) + sign * _largest_shift(side), axis, mode="clip")
