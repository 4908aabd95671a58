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


def unseeded_parameters(model: Any) -> list[str]:
    """The name of each ``random_state`` that is None."""
    params = {"": model, **model.get_params()}
    names = []
    for name, value in params.items():
        path, _, parameter = name.rpartition("__")
        owner = params.get(path)
        # Whatever builds an unshuffled splitter refuses a seed.
        takes_a_seed = isinstance(owner, BaseEstimator) and getattr(owner, "shuffle", True)
        if parameter == "random_state" and value is None and takes_a_seed:
            names.append(name)
    return names


def seeds_for(names: list[str], seed: int, fold: int) -> dict[str, int]:
    """Seeds of their own are needed too, since threads share the global generator."""
    return {name: hash((seed, fold, crc32(name.encode()))) % 2**31 for name in names}


@contextmanager
def borrowed_global_generator(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, and leave it as it was found."""
    state = np.random.get_state()
    seed_global(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
