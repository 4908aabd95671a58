"""CEC 2017 constrained problems C01-C20, as the organisers' September 2024 code computes them.

Each takes shifted rows `y` and returns the objective, the inequalities and the equalities.
"""

from collections.abc import Callable

import numpy as np
from numpy import cos, e, exp, pi, sin, sqrt

from sk_metaopt.benchmarks._formulas import (
    ackley,
    griewank,
    rastrigin,
    rosenbrock,
    schwefel_1_2,
    schwefel_2_21,
    sphere,
)

Terms = tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]


def _sum(terms: np.ndarray) -> np.ndarray:
    return terms.sum(axis=1)


def _wide_ripples(y: np.ndarray) -> np.ndarray:
    return _sum(y * y - 5000 * cos(0.1 * pi * y) - 4000)


def _narrow_ripples(y: np.ndarray) -> np.ndarray:
    return _sum(y * y - 50 * cos(2 * pi * y) - 40)


def _c01(y: np.ndarray) -> Terms:
    return schwefel_1_2(y), [_wide_ripples(y)], []


def _c02(y: np.ndarray, matrix: np.ndarray) -> Terms:
    return schwefel_1_2(y), [_wide_ripples(y @ matrix.T)], []


def _c03(y: np.ndarray) -> Terms:
    return schwefel_1_2(y), [_wide_ripples(y)], [-_sum(y * sin(0.1 * pi * y))]


def _c04(y: np.ndarray) -> Terms:
    return rastrigin(y), [-_sum(y * sin(2 * y)), _sum(y * sin(y))], []


def _c05(y: np.ndarray, *matrices: np.ndarray) -> Terms:
    return rosenbrock(y), [_narrow_ripples(y @ matrix.T) for matrix in matrices], []


def _c06(y: np.ndarray) -> Terms:
    root = sin(2 * sqrt(abs(y)))
    waves = [-sin(y), sin(pi * y), -cos(y), cos(pi * y), root, -root]
    return rastrigin(y), [], [_sum(y * wave) for wave in waves]


def _c07(y: np.ndarray) -> Terms:
    h = _sum(y - 100 * cos(0.5 * y) + 100)
    return _sum(y * sin(y)), [], [h, -h]


def _c08(y: np.ndarray) -> Terms:
    return y.max(axis=1), [], [schwefel_1_2(y[:, ::2]), schwefel_1_2(y[:, 1::2])]


def _c09(y: np.ndarray) -> Terms:
    odd = y[:, ::2]
    return y.max(axis=1), [y[:, 1::2].prod(axis=1)], [sphere(odd[:, :-1] ** 2 - odd[:, 1:])]


def _c10(y: np.ndarray) -> Terms:
    return y.max(axis=1), [], [schwefel_1_2(y), sphere(np.diff(y))]


def _c11(y: np.ndarray) -> Terms:
    return _sum(y), [y.prod(axis=1)], [sphere(np.diff(y))]


def _c12(y: np.ndarray) -> Terms:
    return rastrigin(y), [4 - _sum(abs(y)), sphere(y) - 4], []


def _c13(y: np.ndarray) -> Terms:
    return rosenbrock(y), [rastrigin(y) - 100, _sum(y) - 2 * y.shape[1], 5 - _sum(y)], []


def _c14(y: np.ndarray) -> Terms:
    return ackley(y), [1 - abs(y[:, 0]) + sphere(y[:, 1:])], [sphere(y) - 4]


def _c15(y: np.ndarray) -> Terms:
    f = schwefel_2_21(y)
    return f, [sphere(y) - 100 * y.shape[1]], [cos(f) + sin(f)]


def _c16(y: np.ndarray) -> Terms:
    f = _sum(abs(y))
    t = cos(f) + sin(f)
    return f, [sphere(y) - 100 * y.shape[1]], [t * t - exp(t) - 1 + e]


def _c17(y: np.ndarray) -> Terms:
    total = sphere(y)
    g = 1 - _sum(np.sign(abs(y) - (total[:, None] - y * y) - 1))
    return griewank(y), [g], [total - 4 * y.shape[1]]


def _c18(y: np.ndarray) -> Terms:
    # C rounds halves away from zero, and NumPy to the even neighbour.
    steps = np.where(abs(y) < 0.5, y, np.copysign(np.floor(abs(2 * y) + 0.5), y) / 2)
    h = 100 * sphere(y[:, :-1] ** 2 - y[:, 1:]) + (sin(pi * (y - 1)) ** 2).prod(axis=1)
    return rastrigin(steps), [1 - _sum(abs(y)), sphere(y) - 100 * y.shape[1]], [h]


def _c19(y: np.ndarray) -> Terms:
    n = y.shape[1]
    funnels = _sum(exp(-0.2 * np.hypot(y[:, :-1], y[:, 1:])))
    g = [10 * (n - 1) * exp(5) - 10 * funnels, sphere(sin(2 * y)) - n / 2]
    return _sum(sqrt(abs(y)) + 2 * sin(y * y * y)), g, []


def _c20(y: np.ndarray) -> Terms:
    r = np.hypot(y, np.roll(y, -1, axis=1))
    c = cos(_sum(y))
    f = _sum(0.5 + (sin(r) ** 2 - 0.5) / (1 + 0.001 * r) ** 2)
    return f, [c * c - 0.25 * c - 0.125, exp(c) - exp(0.25)], []


FORMULAS: dict[int, Callable[..., Terms]] = {
    1: _c01, 2: _c02, 3: _c03, 4: _c04, 5: _c05, 6: _c06, 7: _c07, 8: _c08, 9: _c09, 10: _c10,
    11: _c11, 12: _c12, 13: _c13, 14: _c14, 15: _c15, 16: _c16, 17: _c17, 18: _c18, 19: _c19,
    20: _c20,
}  # fmt: skip
