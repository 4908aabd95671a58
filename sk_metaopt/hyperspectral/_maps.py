"""Whole-scene class maps."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from sk_metaopt._progress import ProgressBar
from sk_metaopt.hyperspectral._bands import Bands
from sk_metaopt.hyperspectral._classify import classify
from sk_metaopt.hyperspectral._features import EMPFeatures
from sk_metaopt.hyperspectral._legend import NO_LEGEND, Legend, remembered, with_legend
from sk_metaopt.hyperspectral._pixels import Pixels
from sk_metaopt.hyperspectral._scene import Scene, as_pixels
from sk_metaopt.hyperspectral._vote import SpatialVote

_PIXELS_AT_ONCE = 2**15
_STRIP_HEIGHT_IN_RADII = 32  # the rows that two strips both classify then add 6%
# Fitted attributes with a value for each band, which is 0 for a band that held no data.
_ZERO_WITHOUT_DATA = ("mean_", "means_", "theta_", "coef_", "feature_importances_", "data_max_")


def predict_map(
    model: Any,
    scene: Scene | ArrayLike,
    *,
    fitted_on: Scene | Pixels | None = None,
    classes: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> np.ndarray:
    """Classify every valid pixel of a scene, a strip at a time.

    The scene's bands are put into the order that the model was fitted with, by wavelength or by
    name. A scene that lacks one of them is refused.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        Fitted on pixels of this scene or of another one. Its classes can be the scene's labels,
        their names, or numbers from 0 as XGBoost wants them: ``y - 1`` or a ``LabelEncoder``'s.
    scene : Scene or array-like of shape (rows, columns, bands)
        It needs no labels.
    fitted_on : Scene or Pixels, default=None
        The training scene or any of its pixels, for a model that keeps no record of their bands
        and class names, such as XGBoost or naive Bayes.
    classes : array-like of int, default=None
        The label for each of ``model.classes_``, where the scene cannot tell.
    n_jobs : int, default=None
        The number of threads that classify strips; -1 uses every core.
    verbose : int, default=0
        Above 0, show a progress bar.

    Returns
    -------
    ndarray of shape (rows, columns)
        The label that ``model.predict`` gives each pixel, and 0 at invalid pixels. It takes the
        names and colours of the training scene's classes along to :func:`save_map` and the plots.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt.hyperspectral import Scene, predict_map
    >>> scene = Scene([[[0.0], [0.1], [float("nan")], [0.9], [1.0]]], [[3, 0, 0, 0, 8]])
    >>> predict_map(SVC().fit(*scene.labelled_pixels()), scene).tolist()
    [[3, 3, 0, 8, 8]]
    """
    scene = scene if isinstance(scene, Scene) else Scene(scene)
    parts = list(_parts(model))
    if isinstance(parts[0], EMPFeatures | SpatialVote):
        check_is_fitted(parts[0])
        fitted_on = None  # their own record is whole
    bands, legend = _record(model, parts[0], fitted_on)
    pixels = _with_the_models_bands(scene, parts[0], bands)
    labels_of, legend = _labels(model, parts, legend, pixels._facts.legend, classes)

    radius = max((part.radius for part in parts if isinstance(part, SpatialVote)), default=0)
    size = max(_PIXELS_AT_ONCE, _STRIP_HEIGHT_IN_RADII * radius * scene.shape[1])
    strips = [pixels[start : start + size] for start in range(0, len(pixels), size)]
    class_map = np.zeros(scene.shape[:2], np.int64)
    with ProgressBar("Mapping", verbose) as bar:
        predictions = Parallel(n_jobs, require="sharedmem", return_as="generator")(
            delayed(classify)(model, strip) for strip in strips
        )
        for done, (strip, predicted) in enumerate(zip(strips, predictions, strict=True), start=1):
            values, positions = np.unique(predicted, return_inverse=True)
            labels = _check_labels([labels_of.get(value, value) for value in values.tolist()])
            class_map.ravel()[strip._flat_indices] = labels[positions]
            bar.update(done / len(strips))
    return with_legend(class_map, legend)


def _parts(model: Any) -> Iterator[Any]:
    """The estimators that a search or a Pipeline stands for, in the order that data meets them."""
    if hasattr(model, "best_estimator_"):
        yield from _parts(model.best_estimator_)
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from _parts(step)
    else:
        yield model


def _record(model: Any, first: Any, fitted_on: Any) -> tuple[Bands | None, Legend]:
    """The bands and the legend of the training pixels, as far as they are known."""
    width = getattr(first, "n_features_in_", None)
    if fitted_on is None:
        bands, legend = remembered(getattr(model, "classes_", None))
        return bands if bands and width in (None, bands.size) else None, legend
    if not isinstance(fitted_on, Scene | Pixels):
        raise ValueError(
            "fitted_on must be the training Scene, or X from its labelled_pixels(); got a "
            f"{type(fitted_on).__name__}."
        )
    X = as_pixels(fitted_on)
    if width and width != X.shape[1]:
        raise ValueError(f"fitted_on has {X.shape[1]} bands, but the model has {width}.")
    return X._bands, X._facts.legend


def _with_the_models_bands(scene: Scene, first: Any, bands: Bands | None) -> Pixels:
    pixels = scene.pixels()
    if isinstance(first, EMPFeatures | SpatialVote):
        return pixels  # they match the bands themselves
    if bands is None:
        _report_unchecked_bands(scene)
        bands = Bands(pixels.shape[1], missing=_without_data(first, pixels._bands))
    elif hasattr(first, "get_support"):  # a band that is not selected need not be there
        dropped = np.flatnonzero(~first.get_support()).tolist()
        bands = bands._replace(missing=tuple(sorted({*bands.missing, *dropped})))
    return pixels._matched_to(bands)


def _report_unchecked_bands(scene: Scene) -> None:
    cause = "The model has no record of the bands that it was fitted with"
    advice = "Pass its training scene or pixels to predict_map as fitted_on=."
    backwards = _runs_backwards(scene)
    if backwards and not scene._gave_training_pixels:
        raise ValueError(f"{cause}, and this scene's run from long wavelengths to short. {advice}")
    is_described = scene.wavelengths is not None or scene.band_names is not None
    if backwards or (is_described and not scene._gave_training_pixels):
        warnings.warn(f"{cause}, so this scene's are taken to be the same. {advice}", stacklevel=4)


def _runs_backwards(scene: Scene) -> bool:
    """Rising wavenumbers are falling wavelengths, and as usual as rising ones."""
    if scene.wavelengths is None:
        return False
    orders = scene.wavelengths, np.array(scene._bands().nanometres)
    return all(2 * (np.diff(values) < 0).sum() >= len(values) for values in orders)


def _without_data(estimator: Any, bands: Bands) -> tuple[int, ...]:
    """Those of the scene's missing bands that a model with no record was not fitted with."""
    if not bands.missing:
        return ()
    for name in _ZERO_WITHOUT_DATA:
        values = np.atleast_2d(getattr(estimator, name, []))
        if values.shape[-1] == bands.size:
            return tuple(band for band in bands.missing if not values[..., band].any())
    return bands.missing


def _labels(
    model: Any, parts: list[Any], recorded: Legend, of_scene: Legend, classes: ArrayLike | None
) -> tuple[dict[Any, Any], Legend]:
    """The label in the map for each of the model's classes, and the map's legend."""
    known = getattr(model, "classes_", [])
    legends = [part._legend for part in parts if isinstance(part, EMPFeatures | SpatialVote)]
    legend = next((one for one in [recorded, *legends] if one.classes), NO_LEGEND)
    known = np.ravel(known).tolist()
    if classes is not None:
        if np.shape(classes) != (len(known),):
            raise ValueError(f"classes must have one label for each of the model's: {known}.")
        return dict(zip(known, np.ravel(classes).tolist(), strict=True)), NO_LEGEND

    trained = legend if legend.classes else of_scene
    if 0 in known:
        labels = _counted_from_one(known, list(trained.classes or sorted(trained.names)))
    else:
        by_name = {name: label for label, name in trained.names.items()}
        labels = [by_name.get(value, value) for value in known]
    numbers = legend.numbers_in(of_scene)
    labels = [numbers.get(label, label) for label in labels]
    return dict(zip(known, labels, strict=True)), legend.renumbered(numbers)


def _counted_from_one(known: list[Any], classes: list[int]) -> list[Any]:
    """The labels behind classes that count from 0. Left as they are if that is unclear."""
    shifted = [int(value) + 1 for value in known]
    if known[1:] == classes:  # the model may have learnt "unlabelled" as a class
        return known
    if set(classes) <= set(shifted) or set(shifted) <= set(classes):
        return shifted
    return classes if known == list(range(len(classes))) else known


def _check_labels(values: list[Any]) -> np.ndarray:
    labels = np.array(values)
    if labels.dtype.kind not in "iuf" or not ((labels >= 1) & (labels % 1 == 0)).all():
        raise ValueError(
            "A class map holds whole class numbers from 1, and 0 marks invalid pixels, but the "
            f"model predicts {values[:3]}, and the scene does not tell which labels those are. "
            "Fit it on y from labelled_pixels(), or pass the label of each class as classes=."
        )
    return labels
