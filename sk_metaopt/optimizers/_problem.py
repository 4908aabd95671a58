"""The user's objective and SciPy constraints, evaluated on batches of points."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from time import time
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from sk_metaopt.optimizers._values import as_columns, as_values


class Outcome(NamedTuple):
    """The arguments of `AskTell.tell`."""

    values: np.ndarray
    inequalities: np.ndarray | None = None
    equalities: np.ndarray | None = None


@dataclass
class _Constraint:
    """lower <= fun(x, *args) <= upper."""

    fun: Callable[..., Any]
    lower: Any
    upper: Any
    vectorized: bool
    args: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        self.lower, self.upper = np.broadcast_arrays(
            np.asarray(self.lower, dtype=float), np.asarray(self.upper, dtype=float)
        )
        if not np.all((self.lower <= self.upper) & (self.lower < inf) & (self.upper > -inf)):
            raise ValueError(f"No value lies between a constraint's {self.lower} and {self.upper}.")

    def split(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns that must be at most zero, and those that must be zero."""
        if self.vectorized:
            returned = self.fun(points.copy(), *self.args)
        else:
            returned = [np.ravel(self.fun(point, *self.args)) for point in points.copy()]
        table = as_columns(returned, len(points))
        if self.lower.size not in (1, table.shape[1]):
            raise ValueError(
                f"A constraint has {self.lower.size} limits, but its function gives "
                f"{table.shape[1]} values for a point."
            )
        lower = np.broadcast_to(self.lower, table.shape[1])
        upper = np.broadcast_to(self.upper, table.shape[1])
        equal = lower == upper
        floor, ceiling = ~equal & (lower > -inf), ~equal & (upper < inf)
        excess = np.hstack((lower[floor] - table[:, floor], table[:, ceiling] - upper[ceiling]))
        return excess, table[:, equal] - lower[equal]


class Problem:
    """Everything that a worker needs in order to evaluate points."""

    def __init__(self, fun: Any, args: Any, constraints: Any, vectorized: bool) -> None:
        if not callable(fun):
            raise TypeError(f"fun must be callable; got {fun!r}.")
        self.fun = fun
        self.args = args if isinstance(args, tuple) else (args,)
        self.vectorized = vectorized
        if not isinstance(constraints, list | tuple):
            constraints = [] if constraints is None else [constraints]
        self.constraints = [_read_constraint(item, vectorized) for item in constraints]

    def evaluate(self, points: np.ndarray, deadline: float | None = None) -> Outcome:
        """Evaluate the points, or as many as begin before the deadline, and at least one."""
        if not self.constraints:
            return Outcome(self._values(points, deadline))
        if deadline is not None and not self.vectorized:
            return join(_until(deadline, self.evaluate, points[:, None]))
        g, h = zip(*(constraint.split(points) for constraint in self.constraints), strict=True)
        return Outcome(self._values(points, None), np.hstack(g), np.hstack(h))

    def _values(self, points: np.ndarray, deadline: float | None) -> np.ndarray:
        fun, args = self.fun, self.args
        if self.vectorized:
            return as_values(fun(points, *args), len(points))
        if deadline is None:
            returned = [fun(point, *args) for point in points]
        else:
            returned = _until(deadline, lambda point: fun(point, *args), points)
        if not all(isinstance(value, float) for value in returned):
            returned = [_one_number(value) for value in returned]
        return as_values(returned, len(returned))


def join(outcomes: list[Outcome]) -> Outcome:
    """Stack the outcomes of several batches."""
    fields = zip(*outcomes, strict=True)
    return Outcome(*(np.concatenate(parts) for parts in fields if parts[0] is not None))


def _until(deadline: float, function: Callable[[Any], Any], items: np.ndarray) -> list[Any]:
    results = []
    for item in items:
        results.append(function(item))
        if time() >= deadline:  # the wall clock, because workers share no other
            break
    return results


def _one_number(value: Any) -> Any:
    array = np.asarray(value)
    if array.size != 1:
        raise ValueError(f"The objective must return one number for a point; got {value!r}.")
    return array.item()


def _read_constraint(item: Any, vectorized: bool) -> _Constraint:
    if isinstance(item, NonlinearConstraint):
        return _Constraint(item.fun, item.lb, item.ub, vectorized)
    if isinstance(item, LinearConstraint):
        # One point at a time, so that rounding does not depend on how batches are split.
        return _Constraint(partial(_product, item.A), item.lb, item.ub, vectorized=False)
    if isinstance(item, Bounds):
        return _Constraint(np.asarray, item.lb, item.ub, vectorized=True)
    if isinstance(item, Mapping) and item.get("type") in ("eq", "ineq") and "fun" in item:
        upper = 0 if item["type"] == "eq" else inf
        return _Constraint(item["fun"], 0, upper, vectorized, tuple(item.get("args", ())))
    raise TypeError(
        "constraints must be SciPy's NonlinearConstraint, LinearConstraint or Bounds, a dict with "
        f"'type' ('eq' or 'ineq') and 'fun', or a list of these; got {item!r}."
    )


def _product(matrix: Any, point: np.ndarray) -> np.ndarray:
    if matrix.shape[1] != len(point):
        raise ValueError(
            f"A LinearConstraint has {matrix.shape[1]} columns, but the bounds have "
            f"{len(point)} dimensions."
        )
    return matrix @ point
