"""The sketches of a space's ensembles, and the way back from a sketch to a candidate."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from sk_metaopt.search._engine.trial import Candidate
from sk_metaopt.search._growth.base import SKETCH_RATE, Ensemble
from sk_metaopt.search._spaces.dimensions import Meaning, first_located
from sk_metaopt.search._spaces.parameters import ParameterSpace
from sk_metaopt.search._spaces.sized import SizedSpace, nearest_sizes, sizes_of

_FOREST_SKETCH = (4, 8, 16)


class Sketches:
    """For a space of one dict, whose size is open."""

    def __init__(
        self, space: ParameterSpace, sized: SizedSpace, name: str, family: Ensemble, estimator: Any
    ) -> None:
        self._space, self._sized, self.size_name, self.family = space, sized, name, family
        [self._branch] = space.branches
        [self._dimensions] = space.dimensions()
        self._values = sizes_of(self._dimensions[name], family)
        self.smallest, self.largest = self._values[[0, -1]].tolist()
        self._rate_name = name.removesuffix(family.parameter) + "learning_rate"
        own_rate = estimator.get_params().get(self._rate_name)
        self._own_rate = float(own_rate) if isinstance(own_rate, Real) else SKETCH_RATE
        self.sizes: tuple[int, ...] = _FOREST_SKETCH
        if family.learns:
            # No further than a candidate of the space can get.
            most = max(self.largest * min(self.rate_near(1.0) / SKETCH_RATE, 1), family.smallest)
            self.sizes = tuple(
                family.ladder(family.smallest / 2, most).round().astype(int).tolist()
            )

    def rate_near(self, rate: float) -> float:
        found = self._located_rate(rate)
        return found[1] if found and isinstance(found[1], float) else self._own_rate

    def sizes_near(self, targets: np.ndarray) -> tuple[int, ...]:
        return nearest_sizes(self._values, targets)

    def pinned(self, positions: np.ndarray) -> np.ndarray:
        """The positions of their sketches, which all have one learning rate."""
        if found := self._located_rate(SKETCH_RATE):
            positions = positions.copy()
            positions[:, [*self._dimensions].index(self._rate_name)] = found[0]
        return positions

    def sketch(self, candidate: Candidate) -> Candidate:
        return self._sized.opened(self._at_rate(candidate, SKETCH_RATE), is_sketch=True)

    def full(self, sketch: Candidate, rate: float) -> Candidate:
        return self._sized.opened(self._at_rate(sketch, rate))

    def at_size(self, sketch: Candidate, size: int) -> Candidate:
        [nearest] = self.sizes_near(np.array([size]))
        return replace(sketch, params=sketch.params | {self.size_name: nearest})

    def _at_rate(self, candidate: Candidate, rate: float) -> Candidate:
        position, params = candidate.position, candidate.params
        located = {name: (position[axis], params[name]) for name, axis, _ in self._branch}
        if found := self._located_rate(float(f"{rate:.2g}")):
            located[self._rate_name] = found
        return self._space.assemble(0, located)

    def _located_rate(self, rate: float) -> tuple[float, Any] | None:
        if not (dimension := self._dimensions.get(self._rate_name)):
            return None
        return first_located(self._rate_name, dimension, [dimension.nearest(rate, Meaning())])
