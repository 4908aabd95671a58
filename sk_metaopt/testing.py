"""Checks for optimizers that you write yourself."""

import pickle
import random
import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from traceback import extract_tb
from typing import Any

import numpy as np
from sklearn.base import clone

from sk_metaopt.optimizers import AskTell, Context, Optimizer, Population, get_optimizer
from sk_metaopt.optimizers._protocol import Phase

__all__ = ["check_optimizer"]

Objective = Callable[[np.ndarray], np.ndarray]
_BOX = [(-5.0, 5.0), (-3.0, 8.0), (-10.0, 4.0)]


class _Fault(Exception):
    """A finding, worded for the optimizer's author."""


def check_optimizer(optimizer: Optimizer | str) -> None:
    """Test that an optimizer follows the protocol, survives awkward problems and searches.

    Parameters
    ----------
    optimizer : Optimizer or str
        An instance, which is left unchanged, or the name of a built-in optimizer.

    Raises
    ------
    AssertionError
        Lists each check that failed, with what went wrong and how to mend it.

    Examples
    --------
    >>> from sk_metaopt.testing import check_optimizer
    >>> check_optimizer("de")
    """
    if not isinstance(optimizer, Optimizer):
        optimizer = get_optimizer(optimizer)
    # Every other check would repeat a failure of these two.
    faults = _faults(optimizer, [_check_settings]) or _faults(optimizer, [_check_plain_run])
    faults = faults or _faults(optimizer, _CHECKS)
    if faults:
        listed = "\n".join(f"- {fault}" for fault in faults)
        raise AssertionError(f"{type(optimizer).__name__} failed these checks:\n{listed}")


def _faults(optimizer: Optimizer, checks: list[Callable[[Optimizer], None]]) -> list[str]:
    faults = []
    for check in checks:
        try:
            check(deepcopy(optimizer))
        except _Fault as fault:
            faults.append(f"{check.__doc__} But {fault}")
        except Exception as error:
            faults.append(f"{check.__doc__} But it raised {_describe(error)}")
    return faults


def _describe(error: Exception) -> str:
    """Name an error, and the last line of the author's own code that led to it."""
    libraries = {"sk_metaopt", "site-packages"}
    frames = extract_tb(error.__traceback__)
    own = [
        f
        for f in frames
        if f.name in ("start", "step") or not libraries & {*Path(f.filename).parts}
    ]
    place = f" (line {own[-1].lineno} of {Path(own[-1].filename).name})" if own else ""
    return f"{type(error).__name__}{place}: {error}"


def _bowl(points: np.ndarray) -> np.ndarray:
    return ((points - 1.5) ** 2).sum(axis=1)


def _run(
    optimizer: Optimizer, objective: Objective = _bowl, bounds: Any = _BOX, **settings: Any
) -> AskTell:
    settings = {"max_iter": 12, "random_state": 0} | settings
    with warnings.catch_warnings():
        # The driver turns a NaN coordinate into a bound, which would hide the arithmetic behind it.
        warnings.filterwarnings("error", "invalid value|divide by zero|overflow", RuntimeWarning)
        run = AskTell(optimizer, bounds, **settings)
        while not run.done:
            run.tell(objective(run.ask()))
    return run


def _visited(optimizer: Optimizer, **settings: Any) -> np.ndarray:
    batches = []

    def recorded(points: np.ndarray) -> np.ndarray:
        batches.append(points)
        return _bowl(points)

    _run(optimizer, recorded, **settings)
    return np.concatenate(batches)


def _check_settings(optimizer: Optimizer) -> None:
    """Its settings must survive clone and set_params."""
    advice = "Let __init__ store each argument unchanged, under the argument's own name."
    try:
        clone(optimizer)
    except (AttributeError, RuntimeError) as error:
        raise _Fault(f"clone raised {type(error).__name__}: {error}. {advice}") from error


def _check_plain_run(optimizer: Optimizer) -> None:
    """It must run on a smooth function in three dimensions."""
    _run(optimizer)


def _check_stateless(optimizer: Optimizer) -> None:
    """A run must leave the optimizer as it was, so that one object can serve many runs."""
    before = {name: repr(value) for name, value in vars(optimizer).items()}
    _run(optimizer)
    changed = [name for name, value in vars(optimizer).items() if before.get(name) != repr(value)]
    if changed:
        raise _Fault(f"it set self.{changed[0]}. Keep a run's memory in context.state.")


def _check_seeding(optimizer: Optimizer) -> None:
    """The same random_state must give the same search, and leave global generators alone."""

    def global_states() -> bytes:
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = global_states()
    first, second = _visited(deepcopy(optimizer)), _visited(deepcopy(optimizer))
    if global_states() != before:
        raise _Fault("it used np.random or random. Draw every number from context.rng.")
    if not np.array_equal(first, second):
        raise _Fault("two runs with one seed differed. Draw every number from context.rng.")


def _check_bookkeeping(optimizer: Optimizer) -> None:
    """Each member's fitness must be the value at its position."""
    run = AskTell(optimizer, _BOX, max_iter=12, random_state=0)
    while not run.done:
        finished = run.budget.n_iter
        run.tell(_bowl(run.ask()))
        if run.budget.n_iter > finished and run.population and not _is_consistent(run.population):
            raise _Fault(
                f"after iteration {run.budget.n_iter} they disagreed. Store the array that you "
                "yielded, together with its fitness, by population.accept, move or merge."
            )


def _is_consistent(population: Population) -> bool:
    values = _bowl(population.positions)
    return values.shape == population.fitness.shape and np.allclose(values, population.fitness)


def _check_no_nan(optimizer: Optimizer) -> None:
    """The points that it yields must be numbers."""
    step = optimizer.step

    def watched(population: Population, context: Context) -> Phase[None]:
        phase = step(population, context)
        with suppress(StopIteration):
            points = next(phase)
            while not np.isnan(points).any():
                points = phase.send((yield points))
            raise _Fault("step() yielded a NaN coordinate, which a run would replace by a bound.")

    optimizer.step = watched  # type: ignore[method-assign]
    _run(optimizer)


def _check_x0(optimizer: Optimizer) -> None:
    """It must evaluate the starting point x0."""
    if not (_visited(optimizer, x0=[1.0, 2.0, 3.0], max_iter=1) == [1, 2, 3]).all(axis=1).any():
        raise _Fault(
            "it did not. Begin start() with: population = yield from super().start(context)"
        )


def _check_least_population(optimizer: Optimizer) -> None:
    """It must work with min_population_size members; raise that attribute if it needs more."""
    optimizer.population_size = optimizer.min_population_size
    _run(optimizer)


def _check_one_dimension(optimizer: Optimizer) -> None:
    """It must work in one dimension."""
    _run(optimizer, bounds=_BOX[:1])


def _check_equal_bounds(optimizer: Optimizer) -> None:
    """It must work when a variable is fixed by equal bounds, so that context.width holds a zero."""
    _run(optimizer, bounds=[*_BOX, (2, 2)])
    _run(optimizer, bounds=[(0, 0)] * 2)


def _check_flat(optimizer: Optimizer) -> None:
    """It must work on a flat objective, where every fitness is zero and so is every difference."""
    _run(optimizer, lambda points: np.zeros(len(points)))


def _check_negative(optimizer: Optimizer) -> None:
    """It must work when values are negative, as scores are when they are minimized."""
    _run(optimizer, lambda points: _bowl(points) - 30)


def _check_failures(optimizer: Optimizer) -> None:
    """It must work when values are NaN or infinite; it sees those as a fitness of 1e300."""
    _run(optimizer, lambda points: np.where(points[:, 0] < 0, np.nan, _bowl(points)))
    _run(optimizer, lambda points: np.full(len(points), np.inf))


def _check_schedules(optimizer: Optimizer) -> None:
    """It must work at every context.progress from 0 to 1, both ends included."""
    _run(optimizer, progress=lambda: 0.0)
    _run(optimizer, progress=lambda: 1.0)


def _check_search(optimizer: Optimizer) -> None:
    """It must improve on its first population, on a bowl whose bottom is not at the origin."""
    for seed in range(5):
        best = _run(optimizer, max_iter=40, random_state=seed).result.history.best
        if best[-1] < best[0] and best[-1] < 1:
            return
    raise _Fault(
        "in five runs of 40 iterations it came no nearer than random guesses do. Check that it "
        "moves towards lower fitness, and that it does not merely shrink towards zero."
    )


_CHECKS: list[Callable[[Optimizer], None]] = [
    _check_stateless,
    _check_seeding,
    _check_bookkeeping,
    _check_no_nan,
    _check_x0,
    _check_least_population,
    _check_one_dimension,
    _check_equal_bounds,
    _check_flat,
    _check_negative,
    _check_failures,
    _check_schedules,
    _check_search,
]
