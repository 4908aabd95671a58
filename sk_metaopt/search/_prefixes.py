"""Fit and apply each distinct Pipeline prefix once per fold."""

import pickle
from collections import OrderedDict
from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any

import cloudpickle
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from sk_metaopt.search._space import Candidate, Key

_UNUSED_PER_FOLD = 64


@dataclass
class Prefix:
    """Fitted steps and what they make of one fold."""

    steps: list[tuple[str, Any]]
    train: Any
    test: Any
    fit_time: float = 0.0
    score_time: float = 0.0


class PrefixCache:
    """The most recently used prefixes, within half of scikit-learn's ``working_memory``."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Prefix, int]] = OrderedDict()
        self._unused: OrderedDict[Hashable, None] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: Hashable) -> Prefix | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            self._unused.pop(key, None)
            return self._entries[key][0]

    def put(self, key: Hashable, prefix: Prefix, n_folds: int) -> None:
        limit = get_config()["working_memory"] * 2**20 / 2
        size = _size((prefix.train, prefix.test, prefix.steps[-1]))
        with self._lock:
            if size > limit or key in self._entries:
                return
            self._entries[key] = prefix, size
            self._unused[key] = None
            self._bytes += size
            # Where a step has a continuous parameter, no prefix ever comes again.
            if len(self._unused) > _UNUSED_PER_FOLD * n_folds:
                self._drop(next(iter(self._unused)))
            while self._bytes > limit:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self._unused.pop(key, None)
        self._bytes -= self._entries.pop(key)[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return PrefixCache, ()


def shares_prefixes(estimator: Any, key: Key, fit_params: Collection[str] = ()) -> bool:
    """Whether fitting this estimator's steps one by one is sure to equal its own ``fit``."""
    if type(estimator) is not Pipeline or _transforms_metadata(estimator, fit_params):
        return False
    steps = estimator.named_steps
    return (
        len(steps) == len(estimator.steps) > 1
        and estimator.memory is None
        and hasattr(estimator.steps[-1][1], "fit")
        and all(name.partition("__")[0] in steps for name, _ in key)
    )


def _transforms_metadata(pipeline: Pipeline, fit_params: Collection[str]) -> bool:
    if pipeline.transform_input != ("X_val",):
        return bool(pipeline.transform_input)
    # The default from scikit-learn 1.10. Validation rows may be passed under any alias.
    return any(not name.endswith("sample_weight") for name in fit_params)


def prefix_keys(pipeline: Pipeline, key: Key) -> list[tuple[int, Key]]:
    """For each working step but the last: its index, and the settings up to and including it."""
    keys = []
    settings: Key = ()
    for index, (step_name, step) in enumerate(pipeline.steps[:-1]):
        settings += tuple(item for item in key if item[0].partition("__")[0] == step_name)
        if step is not None and not (isinstance(step, str) and step == "passthrough"):
            keys.append((index, settings))
    return keys


def grouped_by_prefix(estimator: Any, candidates: list[Candidate]) -> list[Candidate]:
    """Bring candidates with one prefix together, so that they run while it is in the cache."""
    groups: dict[Hashable, list[Candidate]] = {}
    for candidate in candidates:
        shares = shares_prefixes(estimator, candidate.key)
        key = tuple(prefix_keys(estimator, candidate.key)) if shares else ()
        groups.setdefault(key, []).append(candidate)
    return [candidate for group in groups.values() for candidate in group]


def step_params(pipeline: Pipeline, fit_params: dict[str, Any], step: str, method: str) -> Any:
    """The share of ``fit_params`` that Pipeline.fit hands to one method of one step."""
    if not fit_params:
        return {}
    if get_config()["enable_metadata_routing"]:
        return process_routing(pipeline, "fit", **fit_params)[step].get(method, {})
    for name in fit_params:
        if name.partition("__")[0] not in pipeline.named_steps or "__" not in name:
            raise ValueError(
                f"Pipeline.fit does not accept the {name} parameter. Name the step that it is "
                f"for, as in {pipeline.steps[-1][0]}__{name}."
            )
    start = f"{step}__"
    own = {k.removeprefix(start): v for k, v in fit_params.items() if k.startswith(start)}
    return {} if method == "transform" else own


class _ByteCounter:
    count = 0

    def write(self, data: Any) -> None:
        self.count += memoryview(data).nbytes


def _size(value: Any) -> int:
    counter = _ByteCounter()
    # An object that cannot be pickled is counted as far as the pickler got.
    with suppress(TypeError, pickle.PicklingError):
        cloudpickle.CloudPickler(counter, protocol=5, buffer_callback=counter.write).dump(value)
    return counter.count
