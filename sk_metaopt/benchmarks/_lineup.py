"""The optimizers and problems of an experiment, checked and labelled."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from sk_metaopt.benchmarks._moving_peaks import MovingPeaks
from sk_metaopt.benchmarks._multi_swarm import MultiSwarm
from sk_metaopt.benchmarks._problem import Problem
from sk_metaopt.benchmarks._tuning import TuningProblem
from sk_metaopt.optimizers import Optimizer, get_optimizer

AnyOptimizer = Optimizer | MultiSwarm
AnyProblem = Problem | MovingPeaks | TuningProblem


def label_optimizers(optimizers: Any, population_size: int | None) -> dict[str, AnyOptimizer]:
    given = optimizers.values() if isinstance(optimizers, Mapping) else _as_list(optimizers)
    copies = [deepcopy(o) if isinstance(o, AnyOptimizer) else get_optimizer(o) for o in given]
    if isinstance(optimizers, Mapping):
        labels = [str(label) for label in optimizers]
    else:
        names = [type(optimizer).__name__ for optimizer in copies]
        labels = [
            name if names.count(name) == 1 else " ".join(repr(optimizer).split())
            for name, optimizer in zip(names, copies, strict=True)
        ]
    for optimizer in copies:
        if getattr(optimizer, "population_size", None) is None:
            optimizer.population_size = population_size  # type: ignore[assignment]
        optimizer.check_parameters()
    return _by_label(labels, copies, "optimizers", "Pass a dict of labels and optimizers.")


def label_problems(problems: Any) -> dict[str, AnyProblem]:
    problems = _as_list(problems)
    for problem in problems:
        if not isinstance(problem, AnyProblem):
            raise TypeError(
                "problems must be a suite such as classical_suite(), or a list of Problem, "
                f"MovingPeaks or TuningProblem objects, but one is {problem!r}. "
                "Join suites with +, and wrap a function as Problem(name, function, bounds)."
            )
    counts = Counter(problem.name for problem in problems)
    labels = [
        f"{p.name}-D{p.n_dimensions}" if counts[p.name] > 1 and isinstance(p, Problem) else p.name
        for p in problems
    ]
    return _by_label(labels, problems, "problems", "Give each its own name.")


def _as_list(items: Any) -> list:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _by_label(labels: list[str], items: list, kind: str, advice: str) -> dict:
    if not labels:
        raise ValueError(f"An experiment needs {kind}, but got none.")
    [(label, count)] = Counter(labels).most_common(1)
    if count > 1:
        raise ValueError(f"{count} {kind} are labelled {label!r}. {advice}")
    return dict(zip(labels, items, strict=True))
