"""The records of a checkpoint, read into the shape that the search uses."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sk_metaopt._fingerprint import fingerprint
from sk_metaopt.search._engine.trial import Result

KIND, FORMAT_VERSION = "search checkpoint", 2
VERSION_1 = "version 1"
type Folds = Sequence[tuple[np.ndarray, np.ndarray]]
_FIELDS = ("test", "train", "fit_time", "score_time", "error", "lost", "elapsed")


@dataclass
class Entry:
    """A stored candidate, with its fits by fold and resource."""

    record: dict[str, Any] = field(default_factory=dict)
    fits: dict[str, dict[str, Any]] = field(default_factory=dict)
    was_completed: bool = False
    # The folds that it had when it was stopped. Spare workers may have run others in vain.
    taken: list[str] | None = None
    # The size and the score that were read off its sketch.
    sketch: tuple[int, float] | None = None

    @property
    def position(self) -> np.ndarray | None:
        return np.array(self.record["position"]) if self.record.get("position") else None


def read_editions(records: Mapping[str, Any]) -> dict[str, dict[str, Entry]]:
    """The entries of each edition, by identity, in the order in which they were tried.

    An edition holds scores that are known to come from one version of the user's code.
    """
    editions: dict[str, dict[str, Entry]] = defaultdict(lambda: defaultdict(Entry))
    old_folds = fold_names(unpack_folds(records.get("folds", ())))
    for key, record in records.items():
        match key.split("/", 3):
            case ["candidate", edition, identity]:
                editions[edition][identity].record = record
            case ["complete", edition, identity]:
                editions[edition][identity].was_completed = True
            case ["taken", edition, identity]:
                editions[edition][identity].taken = record
            case ["sketch", edition, identity]:
                editions[edition][identity].sketch = record
            case ["fit", edition, identity, step]:
                editions[edition][identity].fits[step] = record
            # Version 1 knows candidates and folds by their numbers.
            case ["trial", number]:
                editions[VERSION_1][number].record = record
            case ["complete", number]:
                editions[VERSION_1][number].was_completed = True
            case ["fit", number, fold]:
                editions[VERSION_1][number].fits[old_folds[int(fold)]] = record
    return {name: dict(entries) for name, entries in editions.items()}


def as_record(result: Result) -> dict[str, Any]:
    record = {name: getattr(result, name) for name in _FIELDS}
    return record | {"curve": result.curve} if result.curve else record


def as_result(record: Mapping[str, Any]) -> Result:
    return Result(**record)


def fold_names(folds: Folds) -> list[str]:
    return [fingerprint([rows.astype("<i8", copy=False) for rows in fold])[:16] for fold in folds]


def pack_folds(folds: Folds) -> list[list[str]]:
    steps = ([np.diff(rows, prepend=0).astype("<i8").tobytes() for rows in fold] for fold in folds)
    return [[base64.b64encode(zlib.compress(one, 1)).decode() for one in fold] for fold in steps]


def unpack_folds(packed: Sequence[Sequence[str]]) -> Folds:
    return [(_unpack(train), _unpack(test)) for train, test in packed]


def _unpack(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i8").cumsum()
