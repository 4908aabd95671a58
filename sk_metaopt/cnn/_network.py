"""An architecture as a torch module."""

from collections.abc import Iterator, Sequence
from math import inf, prod
from typing import Any

import torch
from torch import Tensor, nn

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._layers import Convolution, FullyConnected, Pooling, Shape
from sk_metaopt.cnn._pixel_scale import Limits

_DROPOUT = 0.2


class Network(nn.Module):
    """Raw pixels of shape (n, height, width, channels) in, class logits out.

    The pixels' ``mean`` and ``std``, one for each channel, are part of the module. Standardised
    pixels are clipped to ``limits``.
    """

    mean: Tensor
    std: Tensor
    limits: Limits | None = None
    fewest_in_batch = 1

    def __init__(
        self,
        architecture: Architecture,
        mean: Sequence[float],
        std: Sequence[float],
        seed: int,
        limits: Limits | None = None,
    ) -> None:
        super().__init__()
        self.limits = limits
        *hidden, (_, before, after) = architecture._walk()
        # Layers built on a real device would draw their weights from torch's global generator.
        self.hidden = nn.Sequential(*_hidden_modules(hidden))
        self.output = nn.Linear(prod(before), after[0], device="meta")
        self.float().to_empty(device="cpu")
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(module.weight, generator=generator)
            elif isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.reset_parameters()
        nn.init.zeros_(self.output.bias)
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def weighted_modules(self) -> list[tuple[Any, Any]]:
        """Each convolution or fully connected layer, with its normalisation if it has one."""
        layers = [one for one in self.hidden if isinstance(one, nn.Conv2d | nn.Linear)]
        norms = [one for one in self.hidden if isinstance(one, nn.BatchNorm1d | nn.BatchNorm2d)]
        return [*zip(layers, norms, strict=True), (self.output, None)]

    def features(self, pixels: Tensor) -> Tensor:
        """What the output layer is given."""
        deviations = standardised(pixels, self.mean, self.std, self.limits)
        return self.hidden(deviations.permute(0, 3, 1, 2))

    def forward(self, pixels: Tensor, generator: torch.Generator | None = None) -> Tensor:
        features = self.features(pixels)
        if self.training:
            # nn.Dropout takes no generator.
            draws = torch.rand(
                features.shape, generator=generator, dtype=torch.float32, device=features.device
            )
            features = features * (draws >= _DROPOUT) / (1 - _DROPOUT)
        return self.output(features)


def standardised(pixels: Tensor, mean: Tensor, std: Tensor, limits: Limits | None) -> Tensor:
    deviations = (pixels - mean) / std
    return deviations if limits is None else deviations.clamp(*map(deviations.new_tensor, limits))


class _FlattenChannelsLast(nn.Module):
    """Flatten in the order that the maps lie in memory, which needs no copy."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


class _Float32Conv2d(nn.Conv2d):
    """A convolution that stays in float32 under the CPU's mixed precision."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float())


def _hidden_modules(hidden: list) -> Iterator[nn.Module]:
    activation: list[nn.Module] = []
    for layer, before, after in hidden:
        if isinstance(layer, FullyConnected):
            break
        # Max pooling goes before its convolution's normalisation and ReLU, which then work on
        # a fraction of the values.
        if not (isinstance(layer, Pooling) and layer.kind == "max"):
            yield from activation
            activation = []
        yield from _window_modules(layer, before, after)
        if isinstance(layer, Convolution):
            activation = [nn.BatchNorm2d(layer.maps), nn.ReLU(inplace=True)]
    yield from activation
    yield _FlattenChannelsLast()
    for layer, before, _ in hidden:
        if isinstance(layer, FullyConnected):
            yield nn.Linear(prod(before), layer.neurons, bias=False, device="meta")
            yield nn.BatchNorm1d(layer.neurons)
            yield nn.ReLU(inplace=True)


def _window_modules(
    layer: Convolution | Pooling, before: Shape, after: Shape
) -> Iterator[nn.Module]:
    size, stride = layer.size, layer.stride
    rows, columns = (max(0, (after[i] - 1) * stride + size - before[i]) for i in (0, 1))
    is_max = isinstance(layer, Pooling) and layer.kind == "max"
    padding = (rows // 2, columns // 2)
    if rows % 2 or columns % 2:
        sides = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        yield nn.ConstantPad2d(sides, -inf if is_max else 0.0)
        padding = (0, 0)
    if isinstance(layer, Convolution):
        if size == 1 and stride > 1:
            # The same result. oneDNN's strided 1x1 kernel corrupts memory on few channels.
            yield nn.MaxPool2d(1, stride)
            stride = 1
        # In bfloat16, oneDNN gives wrong gradients for an output one pixel wide, and is reported
        # to give wrong values at a stride of 3.
        kind = _Float32Conv2d if after[1] == 1 or stride > 2 else nn.Conv2d
        yield kind(before[2], layer.maps, size, stride, padding, bias=False, device="meta")
    else:
        yield (nn.MaxPool2d if is_max else nn.AvgPool2d)(size, stride, padding)
