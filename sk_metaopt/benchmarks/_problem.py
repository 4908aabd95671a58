"""A function to minimize, with its box, its constraints and what is known of its optimum."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

EQUALITY_TOLERANCE = 1e-4
# Optimizers compare single numbers, so infeasible points are placed above every feasible one.
INFEASIBLE = 1e30


class Problem:
    """A function to minimize over a box.

    Call it with rows to get one value a row, or with one point to get a float.

    Parameters
    ----------
    name : str
        The label in tables and plots.
    function : callable
        Maps rows, shape (n_points, n_dimensions), to values, shape (n_points,).
    bounds : array-like of shape (n_dimensions, 2)
        The lower and upper limit of each coordinate.
    optimum : float, optional
        The lowest value in the box, where it is known.
    solution : array-like of shape (n_dimensions,), optional
        A point at which `function` takes that value.
    tolerance : float, default=0.0
        An experiment reports a value this close to `optimum` as `optimum`.
    constraints : callable, optional
        Maps rows to ``(g, h)``, each with one row a point and one column a constraint. A point is
        feasible when every ``g <= 0`` and every ``abs(h) <= 1e-4``. Calling the problem then gives
        ``1e30 * (1 + violation)`` for an infeasible point, so that any optimizer prefers feasible
        points, then smaller violations.
    noise : float, default=0.0
        Each call adds a uniform draw from [0, noise) to each value.

    Examples
    --------
    >>> from sk_metaopt.benchmarks import Problem
    >>> bowl = Problem("bowl", lambda X: (X**2).sum(axis=1), [(-5, 5)] * 2, optimum=0.0)
    >>> bowl([[1, 2], [0, 0]])
    array([5., 0.])
    >>> bowl([3, 4])
    25.0
    """

    def __init__(
        self,
        name: str,
        function: Callable[[np.ndarray], ArrayLike],
        bounds: ArrayLike,
        *,
        optimum: float | None = None,
        solution: ArrayLike | None = None,
        tolerance: float = 0.0,
        constraints: Callable[[np.ndarray], tuple[ArrayLike, ArrayLike]] | None = None,
        noise: float = 0.0,
    ) -> None:
        if not isinstance(name, str) or not callable(function):
            raise TypeError("A Problem takes a name, then a function, then bounds.")
        self.bounds = np.array(bounds, dtype=float)
        if self.bounds.shape[1:] != (2,) or not self.bounds.size:
            raise ValueError(f"The bounds of {name} must be one (lower, upper) pair a coordinate.")
        if not np.isfinite(self.bounds).all() or (np.diff(self.bounds) < 0).any():
            raise ValueError(f"The bounds of {name} must be finite, with lower <= upper.")
        self.name = name
        self.function = function
        self.optimum = optimum
        self.solution = None if solution is None else np.array(solution, dtype=float)
        self.tolerance = tolerance
        self.constraints = constraints
        self.noise = noise
        self._rng = np.random.default_rng(0)

    @property
    def n_dimensions(self) -> int:
        """The number of coordinates."""
        return len(self.bounds)

    def __call__(self, X: ArrayLike) -> Any:
        X = np.asarray(X, dtype=float)
        rows = as_rows(X, self.n_dimensions, self.name)
        values = np.asarray(self.function(rows), dtype=float)
        if values.shape != (len(rows),):
            raise ValueError(
                f"The function of {self.name} gets rows and must return one value a row: "
                f"shape {(len(rows),)}, not {values.shape}. Sum with axis=1, for example."
            )
        if self.noise:
            values = values + self.noise * self._rng.random(len(rows))
        if self.constraints is not None:
            violation = self.violation(rows)
            feasible_values = np.minimum(values, INFEASIBLE / 2)
            values = np.where(violation == 0, feasible_values, INFEASIBLE * (1 + violation))
        return float(values[0]) if X.ndim == 1 else values

    def violation(self, X: ArrayLike) -> np.ndarray:
        """Return each row's mean violation of the constraints: zero where it is feasible."""
        rows = as_rows(np.asarray(X, dtype=float), self.n_dimensions, self.name)
        if self.constraints is None:
            return np.zeros(len(rows))
        g, h = (self._as_columns(part, len(rows)) for part in self.constraints(rows))
        h = np.abs(h)
        total = np.maximum(g, 0).sum(axis=1) + (h * (h > EQUALITY_TOLERANCE)).sum(axis=1)
        return total / max(1, g.shape[1] + h.shape[1])

    def reseeded(self, seed: int) -> Self:
        """Return a copy whose noise starts afresh from `seed`."""
        problem = copy(self)
        # A second word keeps the noise apart from an optimizer that has the same seed.
        problem._rng = np.random.default_rng([seed, 1])
        return problem

    def _as_columns(self, part: ArrayLike, n_rows: int) -> np.ndarray:
        part = np.asarray(part, dtype=float)
        if not part.size:
            return np.empty((n_rows, 0))
        if part.shape[:1] != (n_rows,):
            raise ValueError(
                f"The constraints of {self.name} must have one row a point: "
                f"got shape {part.shape} for {n_rows} points."
            )
        return part.reshape(n_rows, -1)

    def __repr__(self) -> str:
        return f"<Problem {self.name}, {self.n_dimensions} dimensions>"


def as_rows(X: np.ndarray, n_dimensions: int, name: str) -> np.ndarray:
    if X.ndim not in (1, 2) or X.shape[-1] != n_dimensions:
        raise ValueError(
            f"{name} takes a point or rows of {n_dimensions} coordinates, not shape {X.shape}."
        )
    return X if X.ndim == 2 else X[None]
