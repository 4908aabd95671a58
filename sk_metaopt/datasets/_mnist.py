"""MNIST and Fashion-MNIST, from their IDX files."""

import gzip
import os
import zlib
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from sk_metaopt._download import fetch_file

Folder = str | os.PathLike[str]

_FILES = {
    "train": ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
    "test": ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"),
}
_MIRRORS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ),
    "fashion-mnist": (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
}
_SHA256 = {
    ("mnist", "train"): (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    ),
    ("mnist", "test"): (
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    ("fashion-mnist", "train"): (
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    ),
    ("fashion-mnist", "test"): (
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
}
_GARMENTS = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)


def fetch_mnist(
    subset: str = "train",
    *,
    folder: Folder | None = None,
    data_home: Folder | None = None,
    return_X_y: bool = False,
) -> Bunch | tuple[NDArray, NDArray]:
    """Load the MNIST digits of LeCun, Cortes and Burges.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        The 60,000 training images or the 10,000 test images.
    folder : path, default=None
        A folder that holds the IDX files, gzipped or not. Nothing is then downloaded.
    data_home : path, default=None
        Where downloads are kept: by default ``SK_METAOPT_DATA``, or else the user's cache.
        Downloading needs the ``cnn`` extra.
    return_X_y : bool, default=False
        Return ``(images, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``images`` (uint8, of shape (n, 28, 28)), ``target`` and ``target_names``.

    Examples
    --------
    >>> images, y = fetch_mnist(return_X_y=True)  # doctest: +SKIP
    """
    images, target = _load("mnist", subset, folder, data_home)
    if return_X_y:
        return images, target
    return Bunch(images=images, target=target, target_names=np.array(list("0123456789")))


def fetch_fashion_mnist(
    subset: str = "train",
    *,
    folder: Folder | None = None,
    data_home: Folder | None = None,
    return_X_y: bool = False,
) -> Bunch | tuple[NDArray, NDArray]:
    """Load Zalando Research's Fashion-MNIST: ten kinds of garment.

    Parameters
    ----------
    subset, folder, data_home, return_X_y
        As in :func:`fetch_mnist`.

    Returns
    -------
    Bunch
        ``images`` (uint8, of shape (n, 28, 28)), ``target`` and ``target_names``.

    Examples
    --------
    >>> images, y = fetch_fashion_mnist("test", return_X_y=True)  # doctest: +SKIP
    """
    images, target = _load("fashion-mnist", subset, folder, data_home)
    if return_X_y:
        return images, target
    return Bunch(images=images, target=target, target_names=np.array(_GARMENTS))


def _load(
    name: str, subset: str, folder: Folder | None, data_home: Folder | None
) -> tuple[NDArray, NDArray]:
    if subset not in _FILES:
        raise ValueError(f"subset must be 'train' or 'test', got {subset!r}.")
    if folder is not None:
        paths = [_find(Path(folder).expanduser(), stem) for stem in _FILES[subset]]
    else:
        paths = [
            fetch_file(
                f"{stem}.gz",
                sha256=sha256,
                urls=[f"{mirror}{stem}.gz" for mirror in _MIRRORS[name]],
                folder=name,
                data_home=data_home,
                extra="cnn",
            )
            for stem, sha256 in zip(_FILES[subset], _SHA256[name, subset], strict=True)
        ]
    images, target = _read_idx(paths[0], ndim=3), _read_idx(paths[1], ndim=1)
    if len(images) != len(target):
        raise ValueError(
            f"{paths[0]} has {len(images)} images, but {paths[1]} has {len(target)} labels."
        )
    return images, target.astype(np.int64)


def _find(folder: Path, stem: str) -> Path:
    # Unpacking on Windows gives the last form.
    for name in (f"{stem}.gz", stem, stem.replace("-idx", ".idx")):
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(f"{folder} holds neither {stem}.gz nor {stem}.")


def _read_idx(path: Path, ndim: int) -> NDArray:
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    start = 4 + 4 * ndim
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    if content[:4] != bytes([0, 0, 8, ndim]) or len(content) != start + prod(shape):
        raise ValueError(f"{path} is not a complete IDX file of bytes in {ndim} dimension(s).")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape).copy()
