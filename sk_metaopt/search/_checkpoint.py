"""A search's candidates and finished fits on disk. docs/long-searches.md gives the format."""

import base64
import os
import zlib
from collections.abc import Mapping, Sequence
from math import inf, isclose
from pathlib import Path
from typing import Any

import numpy as np

from sk_metaopt._fingerprint import fingerprint
from sk_metaopt._store import RecordStore
from sk_metaopt.search._folds import FoldResult

FORMAT_VERSION = 1
_ADVICE = (
    "Choose another path, or delete the file to start again. To keep several searches, as in "
    "nested cross-validation, give a folder such as 'checkpoints/': each gets a file of its own."
)
Folds = Sequence[tuple[np.ndarray, np.ndarray]]


class Checkpoint:
    """What an earlier run stored, and the way to add to it. Without a path it does nothing.

    ``job`` names everything that a score depends on.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        job: Mapping[str, Any],
        fit_timeout: float | None = None,
    ) -> None:
        self._store = None
        self._fit_timeout = fit_timeout or inf
        self._stored: dict[str, Any] = {}
        if path is not None:
            digests = {name: fingerprint(part) for name, part in job.items()}
            if os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir():
                path = Path(path) / f"search-{fingerprint(digests)[:16]}.sqlite"
            self._store = RecordStore(
                path,
                kind="search checkpoint",
                version=FORMAT_VERSION,
                fingerprint=digests,
                advice=_ADVICE,
            )
            self._stored = dict(self._store.items())
        fits = {key: record for key, record in self._stored.items() if key.startswith("fit/")}
        if self._store and all(record["test"] is None for record in fits.values()):
            # When nothing worked, the cause lay outside the candidates and may be mended by now.
            for key in [*fits]:
                self._store.delete(key)
                del fits[key], self._stored[key]
        # Candidates that were only planned, such as the rest of a grid, bind no later run.
        self._n_trials = max((int(key.split("/")[1]) + 1 for key in fits), default=0)
        self.elapsed: float = max((record["elapsed"] for record in fits.values()), default=0.0)

    def seed(self, drawn: int) -> int:
        """The stored seed, or ``drawn`` on the first run."""
        self._put_once("seed", drawn)
        return self._stored.get("seed", drawn)

    def folds(self, drawn: Folds) -> Folds:
        """The stored folds, or ``drawn`` on the first run."""
        if "folds" in self._stored:
            return [(_unpack(train), _unpack(test)) for train, test in self._stored["folds"]]
        if self._store is not None:
            self._store.put("folds", [[_pack(train), _pack(test)] for train, test in drawn])
        return drawn

    def position(self, trial: int) -> np.ndarray | None:
        if trial >= self._n_trials:
            return None
        return np.array(self._stored[f"trial/{trial}"]["position"])

    def add_trial(self, trial: int, position: np.ndarray, params: Mapping[str, Any]) -> None:
        if self._store is None:
            return
        values = {name: _as_json(value) for name, value in params.items()}
        if trial >= self._n_trials:
            self._store.put(f"trial/{trial}", {"position": position.tolist(), "params": values})
        elif not _are_same(stored := self._stored[f"trial/{trial}"]["params"], values):
            raise ValueError(
                f"{self._store.path} holds scores of {stored}, where this search space "
                f"now has {values}. Choose another path, or delete the file to start again."
            )

    def was_completed(self, trial: int) -> bool:
        return f"complete/{trial}" in self._stored

    def mark_complete(self, trial: int) -> None:
        self._put_once(f"complete/{trial}", True)

    def fit(self, trial: int, fold: int) -> tuple[FoldResult, float] | None:
        """A stored result, and the seconds into the search at which it came."""
        record = self._stored.get(f"fit/{trial}/{fold}")
        if record is None or not self._is_final(record):
            return None
        return FoldResult(**{name: record[name] for name in _FIELDS}), record["elapsed"]

    def add_fit(self, trial: int, fold: int, result: FoldResult, elapsed: float) -> None:
        if self._store is not None:
            record = {name: getattr(result, name) for name in _FIELDS}
            self._store.put(f"fit/{trial}/{fold}", {**record, "elapsed": elapsed})

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _is_final(self, fit: Mapping[str, Any]) -> bool:
        """Whether a fit would end the same way again, also on a larger machine."""
        if fit["lost"]:
            return bool(fit["fit_time"] >= self._fit_timeout)
        return "MemoryError" not in (fit["error"] or "")

    def _put_once(self, key: str, record: Any) -> None:
        if self._store is not None and key not in self._stored:
            self._store.put(key, record)


_FIELDS = ("test", "train", "fit_time", "score_time", "error", "lost")


def _as_json(value: Any) -> Any:
    """A number or text as it is; of an object, whose text may hold an address, only the type."""
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (tuple, list):
        return [_as_json(item) for item in value]
    is_plain = value is None or type(value) in (bool, int, float, str)
    return value if is_plain else f"<{type(value).__name__}>"


def _are_same(stored: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    # A quantile's last digits vary between processors.
    return stored.keys() == values.keys() and all(
        repr(old) == repr(new) or (type(old) is type(new) is float and isclose(old, new))
        for old, new in ((stored[name], values[name]) for name in stored)
    )


def _pack(rows: np.ndarray) -> str:
    steps = np.diff(rows, prepend=0).astype("<i8")
    return base64.b64encode(zlib.compress(steps.tobytes(), 1)).decode()


def _unpack(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i8").cumsum()
