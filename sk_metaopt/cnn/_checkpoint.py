"""The scores of networks, in a file. docs/cnn-internals.md gives the format."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from math import isclose
from typing import Any

import numpy as np

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._evaluator import Origin, measured
from sk_metaopt.cnn._layers import Shape
from sk_metaopt.cnn._swarm import as_candidate
from sk_metaopt.search._checkpoints.checkpoint import Records
from sk_metaopt.search._engine.trial import Result, Step

KIND = "CNN checkpoint"
# Threads and processors change the last digits of float32.
_TOLERANCE = 1e-4
_N_REPEATS = 3
_MEASURES = ("score", "loss", "n_images")


@dataclass
class Scores:
    """The store of results. An edition holds the scores of one scorer, as it was at one time."""

    records: Records
    image_shape: Shape
    edition: int = 0
    # The best networks of an edition that did not hold, to be scored again.
    starts: list[Architecture] = field(default_factory=list)
    origins: dict[Architecture, Origin] = field(default_factory=dict)

    def choose_edition(self, scoring: str, run: Callable[[Step], Result], n_starts: int) -> None:
        """Go on with the latest edition that ``run`` bears out, or else begin one."""
        editions = self.records.get("editions", [{"scoring": scoring, "starts": []}])
        for self.edition in reversed(range(len(editions))):
            if editions[self.edition]["scoring"] == scoring and self._holds(run):
                break
        else:
            self.edition = len(editions) - 1
            best = [step.candidate.params["architecture"] for step, _ in self._first_rounds()]
            starts = [architecture.to_json() for architecture in best[:n_starts]]
            self.edition, editions = len(editions), [*editions, {"starts": starts}]
            editions[-1]["scoring"] = scoring
        if editions != self.records.get("editions"):
            self.records.put("editions", editions)
        self.starts = [*map(Architecture.from_json, editions[self.edition]["starts"])]

    def remembered(self, key: str, compute: Callable[[], Any]) -> Any:
        return self.records[key] if key in self.records else self.records.put_once(key, compute())

    def get(self, step: Step) -> Result | None:
        record = self.records.get(self._key(step))
        # What made a round fail may have been mended since.
        if record is None or "error" in record:
            return None
        return Result({name: record[name] for name in _MEASURES}, fit_time=record["seconds"])

    def put(self, step: Step, result: Result) -> None:
        if isinstance(result.test, dict):
            self.records.put(self._key(step), {**result.test, "seconds": result.fit_time})

    @property
    def _prefix(self) -> str:
        return f"{self.edition}/" if self.edition else ""

    def _key(self, step: Step) -> str:
        architecture = step.candidate.params["architecture"]
        if ancestors := self._ancestors(architecture):
            key = json.dumps([architecture.addresses, step.resource, ancestors])
            return f"{self._prefix}child {key}"
        on_backbone = [architecture.image_shape, architecture.cut] if architecture.cut else []
        return self._prefix + json.dumps([architecture.addresses, step.resource, *on_backbone])

    def _ancestors(self, architecture: Architecture) -> list:
        if architecture not in self.origins:
            return []
        parent, rounds = self.origins[architecture]
        return [[parent.addresses, len(rounds)], *self._ancestors(parent)]

    def _first_rounds(self) -> list[tuple[Step, Result]]:
        """The edition's first rounds, best first."""
        found = []
        for key in self.records:
            if key.startswith(f"{self._prefix}["):
                addresses, rounds, *on_backbone = json.loads(key.removeprefix(self._prefix))
                architecture = Architecture.from_addresses(
                    addresses, *on_backbone or [self.image_shape]
                )
                step = Step(as_candidate(architecture), resource=tuple(rounds))
                if len(rounds) == 1 and (result := self.get(step)):
                    found.append((step, result))
        return sorted(found, key=lambda pair: -measured(pair[1], "score"))

    def _holds(self, run: Callable[[Step], Result]) -> bool:
        """Nothing short of running it tells whether a scorer gives what it gave."""
        stored = self._first_rounds()
        # A round that the clock cut short cannot be repeated.
        whole = [pair for pair in stored if (measured(pair[1], "n_images"),) >= pair[0].resource]  # type: ignore[operator]
        # Many scorers agree on a perfect network, so the worst is asked too.
        asked = whole[:1] + whole[1:][-1:]
        return bool(whole or not stored) and all(_repeats(run, *pair) for pair in asked)


def _repeats(run: Callable[[Step], Result], step: Step, stored: Result) -> bool:
    fresh = []
    for _ in range(_N_REPEATS):
        fresh.append(measured(run(step), "score"))
        # Where no two trainings agree, as on a GPU, a score has only to be like the others.
        spread = float(np.nan_to_num(3 * np.ptp(fresh)))
        if isclose(fresh[-1], measured(stored, "score"), rel_tol=_TOLERANCE, abs_tol=spread):
            return True
    return False
