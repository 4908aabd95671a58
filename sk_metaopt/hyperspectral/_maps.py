"""Whole-scene class maps."""

import os
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.parallel import Parallel, delayed

from sk_metaopt._extras import require
from sk_metaopt._progress import ProgressBar
from sk_metaopt.hyperspectral._colors import class_colors
from sk_metaopt.hyperspectral._scene import Scene, check_class_map
from sk_metaopt.hyperspectral._svm import predict

_PIXELS_AT_ONCE = 2**15


def predict_map(
    model: Any, scene: Scene | ArrayLike, *, n_jobs: int | None = None, verbose: int = 0
) -> np.ndarray:
    """Classify every valid pixel of a scene, a strip at a time.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        Fitted on pixels of this scene, or of another one with the same bands.
    scene : Scene or array-like of shape (rows, columns, bands)
        It needs no labels.
    n_jobs : int, default=None
        The number of threads that classify strips; -1 uses every core.
    verbose : int, default=0
        Above 0, show a progress bar.

    Returns
    -------
    ndarray of shape (rows, columns)
        What ``model.predict`` gives for each pixel, and 0 at invalid pixels.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt.hyperspectral import Scene, predict_map
    >>> scene = Scene([[[0.0], [0.1], [float("nan")], [0.9], [1.0]]], [[3, 0, 0, 0, 8]])
    >>> predict_map(SVC().fit(*scene.labelled_pixels()), scene).tolist()
    [[3, 3, 0, 8, 8]]
    """
    scene = scene if isinstance(scene, Scene) else Scene(scene)
    model = getattr(model, "best_estimator_", model)
    pixels = scene.pixels()
    starts = range(0, len(pixels), _PIXELS_AT_ONCE)
    strips = [pixels[start : start + _PIXELS_AT_ONCE] for start in starts]
    class_map = np.zeros(scene.shape[:2], np.int64)
    with ProgressBar("Mapping", verbose) as bar:
        predictions = Parallel(n_jobs, require="sharedmem", return_as="generator")(
            delayed(predict)(model, strip) for strip in strips
        )
        for done, (strip, labels) in enumerate(zip(strips, predictions, strict=True), start=1):
            class_map[strip.row_indices, strip.column_indices] = _check_predictions(labels)
            bar.update(done / len(strips))
    return class_map


def _check_predictions(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind not in "iuf" or not ((labels >= 1) & (labels % 1 == 0)).all():
        raise ValueError(
            "A class map holds whole class numbers from 1, and 0 marks invalid pixels, but the "
            f"model predicts {np.unique(labels)[:3].tolist()}. Fit it on y from labelled_pixels()."
        )
    return labels


def save_map(path: str | os.PathLike[str], class_map: ArrayLike, scene: Scene) -> Path:
    """Write a class map as a GeoTIFF that lies exactly over its scene.

    The file has one band, 0 as no-data, the class names as tags and the colours of the plots.
    An earlier map is replaced once the new one is complete, a scene never. Needs
    the ``scenes`` extra.

    Parameters
    ----------
    path : path-like
        A name that ends in ``.tif`` or ``.tiff``.
    class_map : array-like of shape (rows, columns)
        Usually from :func:`predict_map`.
    scene : Scene
        Gives the georeferencing and the class names.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene, load_scene, save_map
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = save_map(f"{folder}/map.tif", [[3, 8]], Scene(np.ones((1, 2, 5))))
    ...     load_scene(path).cube.tolist()
    [[[3], [8]]]
    """
    rasterio = require("rasterio", "scenes")
    path = Path(path).expanduser().absolute()
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise ValueError(f"A class map is a GeoTIFF, so its name must end in .tif; got {path}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist.")
    values = check_class_map(class_map, scene.shape, "class map")
    values = values.astype(np.min_scalar_type(values.max()))

    with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        _refuse_to_replace_a_scene(path)
        draft = Path(folder, path.name)
        with rasterio.open(
            draft,
            "w",
            driver="GTiff",
            height=values.shape[0],
            width=values.shape[1],
            count=1,
            dtype=values.dtype.name,
            nodata=0,
            compress="deflate",
            crs=scene.crs or (rasterio.crs.CRS() if scene.gcps else None),
            transform=scene.transform,
            gcps=scene.gcps,
            rpcs=scene.rpcs,
        ) as dataset:
            if values.itemsize <= 2:  # TIFF has no palette for wider integers
                colors = class_colors(scene.classes, values).items()
                limit = np.iinfo(values.dtype).max
                dataset.write_colormap(1, {c: (*rgb, 255) for c, rgb in colors if c <= limit})
            dataset.update_tags(1, **{f"class_{c}": name for c, name in scene.class_names.items()})
            dataset.write(values, 1)
        draft.replace(path)
    return path


def _refuse_to_replace_a_scene(path: Path) -> None:
    rasterio = require("rasterio", "scenes")
    with suppress(rasterio.errors.RasterioIOError), rasterio.open(path, driver="GTiff") as old:
        if old.count > 1:
            raise FileExistsError(
                f"{path} is an image of {old.count} bands, not an earlier map. Choose another name."
            )
