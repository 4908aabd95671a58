"""L-BFGS in single precision.

The networks train in float32, and SciPy's L-BFGS-B works in double precision only.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import saxpy, sdot

_MEMORY = 8
_MOST_BACKTRACKS = 20
_PATIENCE = 5
_TOLERANCE = 5e-4


def descend(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], x: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the start and then ever better points, each with its value, until they level off."""
    value, gradient = objective(x)
    pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    recent: deque[float] = deque(maxlen=_PATIENCE)
    yield x, value
    while len(recent) < _PATIENCE or recent[0] - value > _TOLERANCE * value:
        recent.append(value)
        direction = _direction(gradient, pairs)
        slope, length = sdot(gradient, direction), 1.0
        if not slope < 0:
            return
        for _ in range(_MOST_BACKTRACKS):
            step = length * direction
            trial = x + step
            new_value, new_gradient = objective(trial)
            if new_value <= value + 1e-4 * length * slope:
                break
            length *= 0.3
        else:
            return
        change = new_gradient - gradient
        curvature = sdot(step, change)
        if curvature > 1e-10:
            pairs.append((step, change, curvature))
        x, value, gradient = trial, new_value, new_gradient
        yield x, value


def _direction(
    gradient: np.ndarray, pairs: deque[tuple[np.ndarray, np.ndarray, float]]
) -> np.ndarray:
    """The two-loop recursion: minus the estimated inverse Hessian times the gradient."""
    direction = -gradient
    if not pairs:
        return direction / max(float(np.linalg.norm(gradient)), 1.0)
    shares = []
    for step, change, curvature in reversed(pairs):
        shares.append(sdot(step, direction) / curvature)
        direction = saxpy(change, direction, a=-shares[-1])
    _, change, curvature = pairs[-1]
    direction *= curvature / sdot(change, change)
    for step, change, curvature in pairs:
        direction = saxpy(step, direction, a=shares.pop() - sdot(change, direction) / curvature)
    return direction
