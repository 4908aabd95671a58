"""Train and score networks round by round, and keep the weights of those that may go on."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from math import inf, nan
from operator import ne
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

from numpy.typing import NDArray

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._hold_out import HoldOut
from sk_metaopt.cnn._inheritance import inherit
from sk_metaopt.search._engine.fits import Job
from sk_metaopt.search._engine.trial import Result

if TYPE_CHECKING:
    from sk_metaopt.cnn._network import Network
    from sk_metaopt.cnn._training import Trainer


class Origin(NamedTuple):
    """The network from whose weights another starts, and the rounds that it had been through."""

    parent: Architecture
    rounds: tuple[int, ...]


def measured(result: Result, name: str, default: float = nan) -> float:
    """A round's "score", "loss" or "n_images"."""
    return result.test[name] if isinstance(result.test, dict) else default


@dataclass
class NetworkEvaluator:
    """A step's resource is the images to train on in each round so far."""

    trainer: Trainer
    hold_out: HoldOut
    augment: Collection[str]
    seed: int
    # The most seconds for a round, by how many came before it.
    seconds_for: Callable[[int], float] = lambda n_rounds: inf
    report: Callable[[float], None] = lambda progress: None
    origins: dict[Architecture, Origin] = field(default_factory=dict)
    _kept: dict[Architecture, tuple[Network, list[int]]] = field(default_factory=dict)

    def run(self, job: Job) -> list[Result]:
        from sk_metaopt.cnn._training import is_candidates_fault

        (step,) = job.steps
        assert isinstance(step.resource, tuple)
        architecture, (*earlier, n_images) = step.candidate.params["architecture"], step.resource
        seconds, started = self.seconds_for(len(earlier)), perf_counter()
        try:
            network = self.network(architecture, earlier, seconds)
            if earlier:
                started = perf_counter()  # time spent catching up has been counted before
            n_trained = self._learn(architecture, n_images, seconds)
            _, score, loss = self.judge(architecture, network, n_images)
            result = Result({"score": score, "loss": loss, "n_images": n_trained})
        except Exception as error:
            if not is_candidates_fault(error):
                raise
            self._kept.pop(architecture, None)
            result = Result(error=f"{type(error).__name__}: {error}")
        result.fit_time = perf_counter() - started
        return [result]

    def judge(
        self, architecture: Architecture, network: Network, n_trained: float
    ) -> tuple[NDArray, float, float]:
        trainer, whole = self.trainer_of(architecture), self.whole(architecture, network)
        return self.hold_out.score(
            lambda images: self.trainer.probabilities(whole, images),
            n_trained,
            lambda rows: trainer.probabilities(network, trainer.images[rows]),
        )

    def trainer_of(self, architecture: Architecture) -> Trainer:
        return self.trainer

    def whole(self, architecture: Architecture, network: Network) -> Any:
        """The module that takes pixels."""
        return network

    def callers_settings(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def network(self, architecture: Architecture, rounds: Sequence[int], seconds: float) -> Network:
        """The weights after ``rounds``, learnt again if their scores came from a checkpoint."""
        deadline = perf_counter() + seconds
        _, learnt = self._kept.get(architecture, (None, []))
        if not (rounds and learnt) or any(map(ne, rounds, learnt, strict=False)):
            self._kept[architecture] = self._newborn(architecture, seconds)
        network, learnt = self._kept[architecture]
        for n_images in rounds[len(learnt) :]:
            self._learn(architecture, n_images, deadline - perf_counter())
        return network

    def heir(self, child: Architecture, parent: Architecture, source: Network) -> Network:
        network = self.trainer.build(child, self._seed(child, 0))
        pixels = self.trainer.pixels(self.hold_out.training_rows[: self.trainer.batch_size * 2])
        inherit(network, child, source, parent, pixels)
        return network

    def _newborn(self, architecture: Architecture, seconds: float) -> tuple[Network, list[int]]:
        if architecture not in self.origins:
            trainer = self.trainer_of(architecture)
            return trainer.build(architecture, self._seed(architecture, 0)), []
        parent, rounds = self.origins[architecture]
        if parent in self._kept and len(self._kept[parent][1]) > len(rounds):
            del self._kept[parent]
        return self.heir(architecture, parent, self.network(parent, rounds, seconds)), [*rounds]

    def keep_only(self, architectures: Iterable[Architecture]) -> None:
        self._kept = {one: self._kept[one] for one in architectures if one in self._kept}

    def _learn(self, architecture: Architecture, n_images: int, seconds: float) -> int:
        network, learnt = self._kept[architecture]
        learnt.append(n_images)
        return self.trainer_of(architecture).train(
            network,
            self.hold_out.training_rows,
            n_images,
            seed=self._seed(architecture, len(learnt)),
            augment=() if architecture.cut else self.augment,
            seconds=seconds,
            report=self.report,
        )

    def _seed(self, architecture: Architecture, n_rounds: int) -> int:
        """A seed that does not depend on the order in which candidates come."""
        return crc32(f"{architecture.addresses} {n_rounds}".encode(), self.seed)
