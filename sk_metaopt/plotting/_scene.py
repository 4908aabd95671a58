"""Pictures of a hyperspectral scene: false colour, ground truth and class maps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sk_metaopt._extras import require
from sk_metaopt.hyperspectral._bands import nanometres
from sk_metaopt.hyperspectral._legend import legend_of_map
from sk_metaopt.hyperspectral._maps import predict_map
from sk_metaopt.hyperspectral._scene import Scene, check_class_map
from sk_metaopt.plotting._display import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INFRARED_RED_GREEN_NM = (850, 650, 550)
_LEGEND_ROWS = 20
_MOST_LEGEND_ENTRIES = 100


class FalseColorDisplay(Display):
    """Three bands of a scene as red, green and blue. Make one with :meth:`from_scene`.

    Parameters
    ----------
    rgba : ndarray of shape (rows, columns, 4)
        The picture, with values from 0 to 1.
    bands : tuple of int
        The bands shown as red, green and blue, counted from 0.
    title : str
        The title of the axes.

    Attributes
    ----------
    ax_, figure_, image_ : matplotlib objects
        Set by :meth:`plot`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene
    >>> from sk_metaopt.plotting import FalseColorDisplay
    >>> cube = np.random.default_rng(0).random((8, 9, 6))
    >>> FalseColorDisplay.from_scene(Scene(cube, wavelengths=range(450, 1000, 100))).bands
    (4, 2, 1)
    """

    def __init__(self, rgba: np.ndarray, bands: tuple[int, ...], title: str) -> None:
        self.rgba = rgba
        self.bands = bands
        self.title = title

    @classmethod
    def from_scene(
        cls, scene: Scene, *, bands: Sequence[int] | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw three bands, each stretched between its 2nd and 98th percentiles.

        Parameters
        ----------
        scene : Scene
            Its invalid pixels are left blank.
        bands : sequence of three int, default=None
            Counted from 0. By default the nearest to 850, 650 and 550 nm, in which plants are
            red; if the scene has no such wavelengths, three spread over its bands.
        ax : matplotlib Axes, default=None
            By default, a new figure.
        """
        spectra, n_bands = scene._spectra(), scene.shape[2]
        if bands is None:
            bands = _default_bands(scene, np.setdiff1d(np.arange(n_bands), spectra.missing_bands))
        if len(bands) != 3 or not all(band in range(n_bands) for band in bands):
            raise ValueError(f"bands must be three numbers from 0 to {n_bands - 1}; got {bands}.")
        if not spectra.valid.any() or np.isin(bands, spectra.missing_bands).any():
            raise ValueError(f"The scene has no valid pixel in the bands {bands}.")

        values = scene.cube[..., list(bands)][spectra.valid].astype(float)
        low, high = np.percentile(values, [2, 98], axis=0)
        rgba = np.zeros((*scene.shape[:2], 4), np.float32)
        rgba[spectra.valid, :3] = np.clip(
            (values - low) / np.where(high > low, high - low, 1), 0, 1
        )
        rgba[..., 3] = spectra.valid

        shown = "bands " + ", ".join(map(str, bands))
        if scene.wavelengths is not None:
            shown = ", ".join(f"{scene.wavelengths[band]:.4g}" for band in bands)
            shown = f"{shown} {scene.wavelength_units or ''}".strip()
        return cls(rgba, tuple(map(int, bands)), f"False colour ({shown})").plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        self._use_axes(ax)
        self.image_ = _show(self.ax_, self.rgba, self.title)
        return self


class ClassMapDisplay(Display):
    """Ground truth or a class map, with a legend. Make one with a ``from_`` method.

    A class has the same colour in every map. Label 0 is white.

    Parameters
    ----------
    class_map : ndarray of shape (rows, columns)
        The class of each pixel, or 0.
    colors : mapping of int to (red, green, blue)
        From 0 to 255, for each class of the legend.
    class_names : mapping of int to str
        The names that are known.
    title : str
        The title of the axes.

    Attributes
    ----------
    ax_, figure_, image_, legend_ : matplotlib objects
        Set by :meth:`plot`. ``legend_`` is None without a legend.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import Scene
    >>> from sk_metaopt.plotting import ClassMapDisplay
    >>> scene = Scene(np.ones((1, 3, 5)), [[1, 0, 2]], class_names=["corn", "wheat"])
    >>> [text.get_text() for text in ClassMapDisplay.from_scene(scene).legend_.get_texts()]
    ['1 corn', '2 wheat']
    """

    def __init__(
        self,
        class_map: np.ndarray,
        colors: Mapping[int, tuple[int, ...]],
        class_names: Mapping[int, str],
        title: str,
    ) -> None:
        self.class_map = class_map
        self.colors = colors
        self.class_names = class_names
        self.title = title

    @classmethod
    def from_scene(cls, scene: Scene, *, ax: Axes | None = None, legend: bool = True) -> Self:
        """Draw the ground truth. The parameters are those of :meth:`from_predictions`."""
        if scene.labels is None:
            raise ValueError("This scene has no labels to draw.")
        return cls.from_predictions(scene.labels, scene, title="Ground truth", ax=ax, legend=legend)

    @classmethod
    def from_estimator(cls, estimator: Any, scene: Scene, **kwargs: Any) -> Self:
        """Classify the scene and draw the map. ``kwargs`` go to :meth:`from_predictions`."""
        return cls.from_predictions(predict_map(estimator, scene), scene, **kwargs)

    @classmethod
    def from_predictions(
        cls,
        class_map: ArrayLike,
        scene: Scene,
        *,
        title: str = "Class map",
        ax: Axes | None = None,
        legend: bool = True,
    ) -> Self:
        """Draw a class map.

        Parameters
        ----------
        class_map : array-like of shape (rows, columns)
            Usually from ``predict_map``.
        scene : Scene
            Gives the names and colours that the map does not bring along.
        title : str, default="Class map"
            The title of the axes.
        ax : matplotlib Axes, default=None
            By default, a new figure.
        legend : bool, default=True
            Put a legend to the right, unless there are more than 100 classes.
        """
        values = check_class_map(class_map, scene.shape, "class map")
        key = legend_of_map(class_map, scene._legend())
        return cls(values, key.colors, key.names, title).plot(ax, legend=legend)

    def plot(self, ax: Axes | None = None, *, legend: bool = True) -> Self:
        """Draw on ``ax``, or on a new figure."""
        self._use_axes(ax, figsize=(8, 4.8))
        labels = sorted(self.colors)
        palette = np.array([(255, 255, 255), *(self.colors[label] for label in labels)], np.uint8)
        picture = palette[np.searchsorted([0, *labels], self.class_map)]
        self.image_ = _show(self.ax_, picture, self.title)

        self.legend_ = None
        if legend and 0 < len(labels) <= _MOST_LEGEND_ENTRIES:
            patches = require("matplotlib.patches", "plot")
            self.legend_ = self.ax_.legend(
                [patches.Patch(color=color / 255) for color in palette[1:]],
                [f"{label} {self.class_names.get(label, '')}".strip() for label in labels],
                loc="center left",
                bbox_to_anchor=(1.01, 0.5),
                ncols=-(-len(labels) // _LEGEND_ROWS),
                fontsize="small",
                frameon=False,
            )
            for text in self.legend_.get_texts():
                text.set_parse_math(False)
        return self


def _default_bands(scene: Scene, usable: np.ndarray) -> list[int]:
    if not len(usable):
        return [0, 0, 0]
    if scene.wavelengths is not None:
        nm = nanometres(scene.wavelengths, scene.wavelength_units)[usable]
        nearest = usable[[np.abs(nm - target).argmin() for target in _INFRARED_RED_GREEN_NM]]
        if len(set(nearest)) == 3:
            return nearest.tolist()
    return usable[(len(usable) * np.array([0.8, 0.5, 0.15])).astype(int)].tolist()


def _show(ax: Axes, picture: np.ndarray, title: str) -> Any:
    image = ax.imshow(picture, interpolation="nearest")
    ax.set_title(title, parse_math=False)
    ax.set(xticks=[], yticks=[])
    return image
