"""The search whose training is handed down: to the leader's children, and to the final network."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._generations import BROOD, Generations
from sk_metaopt.cnn._growth import grown
from sk_metaopt.cnn._plan import ENDLESS, N_STARTS, seconds_for_training
from sk_metaopt.cnn._run import Run
from sk_metaopt.cnn._swarm import Swarm
from sk_metaopt.search._engine.trial import Trial

if TYPE_CHECKING:
    from sk_metaopt.cnn._network import Network

# Generations in a row without a gain, after which the time is better spent on the final training.
_PATIENCE = 2


class GrowingRun(Run):
    """With ``n_iter`` the children inherit, but the winner keeps its size."""

    halving: Generations
    _grown: tuple[Architecture, Network] | None = None
    _stop_reason: str | None = None

    @property
    def _fills_time(self) -> bool:
        return self._budget.max_evals is None

    def architecture(self, winner: Trial) -> Architecture:
        return self._grown[0] if self._grown else super().architecture(winner)

    def model(self, winner: Trial) -> Any:
        return self._grown[1] if self._grown else super().model(winner)

    def _scheduler(self, **parts: Any) -> Generations:
        return Generations(
            **parts,
            origins=self.evaluator.origins,
            wants_start=self._wants_start,
            wants_generation=self._wants_generation,
        )

    def _make_swarm(self, *parts: Any) -> Swarm:
        return replace(
            super()._make_swarm(*parts),
            fitness=self.halving.fitness,
            parent=self._parent,
        )

    def _parent(self) -> Architecture | None:
        leader = self.halving.parent
        return leader.candidate.params["architecture"] if leader else None

    def _wants_start(self) -> bool:
        is_late = self.halving.seconds >= self._plan.swarm_seconds
        return not self.halving.efforts or (len(self.roster) < N_STARTS and not is_late)

    def _wants_generation(self) -> bool:
        if self._fills_time and not self._has_time_to_spare():
            if self.halving.n_fruitless >= _PATIENCE:
                self._stop_reason = "no_gain"
            elif self.halving.seconds + self._generation_seconds() / 2 > self._plan.search_seconds:
                self._stop_reason = "max_time"
        return self._stop_reason is None

    def _generation_seconds(self) -> float:
        assert self.winner is not None
        return (BROOD + 1) * self._plan.first_images * self._pace(self.winner)

    def _has_time_to_spare(self) -> bool:
        """Whether the final training would be left with more time than it can put to use."""
        assert self.winner is not None
        largest = self._largest(self.winner)
        needed = self._plan.final_images * self.swarm.limits.cost(largest) / self._plan.speed
        return self._plan.seconds - self.halving.seconds > needed

    def _why_stopped(self) -> str | None:
        return self._stop_reason or super()._why_stopped()

    def _spent(self) -> float:
        if not self._fills_time:
            return super()._spent()
        return min(1, self.halving.seconds / self._plan.search_seconds)

    def _seconds_for(self, n_rounds: int) -> float:
        # A round that the clock cuts short neither compares fairly nor repeats from a checkpoint.
        plan = self._plan
        ample = 2 * plan.first_images * plan.max_cost / plan.speed if self._fills_time else 0
        return max(super()._seconds_for(n_rounds), min(ample, plan.seconds / 10))

    def _swarm_limit(self) -> str | None:
        if self._budget.evals_left <= 0:
            return "n_iter"
        return "max_time" if self._is_late() else None

    def _largest(self, winner: Trial) -> Architecture:
        """The winner, grown to what the final training can afford."""
        architecture, swarm = winner.candidate.params["architecture"], self.swarm
        if not (self._fills_time and self._plan.final_images):
            return architecture
        limits = replace(swarm.limits, max_cost=self._plan.max_cost)
        return grown(architecture, lambda one: limits.admit(one) and swarm.encoding._holds(one))

    def _final_pace(self, winner: Trial) -> float:
        if not self._fills_time:
            return super()._final_pace(winner)
        return self.swarm.limits.cost(self._largest(winner)) / self._plan.speed

    def _train_winner(self, winner: Trial, network: Network) -> None:
        n_images, largest = self._plan.final_images, self._largest(winner)
        # Whoever ends a search by a callback wants a model soon.
        if self._plan.trains_to_the_end and self.roster.stop_reason != "callback":
            n_images = ENDLESS
        if largest != (architecture := super().architecture(winner)):
            network = self.evaluator.heir(largest, architecture, network)
            self._grown = largest, network
        seconds = seconds_for_training(self._budget)
        self._train_on_all(self.evaluator.trainer, network, n_images, self.augment, seconds)
