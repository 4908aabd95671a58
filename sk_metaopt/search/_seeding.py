"""Repeatable results from estimators and splitters that have no seed of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import numpy as np
from sklearn.base import BaseEstimator

# With random_state=None, scikit-learn draws from NumPy's global generator: hence the legacy calls.
# ruff: noqa: NPY002


def seed_global(seed: int, *stream: int) -> None:
    np.random.seed(hash((seed, *stream)) % 2**32)


def seed_unseeded(model: Any, seed: int, fold: int) -> None:
    """Fill in each ``random_state`` that is None, since threads share the global generator."""
    params = model.get_params()
    for name, value in params.items():
        path, _, parameter = name.rpartition("__")
        if parameter == "random_state" and value is None:
            owner = params.get(path) if path else model
            # Whatever builds an unshuffled splitter refuses a seed.
            if isinstance(owner, BaseEstimator) and getattr(owner, "shuffle", True):
                owner.set_params(random_state=hash((seed, fold, crc32(name.encode()))) % 2**31)


@contextmanager
def borrowed_global_generator(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, and leave it as it was found."""
    state = np.random.get_state()
    seed_global(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
