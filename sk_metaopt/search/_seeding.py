"""Repeatable results from estimators and splitters that have no seed of their own."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# With random_state=None, scikit-learn draws from NumPy's global generator: hence the legacy calls.
# ruff: noqa: NPY002


def seed_global(seed: int, *stream: int) -> None:
    np.random.seed(hash((seed, *stream)) % 2**32)


@contextmanager
def borrowed_global_generator(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, and leave it as it was found."""
    state = np.random.get_state()
    seed_global(seed)
    try:
        yield
    finally:
        np.random.set_state(state)
