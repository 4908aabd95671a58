"""The classical test functions. Each maps rows to one value a row."""

import numpy as np
from numpy import cos, exp, pi, sin, sqrt


def sphere(x: np.ndarray) -> np.ndarray:
    return (x * x).sum(axis=1)


def schwefel_2_22(x: np.ndarray) -> np.ndarray:
    return abs(x).sum(axis=1) + abs(x).prod(axis=1)


def schwefel_1_2(x: np.ndarray) -> np.ndarray:
    return sphere(x.cumsum(axis=1))


def schwefel_2_21(x: np.ndarray) -> np.ndarray:
    return abs(x).max(axis=1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return 100 * sphere(x[:, 1:] - x[:, :-1] ** 2) + sphere(x[:, :-1] - 1)


def step(x: np.ndarray) -> np.ndarray:
    # Without the textbook's floor, as in the code behind the published swarm results.
    return sphere(x + 0.5)


def quartic(x: np.ndarray) -> np.ndarray:
    return (np.square(x * x) * np.arange(1, x.shape[1] + 1)).sum(axis=1)


def schwefel_2_26(x: np.ndarray) -> np.ndarray:
    # Lower values lie outside the box, so a shifted copy wraps around to keep its minimum.
    x = np.where(abs(x) > 500, (x + 500) % 1000 - 500, x)
    return -(x * sin(sqrt(abs(x)))).sum(axis=1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x * x - 10 * cos(2 * pi * x) + 10).sum(axis=1)


def ackley(x: np.ndarray) -> np.ndarray:
    n = x.shape[1]
    funnel = 20 - 20 * exp(-0.2 * sqrt(sphere(x) / n))
    return funnel + (np.e - exp(cos(2 * pi * x).sum(axis=1) / n))


def griewank(x: np.ndarray) -> np.ndarray:
    return 1 + sphere(x) / 4000 - cos(x / sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)


def _wall(x: np.ndarray, limit: float) -> np.ndarray:
    return 100 * sphere(np.maximum(abs(x) - limit, 0) ** 2)


def penalized_1(x: np.ndarray) -> np.ndarray:
    y = (x + 1) / 4
    ripple = 10 * sin(pi * y) ** 2
    chain = (y[:, :-1] ** 2 * (1 + ripple[:, 1:])).sum(axis=1)
    return pi / x.shape[1] * (ripple[:, 0] + chain + y[:, -1] ** 2) + _wall(x, 10)


def penalized_2(x: np.ndarray) -> np.ndarray:
    y = x - 1
    ripple = sin(3 * pi * y) ** 2
    chain = (y[:, :-1] ** 2 * (1 + ripple[:, 1:])).sum(axis=1)
    last = y[:, -1] ** 2 * (1 + sin(2 * pi * y[:, -1]) ** 2)
    return 0.1 * (ripple[:, 0] + chain + last) + _wall(x, 5)


_WEIERSTRASS_TERMS = np.arange(21)


def weierstrass(x: np.ndarray) -> np.ndarray:
    # Every 3**k is odd, so the textbook's cos(2 pi 3**k (x + 1/2)) is -cos(2 pi 3**k x).
    turns = x[..., None] * 3.0**_WEIERSTRASS_TERMS
    waves = 1 - cos(2 * pi * (turns - np.rint(turns)))
    return (waves * 0.5**_WEIERSTRASS_TERMS).sum(axis=(1, 2))


_HOLES = np.array([(x, y) for y in range(-32, 33, 16) for x in range(-32, 33, 16)])


def foxholes(x: np.ndarray) -> np.ndarray:
    squares = (x[:, None] - _HOLES) ** 2
    depths = np.arange(1, 26) + (squares * squares * squares).sum(axis=2)
    return 1 / (1 / 500 + (1 / depths).sum(axis=1))


_KOWALIK_A = np.array([1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246]) / 1e4
_KOWALIK_B = 1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16])


def kowalik(x: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4 = x.T[..., None]
    b = _KOWALIK_B
    with np.errstate(divide="ignore", invalid="ignore"):  # the box contains poles
        return sphere(_KOWALIK_A - x1 * (b * b + b * x2) / (b * b + b * x3 + x4))


def six_hump_camel(x: np.ndarray) -> np.ndarray:
    u, v = x.T
    return 4 * u**2 - 2.1 * u**4 + u**6 / 3 + u * v - 4 * v**2 + 4 * v**4


def branin(x: np.ndarray) -> np.ndarray:
    u, v = x.T
    valley = v - 5.1 * u**2 / (4 * pi**2) + 5 * u / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(u) + 10


def goldstein_price(x: np.ndarray) -> np.ndarray:
    u, v = x.T
    first = 19 - 14 * u + 3 * u**2 - 14 * v + 6 * u * v + 3 * v**2
    second = 18 - 32 * u + 12 * u**2 + 48 * v - 36 * u * v + 27 * v**2
    return (1 + (u + v + 1) ** 2 * first) * (30 + (2 * u - 3 * v) ** 2 * second)


_HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
_HARTMANN_STEEPNESS = {
    3: np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]),
    6: np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    ),
}
_HARTMANN_CENTERS = {
    3: np.array(
        [
            [0.3689, 0.117, 0.2673],
            [0.4699, 0.4387, 0.747],
            [0.1091, 0.8732, 0.5547],
            [0.03815, 0.5743, 0.8828],
        ]
    ),
    6: np.array(
        [
            [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
            [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
            [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665],
            [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
        ]
    ),
}


def hartmann(x: np.ndarray) -> np.ndarray:
    n = x.shape[1]
    distances = (_HARTMANN_STEEPNESS[n] * (x[:, None] - _HARTMANN_CENTERS[n]) ** 2).sum(axis=2)
    return -(_HARTMANN_DEPTHS * exp(-distances)).sum(axis=1)


_SHEKEL_CENTERS = np.array(
    [
        [4, 1, 8, 6, 3, 2, 5, 8, 6, 7],
        [4, 1, 8, 6, 7, 9, 5, 1, 2, 3.6],
        [4, 1, 8, 6, 3, 2, 3, 8, 6, 7],
        [4, 1, 8, 6, 7, 9, 3, 1, 2, 3.6],
    ]
).T
_SHEKEL_WIDTHS = np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5])


def shekel(x: np.ndarray, n_holes: int) -> np.ndarray:
    distances = ((x[:, None] - _SHEKEL_CENTERS[:n_holes]) ** 2).sum(axis=2)
    return -(1 / (distances + _SHEKEL_WIDTHS[:n_holes])).sum(axis=1)
