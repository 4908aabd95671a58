"""What a reader is asked for, and what it returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class Contents:
    """A file's array, and the arguments of ``Scene`` that were stored beside it."""

    array: np.ndarray
    metadata: dict[str, Any] = field(default_factory=dict)


def check_size(path: Path, shape: Sequence[int], itemsize: int, max_bytes: float) -> None:
    """Refuse, before anything is allocated, an array that is too large."""
    size = math.prod(map(int, shape)) * itemsize
    if size > max_bytes:
        raise ValueError(
            f"{path} claims a size of {' x '.join(map(str, shape))} values, {size / 2**30:,.1f} "
            f"GiB, which is above the limit of {max_bytes / 2**30:,.1f} GiB. If its header is "
            "right, raise max_bytes."
        )


def unreadable(path: Path, kind: str, reason: object) -> ValueError:
    return ValueError(f"{path} is truncated, damaged or not in {kind} format: {reason}")
