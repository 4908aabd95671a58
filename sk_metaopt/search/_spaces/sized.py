"""A space in which the size of an ensemble is not searched, but read off each fit."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from sk_metaopt.search._engine.trial import Candidate, Sizes
from sk_metaopt.search._growth import size_parameter
from sk_metaopt.search._growth.base import Ensemble
from sk_metaopt.search._spaces.dimensions import Dimension
from sk_metaopt.search._spaces.parameters import ParameterSpace

_OPEN, _SKETCHED = "read off the fit", "sketched"


class SizedSpace:
    """Decodes to candidates whose size is open. One that is encoded keeps the size it is given."""

    def __init__(self, space: ParameterSpace, estimator: Any, fit_params: Collection[str]) -> None:
        self._space, self._estimator, self._fit_params = space, estimator, fit_params
        self.n_dimensions, self.size, self.terms = space.n_dimensions, space.size, space.terms
        self.describe, self.objects, self.encode = space.describe, space.objects, space.encode
        self._sizes: dict[int, Sizes | None] = {}
        self._open_axes: set[int] = set()

    def has_sizes(self) -> bool:
        n_branches = len(self._space.branches)
        positions = np.repeat(
            (np.arange(n_branches)[:, None] + 0.5) / n_branches, self.n_dimensions, 1
        )
        for position in positions:
            self.decode(position)
        return bool(self._open_axes)

    def opened(self, candidate: Candidate, is_sketch: bool = False) -> Candidate:
        if not any(
            name.endswith(("n_estimators", "max_iter", "iterations")) for name in candidate.params
        ):
            return candidate
        found = size_parameter(self._estimator, candidate.params, self._fit_params, growing=True)
        if not found or found[0] not in candidate.params:
            return candidate
        name, family = found
        axis, dimension = self._space.dimension(candidate.position, name)
        if axis not in self._sizes:
            self._sizes[axis] = (
                Sizes(name, ladder) if (ladder := _ladder(dimension, family)) else None
            )
        if (sizes := self._sizes[axis]) is None:
            return candidate
        self._open_axes.add(axis)
        sizes, word = replace(sizes, is_sketch=is_sketch), _SKETCHED if is_sketch else _OPEN
        key = tuple((one, word if one == name else token) for one, token in candidate.key)
        return replace(
            candidate, params=candidate.params | {name: sizes.ladder[-1]}, key=key, sizes=sizes
        )

    def decode(self, position: np.ndarray) -> Candidate:
        return self.opened(self._space.decode(position))

    def labels(self, candidate: Candidate) -> dict[str, Any]:
        labels = self._space.labels(candidate)
        if candidate.sizes:
            labels[candidate.sizes.name] = {"sizes": list(candidate.sizes.ladder)}
            if candidate.sizes.is_sketch:
                labels[candidate.sizes.name]["sketch"] = True
        return labels

    def recall(self, labels: Mapping[str, Any], position: np.ndarray | None) -> Candidate | None:
        ladders = {
            n: one["sizes"] for n, one in labels.items() if isinstance(one, dict) and "sizes" in one
        }
        if not ladders:
            return self._space.recall(labels, position)
        [(name, ladder)] = ladders.items()
        if position is not None and len(position) == self.n_dimensions:
            ladder = [self._space.decode(position).params.get(name, ladder[0]), *ladder]
        found = (self._space.recall({**labels, name: size}, position) for size in ladder)
        return next((self.opened(one, "sketch" in labels[name]) for one in found if one), None)

    def features(self, positions: np.ndarray) -> list[np.ndarray]:
        positions = positions.copy()
        positions[:, [*self._open_axes]] = 0.5
        return self._space.features(positions)

    def __iter__(self) -> Iterator[Candidate]:
        return map(self.opened, self._space)


def _ladder(dimension: Dimension, family: Ensemble) -> tuple[int, ...]:
    """Some of the dimension's values, about ``family.step`` apart, if there are several."""
    if not len(values := sizes_of(dimension, family)):
        return ()
    low = max(values[0], min(family.smallest, values[-1] / 4))
    ladder = nearest_sizes(values, family.ladder(low, values[-1]))
    return ladder if len(ladder) > 1 else ()


def sizes_of(dimension: Dimension, family: Ensemble) -> np.ndarray:
    """Its values in ascending order, or many of them. None if they are not all sizes."""
    quantiles = np.r_[0, np.geomspace(1e-5, 1, 200), np.linspace(0, 1, 50)]
    listed = dimension.values or [dimension.value(quantile) for quantile in quantiles]
    are_sizes = all(isinstance(value, Integral) and int(value) > 0 for value in listed)
    return np.unique([one for one in listed if are_sizes and one >= family.least_nested])


def nearest_sizes(values: np.ndarray, targets: np.ndarray) -> tuple[int, ...]:
    nearest = np.abs(np.log(values / targets[:, None])).argmin(axis=1)
    return tuple(np.unique(values[nearest]).tolist())
