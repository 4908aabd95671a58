"""The generalized moving peaks benchmark, in its CEC 2022 form."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.utils import check_scalar

from sk_metaopt.benchmarks._problem import Problem
from sk_metaopt.benchmarks._selection import Functions, select

BOX = (-100.0, 100.0)
# The lower limit, upper limit and severity of a change of each of a peak's parameters.
_DRIFT = {
    "heights": (30, 70, 7),
    "widths": (1, 12, 1),
    "angles": (-np.pi, np.pi, np.pi / 9),
    "tau": (-1, 1, 0.2),
    "eta": (-20, 20, 2),
}
# How the competition's twelve instances depart from the defaults.
_INSTANCES = [
    *({"n_peaks": n} for n in (5, 10, 25, 50, 100)),
    *({"change_frequency": n} for n in (2500, 1000, 500)),
    *({"n_dimensions": n} for n in (10, 20)),
    *({"shift_severity": n} for n in (2, 5)),
]


@dataclass(frozen=True)
class MovingPeaks:
    """A landscape of irregular peaks that move and change shape (Yazdani and others).

    In :func:`run_experiment` a run's value is its offline error: the mean, over all evaluations,
    of the gap between the highest peak and the best point found since the last change. Runs with
    the same seed meet the same landscapes, and optimizers are told of each change.

    Parameters
    ----------
    name : str, default="GMPB"
        The label in tables and plots.
    n_peaks : int, default=10
        The number of peaks.
    n_dimensions : int, default=5
        The number of coordinates, each from -100 to 100.
    change_frequency : int, default=5000
        The evaluations between changes.
    shift_severity : float, default=1.0
        How far each peak moves at a change.
    n_environments : int, default=100
        The number of landscapes in a run.

    Examples
    --------
    >>> from sk_metaopt.benchmarks import MovingPeaks
    >>> first, second = MovingPeaks(n_environments=2).environments(random_state=0)
    >>> first(first.solution) == first.optimum != second.optimum
    True
    """

    name: str = "GMPB"
    _: KW_ONLY
    n_peaks: int = 10
    n_dimensions: int = 5
    change_frequency: int = 5000
    shift_severity: float = 1.0
    n_environments: int = 100

    optimum: ClassVar[float] = 0.0  # of the offline error

    def __post_init__(self) -> None:
        for name in ("n_peaks", "n_dimensions", "change_frequency", "n_environments"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if not 0 <= self.shift_severity < np.inf:
            raise ValueError(f"shift_severity must be a distance, not {self.shift_severity!r}.")

    def environments(self, random_state: int = 0) -> Iterator[Problem]:
        """Yield the landscapes in turn, each negated so that its highest peak is the minimum."""
        rng = np.random.default_rng([random_state, 2])  # apart from the optimizer's stream
        n, d = self.n_peaks, self.n_dimensions
        shapes = {"heights": [n], "widths": [n, d], "angles": [n], "tau": [n], "eta": [n, 4]}
        peaks = {name: rng.uniform(*_DRIFT[name][:2], shape) for name, shape in shapes.items()}
        centers = rng.uniform(*BOX, (n, d))
        bases = np.linalg.qr(rng.random((n, d, d))).Q
        for number in range(self.n_environments):
            rotations = _turn(bases, peaks["angles"], rng)
            yield Problem(
                f"{self.name}-{number}",
                partial(_depth, centers, rotations, peaks),
                [BOX] * d,
                optimum=-float(peaks["heights"].max()),
                solution=centers[peaks["heights"].argmax()],
            )
            steps = rng.standard_normal((n, d))
            steps *= self.shift_severity / np.linalg.norm(steps, axis=1, keepdims=True)
            centers = _reflect(centers + steps, *BOX)
            peaks = {
                name: _reflect(rng.normal(peaks[name], severity), low, high)
                for name, (low, high, severity) in _DRIFT.items()
            }


def moving_peaks_suite(
    functions: Functions = None, *, n_environments: int = 100
) -> list[MovingPeaks]:
    """Build the twelve moving-peaks instances of the CEC 2022 competition.

    F1-F5 have 5, 10, 25, 50 and 100 peaks. F6-F8 change every 2,500, 1,000 and 500 evaluations.
    F9 and F10 have 10 and 20 dimensions. In F11 and F12 the peaks move by 2 and 5.

    Parameters
    ----------
    functions : int, str or iterable of them, optional
        Numbers from 1 to 12, or names such as "F2". By default all 12.
    n_environments : int, default=100
        The number of landscapes in a run.

    Returns
    -------
    list of MovingPeaks
        Named "GMPB-F2".

    Examples
    --------
    >>> from sk_metaopt.benchmarks import moving_peaks_suite
    >>> [problem.n_peaks for problem in moving_peaks_suite([1, 5])]
    [5, 100]
    """
    return [
        MovingPeaks(f"GMPB-F{number}", n_environments=n_environments, **_INSTANCES[number - 1])
        for number in select(functions, range(1, 13), "The moving peaks suite")
    ]


def _depth(
    centers: np.ndarray, rotations: np.ndarray, peaks: dict[str, np.ndarray], x: np.ndarray
) -> np.ndarray:
    y = (x - centers[:, None]) @ rotations.transpose(0, 2, 1)  # (peaks, points, dimensions)
    logs = np.log(abs(y) + (y == 0))
    eta = peaks["eta"].T[..., None, None]
    first, second = np.where(y > 0, eta[:2], eta[2:])
    z = y * np.exp(peaks["tau"][:, None, None] * (np.sin(first * logs) + np.sin(second * logs)))
    distances = np.linalg.norm(peaks["widths"][:, None] * z, axis=2)
    return (distances - peaks["heights"][:, None]).min(axis=0)


def _turn(bases: np.ndarray, angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rotate each peak's basis by its angle in every coordinate plane, in random order."""
    n, d = bases.shape[:2]
    planes = np.array(list(combinations(range(d), 2)), dtype=int).reshape(-1, 2)
    cos, sin, peak = np.cos(angles)[:, None], np.sin(angles)[:, None], np.arange(n)
    turned = bases.copy()
    for order in rng.random((len(planes), n)).argsort(axis=0):
        i, j = planes[order].T
        u, v = turned[peak, :, i], turned[peak, :, j]
        turned[peak, :, i], turned[peak, :, j] = cos * u - sin * v, sin * u + cos * v
    return turned


def _reflect(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return high - abs((values - low) % (2 * (high - low)) - (high - low))
