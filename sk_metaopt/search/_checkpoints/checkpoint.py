"""A search's results, keyed by what was computed."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from sk_metaopt._store import RecordStore
from sk_metaopt.search._checkpoints.records import Entry, as_record, as_result
from sk_metaopt.search._engine.trial import Candidate, Key, Result, Step, Trial
from sk_metaopt.search._spaces.base import Space
from sk_metaopt.search._spaces.labels import Settings

# Where a position is longer, as of a subset of many columns, the values say it all.
_LONGEST_POSITION = 100


class Records(dict[str, Any]):
    """Records in memory, which a later warm start reads, and in a file if there is one."""

    file: RecordStore | None = None
    # Digests of the data, and what stands for the very code that was in this process.
    data: dict[str, dict[str, str]]
    code: Any = None

    def put(self, key: str, record: Any) -> None:
        self[key] = record
        if self.file is not None:
            self.file.put(key, record)

    def put_once(self, key: str, record: Any) -> Any:
        if key not in self:
            self.put(key, record)
        return self[key]


@dataclass(frozen=True)
class Terms:
    """What scores depend on, apart from the data, the estimator's settings and the fold."""

    # Scores under other terms are never used.
    strict: Any
    # If these change, the scores may have: versions of libraries, and the contents of objects.
    witnesses: Any


class Checkpoint:
    """The store of results: what this run computes, and the entries that it is told to trust."""

    def __init__(
        self,
        records: Records,
        space: Space,
        estimator: Any,
        folds: list[str],
        terms: Terms,
        *,
        metric: str | None,
        constraints: Mapping[str, tuple[float, float]] | None = None,
        needs_train_scores: bool,
        fit_timeout: float | None,
    ) -> None:
        self.records, self.space, self.folds, self.terms = records, space, folds, terms
        self.edition = str(1 + sum(key.startswith("edition/") for key in records))
        self.metric = metric
        self._constraints = {name: list(ends) for name, ends in (constraints or {}).items()}
        self._settings = Settings(estimator)
        self._needs_train_scores = needs_train_scores
        self._fit_timeout = fit_timeout or inf
        self._identities: dict[Key, str] = {}
        self._fits: dict[tuple[str, str], Mapping[str, Any]] = {}
        self._is_open = False

    def identity(self, candidate: Candidate) -> str:
        """A digest of the settings that the estimator has with this candidate's values."""
        if candidate.key not in self._identities:
            text = json.dumps(
                self._settings.with_labels(self.space.labels(candidate)), sort_keys=True
            )
            self._identities[candidate.key] = hashlib.sha256(text.encode()).hexdigest()[:24]
        return self._identities[candidate.key]

    def trust(self, candidate: Candidate, entry: Entry, edition: str) -> None:
        """Serve an entry's results. The current edition gets a copy of those from another."""
        identity = self.identity(candidate)
        for step, record in entry.fits.items():
            if edition != self.edition and (identity, step) not in self._fits:
                self._open()
                self._add(candidate, {**entry.record, "params": self.space.labels(candidate)})
                self.records.put_once(f"fit/{self.edition}/{identity}/{step}", record)
            self._fits.setdefault((identity, step), record)
        if entry.was_completed and entry.fits:
            self.records.put_once(f"complete/{self.edition}/{identity}", True)

    def get(self, step: Step) -> Result | None:
        record = self._fits and self._fits.get((self.identity(step.candidate), self.name_of(step)))
        return as_result(record) if record and self.is_final(record) else None

    def put(self, step: Step, result: Result) -> None:
        identity, name = self.identity(step.candidate), self.name_of(step)
        self._add(step.candidate, {})
        self._fits[identity, name] = record = as_record(result)
        self.records.put(f"fit/{self.edition}/{identity}/{name}", record)

    def note_start(self, trial: Trial) -> None:
        order = [self.folds[fold] for fold in trial.fold_order]
        self._add(trial.candidate, {"folds": order, "scout": bool(trial.is_scout)})

    def note_end(self, trial: Trial) -> None:
        candidate = trial.candidate
        place = f"{self.edition}/{self.identity(candidate)}"
        if trial.status == "complete":
            self.records.put_once(f"complete/{place}", True)
        elif self.records.file is None:
            return
        elif trial.preview and candidate.sizes:
            size = candidate.params[candidate.sizes.name]
            self.records.put_once(f"sketch/{place}", [size, trial.guess])
        else:
            self.records.put(f"taken/{place}", [self.folds[fold] for fold in trial.results])

    def name_of(self, step: Step) -> str:
        return self.folds[step.fold] + ("" if step.resource is None else f"/{step.resource}")

    def is_final(self, fit: Mapping[str, Any]) -> bool:
        """Whether a fit need not run again. What made one fail may have been mended since."""
        if fit["error"]:
            return bool(fit["lost"] and fit["fit_time"] >= self._fit_timeout)
        return fit["train"] is not None or not self._needs_train_scores

    def _add(self, candidate: Candidate, details: Mapping[str, Any]) -> None:
        self._open()
        if (key := f"candidate/{self.edition}/{self.identity(candidate)}") not in self.records:
            short = len(candidate.position) <= _LONGEST_POSITION
            position = candidate.position.tolist() if short else None
            params = self.space.labels(candidate)
            self.records.put(key, {**details, "params": params, "position": position})

    def _open(self) -> None:
        if not self._is_open:
            self._is_open = True
            self.records.put(f"edition/{self.edition}", vars(self.terms))
            latest = {"edition": self.edition, "folds": self.folds, "metric": self.metric}
            self.records.put("latest", latest | {"constraints": self._constraints})
