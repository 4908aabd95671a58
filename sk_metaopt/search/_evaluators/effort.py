"""A step's resource: fewer rows, or several sizes of an ensemble."""

from dataclasses import dataclass, field
from math import ceil, inf, log

import numpy as np

# The share of its last gain that a curve is taken to gain at each later doubling.
# A forest's gains halve. A booster's, which is watched in shorter steps, have a long tail.
_FOREST_DECAY, _BOOSTER_DECAY, _MOST_DECAY = 0.55, 0.8, 0.9
# A sketch ends when a step adds less than this share of all its gains.
_LEAST_SKETCH_GAIN = 0.001


@dataclass(frozen=True)
class Effort:
    # On a subsample of the first fold. With ``sizes`` it is a sketch of an ensemble.
    is_preview: bool = False
    # Scored at each of these sizes, in ascending order.
    sizes: tuple[int, ...] = ()
    # It stops growing when ``metric`` has turned, cannot reach ``bar``, or time is short.
    grows: bool = False
    metric: str | None = field(default=None, compare=False)
    bar: float = field(default=-inf, compare=False)
    seconds: float = field(default=inf, compare=False)

    def __str__(self) -> str:
        if self.is_preview:
            return "sketch" if self.sizes else "preview"
        return "growth" if self.grows else "-".join(map(str, self.sizes))

    def has_grown_enough(self, scores: list[float], seconds: float) -> bool:
        """Whether to stop after the first sizes, which scored ``scores`` and took ``seconds``."""
        n_done, best = len(scores), max(scores)
        if n_done == len(self.sizes):
            return False
        if seconds * self.sizes[n_done] / self.sizes[n_done - 1] > self.seconds:
            return True
        # With a slow learner, accuracy may not move at all in the first rounds.
        if not self.grows or n_done < 3 or best == min(scores):
            return False
        last, rise = scores[-1] - scores[-2], best - scores[0]
        has_fallen = -last > abs(scores[-2] - scores[-3]) and rise > -10 * last
        if (
            best == max(scores[:-2])
            or has_fallen
            or (self.is_preview and last < rise * _LEAST_SKETCH_GAIN)
        ):
            return True
        # Gains are compared over doublings of the size. Shorter stretches are too noisy.
        span = max(1, round(log(2) * (n_done - 1) / log(self.sizes[n_done - 1] / self.sizes[0])))
        if n_done <= 2 * span:
            return False
        earlier, latest = np.diff(scores[-1 - 2 * span :: span])
        if latest > earlier > 0:
            return False
        least = _FOREST_DECAY if span == 1 else _BOOSTER_DECAY
        decay = np.clip(latest / earlier, least, _MOST_DECAY) if earlier > 0 else _MOST_DECAY
        n_doublings = ceil((len(self.sizes) - n_done) / span)
        to_come = sum(decay**doubling for doubling in range(1, n_doublings + 1))
        return bool(best + max(latest, decay * (latest + earlier) / 2, 0) * to_come < self.bar)
