"""The labelled pixels of several scenes as one training set."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sk_metaopt.hyperspectral._legend import Legend, remembering
from sk_metaopt.hyperspectral._pixels import Facts, Pixels
from sk_metaopt.hyperspectral._scene import Scene
from sk_metaopt.hyperspectral._spectra import PooledSpectra

_ADJOINING_PIXELS = 64


def pool_scenes(scenes: Iterable[Scene]) -> tuple[Pixels, np.ndarray]:
    """Return ``X, y`` for the labelled pixels of several scenes together. No cube is copied.

    The first scene sets the bands, which the others must have too, in any order. It also sets
    the class numbers: where a later scene numbers a named class differently, the name decides.
    Features and votes never reach from one scene into another. :class:`SpatialBlockSplit` keeps
    its gap between scenes that overlap in one coordinate system, such as two dates of a farm.

    Parameters
    ----------
    scenes : iterable of Scene
        Each with labels.

    Returns
    -------
    X : Pixels
        ``X.scene_indices`` can serve as ``groups``, to test on a whole scene.
    y : ndarray of shape (len(X),)

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene, pool_scenes
    >>> north = Scene(np.ones((1, 2, 5)), [[1, 2]], class_names=["corn", "hay"])
    >>> south = Scene(np.ones((2, 1, 5)), [[1], [2]], class_names=["hay", "oats"])
    >>> X, y = pool_scenes([north, south])
    >>> X.scene_indices.tolist(), y.tolist()
    ([0, 0, 1, 1], [1, 2, 2, 3])
    """
    scenes = list(scenes) if np.iterable(scenes) else []
    if not scenes or not all(isinstance(scene, Scene) for scene in scenes):
        raise ValueError("pool_scenes needs a list of one or more Scene objects.")
    parts: list[Any] = []
    labels = []
    for number, scene in enumerate(scenes):
        try:
            X, y = scene.labelled_pixels()
            if not parts:
                bands, legend = X._bands, X._facts.legend
            parts.append(X._matched_to(bands, "the first scene"))
        except ValueError as error:
            raise ValueError(f"Scene {number} (counted from 0): {error}") from None
        scene._gave_training_pixels = parts[-1] is X  # in the order of its own bands
        numbers = X._facts.legend.numbers_in(legend)
        legend = _merged(legend, X._facts.legend.renumbered(numbers))
        classes, positions = np.unique(y, return_inverse=True)
        labels.append(np.array([numbers[label] for label in classes.tolist()])[positions])

    placements = _placements(scenes)
    spectra = PooledSpectra([X._spectra for X in parts], placements)
    indices = [X._flat_indices + start for X, start in zip(parts, spectra.starts, strict=True)]
    X = Pixels(spectra, np.concatenate(indices), Facts(bands, legend, _distinct_groups(scenes)))
    return X, remembering(np.concatenate(labels), bands, legend)


def _merged(first: Legend, later: Legend) -> Legend:
    classes = tuple(sorted({*first.classes, *later.classes}))
    new_colors = {c: rgb for c, rgb in later.colors.items() if c not in first.classes}
    if later.from_text:  # the made-up numbers gave the colours, and would give two classes one
        new_colors = {}
    return Legend(classes, later.names | first.names, new_colors | first.colors, first.from_text)


def _distinct_groups(scenes: list[Scene]) -> tuple[np.ndarray | None, ...]:
    """Scenes that one file of polygons labelled share its numbers; others get their own."""
    starts: dict[Any, int] = {}
    images, end = [], 0
    for scene in scenes:
        if scene.groups is None:
            return (None,)
        source = scene._polygons or id(scene)
        if source not in starts:
            starts[source] = end
            sharing = [other for other in scenes if (other._polygons or id(other)) == source]
            end += max(int(np.max(other.groups)) for other in sharing)  # type: ignore[arg-type]
        images.append(np.where(scene.groups > 0, scene.groups + np.int64(starts[source]), 0))
    return tuple(images)


def _placements(scenes: list[Scene]) -> list[tuple[int, np.ndarray]]:
    sites = list(range(len(scenes)))
    for later, scene in enumerate(scenes):
        for earlier in range(later):
            if _adjoin(scene, scenes[earlier]):
                kept, merged = sorted((sites[earlier], sites[later]))
                sites = [kept if site == merged else site for site in sites]
    return [(site, _onto(scene, scenes[site])) for site, scene in zip(sites, scenes, strict=True)]


def _onto(scene: Scene, other: Scene) -> np.ndarray:
    """The matrix that takes (row, column, 1) in ``scene`` to a row and a column in ``other``."""
    if scene is other:
        return np.eye(2, 3)
    own, theirs = (np.reshape(tuple(one.transform), (3, 3)) for one in (scene, other))
    return np.linalg.solve(theirs, own)[[1, 0]][:, [1, 0, 2]]


def _adjoin(scene: Scene, other: Scene) -> bool:
    if any(one.crs is None or one.transform is None for one in (scene, other)):
        return False
    if scene.crs != other.crs:
        return False
    rows, columns, _ = scene.shape
    corners = _onto(scene, other) @ [[0, 0, rows, rows], [0, columns, 0, columns], [1, 1, 1, 1]]
    beyond = np.maximum(corners.min(axis=1) - other.shape[:2], -corners.max(axis=1))
    return bool(beyond.max() < _ADJOINING_PIXELS)
