"""What it takes to score one fit of an ensemble at several sizes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log
from typing import Any

import numpy as np

from sk_metaopt.search._stand_ins import ClassifierStandIn, RegressorStandIn

# Given a size and a model of that size, says whether to stop growing.
type Watcher = Callable[[int, Any], bool]
SKETCH_RATE = 0.2


@dataclass(frozen=True)
class Growth:
    """A fit that is watched at each of ``sizes``, in ascending order."""

    model: Any
    X: Any
    y: Any
    params: dict[str, Any]
    X_test: Any
    sizes: Sequence[int]
    watch: Watcher

    @cached_property
    def classes(self) -> np.ndarray | None:
        return np.unique(self.y) if hasattr(self.model, "predict_proba") else None

    def show(self, size: int, output: np.ndarray) -> bool:
        """Watch a stand-in that answers for the test rows with a booster's ``output``."""
        if self.classes is None:
            return self.watch(size, RegressorStandIn(output))
        return self.watch(size, ClassifierStandIn(output, self.classes))


class Ensemble:
    """A family whose first members are those of a smaller ensemble."""

    parameter = "n_estimators"
    # From each size that is scored to the next, and the least that says something.
    step, smallest = 1.4, 10
    # A smaller ensemble is not the beginning of a larger one.
    least_nested = 1
    # Whether it has a learning rate.
    learns = True
    # Whether watching is given stand-ins, which cost little, and not the model itself.
    has_stand_ins = False
    # Parameters that break the rule unless they have one of these values.
    only_with: dict[str, Collection[Any]] = {}  # noqa: RUF012
    grows_only_with: dict[str, Collection[Any]] = {}  # noqa: RUF012

    def as_set(self, settings: dict[str, Any]) -> Ensemble:
        """The family, with the name by which these settings give its size."""
        return self

    def is_nested(self, settings: dict[str, Any], growing: bool) -> bool:
        rules = self.only_with | (self.grows_only_with if growing else {})
        return all(settings.get(name) in allowed for name, allowed in rules.items())

    def ladder(self, low: float, high: float) -> np.ndarray:
        return np.geomspace(low, high, 1 + ceil(log(high / low, self.step)))

    def cut(self, model: Any, size: int) -> None:
        """Make a fitted model predict as its first ``size`` members do. It may not grow back."""
        raise NotImplementedError

    def grow(self, growth: Growth) -> None:
        raise NotImplementedError

    def hasten(self, model: Any) -> None:
        """Set an unfitted model up for a sketch."""
        if self.learns:
            model.set_params(learning_rate=SKETCH_RATE)

    def outlook(self, sizes: Sequence[int], scores: np.ndarray, most: int) -> float:
        """The best score up to the size ``most``, judged from a sketch."""
        if scores.argmax() < len(scores) - 1:
            return float(scores.max())
        n_steps = min(np.log(most / sizes[-1]) / np.log(sizes[-1] / sizes[-2]), 3)
        # Each step is taken to gain six tenths of the last.
        return float(scores[-1] + (scores[-1] - scores[-2]) * 1.5 * (1 - 0.6**n_steps))
