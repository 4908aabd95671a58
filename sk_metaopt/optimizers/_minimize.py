"""Minimize a function with any optimizer."""

from collections.abc import Callable
from typing import Any

from scipy.optimize import OptimizeResult

from sk_metaopt.optimizers._ask_tell import AskTell
from sk_metaopt.optimizers._protocol import Optimizer


def minimize(
    fun: Callable[..., Any],
    bounds: Any,
    *,
    optimizer: str | Optimizer = "iooa",
    args: tuple[Any, ...] = (),
    vectorized: bool = False,
    **settings: Any,
) -> OptimizeResult:
    """Minimize a function over a box. The other settings are those of `AskTell`."""
    if all(settings.get(limit) is None for limit in ("max_evals", "max_iter", "max_time")):
        settings["max_iter"] = 500
    run = AskTell(optimizer, bounds, **settings)
    while not run.done:
        points = run.ask()
        run.tell(fun(points, *args) if vectorized else [fun(point, *args) for point in points])
    return run.result
