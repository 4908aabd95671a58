"""One fit of the architecture search: its parts on the search's engine, then the final training."""

import warnings
from collections.abc import Collection
from copy import deepcopy
from math import inf, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sk_metaopt._budget import Budget
from sk_metaopt._progress import ProgressBar
from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._checkpoint import Scores
from sk_metaopt.cnn._encoding import IPEncoding
from sk_metaopt.cnn._evaluator import NetworkEvaluator, measured
from sk_metaopt.cnn._heads import HeadEncoding
from sk_metaopt.cnn._plan import FINAL_SHARE, SWARM_SHARE, Plan, seconds_for_training
from sk_metaopt.cnn._swarm import Limits, Swarm, as_candidate
from sk_metaopt.optimizers import Optimizer
from sk_metaopt.search._engine.fits import Fits
from sk_metaopt.search._engine.loop import Loop
from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Trial
from sk_metaopt.search._reporter import Reporter
from sk_metaopt.search._schedulers.halving import MOST_SURVIVORS, Halving
from sk_metaopt.search._schedulers.standings import Standings
from sk_metaopt.search._workers.local import InlineWorker

if TYPE_CHECKING:
    from sk_metaopt.cnn._network import Network
    from sk_metaopt.cnn._training import Trainer

_FEWEST_EPOCHS_TO_AUGMENT = 20


class Run:
    """Everything that lives only as long as one call of ``fit``."""

    def __init__(
        self,
        evaluator: NetworkEvaluator,
        scores: Scores,
        plan: Plan,
        budget: Budget,
        bar: ProgressBar,
        halves: bool,
    ) -> None:
        self.evaluator, self.roster, self.n_final_images = evaluator, Roster(budget), 0
        self._scores, self._plan, self._budget, self._bar = scores, plan, budget, bar
        self._halves, self.augment = halves, tuple(evaluator.augment)
        self.halving = self._scheduler(
            roster=self.roster,
            standings=Standings(n_folds=1),
            merit=lambda result: (measured(result, "score"), -measured(result, "loss")),
            next_effort=self._next_images,
        )

    @property
    def winner(self) -> Trial | None:
        return self.halving.standings.leader

    def search(
        self,
        optimizer: Optimizer,
        encoding: IPEncoding | HeadEncoding,
        limits: Limits,
        x0: NDArray | None,
        scoring: str,
        reporter: Reporter,
    ) -> None:
        roster, evaluator, scores = self.roster, self.evaluator, self._scores
        self.swarm = self._make_swarm(optimizer, encoding, limits)
        fits = Fits(InlineWorker(evaluator), scores, self._budget)
        evaluator.seconds_for, scores.origins = self._seconds_for, evaluator.origins
        scores.choose_edition(scoring, fits.run_afresh, (self._budget.max_evals or 30) // 3)

        def report(trial: Trial) -> None:
            survivors = self.halving.ranking()[:MOST_SURVIVORS]
            evaluator.keep_only(one.candidate.params["architecture"] for one in survivors)
            self._show(SWARM_SHARE * self._spent(), 0, f"{len(roster)} networks")
            reporter.report(trial)

        candidates = self.swarm.candidates(scores.starts, x0, evaluator.seed)
        self.halving.enter(candidates, self._plan.first_images)
        with reporter.watching(roster, self.halving.standings, fits, inf, False):
            Loop(roster, fits, report).run(self.halving)
        roster.stop_reason = roster.stop_reason or self._why_stopped()

    def _scheduler(self, **parts: Any) -> Halving:
        return Halving(**parts)

    def _make_swarm(self, optimizer: Optimizer, encoding: Any, limits: Limits) -> Swarm:
        return Swarm(optimizer, encoding, limits, self.roster, self._spent, self._swarm_limit)

    def _why_stopped(self) -> str | None:
        return self.swarm.stop_reason

    def architecture(self, winner: Trial) -> Architecture:
        """That of the model."""
        return winner.candidate.params["architecture"]

    def network(self, trial: Trial, seconds: float = inf) -> Network:
        architecture = trial.candidate.params["architecture"]
        return self.evaluator.network(architecture, self.halving.efforts[trial], seconds)

    def model(self, winner: Trial) -> Any:
        return self.network(winner)

    def finish(self, winner: Trial, chooses_augmentation: bool) -> None:
        """Go on from the winner's weights, now on all the data."""
        if chooses_augmentation:
            self.augment = self._choose_augmentation(winner)
        self._show(1 - FINAL_SHARE, FINAL_SHARE, "final training")
        self._train_winner(winner, self.network(winner, seconds_for_training(self._budget)))
        self._bar.update(1, f"hold-out score {winner.scores[0]:.4f}")

    def _train_winner(self, winner: Trial, network: Network) -> None:
        n_images, seconds = self._plan.final_images, seconds_for_training(self._budget)
        self._train_on_all(self.evaluator.trainer, network, n_images, self.augment, seconds)

    def _final_pace(self, winner: Trial) -> float:
        return self._pace(winner)

    def _choose_augmentation(self, winner: Trial) -> tuple[str, ...]:
        from sk_metaopt.cnn._augmentation import harmless_augmentations

        trainer, seconds = self.evaluator.trainer, seconds_for_training(self._budget)
        n_images = min(self._plan.final_images, seconds / self._final_pace(winner))
        # A short training underfits as it is.
        if n_images < _FEWEST_EPOCHS_TO_AUGMENT * len(trainer.labels):
            return ()
        network = self.network(winner, seconds)
        return harmless_augmentations(
            lambda images: trainer.probabilities(network, images), *self.evaluator.hold_out.sample()
        )

    def _train_on_all(
        self,
        trainer: Trainer,
        network: Network,
        n_images: int,
        augment: Collection[str],
        seconds: float,
    ) -> None:
        from sk_metaopt.cnn._training import is_candidates_fault

        searched = deepcopy(network.state_dict())
        n_before = trainer.n_images_trained
        try:
            trainer.train(
                network,
                np.arange(len(trainer.labels)),
                n_images,
                seed=self.evaluator.seed,
                augment=augment,
                seconds=seconds,
                by_clock=self._budget.max_evals is None,
                report=self.evaluator.report,
            )
        except Exception as error:
            if not is_candidates_fault(error):
                raise
            network.load_state_dict(searched)
            n_before = trainer.n_images_trained
            warnings.warn(
                f"The final training failed ({error}), so the weights from the search are kept.",
                RuntimeWarning,
                stacklevel=2,
            )
        finally:
            self.n_final_images = trainer.n_images_trained - n_before

    def table(self) -> dict[str, NDArray]:
        rows, elapsed = [], 0.0
        for architecture, objection in self.swarm.proposed.items():
            trial = self.roster.get(as_candidate(architecture).key)
            if objection or (trial and trial.results):
                elapsed += self.halving.history[trial][0].fit_time if trial else 0
                rows.append({**self._row(architecture, trial, objection), "elapsed": elapsed})
        return {
            name: np.array([row[name] for row in rows], dtype) for name, dtype in _COLUMNS.items()
        }

    def _row(self, network: Architecture, trial: Trial | None, objection: Any) -> dict[str, Any]:
        results = self.halving.history[trial] if trial else []
        origin = self.evaluator.origins.get(network)
        return {
            "architecture": network,
            "parent": origin and origin.parent,
            "addresses": " ".join(network.addresses),
            "status": ("complete" if trial is self.winner else trial.status)
            if trial
            else "rejected",
            "first_score": measured(results[0], "score") if results else nan,
            "score": measured(results[-1], "score") if results else nan,
            "n_rounds": len(self.halving.efforts.get(trial, ())) if trial else 0,
            "n_images": sum(measured(result, "n_images", 0) for result in results),
            "n_parameters": network.n_parameters,
            "n_multiply_adds": network.n_multiply_adds,
            "fit_time": sum(result.fit_time for result in results),
            "error": trial.error if trial else objection,
        }

    def _spent(self) -> float:
        # With n_iter the optimizer's schedules ignore the clock, so that the search repeats.
        if self._budget.max_evals:
            return len(self.roster) / self._budget.max_evals
        # Recorded seconds, not the clock's, so that a resumed search retraces its steps.
        return self.halving.seconds / self._plan.swarm_seconds

    def _swarm_limit(self) -> str | None:
        if self._budget.evals_left <= 0:
            return "n_iter"
        if self.halving.seconds >= self._plan.swarm_seconds or self._is_late():
            return "max_time"
        return None

    def _is_late(self) -> bool:
        """Whether the search has begun to eat into the final training's time."""
        return self._budget.time_left < self._plan.final_seconds / 2 + self._plan.round_seconds

    def _seconds_for(self, n_rounds: int) -> float:
        left_to_swarm = 0 if n_rounds else self._plan.swarm_seconds - self.halving.seconds
        return max(left_to_swarm, self._plan.round_seconds)

    def _next_images(self, survivors: list[Trial], n_images: int) -> int:
        """Twice as many, if the round has the time."""
        if not self._halves or self._is_late():
            return 0
        affordable = self._plan.round_seconds / sum(map(self._pace, survivors))
        return max(1, int(min(2 * n_images, affordable)))

    def _pace(self, trial: Trial) -> float:
        results = self.halving.history[trial]
        n_images = sum(measured(result, "n_images") for result in results)
        return sum(result.fit_time for result in results) / max(n_images, 1)

    def _show(self, start: float, width: float, status: str) -> None:
        """Let the coming training move the progress bar from ``start`` over ``width``."""
        if self.winner:
            status += f", best {self.winner.scores[0]:.4f}"

        def report(progress: float) -> None:
            timed = self._budget.max_evals is None
            self._bar.update(self._budget.progress if timed else start + width * progress, status)

        self.evaluator.report = report


_COLUMNS = {
    **dict.fromkeys(["architecture", "addresses", "parent", "status"], object),
    **dict.fromkeys(["first_score", "score"], float),
    **dict.fromkeys(["n_rounds", "n_images", "n_parameters", "n_multiply_adds"], int),
    **dict.fromkeys(["fit_time", "elapsed"], float),
    "error": object,
}
