"""A candidate and what is known of it so far."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sk_metaopt.search._folds import FoldResult
from sk_metaopt.search._space import Candidate


@dataclass(eq=False, slots=True)
class Trial:
    number: int
    candidate: Candidate
    fold_order: list[int]
    # The steering metric on each fold; NaN where it has not run or has failed.
    scores: np.ndarray
    results: dict[int, FoldResult] = field(default_factory=dict)
    status: Literal["running", "stopped", "complete", "failed"] = "running"
    revived: bool = False
    error: str | None = None
    elapsed: float = 0.0

    @property
    def folds_left(self) -> list[int]:
        return self.fold_order[len(self.results) :]
