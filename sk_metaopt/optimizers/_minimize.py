"""Minimize a function with any optimizer."""

from collections.abc import Callable
from contextlib import nullcontext
from time import time
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.optimize import OptimizeResult

from sk_metaopt._progress import ProgressBar
from sk_metaopt.optimizers._ask_tell import AskTell
from sk_metaopt.optimizers._problem import Problem, join
from sk_metaopt.optimizers._protocol import Optimizer


def minimize(
    fun: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    optimizer: str | Optimizer = "lshade",
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    x0: Any = None,
    integrality: Any = None,
    constraints: Any = (),
    equality_tolerance: float = 1e-4,
    vectorized: bool = False,
    n_jobs: int | None = None,
    callback: Callable[[OptimizeResult], Any] | None = None,
    keep_positions: bool = False,
    random_state: Any = None,
    verbose: int = 0,
) -> OptimizeResult:
    """Minimize a function over a box, without gradients.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args)`` returns the value at a point. NaN counts as the worst value.
    bounds : sequence of (low, high) pairs, or scipy.optimize.Bounds
        The box. No point outside it is evaluated. Equal bounds fix a variable.
    args : tuple, default=()
        Further arguments for ``fun``.
    optimizer : str or Optimizer, default="lshade"
        An instance, or one of `optimizer_names`. The default depends neither on the scale of the
        variables nor on where zero is.
    max_evals, max_iter : int, default=None
        The most points to evaluate, and the most iterations after the first population. With no
        limit at all, ``max_iter`` is 500.
    max_time : float, default=None
        Seconds after which the run ends, once the calls that are under way have returned.
    target : float, default=None
        Stop after the batch in which a feasible point is this low or lower.
    x0 : array-like of shape (n_dimensions,) or (n_points, n_dimensions), default=None
        Points for the first population. Rows beyond its size are left out.
    integrality : array-like of bool, default=None
        Which variables take whole numbers only. Both bounds can be reached.
    constraints : constraint or list of constraints, default=()
        SciPy's ``NonlinearConstraint``, ``LinearConstraint``, ``Bounds`` or dicts. Equal limits
        make an equality. A feasible point always beats an infeasible one. ``fun`` is evaluated at
        infeasible points too.
    equality_tolerance : float, default=1e-4
        How far a feasible point may miss an equality.
    vectorized : bool, default=False
        If True, ``fun`` and constraint functions take points as rows, in an array of shape
        (n_points, n_dimensions), and return one value (or row of constraint values) for each.
    n_jobs : int, default=None
        The number of joblib workers that share each batch. It does not change the result, and
        pays when a batch takes more than about 50 ms.
    callback : callable, default=None
        Called after each iteration with the result so far, which has ``population`` in place of
        ``history``. Return True or raise StopIteration to stop.
    keep_positions : bool, default=False
        Whether the history holds the population of every iteration.
    random_state : int, numpy.random.Generator or RandomState, default=None
        Makes the run repeatable, unless ``max_time`` is set: the schedules then follow the clock.
    verbose : int, default=0
        1 shows a progress bar.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        ``x`` and ``fun`` are the best point and its value; ``nfev`` and ``nit`` count points and
        finished iterations; ``message`` says why the run ended. ``feasible`` says whether ``x``
        meets every constraint, and ``constr_violation`` is the most by which it misses one.
        ``success`` is False if no feasible point had a value below infinity.

        ``history`` has one entry for the start and one for each iteration, in the arrays ``nfev``,
        ``best``, ``violation`` (of the best point), ``mean`` (of the population's finite values)
        and ``diversity`` (the members' mean distance to their centre), and in the list
        ``positions`` if that was asked for.

    Examples
    --------
    >>> from scipy.optimize import NonlinearConstraint, rosen
    >>> result = minimize(rosen, [(-2, 2)] * 2, max_evals=3000, random_state=0)
    >>> result.x.round(2)
    array([1., 1.])
    >>> disc = NonlinearConstraint(lambda x: x @ x, 0, 1)
    >>> result = minimize(rosen, [(-2, 2)] * 2, constraints=disc, max_evals=3000, random_state=0)
    >>> result.x.round(1), result.feasible
    (array([0.8, 0.6]), True)
    """
    problem = Problem(fun, args, constraints, vectorized)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable or None; got {callback!r}.")
    if max_evals is None and max_iter is None and max_time is None:
        max_iter = 500
    run = AskTell(
        optimizer,
        bounds,
        max_evals=max_evals,
        max_iter=max_iter,
        max_time=max_time,
        target=target,
        x0=x0,
        integrality=integrality,
        equality_tolerance=equality_tolerance,
        keep_positions=keep_positions,
        random_state=random_state,
    )
    n_workers = effective_n_jobs(n_jobs)
    workers = Parallel(n_jobs) if n_workers > 1 else nullcontext()
    with workers as parallel, ProgressBar(type(run.optimizer).__name__, verbose) as bar:
        while not run.done:
            finished = run.budget.n_iter
            _evaluate_batch(run, problem, parallel, n_workers)
            if verbose:
                bar.update(run.budget.progress, f"best {run.summary().fun:.6g}")
            if callback is not None and run.budget.n_iter > finished and _stops(callback, run):
                run.stop("stopped by the callback")
    return run.result


def _evaluate_batch(run: AskTell, problem: Problem, parallel: Any, n_workers: int) -> None:
    points = run.ask()
    deadline = None if run.budget.max_time is None else time() + run.budget.time_left
    if parallel is None and deadline is None and run.budget.n_evals:
        run.tell(*problem.evaluate(points))
        return
    chunks = [points] if parallel is None else np.array_split(points, min(n_workers, len(points)))
    if problem.vectorized and not run.budget.n_evals:
        chunks = [part for chunk in chunks for part in _not_square(chunk)]
    if parallel is None:
        outcomes = [problem.evaluate(chunk, deadline) for chunk in chunks]
    else:
        outcomes = parallel(delayed(problem.evaluate)(chunk, deadline) for chunk in chunks)
    outcome = join(outcomes)
    if len(outcome.values) == len(points):
        run.tell(*outcome)
    else:
        evaluated = [
            np.arange(len(c)) < len(o.values) for c, o in zip(chunks, outcomes, strict=True)
        ]
        run.tell_and_stop(np.concatenate(evaluated), *outcome, reason="reached max_time")


def _not_square(points: np.ndarray) -> list[np.ndarray]:
    """On a square batch, a function of columns would return wrong values of the right shape."""
    return [points[:-1], points[-1:]] if len(points) == points.shape[1] > 1 else [points]


def _stops(callback: Callable[[OptimizeResult], Any], run: AskTell) -> bool:
    try:
        return bool(callback(run.summary()))
    except StopIteration:
        return True
