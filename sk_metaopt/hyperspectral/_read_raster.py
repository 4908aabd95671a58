"""GeoTIFF, JPEG 2000, ERDAS LAN and ENVI files, through rasterio."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sk_metaopt._extras import require
from sk_metaopt.hyperspectral import _envi
from sk_metaopt.hyperspectral._contents import Source, unreadable

# Naming the driver keeps GDAL from opening formats that refer to other files or to servers.
_DRIVERS = {
    **dict.fromkeys([".tif", ".tiff", ".gtif"], "GTiff"),
    **dict.fromkeys([".lan", ".gis"], "LAN"),
    ".jp2": "JP2OpenJPEG",
}
_FORMAT_NAMES = {"GTiff": "GeoTIFF", "JP2OpenJPEG": "JPEG 2000", "LAN": "ERDAS LAN", "ENVI": "ENVI"}
_GDAL_OPTIONS = {
    "GDAL_CACHEMAX": 2**26,  # each block is read only once
    "GDAL_ONE_BIG_READ": False,  # one big read fills a truncated LAN file with zeros
    "RAW_CHECK_FILE_SIZE": False,  # looser than the checks of ENVI files, and less clear
}
# What a sidecar may add to an ENVI header that has never had these keys.
_HEADER_KEYS_OF = {
    "wavelengths": {"wavelength"},
    "wavelength_units": {"wavelength", "wavelength_units"},
    "nodata": {"data_ignore_value"},
    "scale": {"data_gain_values", "data_reflectance_gain_values", "reflectance_scale_factor"},
    "offset": {"data_offset_values", "data_reflectance_gain_values", "reflectance_scale_factor"},
    "place": {"map_info", "geo_points", "rpc_info"},
}
_VALUES_AT_ONCE = 2**23


@contextmanager
def open_raster(path: Path, *, envi_sidecar: bool = False) -> Iterator[Any]:
    """GDAL prefers a sidecar's copy of an ENVI header to the header, so by default it sees none."""
    rasterio = require("rasterio", "scenes")
    driver = _DRIVERS.get(path.suffix.lower(), "ENVI")
    if driver == "ENVI":
        path = _envi.find_data_file(path)
    sidecar = envi_sidecar or driver != "ENVI"
    with rasterio.Env(**_GDAL_OPTIONS, GDAL_PAM_ENABLED=sidecar), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        try:
            with rasterio.open(path.absolute(), driver=driver) as dataset:
                yield dataset
        except rasterio.errors.RasterioError as error:
            reason = str(error.__cause__ or error)
            if "overflow" in reason:  # GDAL refuses before check_size can
                reason = "its header claims a size that no file could have."
            elif driver == "ENVI":
                reason += " Its header must be plain text from 'ENVI' on, with no byte-order mark."
            raise unreadable(path, _FORMAT_NAMES[driver], reason) from error


def describe_raster(path: Path) -> Source:
    with open_raster(path) as dataset:
        source = _describe(dataset)
        if dataset.driver != "ENVI":
            return source
        path, header = source.path, _envi.header_of(dataset)
    _envi.check_header(path, header, source.shape[2], source.dtype.itemsize)
    _envi.check_length(
        path, header, int(np.prod(source.shape, dtype=object)) * source.dtype.itemsize
    )
    vars(source).update(_envi.declared_values(path, header, source.shape[2]))
    # GDAL makes names up from the wavelengths.
    names = _envi.items_of(header, "band_names")
    source.band_names = _real_names(names) if len(names) == source.shape[2] else None
    if _envi.items_of(header, "wavelength") and source.wavelengths is None:
        warnings.warn(
            f"The wavelengths in the ENVI header of {path} are left out: they are not "
            f"{source.shape[2]} numbers with commas between them.",
            stacklevel=4,
        )
    if sidecar_of(path).exists():
        with open_raster(path, envi_sidecar=True) as dataset:
            added, keys = _describe(dataset), {*header, *_envi.header_of(dataset)}
        for field, header_keys in _HEADER_KEYS_OF.items():
            if keys.isdisjoint(header_keys):
                setattr(source, field, getattr(added, field))
    return source


def sidecar_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")


def _describe(dataset: Any) -> Source:
    path = Path(dataset.name)
    if dataset.dtypes[0].startswith("complex"):
        raise ValueError(f"{path} holds complex numbers, and a cube must hold real numbers.")
    alpha, names = _alpha_bands(dataset), None
    with suppress(UnicodeDecodeError):
        names = _real_names(dataset.descriptions)
    return Source(
        path,
        (*dataset.shape, dataset.count),
        np.result_type(*dataset.dtypes),
        partial(_read, path, alpha),
        band_names=names,
        bad_bands=alpha,
        nodata=dataset.nodatavals,
        scale=dataset.scales,
        offset=dataset.offsets,
        place=_georeferencing(dataset),
        **_wavelengths(dataset, alpha),
    )


def _real_names(names: Any) -> list[str] | None:
    """Names that only count the bands would match unrelated bands of another scene."""
    if all(re.fullmatch(r"((band|layer)[ _]?\d+)?", name or "", re.IGNORECASE) for name in names):
        return None
    return [name or f"band {number}" for number, name in enumerate(names)]


def _alpha_bands(dataset: Any) -> tuple[int, ...]:
    """GDAL also writes the infrared of a four-band image as alpha. A true one is no picture."""
    found = []
    for band, meaning in enumerate(dataset.colorinterp):
        if meaning.name != "alpha" or dataset.count == 1:
            continue
        if (band, dataset.count, dataset.dtypes[0]) == (3, 4, "uint8"):
            sample = dataset.read(4, out_shape=tuple(np.minimum(dataset.shape, 1024)))
            counts = np.bincount(sample.ravel(), minlength=256)[1:]
            if np.count_nonzero(counts) > 8 and counts[-1] < counts.sum() / 4:
                continue
        found.append(band)
    return tuple(found)


def _read(
    path: Path, alpha: tuple[int, ...], bands: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    with open_raster(path) as dataset:
        indexes, (rows, columns) = (bands + 1).tolist(), dataset.shape
        cube = np.empty((rows, columns, len(bands)), np.result_type(*dataset.dtypes))
        flags = [{flag.name for flag in band} for band in dataset.mask_flag_enums]
        nodata = [dataset.nodatavals[band] for band in bands]
        # GDAL allows for the digits that a floating-point no-data value loses as text.
        inexact = cube.dtype.kind == "f" and all(value and np.isfinite(value) for value in nodata)
        block_rows = dataset.block_shapes[0][0]
        step = max(1, _VALUES_AT_ONCE // (cube[0].size * block_rows)) * block_rows
        for start in range(0, rows, step):
            window = ((start, min(start + step, rows)), (0, columns))
            block = dataset.read(indexes, window=window)
            if inexact and all(flags[band] == {"nodata"} for band in bands):
                missing = dataset.read_masks(indexes, window=window) == 0
                np.copyto(block, np.reshape(nodata, (-1, 1, 1)), "unsafe", missing)
            cube[start : start + step] = np.moveaxis(block, 0, -1)

        masked = [band + 1 for band in bands.tolist() if not flags[band]]
        if "per_dataset" in flags[bands[0]] and "alpha" not in flags[bands[0]]:
            masked = indexes[:1]
        opaque = [band + 1 for band in alpha if band not in bands]
        if not (masked or opaque):
            return cube, None
        mask = np.zeros((rows, columns), bool)
        for index in masked:
            mask |= dataset.read_masks(index) == 0
        for index in opaque:
            mask |= dataset.read(index) == 0
        return cube, mask


def _wavelengths(dataset: Any, alpha: tuple[int, ...]) -> dict[str, Any]:
    for namespace, key, units in (
        (None, "wavelength", None),
        ("IMAGERY", "central_wavelength_um", "um"),
    ):
        tags = [
            {name.lower(): value for name, value in dataset.tags(index, ns=namespace).items()}
            for index in dataset.indexes
        ]
        with suppress(KeyError, IndexError, ValueError):  # some band has no number
            values = [0 if b in alpha else float(t[key].split()[0]) for b, t in enumerate(tags)]
            units = tags[0].get("wavelength_units", "").strip() or units
            return {"wavelengths": values, "wavelength_units": units}
    return {}


def _georeferencing(dataset: Any) -> dict[str, Any]:
    gcps, gcp_crs = dataset.gcps
    # A LAN header cannot name a datum or a zone; GDAL calls even a plain picture WGS 84.
    crs = None if dataset.driver == "LAN" else dataset.crs or gcp_crs
    transform = None if dataset.transform.is_identity else dataset.transform
    return {"crs": crs, "transform": transform, "gcps": gcps or None, "rpcs": dataset.rpcs}
