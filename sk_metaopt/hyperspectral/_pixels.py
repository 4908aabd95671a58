"""Rows of a table that remember where in their scene they lie."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sk_metaopt.hyperspectral._spectra import Spectra


class Pixels:
    """Pixels of a scene, which act as a table of spectra with one row for each pixel.

    Get them from :meth:`Scene.labelled_pixels` or :meth:`Scene.pixels`. Selecting rows, as
    ``train_test_split`` and cross-validation do, gives ``Pixels`` again and copies no spectra.
    :class:`EMPFeatures` and :class:`SpatialBlockSplit` use the positions; any other estimator,
    and ``np.asarray``, gets the plain spectra.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene
    >>> X = Scene(np.arange(12).reshape(2, 3, 2)).pixels()[[1, 5]]
    >>> X.row_indices.tolist(), X.column_indices.tolist(), np.asarray(X).tolist()
    ([0, 1], [1, 2], [[2, 3], [10, 11]])
    """

    ndim = 2

    def __init__(self, spectra: Spectra, flat_indices: np.ndarray) -> None:
        self._spectra = spectra
        self._flat_indices = flat_indices

    @property
    def row_indices(self) -> np.ndarray:
        """The scene row of each pixel."""
        return self._flat_indices // self._spectra.cube.shape[1]

    @property
    def column_indices(self) -> np.ndarray:
        """The scene column of each pixel."""
        return self._flat_indices % self._spectra.cube.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of pixels and bands."""
        return len(self), self._spectra.cube.shape[2]

    @property
    def dtype(self) -> np.dtype:
        """The type of the spectra."""
        return self._spectra.cube.dtype.newbyteorder("=")

    def __len__(self) -> int:
        return len(self._flat_indices)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            if len(key) != 2 or not _selects_everything(key[1]):
                return np.asarray(self)[key]
            key = key[0]
        chosen = self._flat_indices[key]
        if chosen.ndim == 1:
            return Pixels(self._spectra, chosen)
        return self._spectra.at(chosen.ravel()).reshape(*chosen.shape, self.shape[1])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("Pixels cannot become an array without a copy.")
        return np.asarray(self._spectra.at(self._flat_indices), dtype=dtype)

    def __repr__(self) -> str:
        rows, columns, bands = self._spectra.cube.shape
        return f"Pixels({len(self)} of a {rows} x {columns} scene, {bands} bands)"


def _selects_everything(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))
