"""The CEC 2017 and CEC 2022 bound-constrained suites, computed by minionpy."""

import threading

import numpy as np

from sk_metaopt._extras import require
from sk_metaopt.benchmarks._problem import Problem
from sk_metaopt.benchmarks._selection import Functions, check_dimension, select

# minionpy keeps one function's shifts and matrices per thread, and reloads them only when the
# number or the dimension changes. CEC 2017 F1 called after CEC 2022 F1 would get the wrong data.
_loaded = threading.local()


class _CECFunction:
    """One of minionpy's functions, which do not pickle by themselves."""

    def __init__(self, year: int, number: int, n_dimensions: int) -> None:
        self.arguments = (year, number, n_dimensions)
        self.suite = getattr(require("minionpy", "benchmarks"), f"CEC{year}Functions")
        self.compiled = self.suite(number, n_dimensions)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        year, number, n_dimensions = self.arguments
        if x.shape[1:] != (n_dimensions,):  # the compiled code would read past a short row
            raise ValueError(f"Expected rows of {n_dimensions} coordinates, not {x.shape}.")
        if getattr(_loaded, "year", None) != year:
            self.suite(3 if number == 1 else 1, 10)([[0.0] * 10])  # evicts the other year's data
            _loaded.year = year
        return np.array(self.compiled(x.tolist()))  # lists convert twice as fast as arrays

    def __reduce__(self) -> tuple:
        return type(self), self.arguments


def _build(year: int, number: int, n_dimensions: int) -> Problem:
    function = _CECFunction(year, number, int(n_dimensions))
    return Problem(
        f"CEC{year % 100}-F{number}",
        function,
        function.compiled.bounds,
        optimum=function.compiled.f_opt,
        tolerance=1e-8,  # the competitions count a smaller error as zero
    )


def cec2017_suite(functions: Functions = None, *, n_dimensions: int = 30) -> list[Problem]:
    """Build the CEC 2017 bound-constrained functions (Awad, Ali, Liang, Qu and Suganthan).

    Parameters
    ----------
    functions : int, str or iterable of them, optional
        Official numbers from 1 to 30, or names such as "F5". By default all but F2, which the
        competition leaves out.
    n_dimensions : {10, 30, 50, 100}, default=30
        The number of coordinates.

    Returns
    -------
    list of Problem
        Named "CEC17-F5". The optimum of function k is 100 k.

    Examples
    --------
    >>> from sk_metaopt.benchmarks import cec2017_suite
    >>> [problem] = cec2017_suite(5, n_dimensions=10)
    >>> problem.name, problem.optimum
    ('CEC17-F5', 500.0)
    """
    check_dimension(n_dimensions, (10, 30, 50, 100), "CEC 2017")
    if functions is None:
        functions = [1, *range(3, 31)]
    return [_build(2017, k, n_dimensions) for k in select(functions, range(1, 31), "CEC 2017")]


def cec2022_suite(functions: Functions = None, *, n_dimensions: int = 10) -> list[Problem]:
    """Build the CEC 2022 bound-constrained functions (Kumar, Price, Mohamed, Hadi and Suganthan).

    Parameters
    ----------
    functions : int, str or iterable of them, optional
        Numbers from 1 to 12, or names such as "F5". By default all 12.
    n_dimensions : {10, 20}, default=10
        The number of coordinates.

    Returns
    -------
    list of Problem
        Named "CEC22-F5".

    Examples
    --------
    >>> from sk_metaopt.benchmarks import cec2022_suite
    >>> [problem.optimum for problem in cec2022_suite([1, 12])]
    [300.0, 2700.0]
    """
    check_dimension(n_dimensions, (10, 20), "CEC 2022")
    return [_build(2022, k, n_dimensions) for k in select(functions, range(1, 13), "CEC 2022")]
