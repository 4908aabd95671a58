"""Photographs in one folder for each class."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from sk_metaopt._extras import require

# Pillow cannot read the last two without a plug-in. Skipping them would lose images unseen.
_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo", ".pbm", ".pgm"),
    *(".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp", ".heic", ".heif"),
}
_MODES = {"rgb": "RGB", "grey": "L"}


def load_image_folder(
    path: str | os.PathLike[str],
    *,
    size: int | tuple[int, int] = 64,
    colour: str = "rgb",
    return_X_y: bool = False,
) -> Bunch | tuple[NDArray, NDArray]:
    """Read the images in ``path/<class name>/``, at any depth. Needs the ``cnn`` extra.

    Images are turned as their EXIF tag says and resized without cropping. Transparent parts
    become white, 16-bit images are scaled to 8 bits, and an animation gives its first frame.
    Hidden files and those without an image's extension are skipped.

    Parameters
    ----------
    path : path
        The folder that holds the class folders.
    size : int or (height, width), default=64
        The size to which every image is brought.
    colour : {"rgb", "grey"}, default="rgb"
        Three channels, or none.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``images`` (uint8, of shape (n, height, width, 3) or (n, height, width)), ``target``
        (each image's folder name), ``target_names`` and ``filenames``, sorted by path.

    Examples
    --------
    >>> images, y = load_image_folder("photos", size=(48, 64), return_X_y=True)  # doctest: +SKIP
    """
    require("PIL.Image", "cnn")
    shape = tuple(np.repeat(size, 2) if np.ndim(size) == 0 else np.asarray(size))
    if len(shape) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in shape):
        raise ValueError(f"size must be a positive integer or (height, width), got {size!r}.")
    if colour not in _MODES:
        raise ValueError(f"colour must be 'rgb' or 'grey', got {colour!r}.")
    root = Path(path).expanduser()
    files = [file for file in _image_files(root) if file.parent != root]
    if not files:
        raise ValueError(f"{root} has no class folders with images, such as cats/001.jpg.")
    images = np.empty((len(files), *shape, *([3] if colour == "rgb" else [])), dtype=np.uint8)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for row, image in enumerate(pool.map(lambda f: _read(f, shape, _MODES[colour]), files)):
            images[row] = image
    target = np.array([file.relative_to(root).parts[0] for file in files])
    if return_X_y:
        return images, target
    filenames = np.array([str(file) for file in files])
    return Bunch(images=images, target=target, target_names=np.unique(target), filenames=filenames)


def _image_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir():
            yield from _image_files(entry)
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _read(path: Path, shape: tuple[int, ...], mode: str) -> NDArray:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            # A large JPEG decodes several times faster at a fraction of its size.
            file.draft(None, (2 * int(max(shape)),) * 2)
            image = ImageOps.exif_transpose(file)
        if image.mode[0] in "IF":
            image = Image.fromarray(_to_bytes(np.asarray(image)))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        size = (int(shape[1]), int(shape[0]))
        return np.asarray(image.convert(mode).resize(size, Image.Resampling.BILINEAR))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {path}: {error}") from error


def _to_bytes(values: NDArray) -> NDArray:
    """Scale 16-bit or floating-point pixels, which Pillow's own conversion would clip."""
    white = 1 if values.dtype.kind == "f" else 65535
    if not (values.min() >= 0 and values.max() <= white):
        raise ValueError(f"its {values.dtype} pixels are not all between 0 and {white}")
    return np.round(values * (255 / white)).astype(np.uint8)
