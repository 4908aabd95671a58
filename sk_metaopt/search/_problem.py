"""What a search is asked to do, as its estimator hands it to the engine."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sk_metaopt.optimizers import Optimizer
from sk_metaopt.search._evaluators.folds import FoldEvaluator
from sk_metaopt.search._goal import Goal
from sk_metaopt.search._proposers.base import Proposer
from sk_metaopt.search._spaces.base import Space


@dataclass(frozen=True)
class Problem:
    """What is to be tuned, and how it is judged."""

    estimator: Any
    space: Space
    X: Any
    y: Any
    cv: Any
    scoring: Any
    scorer: Any
    goal: Goal
    # As given to ``fit``, and as routed to the estimator, the scorer and the splitter.
    params: dict[str, Any]
    routed: Any
    evaluator: Callable[..., FoldEvaluator]
    proposer: type[Proposer]


@dataclass(frozen=True)
class Options:
    """The search's parameters of the same names."""

    optimizer: Optimizer
    surrogate: str | None
    n_iter: int | None
    max_time: float | None
    initial_params: Any
    warm_start: bool
    racing: str | bool
    batch_size: int | None
    checkpoint: str | os.PathLike[str] | None
    fit_timeout: float | None
    n_jobs: int | None
    refit: Any
    error_score: float | str
    return_train_score: bool
    random_state: Any
