"""Digests of data, estimators and functions that are the same in every process.

Stored files hold these digests, so the bytes fed to the hash are part of their formats.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range)


def fingerprint(value: Any) -> str:
    """Digest ``value`` by content, whatever its memory layout or address."""
    digest = hashlib.sha256()
    _feed(digest, value, set())
    return digest.hexdigest()[:32]


def _feed(digest: Any, value: Any, ancestors: set[int]) -> None:
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = float(value) if value.dtype.kind == "f" else value.item()
    if isinstance(value, _PLAIN):
        digest.update(f"{value!r},".encode())
    elif type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
        digest.update(f"{value.dtype.str}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif id(value) not in ancestors:
        ancestors.add(id(value))
        digest.update(b"(")
        for part in _parts(value):
            _feed(digest, part, ancestors)
        digest.update(b")")
        ancestors.remove(id(value))


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, type | FunctionType):
        yield value.__qualname__
        if _is_users_code(value):
            yield from _definition(value)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, list | tuple):
        yield isinstance(value, list)
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(map(fingerprint, value))
    elif isinstance(value, Mapping):
        yield from sorted(value.items(), key=lambda item: fingerprint(item[0]))
    elif sparse.issparse(value):
        rows = sparse.csr_array(value, copy=True)
        rows.sum_duplicates()
        yield from (rows.shape, rows.data, rows.indices.astype(int), rows.indptr.astype(int))
    elif hasattr(value, "columns") and hasattr(value, "to_numpy"):
        yield from ((name, value[name]) for name in value.columns)
    elif hasattr(value, "to_numpy"):
        yield value.to_numpy()
    elif type(value) is np.ndarray:
        yield from (value.shape, value.ravel().tolist())
    elif isinstance(value, np.random.RandomState | np.random.Generator):
        # Its state moves with every draw, also between two runs of the same code.
        yield "random generator"
    elif isinstance(value, BaseEstimator):
        yield from (type(value), vars(value))
    else:
        yield from _state(value)


def _state(value: Any) -> Iterator[Any]:
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:  # Locks, open files and the like have no content to compare.
        recipe = [type(value)]
    for part in [recipe] if isinstance(recipe, str) else recipe:
        yield list(part) if isinstance(part, Iterator) else part


def _is_users_code(definition: Any) -> bool:
    package = (definition.__module__ or "").partition(".")[0]
    if package == "sk_metaopt" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    libraries = ("site-packages", "dist-packages", sysconfig.get_path("purelib"))
    return package == "__main__" or not any(folder in file for folder in libraries)


def _definition(definition: Any) -> Iterator[Any]:
    """What a user's class or function does: it may be edited between runs under one name."""
    if isinstance(definition, type):
        yield definition.__bases__
        yield {
            name: member
            for name, member in vars(definition).items()
            if isinstance(member, FunctionType) and _is_users_code(member)
        }
        return
    yield from (definition.__code__, definition.__defaults__, definition.__kwdefaults__)
    yield from (cell.cell_contents for cell in definition.__closure__ or ())
    for name in definition.__code__.co_names:
        used = definition.__globals__.get(name)
        # Containers at module level are left out: they are as often logs as settings.
        if isinstance(used, (*_PLAIN, FunctionType)):
            yield used
