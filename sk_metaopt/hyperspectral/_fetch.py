"""The standard benchmark scenes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sk_metaopt._download import fetch_file
from sk_metaopt.hyperspectral._load import load_scene
from sk_metaopt.hyperspectral._scene import Scene, names_by_label

_GIC = "https://www.ehu.eus/ccwintco/uploads/"
_GITHUB = "https://raw.githubusercontent.com/"
_HYBRIDSN = _GITHUB + "gokriznastic/HybridSN/8e9fd37cdcbff5f9717433cddb83f5215f9ec54e/data/"
_GRAPHCONV = _GITHUB + "AngryCai/GraphConvSC/00d051f835dcf6d66c6c099a1c91c62ff76fa78c/HSI_Datasets/"
_HUB = "https://huggingface.co/datasets/danaroth/"


class _Source(NamedTuple):
    cube: str
    labels: str
    mirrors: tuple[str, ...]
    class_names: str


_SALINAS_CLASSES = """
    Brocoli_green_weeds_1, Brocoli_green_weeds_2, Fallow, Fallow_rough_plow, Fallow_smooth, Stubble,
    Celery, Grapes_untrained, Soil_vinyard_develop, Corn_senesced_green_weeds, Lettuce_romaine_4wk,
    Lettuce_romaine_5wk, Lettuce_romaine_6wk, Lettuce_romaine_7wk, Vinyard_untrained,
    Vinyard_vertical_trellis"""

_SOURCES = {
    "indian_pines": _Source(
        "6/67/Indian_pines_corrected.mat",
        "c/c4/Indian_pines_gt.mat",
        (_HYBRIDSN, _HUB + "indian_pines/resolve/main/"),
        """Alfalfa, Corn-notill, Corn-mintill, Corn, Grass-pasture, Grass-trees,
        Grass-pasture-mowed, Hay-windrowed, Oats, Soybean-notill, Soybean-mintill, Soybean-clean,
        Wheat, Woods, Buildings-Grass-Trees-Drives, Stone-Steel-Towers""",
    ),
    "pavia_university": _Source(
        "e/ee/PaviaU.mat",
        "5/50/PaviaU_gt.mat",
        (_HYBRIDSN, _HUB + "pavia/resolve/8582000f3769db8e19720efabd0692ad2edfde41/"),
        """Asphalt, Meadows, Gravel, Trees, Painted metal sheets, Bare Soil, Bitumen,
        Self-Blocking Bricks, Shadows""",
    ),
    "salinas": _Source(
        "a/a3/Salinas_corrected.mat",
        "f/fa/Salinas_gt.mat",
        (_HYBRIDSN, _HUB + "salinas/resolve/fc368ffdddd47bed4a3266218f5d315fafd49cb3/"),
        _SALINAS_CLASSES,
    ),
    "salinas_a": _Source(
        "1/1a/SalinasA_corrected.mat", "a/aa/SalinasA_gt.mat", (_GRAPHCONV,), _SALINAS_CLASSES
    ),
}

_SHA256 = {
    "PaviaU.mat": "28447fa87f7a5797845e9a189c0da85e23b1d06a4ba7361e5ff44efbf834d2fb",
    "PaviaU_gt.mat": "23f6a426928f9b32984adffe659e29f554f9fb6c93b5a107528d308d5087a829",
    "Indian_pines_corrected.mat": (
        "ec2f8808710919d566f70f0d4aa885aae1ddfd42b734aba71c5e12ca65450939"
    ),
    "Indian_pines_gt.mat": "65c4687a8ab04f6da4789799bc3bc4f6e88bccac3ed6a2e6ae367e5e6b9e429c",
    "Salinas_corrected.mat": "5ec1c0d22f56d18ecd336f8e35735863c0f160682e04e0c18ef3f89a3334d87d",
    "Salinas_gt.mat": "ecfab4d31ef5553f097943235d8ea502038eb4a2067b2ad10b33e37c949955e2",
    "SalinasA_corrected.mat": "d75684ed3ab71a1024cee0f9db9061f50a3523a92ff5edfbbb1eed976b9f1721",
    "SalinasA_gt.mat": "17814c1d3296c0e29b27f320f2c4174d2a68adb87e376abe78f02923e2c2e454",
}


def fetch_scene(
    name: str,
    *,
    data_home: str | os.PathLike[str] | None = None,
    mirrors: Sequence[str] | None = None,
) -> Scene:
    """Download a standard scene once, and load it with its labels and class names.

    The files are those published by the Grupo de Inteligencia Computacional (UPV/EHU), and their
    SHA-256 is checked. If no server answers, the error says where to put a copy saved by hand.
    Needs the ``scenes`` extra.

    Parameters
    ----------
    name : {"indian_pines", "pavia_university", "salinas", "salinas_a"}
        The scene.
    data_home : path-like, default=None
        The files are kept in its subfolder ``scenes``. By default the environment variable
        ``SK_METAOPT_DATA``, or else the user's cache.
    mirrors : sequence of str, default=None
        Addresses of folders that hold the files, to use in place of the public servers.

    Returns
    -------
    Scene

    Examples
    --------
    >>> from sk_metaopt.hyperspectral import fetch_scene
    >>> fetch_scene("pavia_university").shape  # doctest: +SKIP
    (610, 340, 103)
    """
    source = _source(name)
    own_mirrors = [mirrors] if isinstance(mirrors, str) else mirrors

    def fetch(gic_path: str) -> Path:
        file = gic_path.rpartition("/")[2]
        folders = source.mirrors if own_mirrors is None else own_mirrors
        urls = [f"{folder.rstrip('/')}/{file}" for folder in folders]
        if own_mirrors is None:
            urls.insert(0, _GIC + gic_path)
        return fetch_file(
            file,
            sha256=_SHA256[file],
            urls=urls,
            folder="scenes",
            data_home=data_home,
            extra="scenes",
        )

    # Both are tried, so that one error names every file that must be saved by hand.
    paths, failures = [], []
    for gic_path in (source.cube, source.labels):
        try:
            paths.append(fetch(gic_path))
        except OSError as error:
            failures.append(str(error))
    if failures:
        raise OSError("\n".join([*failures, "load_scene opens any other copy of the scene."]))
    return load_scene(paths[0], paths[1], class_names=standard_class_names(name))


def standard_class_names(name: str) -> dict[int, str]:
    """Return the customary class names of a standard scene, for a copy that you load yourself.

    Parameters
    ----------
    name : {"indian_pines", "pavia_university", "salinas", "salinas_a"}
        The scene.

    Returns
    -------
    dict of int to str

    Examples
    --------
    >>> from sk_metaopt.hyperspectral import standard_class_names
    >>> standard_class_names("pavia_university")[2]
    'Meadows'
    """
    return names_by_label([title.strip() for title in _source(name).class_names.split(",")])


def _source(name: str) -> _Source:
    key = str(name).lower().replace(" ", "_").replace("-", "_")
    if key not in _SOURCES:
        raise ValueError(f"Unknown scene {name!r}. Choose from: {', '.join(_SOURCES)}.")
    return _SOURCES[key]
