"""What a function or class does, for a fingerprint: users edit theirs and keep the name."""

import dis
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARY_FOLDERS = ("site-packages", "dist-packages", sysconfig.get_path("purelib"))
_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"}
_VARIABLES = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "STORE_GLOBAL", "STORE_DEREF"}
_WRITES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR"}
_WRITING_METHODS = {"append", "extend", "setdefault", "put", "write"}


def is_users_code(definition: type | FunctionType | ModuleType) -> bool:
    """Whether it comes from a script, a notebook or a module that is not installed."""
    if isinstance(definition, FunctionType):
        # A decorator's wrapper claims the module of the function that it wraps.
        module = definition.__globals__.get("__name__")
    else:
        module = definition.__module__ if isinstance(definition, type) else definition.__name__
    package = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    file = file or getattr(sys.modules.get(package), "__file__", None) or ""
    if package == "__main__":
        return True
    if package == "sk_metaopt" or package in sys.stdlib_module_names:
        return False
    return not any(folder in file for folder in _LIBRARY_FOLDERS)


def definition(defined: type | FunctionType) -> Iterator[Any]:
    """A library's name for it; or the user's code, with the values that the code reads."""
    yield defined.__qualname__
    if is_users_code(defined):
        yield from _class(defined) if isinstance(defined, type) else _function(defined)
    elif isinstance(defined, FunctionType) and hasattr(defined, "__wrapped__"):
        yield defined.__wrapped__
    else:
        yield (defined.__module__ or "").partition(".")[0]
        if isinstance(defined, FunctionType) and "<locals>" in defined.__qualname__:
            yield _closure(defined)  # made by a factory, which gave all its products one name


def _class(defined: type) -> Iterator[Any]:
    yield defined.__bases__
    members = {
        name: _unwrapped(member)
        for name, member in vars(defined).items()
        if callable(member) or not name.startswith("__")
    }
    methods = [member for member in members.values() if isinstance(member, FunctionType)]
    codes = [getattr(getattr(m, "__wrapped__", m), "__code__", m.__code__) for m in methods]
    yield _settings(members, _instructions(codes), _ATTRIBUTES)


def _unwrapped(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _function(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    instructions = _instructions([function.__code__])
    attributes = {one.argval for one in instructions if one.opname in _ATTRIBUTES}
    names = {one.argval for one in instructions if one.opname in _VARIABLES}
    values = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    values |= _closure(function)
    imported = {one.argval for one in instructions if one.opname == "IMPORT_NAME"}
    attributes |= {one.argval for one in instructions if one.opname == "IMPORT_FROM"}
    values |= {name: _users_module(name) for name in imported}
    yield {
        name: _members(value, attributes) if isinstance(value, ModuleType) else value
        for name, value in _settings(values, instructions, _VARIABLES).items()
    }


def _users_module(name: str) -> ModuleType | None:
    """A module that a function imports for itself, if it is the user's."""
    with suppress(ImportError, ValueError):
        spec = find_spec(name.partition(".")[0])
        if spec and not any(folder in (spec.origin or "") for folder in _LIBRARY_FOLDERS):
            return import_module(name)
    return None


def _members(module: ModuleType, used: set[str]) -> Any:
    if not is_users_code(module):
        return module
    return {
        name: _members(value, used - {name}) if isinstance(value, ModuleType) else value
        for name, value in vars(module).items()
        if name in used
    }


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def _instructions(codes: Iterable[CodeType]) -> list[dis.Instruction]:
    """Those of ``codes``, and of the lambdas and comprehensions inside them."""
    found: list[dis.Instruction] = []
    for code in codes:
        found += dis.get_instructions(code)
        found += _instructions(inner for inner in code.co_consts if isinstance(inner, CodeType))
    return found


def _settings(
    values: Mapping[str, Any], instructions: list[dis.Instruction], accesses: set[str]
) -> dict[str, Any]:
    """``values`` without those that the code itself writes to: counters, logs and caches."""
    # In ``log.append(x)`` or ``counts[key] += 1``, the name starts where the write does.
    names_at = defaultdict(set)
    written: set[str] = set()
    for one in instructions:
        start = one.positions and (one.positions.lineno, one.positions.col_offset)
        if one.opname in accesses:
            names_at[start].add(one.argval)
        if one.opname in _WRITES or (one.opname in _ATTRIBUTES and one.argval in _WRITING_METHODS):
            written |= names_at[start]
    return {
        name: value
        for name, value in values.items()
        if name not in written or isinstance(value, type | FunctionType | ModuleType)
    }
