"""A cube with its labels, no-data and place on the ground."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_metaopt.hyperspectral._bands import Bands
from sk_metaopt.hyperspectral._legend import Legend, remembering
from sk_metaopt.hyperspectral._pixels import Facts, Pixels
from sk_metaopt.hyperspectral._spectra import Spectra

ClassNames = Mapping[int, str] | Sequence[str]


class Scene:
    """A hyperspectral or multispectral image, with optional ground truth.

    Every parameter is kept as an attribute. The cube is not copied, so it can be a memory map.

    Parameters
    ----------
    cube : array-like of shape (rows, columns, bands)
        Integer or floating-point spectra.
    labels : array-like of shape (rows, columns), default=None
        Positive whole class numbers, which need not be consecutive. 0 and NaN mean unlabelled.
    wavelengths : array-like of shape (bands,), default=None
        The centre of each band.
    wavelength_units : str, default=None
        For example ``"nm"``. Without them, wavelengths below 100 count as micrometres.
    band_names : sequence of str, default=None
        Such as ``"B4"``. A model finds its bands by name in a scene without wavelengths.
    nodata : float, default=None
        A pixel is invalid if a band holds this value, NaN or infinity. Zero is also a real
        reading, so ``nodata=0`` marks only the pixels that are zero in every band. A band that
        is missing everywhere is ignored, and makes no pixel invalid.
    mask : array-like of bool of shape (rows, columns), default=None
        True at further pixels that are invalid, such as clouds.
    class_names : mapping or sequence of str, default=None
        The name of each label. A sequence names the labels 1, 2, 3 and so on.
    class_colors : mapping of int to (red, green, blue), default=None
        From 0 to 255, for maps and plots. Other classes get a colour that goes by their label.
    groups : array-like of shape (rows, columns), default=None
        The number of the polygon or field that each pixel lies in: see :attr:`Pixels.groups`.
    crs, transform, gcps, rpcs : default=None
        Georeferencing as rasterio describes it, passed on by :func:`save_map`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene
    >>> scene = Scene(np.ones((2, 3, 5)), [[0, 1, 1], [7, 0, 7]])
    >>> X, y = scene.labelled_pixels()
    >>> X.shape, y.tolist()
    ((4, 5), [1, 1, 7, 7])
    """

    band_names: list[str] | None = None
    class_colors: Mapping[int, tuple[int, ...]] = MappingProxyType({})
    groups: np.ndarray | None = None
    _files: tuple[Path, ...] = ()
    _polygons: tuple[Path, str] | None = None  # the file and the layer
    _classes_from_text = False
    _gave_training_pixels = False  # so a model with no record of its bands may be this scene's

    def __init__(
        self,
        cube: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        wavelengths: ArrayLike | None = None,
        wavelength_units: str | None = None,
        band_names: Sequence[str] | None = None,
        nodata: float | None = None,
        mask: ArrayLike | None = None,
        class_names: ClassNames | None = None,
        class_colors: Mapping[int, Sequence[int]] | None = None,
        groups: ArrayLike | None = None,
        crs: Any = None,
        transform: Any = None,
        gcps: Any = None,
        rpcs: Any = None,
    ) -> None:
        self.cube = check_cube(cube)
        self.labels = None if labels is None else check_class_map(labels, self.shape, "labels")
        self.wavelengths = None if wavelengths is None else np.ravel(wavelengths).astype(float)
        self.wavelength_units = wavelength_units
        self.band_names = None if band_names is None else list(map(str, band_names))
        self._bands()
        self.nodata = None if nodata is None else float(nodata)
        self.mask = None if mask is None else check_class_map(mask, self.shape, "mask") > 0
        if np.ma.is_masked(cube):
            masked = np.ma.getmaskarray(np.asanyarray(cube))
            masked_pixels: Any = masked[..., ~masked.all(axis=(0, 1))].any(axis=2)
            self.mask = masked_pixels if self.mask is None else self.mask | masked_pixels
            if masked.all(axis=(0, 1)).any():
                self.cube = np.where(masked, np.float32("nan"), self.cube)
        self.class_names = names_by_label(class_names)
        self.class_colors = _check_colors(class_colors or {})
        self.groups = None if groups is None else check_class_map(groups, self.shape, "groups")
        self.crs = crs
        self.transform = transform
        self.gcps = gcps
        self.rpcs = rpcs

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows, columns and bands."""
        return self.cube.shape

    @property
    def classes(self) -> np.ndarray:
        """The labels that occur at valid pixels, in order, without 0."""
        if self.labels is None:
            return np.zeros(0, int)
        return np.unique(self.labels[(self.labels > 0) & self.valid])

    @property
    def valid(self) -> np.ndarray:
        """A (rows, columns) array that is True where a pixel has a usable spectrum."""
        return self._spectra().valid

    def pixels(self, where: ArrayLike | None = None) -> Pixels:
        """Return the valid pixels, row by row.

        Parameters
        ----------
        where : array-like of bool of shape (rows, columns), default=None
            Take only the pixels at which this is True.
        """
        spectra = self._spectra()
        chosen = spectra.valid
        if where is not None:
            self._gave_training_pixels = True
            chosen = chosen & (check_class_map(where, self.shape, "selection") > 0)
        facts = Facts(
            self._bands()._replace(levels=spectra.levels()), self._legend(), (self.groups,)
        )
        return Pixels(spectra, np.flatnonzero(chosen), facts)

    def labelled_pixels(self) -> tuple[Pixels, np.ndarray]:
        """Return ``X, y``: the valid pixels whose label is not 0, and their labels.

        A warning names any class that lies wholly on invalid pixels, and so is not in ``y``.
        """
        if self.labels is None:
            raise ValueError(
                "This scene has no labels. Pass labels= to Scene or load_scene, or "
                "labels_variable= to name an array of its .mat file."
            )
        X = self.pixels(self.labels)
        if not len(X):
            raise ValueError("No pixel of this scene has both a label and a valid spectrum.")
        y, legend = self.labels[X.row_indices, X.column_indices], X._facts.legend
        classes = np.unique(y).tolist()
        if lost := self._describe(sorted(set(legend.classes) - set(classes))):
            warnings.warn(f"Left out of y, as wholly on no-data: class {lost}.", stacklevel=2)
        X._facts = X._facts._replace(legend=legend._replace(classes=tuple(classes)))
        return X, remembering(y, X._bands, X._facts.legend)

    def _spectra(self) -> Spectra:
        return Spectra(self.cube, self.nodata, self.mask)

    def _bands(self) -> Bands:
        return Bands.of(self.shape[2], self.wavelengths, self.wavelength_units, self.band_names)

    def _legend(self) -> Legend:
        labels = [] if self.labels is None else np.unique(self.labels[self.labels > 0]).tolist()
        names = names_by_label(self.class_names)
        return Legend(tuple(labels), names, dict(self.class_colors), self._classes_from_text)

    def _describe(self, labels: list[int]) -> str:
        return ", ".join(f"{c} {self.class_names.get(c, '')}".strip() for c in labels)

    def __repr__(self) -> str:
        rows, columns, bands = self.shape
        truth = "no labels"
        if self.labels is not None:
            y = self.labels[(self.labels > 0) & self.valid]
            truth = f"{len(np.unique(y))} classes, {len(y)} labelled pixels"
            if lost := self._describe(np.setdiff1d(self._legend().classes, y).astype(int).tolist()):
                truth += f"; wholly on no-data: class {lost}"
        return f"Scene({rows} x {columns} pixels, {bands} {self.cube.dtype.name} bands, {truth})"


def as_pixels(X: Any) -> Pixels:
    """The valid pixels of a scene or a cube."""
    if isinstance(X, Pixels):
        return X
    return (X if isinstance(X, Scene) else Scene(X)).pixels()


def _check_colors(colors: Mapping[int, Sequence[int]]) -> dict[int, tuple[int, ...]]:
    for label, color in colors.items():
        if np.shape(color) != (3,) or not all(channel in range(256) for channel in color):
            raise ValueError(
                f"The colour of class {label} must be red, green and blue as whole numbers from 0 "
                f"to 255; got {color!r}."
            )
    return {int(label): tuple(map(int, color)) for label, color in colors.items()}


def check_cube(cube: ArrayLike) -> np.ndarray:
    array = np.asarray(cube)
    if array.ndim != 3 or not array.size:
        raise ValueError(f"A cube must have the shape (rows, columns, bands); got {array.shape}.")
    if array.dtype.kind not in "iuf":
        raise ValueError(f"A cube must hold real numbers; got {array.dtype}.")
    return array


def check_class_map(values: ArrayLike, cube_shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return one whole number for each pixel of a cube, with 0 where there is none."""
    array = np.ma.filled(np.asanyarray(values), 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.shape != cube_shape[:2]:
        hint = ""
        if array.shape == cube_shape[1::-1]:
            hint = " One of them seems to be transposed."
        elif array.shape == cube_shape[1:]:
            hint = " The cube seems to have its bands first: use np.moveaxis(cube, 0, -1)."
        raise ValueError(
            f"The shape of the {name} is {array.shape}, but the size of the cube is "
            f"{cube_shape[:2]} (rows, columns).{hint}"
        )
    return check_labels(array, name)


def check_labels(values: ArrayLike, name: str) -> np.ndarray:
    """Return class numbers as integers, with 0 for NaN."""
    array = np.asarray(values)
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), 0, array)
        if np.isfinite(array).all() and (array == np.round(array)).all():
            array = array.astype(np.int64)
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    if array.dtype.kind not in "iu":
        raise ValueError(f"The {name} must hold whole class numbers; got {array.dtype} values.")
    if array.min(initial=0) < 0:
        raise ValueError(
            f"Found the negative number {array.min()} in the {name}. Set it to 0 if it means "
            "unlabelled, or to a positive number if it is a class."
        )
    return array


def names_by_label(class_names: ClassNames | None) -> dict[int, str]:
    if isinstance(class_names, Mapping):
        return {int(label): str(name) for label, name in class_names.items()}
    return {} if class_names is None else dict(enumerate(map(str, class_names), start=1))
