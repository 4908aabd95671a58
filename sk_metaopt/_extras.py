"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import ``module``, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This feature needs {error.name}, which comes with sk_metaopt's '{extra}' extra. "
            f'In a clone of sk_metaopt, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
