"""MATLAB files: v5 through SciPy, v7.3 through h5py."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.io import matlab

from sk_metaopt._extras import require
from sk_metaopt.hyperspectral._contents import Contents, check_size, unreadable

_ITEMSIZES = {"double": 8, "single": 4, "logical": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_WAVELENGTH_NAMES = {"wavelength", "wavelengths", "wavelen", "wl", "wvl", "lambda"}


class MatlabFile:
    """The numeric arrays of a .mat file. Only those that are asked for are read."""

    def __init__(self, path: Path, max_bytes: float) -> None:
        self.path = path
        self.max_bytes = max_bytes
        with self._reading():
            self._is_hdf5 = matlab.matfile_version(str(path))[0] == 2
            listed = self._list_hdf5() if self._is_hdf5 else matlab.whosmat(str(path))
        self.shapes = {name: shape for name, shape, kind in listed if kind in _ITEMSIZES}
        self._kinds = {name: kind for name, _, kind in listed}

    def cube(self, variable: str | None) -> Contents:
        name = variable or self._only("cube", "variable", lambda shape: len(shape) == 3)
        contents = Contents(self._read(name))
        bands = contents.array.shape[-1]
        for other, shape in self.shapes.items():
            if other.lower() in _WAVELENGTH_NAMES and shape in ((1, bands), (bands, 1)):
                contents.metadata["wavelengths"] = self._read(other)
        return contents

    def labels(self, variable: str | None, size: tuple[int, ...]) -> Contents:
        def fits(shape: tuple[int, ...]) -> bool:
            # With no array of the right size, a lone image gets the clearer error about its size.
            return shape == size if size in self.shapes.values() else len(shape) == 2

        return Contents(self._read(variable or self._only("label map", "labels_variable", fits)))

    def has_labels(self, size: tuple[int, ...]) -> bool:
        """Whether an image of this size holds nothing but class numbers."""
        images = (self._read(name) for name, shape in self.shapes.items() if shape == size)
        return any(((image >= 0) & (np.round(image) == image)).all() for image in images)

    def _only(self, role: str, argument: str, fits: Callable[[tuple[int, ...]], bool]) -> str:
        names = [name for name, shape in self.shapes.items() if fits(shape)]
        if len(names) > 1:
            raise ValueError(
                f"{self.path} has several arrays that could be the {role}: "
                f"{self._describe(names)}. Choose one with {argument}=."
            )
        if not names:
            raise ValueError(
                f"{self.path} has no array with the dimensions of a {role}. "
                f"Its numeric arrays: {self._describe(list(self.shapes))}."
            )
        return names[0]

    def _describe(self, names: list[str]) -> str:
        return ", ".join(f"{name!r} {self.shapes[name]}" for name in names) or "none"

    def _read(self, name: str) -> np.ndarray:
        if name not in self.shapes:
            raise ValueError(
                f"{self.path} has no numeric array {name!r}. "
                f"Its numeric arrays: {self._describe(list(self.shapes))}."
            )
        check_size(self.path, self.shapes[name], _ITEMSIZES[self._kinds[name]], self.max_bytes)
        with self._reading():
            if not self._is_hdf5:
                return matlab.loadmat(str(self.path), variable_names=[name])[name]
            with require("h5py", "scenes").File(self.path, "r") as file:
                return file[name][()].T  # HDF5 lists MATLAB's axes in reverse

    def _list_hdf5(self) -> list[tuple[str, tuple[int, ...], str]]:
        h5py = require("h5py", "scenes")
        with h5py.File(self.path, "r") as file:
            return [
                (name, item.shape[::-1], np.bytes_(item.attrs.get("MATLAB_class", b"")).decode())
                for name, item in file.items()
                if isinstance(item, h5py.Dataset)
            ]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            ValueError,
            TypeError,
            IndexError,
            zlib.error,
            matlab.MatReadError,
        ) as error:
            raise unreadable(self.path, "MATLAB", error) from error
