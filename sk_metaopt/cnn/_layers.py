"""The three kinds of layer and their two-byte addresses."""

import re
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Literal

from sklearn.utils import check_scalar

Shape = tuple[int, ...]

# The subnets 0.0/4, 16.0/5, 24.0/5 and 32.0/5, as 256 * first byte + second byte.
CONVOLUTION = range(16 * 256)
POOLING = range(16 * 256, 24 * 256)
FULLY_CONNECTED = range(24 * 256, 32 * 256)
ENFEEBLED = range(32 * 256, 40 * 256)


def _check_fields(layer: object, **largest: int) -> None:
    for name, limit in largest.items():
        value = check_scalar(getattr(layer, name), name, Integral, min_val=1, max_val=limit)
        object.__setattr__(layer, name, int(value))


def _dotted(address: int) -> str:
    return "{}.{}".format(*divmod(address, 256))


def _strided(shape: Shape, stride: int) -> Shape:
    """Height and width after a "same"-padded window, which never fall below one."""
    return tuple(-(-side // stride) for side in shape[:2])


@dataclass(frozen=True)
class Convolution:
    """A convolution with "same" padding, batch normalisation and ReLU.

    Parameters
    ----------
    size : int
        Side of the filters, 1 to 8.
    maps : int
        Number of feature maps, 1 to 128.
    stride : int, default=1
        1 to 4.

    Examples
    --------
    >>> Convolution(size=2, maps=16, stride=2).address
    '2.61'
    """

    size: int
    maps: int
    stride: int = 1

    def __post_init__(self) -> None:
        _check_fields(self, size=8, maps=128, stride=4)

    @property
    def address(self) -> str:
        """The layer's two bytes."""
        return _dotted((self.size - 1) << 9 | (self.maps - 1) << 2 | self.stride - 1)

    def _output_shape(self, shape: Shape) -> Shape:
        return (*_strided(shape, self.stride), self.maps)

    def _n_weights(self, shape: Shape) -> int:
        return self.size**2 * shape[2] * self.maps

    def __str__(self) -> str:
        return f"convolution {self.size}x{self.size}, {self.maps} maps, stride {self.stride}"


@dataclass(frozen=True)
class Pooling:
    """Max or average pooling with "same" padding.

    Parameters
    ----------
    size : int, default=2
        Side of the window, 1 to 4.
    stride : int, default=2
        1 to 4.
    kind : {"max", "average"}, default="max"
        What is taken from each window.

    Examples
    --------
    >>> Pooling(size=2, stride=2, kind="max").address
    '18.128'
    """

    size: int = 2
    stride: int = 2
    kind: Literal["max", "average"] = "max"

    def __post_init__(self) -> None:
        _check_fields(self, size=4, stride=4)
        if self.kind not in ("max", "average"):
            raise ValueError(f"kind must be 'max' or 'average', got {self.kind!r}.")

    @property
    def address(self) -> str:
        """The layer's two bytes, with the six unused bits at zero."""
        payload = (self.size - 1) << 9 | (self.stride - 1) << 7 | (self.kind == "average") << 6
        return _dotted(POOLING.start + payload)

    def _output_shape(self, shape: Shape) -> Shape:
        return (*_strided(shape, self.stride), shape[2])

    def _n_weights(self, shape: Shape) -> int:
        return 0

    def __str__(self) -> str:
        return f"{self.kind} pooling {self.size}x{self.size}, stride {self.stride}"


@dataclass(frozen=True)
class FullyConnected:
    """A fully connected layer. Hidden ones have batch normalisation and ReLU.

    Parameters
    ----------
    neurons : int
        1 to 2048.

    Examples
    --------
    >>> FullyConnected(1024).address
    '27.255'
    """

    neurons: int

    def __post_init__(self) -> None:
        _check_fields(self, neurons=len(FULLY_CONNECTED))

    @property
    def address(self) -> str:
        """The layer's two bytes."""
        return _dotted(FULLY_CONNECTED.start + self.neurons - 1)

    def _output_shape(self, shape: Shape) -> Shape:
        return (self.neurons,)

    def _n_weights(self, shape: Shape) -> int:
        return prod(shape) * self.neurons

    def __str__(self) -> str:
        return f"fully connected, {self.neurons} neurons"


Layer = Convolution | Pooling | FullyConnected


def layer_at(address: int) -> Layer | None:
    """Read an address. An enfeebled layer gives None."""
    if address in CONVOLUTION:
        return Convolution((address >> 9) + 1, (address >> 2 & 127) + 1, (address & 3) + 1)
    if address in POOLING:
        kind: Literal["max", "average"] = "average" if address >> 6 & 1 else "max"
        return Pooling((address >> 9 & 3) + 1, (address >> 7 & 3) + 1, kind)
    if address in FULLY_CONNECTED:
        return FullyConnected(address - FULLY_CONNECTED.start + 1)
    return None


def parse_address(text: str) -> int:
    match = isinstance(text, str) and re.fullmatch(r"(\d{1,2})\.(\d{1,3})", text.strip())
    if not match or int(match[1]) >= 40 or int(match[2]) >= 256:
        raise ValueError(f"An address is a string from '0.0' to '39.255', got {text!r}.")
    return 256 * int(match[1]) + int(match[2])
