"""Coordinates for the IP encoding in which near positions are similar networks.

In the raw bytes, the lowest bits of a convolution are its stride, so the smallest move redraws
it, and three strides in four throw most of the image away. Here one coordinate picks a layer's
kind from an ordered menu, in which usual layers have wide shares, and the other its width.
"""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sk_metaopt.cnn._architecture import Architecture, assemble
from sk_metaopt.cnn._encoding import IPEncoding
from sk_metaopt.cnn._layers import (
    CONVOLUTION,
    ENFEEBLED,
    FULLY_CONNECTED,
    POOLING,
    Convolution,
    FullyConnected,
    Layer,
    Pooling,
    Shape,
)

Hidden = list[Layer | None]


class _Menu:
    """Items that share the interval [-1, 1] in proportion to their weights."""

    def __init__(self, weights: dict) -> None:
        self._items = list(weights)
        ends = np.cumsum([0, *weights.values()])
        self._edges = (2 * ends / ends[-1] - 1).tolist()

    def __getitem__(self, coordinate: float) -> Any:
        return self._items[bisect(self._edges, coordinate, 1, len(self._items)) - 1]

    def middle(self, item: Layer | int | None) -> float:
        index = self._items.index(item)
        return (self._edges[index] + self._edges[index + 1]) / 2


def _shares(weights: dict, total: float, reverse: bool = False) -> dict:
    scale = total / sum(weights.values())
    ordered = sorted(weights, key=weights.__getitem__, reverse=not reverse)
    return {item: scale * weights[item] for item in ordered}


# Multiples of eight fill the processor's vector registers.
_MAP_COUNTS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 80, 96, 128)
_MAPS = _Menu({maps: 1 if maps >= 16 else 0.2 for maps in _MAP_COUNTS})
_NEURONS = _Menu(dict.fromkeys((8, 16, 32, 64, 128, 256, 512, 1024, 2048), 1))
_FILTER_SIZES = {3: 20, 5: 2.5, 4: 1, 2: 0.8, 1: 0.7, 7: 0.3, 6: 0.2, 8: 0.1}
_STRIDES = {1: 10, 2: 1.5, 3: 0.1, 4: 0.2}
_CONVOLUTIONS = {
    Convolution(size, 1, stride): _FILTER_SIZES[size] * _STRIDES[stride]
    for size, stride in product(_FILTER_SIZES, _STRIDES)
}
_POOLINGS = {
    Pooling(size, stride, kind): (  # type: ignore[arg-type]
        {(2, 2): 30, (3, 2): 4, (4, 4): 4}.get((size, stride), 0.3) * (1 if kind == "max" else 0.4)
    )
    for size, stride, kind in product(range(1, 5), range(1, 5), ("max", "average"))
}


@cache
def _kinds(allowed: tuple[range, ...]) -> _Menu:
    """Pooling, enfeebled, fully connected, convolution, with the rare settings at both ends.

    Enfeebled lies at zero, so optimizers that lean towards the origin lean towards fewer layers.
    """
    shares = {
        POOLING: _shares(_POOLINGS, 0.8, reverse=True),
        ENFEEBLED: {None: 0.5},
        FULLY_CONNECTED: {FullyConnected(1): 0.5},
        CONVOLUTION: _shares(_CONVOLUTIONS, 0.3 if FULLY_CONNECTED in allowed else 0.8),
    }
    if allowed == (FULLY_CONNECTED, ENFEEBLED):
        shares[ENFEEBLED] = {None: 1.0}
    return _Menu({k: v for net in shares if net in allowed for k, v in shares[net].items()})


class GuidedEncoding(IPEncoding):
    """The layers and rules of the IP encoding, reached through menus."""

    @property
    def bounds(self) -> NDArray:
        return np.tile([-1.0, 1.0], (2 * (self.max_layers - 1), 1))

    def _layer(
        self, place: int, first: float, second: float, allowed: tuple[range, ...]
    ) -> Layer | None:
        kind = _kinds(allowed)[first]
        if isinstance(kind, Convolution):
            return replace(kind, maps=_MAPS[second])
        return FullyConnected(_NEURONS[second]) if isinstance(kind, FullyConnected) else kind

    def conventional_positions(
        self, fits: Callable[[Architecture], bool], quickest_first: bool = False
    ) -> NDArray:
        """Networks of the kind that people design, each as wide as ``fits`` allows.

        Those with a hidden fully connected layer learn quickest, unless they have too few maps.
        """
        found = {}
        for depths, head in _DESIGNS:
            for width in (64, 48, 32, 24, 16, 8, 4, 1):
                position = self._position(_conventional(self.image_shape, width, depths, head))
                if fits(architecture := self.decode(position)):
                    found[architecture] = position, (-min(width, 8), head != "dense")
                    break
        pairs = sorted(found.values(), key=itemgetter(1)) if quickest_first else found.values()
        return np.reshape([position for position, _ in pairs], (-1, len(self.bounds)))

    def _position(self, hidden: Hidden) -> list[float]:
        places = self.max_layers - 1
        dense = [layer for layer in hidden if isinstance(layer, FullyConnected)]
        dense = dense[: self.max_fully_connected - 1]
        windows = [layer for layer in hidden if not isinstance(layer, FullyConnected)]
        room = places - len(dense)
        if any(windows[room:]):
            windows = [layer for layer in windows if layer]
        position = []
        for place, layer in enumerate([*(windows + [None] * room)[:room], *dense]):
            kind, width = layer, 0.0
            if isinstance(layer, Convolution):
                kind, width = replace(layer, maps=1), _MAPS.middle(layer.maps)
            elif isinstance(layer, FullyConnected):
                kind, width = FullyConnected(1), _NEURONS.middle(layer.neurons)
            position += [_kinds(self._subnets(place, False)).middle(kind), width]
        return position


# The convolutions in each stage, and what follows the last stage.
_DESIGNS = [
    ((1, 1, 1), "max"),
    ((1, 1, 2), "average"),
    ((1, 1, 0), "dense"),
    ((1, 2, 1), "max"),
    ((1, 1, 1), "dense"),
    ((1, 2, 2), "average"),
    ((2, 2, 1), "max"),
    ((1, 1, 1), "global max"),
]


def _conventional(shape: Shape, width: int, depths: Sequence[int], head: str) -> Hidden:
    """Three stages of three places each, so that designs line up for the swarm to blend."""
    side = max(shape[:2])
    stride = 1 if side <= 40 else 2 if side <= 100 else 4
    side = -(-side // stride)
    hidden: Hidden = []
    for stage, depth in enumerate(depths):
        maps = max(count for count in _MAP_COUNTS if count <= width * 2**stage)
        hidden += [Convolution(3, maps) if index < depth else None for index in range(2)]
        # Large images shrink fast enough to reach the last stage at about 8 pixels.
        step = 4 if side > 48 else 2
        shrinks = stage < 2 and side > 4
        hidden.append(Pooling(step, step) if shrinks else None)
        side = -(-side // step) if shrinks else side
    if stride > 1:
        hidden[0] = Convolution(2 * stride if stride == 2 else stride, width, stride)
    return [*hidden[:-1], *_head(head, side, depths[-1] > 0)]


def _head(head: str, side: int, pool: bool) -> Iterator[Layer | None]:
    if head in ("average", "global max"):
        last = Pooling(4, 4, "average" if head == "average" else "max")
        yield last
        if head == "global max" and side > 4:
            yield last
    elif (pool and side > 4) or side > 8:
        yield Pooling()
    if head == "dense":
        yield FullyConnected(128)


def reference_architecture(shape: Shape, n_classes: int, width: int) -> Architecture:
    """The plainest design, by which speeds are measured and limits set."""
    return assemble(_conventional(shape, width, *_DESIGNS[0]), shape, n_classes)
