"""A network made deeper and wider, in ways that let it keep what it has learnt."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile

from sk_metaopt.cnn._architecture import Architecture, assemble
from sk_metaopt.cnn._layers import Convolution

_MOST_MAPS = 128
# Multiples of eight fill the processor's vector registers.
_STEP = 8
# A narrower network gains more from width than from depth.
_ENOUGH_MAPS = 16

type Admit = Callable[[Architecture], bool]


def grown(architecture: Architecture, admit: Admit) -> Architecture:
    """As large as ``admit`` allows. Depth comes first, since a short search favours the shallow."""
    fewest = min(one.maps for one in architecture.layers if isinstance(one, Convolution))
    for factor in (_ENOUGH_MAPS / fewest, _MOST_MAPS / fewest):
        wider = (_widened(architecture, n / 4) for n in range(5, int(4 * factor) + 1))
        architecture = [architecture, *takewhile(admit, wider)][-1]
        while deeper := next(filter(admit, _deepened(architecture)), None):
            architecture = deeper
    return architecture


def _widened(architecture: Architecture, factor: float) -> Architecture:
    def widen(layer: Convolution) -> Convolution:
        maps = int(factor * layer.maps / _STEP + 0.5) * _STEP
        return replace(layer, maps=min(_MOST_MAPS, max(layer.maps, maps)))

    layers = [widen(one) if isinstance(one, Convolution) else one for one in architecture.layers]
    return replace(architecture, layers=layers)


def _deepened(architecture: Architecture) -> Iterator[Architecture]:
    """With a second convolution after each wide one that stands alone, the last first."""
    *hidden, _ = architecture.layers
    is_convolution = [False, *(isinstance(layer, Convolution) for layer in hidden), False]
    for place, layer in reversed(list(enumerate(hidden))):
        is_alone = sum(is_convolution[place : place + 3]) == 1
        if isinstance(layer, Convolution) and is_alone and layer.maps >= 2 * _ENOUGH_MAPS:
            layers = [*hidden[: place + 1], Convolution(3, layer.maps), *hidden[place + 1 :]]
            yield assemble(layers, architecture.image_shape, architecture.output_shapes[-1][0])
