"""The ten standard chaotic maps."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from math import acos, cos, pi, sin, sqrt

import numpy as np


def _piecewise(x: float, k: int) -> float:
    folded = min(x, 1 - x)
    return folded / 0.4 if folded < 0.4 else (folded - 0.4) / 0.1


def _singer(x: float, k: int) -> float:
    return 1.07 * (7.86 * x - 23.31 * x**2 + 28.75 * x**3 - 13.302875 * x**4)


# Each takes the current value and the step number.
_MAPS: dict[str, Callable[[float, int], float]] = {
    "chebyshev": lambda x, k: cos(k * acos(x)),
    "circle": lambda x, k: (x + 0.2 - 0.5 / (2 * pi) * sin(2 * pi * x)) % 1,
    "gauss": lambda x, k: (1 / x) % 1,
    "iterative": lambda x, k: sin(0.7 * pi / x),
    "logistic": lambda x, k: 4 * x * (1 - x),
    "piecewise": _piecewise,
    "sine": lambda x, k: sin(pi * x),
    "singer": _singer,
    "sinusoidal": lambda x, k: 2.3 * x**2 * sin(pi * x),
    "tent": lambda x, k: x / 0.7 if x < 0.7 else (1 - x) / 0.3,
}
_SIGNED = {"chebyshev", "iterative"}
# From exactly 0.7 these three fall into a short cycle, onto zero and out of range.
_DEGENERATE = {"gauss", "iterative", "tent"}

#: The names of the ten maps.
CHAOTIC_MAPS = tuple(_MAPS)


def chaotic_sequence(chaotic_map: str, length: int) -> np.ndarray:
    """Return the first values of a chaotic map, as `CFGWO` uses them.

    Parameters
    ----------
    chaotic_map : str
        One of ``CHAOTIC_MAPS``: "chebyshev", "circle", "gauss" (also called mouse), "iterative",
        "logistic", "piecewise", "sine", "singer", "sinusoidal" or "tent".
    length : int
        The number of values, the start included.

    Returns
    -------
    values : ndarray of shape (length,)
        Values between 0 and 1. The Chebyshev and iterative maps are rescaled from [-1, 1].

    Notes
    -----
    Maps start at 0.7, as in the CF-GWO paper. The Gauss, iterative and tent maps degenerate from
    there, so they start at 0.7 + sqrt(2) / 1000.

    Examples
    --------
    >>> chaotic_sequence("logistic", 3)
    array([0.7   , 0.84  , 0.5376])
    """
    return np.fromiter(islice(iterate_map(chaotic_map), length), float, length)


def check_map(name: str) -> None:
    if name not in CHAOTIC_MAPS:
        raise ValueError(f"Unknown chaotic_map {name!r}. The maps are: {', '.join(CHAOTIC_MAPS)}.")


def iterate_map(name: str) -> Iterator[float]:
    check_map(name)
    x = 0.7 + sqrt(2) / 1000 if name in _DEGENERATE else 0.7
    for k in count(1):
        yield (x + 1) / 2 if name in _SIGNED else x
        x = _MAPS[name](x, k)
        # Rounding can land on 0 or 1, which most of the maps never leave.
        if not 0 < abs(x) < 1:
            x = 0.7 + (k * sqrt(2)) % 1 / 1000
