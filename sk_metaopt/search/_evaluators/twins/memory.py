"""Where twins keep their work. Keys hold a digest of the data, so no value can be stale."""

import hashlib
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np

from sk_metaopt.search._evaluators.cache import FoldCache

_cache: ContextVar[FoldCache | None] = ContextVar("cache", default=None)
# Larger arrays come in huge pages, and would hold room that the cache needs.
_LARGEST_SPARE = 2**25


@contextmanager
def remembering(cache: FoldCache) -> Iterator[None]:
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


def digest(X: np.ndarray) -> Hashable:
    # The layout decides the order of a sum, and so its last digits.
    return X.shape, X.strides, X.dtype.str, hashlib.sha256(X.ravel("K")).digest()


def recall(key: Hashable) -> Any:
    return (cache := _cache.get()) and cache.get(0, key)


def has_room(n_bytes: int) -> bool:
    cache = _cache.get()
    return cache is not None and cache.has_room(n_bytes)


def keep(key: Hashable, value: Any, n_bytes: int = 0) -> None:
    """Keep a value only in room that is free. Folds come in a cycle, so evicting would lose all."""
    if (cache := _cache.get()) and cache.has_room(n_bytes):
        cache.put(0, key, value, n_bytes, ())


@contextmanager
def borrowed_square(side: int) -> Iterator[np.ndarray]:
    """An array to work in. The page faults of a new one can take longer than filling it."""
    spares, array = recall("spare arrays") or [], np.empty(0)
    with suppress(IndexError):  # Threads share the spares.
        array = spares.pop()
    if len(array) < side**2:
        array = np.empty(side**2)
    yield array[: side**2].reshape(side, side)
    if array.nbytes <= _LARGEST_SPARE:
        keep("spare arrays", [])
        if (spares := recall("spare arrays")) is not None:
            spares.append(array)
