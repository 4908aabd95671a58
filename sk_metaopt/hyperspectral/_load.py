"""Scenes from files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_metaopt.hyperspectral._contents import Contents, check_size, unreadable
from sk_metaopt.hyperspectral._read_matlab import MatlabFile
from sk_metaopt.hyperspectral._read_raster import read_raster
from sk_metaopt.hyperspectral._scene import ClassNames, Scene


def load_scene(
    path: str | os.PathLike[str],
    labels: str | os.PathLike[str] | ArrayLike | None = None,
    *,
    variable: str | None = None,
    labels_variable: str | None = None,
    wavelengths: ArrayLike | None = None,
    nodata: float | None = None,
    class_names: ClassNames | None = None,
    max_bytes: float = 16 * 2**30,
) -> Scene:
    """Read a scene from a MATLAB, ENVI, ERDAS LAN, GeoTIFF or .npy file.

    Values keep their stored type. Wavelengths, no-data and georeferencing are kept where the
    file has them. All but MATLAB v5 and .npy files need the ``scenes`` extra.

    Parameters
    ----------
    path : path-like
        The cube. For ENVI, the header or the data file. Arrays in .mat and .npy files must have
        the shape (rows, columns, bands).
    labels : path-like or array-like of shape (rows, columns), default=None
        The ground truth, or a one-band file of it in any of these formats, whose no-data pixels
        count as unlabelled. By default, a .mat file's own image of whole numbers, if it has one.
    variable, labels_variable : str, default=None
        The names of the arrays in a .mat file that has several candidates.
    wavelengths, nodata, class_names : default=None
        As for :class:`Scene`. They replace what the files say.
    max_bytes : int, default=16 GiB
        A file that claims a larger array is refused before anything is allocated.

    Returns
    -------
    Scene

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from scipy.io import savemat
    >>> from sk_metaopt.hyperspectral import load_scene
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     savemat(f"{folder}/farm.mat", {"cube": np.ones((4, 6, 9)), "gt": np.eye(4, 6)})
    ...     load_scene(f"{folder}/farm.mat")
    Scene(4 x 6 pixels, 9 float64 bands, 1 classes, 4 labelled pixels)
    """
    file = _existing(path)
    if _is_matlab(file, variable):
        arrays = MatlabFile(file, max_bytes)
        cube = arrays.cube(variable)
        if labels is None and (labels_variable or arrays.has_labels(cube.array.shape[:2])):
            labels = file
    else:
        cube = _read_single_array(file, max_bytes)
    metadata = cube.metadata

    if isinstance(labels, str | os.PathLike):
        truth = _read_labels(_existing(labels), labels_variable, cube, max_bytes)
        metadata["class_names"] = truth.metadata.get("class_names")
        labels = truth.array
    elif labels_variable is not None:
        raise ValueError("labels_variable names an array in a .mat file, but none was given.")

    if wavelengths is not None:
        metadata.update(wavelengths=wavelengths, wavelength_units=None)
    if nodata is not None:
        metadata["nodata"] = nodata
    if class_names is not None:
        metadata["class_names"] = class_names
    return Scene(cube.array, labels, **metadata)


def _existing(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"There is no file {file}.")
    return file


def _is_matlab(path: Path, variable: str | None) -> bool:
    is_matlab = path.suffix.lower() == ".mat"
    if variable is not None and not is_matlab:
        raise ValueError(f"Only a .mat file has named arrays such as {variable!r}; got {path}.")
    return is_matlab


def _read_single_array(path: Path, max_bytes: float) -> Contents:
    if path.suffix.lower() != ".npy":
        return read_raster(path, max_bytes)
    try:
        # Mapping the file checks the header against its length, and never unpickles.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, OSError) as error:
        raise unreadable(path, "numeric .npy", error) from error
    check_size(path, mapped.shape, mapped.itemsize, max_bytes)
    return Contents(np.load(path, allow_pickle=False))


def _read_labels(path: Path, variable: str | None, cube: Contents, max_bytes: float) -> Contents:
    size = cube.array.shape[:2]
    if _is_matlab(path, variable):
        return MatlabFile(path, max_bytes).labels(variable, size)
    truth = _read_single_array(path, max_bytes)
    if truth.array.shape[:2] == size and not _same_ground(cube.metadata, truth.metadata, size):
        raise ValueError(
            f"The labels in {path} are georeferenced to other ground than the cube. Resample them "
            "onto the cube's grid, or pass them as an array if they do match pixel for pixel."
        )
    if truth.metadata.get("nodata") is not None:
        truth.array[truth.array == truth.metadata["nodata"]] = 0
    if truth.metadata.get("mask") is not None:
        truth.array[truth.metadata["mask"]] = 0
    return truth


def _same_ground(cube: dict[str, Any], truth: dict[str, Any], size: tuple[int, ...]) -> bool:
    """False if both files are georeferenced and their corners lie over half a pixel apart."""
    if any(file.get(key) is None for file in (cube, truth) for key in ("crs", "transform")):
        return True
    corners = np.array([[0, size[1], 0], [0, 0, size[0]], [1, 1, 1]])
    cube_grid, truth_grid = (np.reshape(tuple(file["transform"]), (3, 3)) for file in (cube, truth))
    return bool(np.abs(np.linalg.solve(cube_grid, truth_grid @ corners) - corners).max() <= 0.5)
