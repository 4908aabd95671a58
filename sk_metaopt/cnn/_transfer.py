"""The search on a pretrained backbone: heads on stored features, then fine-tuning."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._augmentation import harmless_augmentations
from sk_metaopt.cnn._backbone import PretrainedNetwork
from sk_metaopt.cnn._evaluator import NetworkEvaluator
from sk_metaopt.cnn._features import Features
from sk_metaopt.cnn._linear import solve_linear
from sk_metaopt.cnn._network import Network
from sk_metaopt.cnn._plan import FINAL_SHARE, seconds_for_training
from sk_metaopt.cnn._run import Run
from sk_metaopt.cnn._training import Trainer, is_candidates_fault
from sk_metaopt.search._engine.trial import Trial

_FEWEST_SOLVED = 2000
# A step of fine-tuning, in passes forward.
_TUNING_COST = 3.5
_TRIAL_SHARE = 0.7


@dataclass
class HeadEvaluator(NetworkEvaluator):
    features: Features = field(kw_only=True)

    def trainer_of(self, architecture: Architecture) -> Trainer:
        assert architecture.cut is not None
        return self.features.trainer(architecture.cut)

    def whole(self, architecture: Architecture, network: Network) -> PretrainedNetwork:
        assert architecture.cut is not None
        return PretrainedNetwork(self.features.backbone, network, architecture.cut)

    @torch.no_grad()
    def solve(self, architecture: Architecture, head: Network, rows: NDArray) -> int:
        trainer = self.trainer_of(architecture)
        batches = torch.from_numpy(trainer.images[rows]).split(512)
        inputs = torch.cat([head.features(batch.to(trainer.device)).cpu() for batch in batches])
        weight, bias = solve_linear(
            inputs.double().numpy(), trainer.labels[rows], trainer.class_weight
        )
        head.output.weight.copy_(torch.from_numpy(weight))
        head.output.bias.copy_(torch.from_numpy(bias))
        return len(rows)

    def _learn(self, architecture: Architecture, n_images: int, seconds: float) -> int:
        if not architecture._is_linear:
            return super()._learn(architecture, n_images, seconds)
        head, learnt = self._kept[architecture]
        learnt.append(n_images)
        self.solve(architecture, head, self.hold_out.training_rows[: max(n_images, _FEWEST_SOLVED)])
        return n_images


class TransferRun(Run):
    """A hold-out is noisy, so whatever replaces the first head must show a clear gain."""

    evaluator: HeadEvaluator
    _chosen: Trial | None = None
    _model: PretrainedNetwork | None = None

    @property
    def winner(self) -> Trial | None:
        return self._chosen or super().winner

    def model(self, winner: Trial) -> Any:
        architecture = winner.candidate.params["architecture"]
        return self._model or self.evaluator.whole(architecture, self.network(winner))

    def finish(self, leader: Trial, chooses_augmentation: bool) -> None:
        self._show(1 - FINAL_SHARE, FINAL_SHARE, "final training")
        winner = self._simplest_as_good(leader)
        architecture = winner.candidate.params["architecture"]
        searched = self.evaluator.whole(architecture, self.network(winner))
        head, trainer = deepcopy(searched.head), self.evaluator.trainer_of(architecture)
        if architecture._is_linear:
            self.evaluator.solve(architecture, head, np.arange(len(trainer.labels)))
        else:
            seconds = seconds_for_training(self._budget) / 4
            self._train_on_all(trainer, head, self._plan.final_images, (), seconds)
        self._model, self.n_final_images = self.evaluator.whole(architecture, head), 0
        try:
            self._fine_tune(searched, self._held_out(winner), chooses_augmentation)
        except Exception as error:
            if not is_candidates_fault(error):
                raise
        self._bar.update(1, f"hold-out score {winner.scores[0]:.4f}")

    def _simplest_as_good(self, leader: Trial) -> Trial:
        ranking, hold_out = self.halving.ranking(), self.evaluator.hold_out
        linear = (trial for trial in ranking if trial.candidate.params["architecture"]._is_linear)
        chosen = min(ranking, key=lambda trial: trial.number)
        # The leader is the best of many, so it has to be ahead by more.
        for rival, standard_errors in ((next(linear, chosen), 1), (leader, 2)):
            if rival is not chosen and hold_out.is_gain(
                self._held_out(rival), self._held_out(chosen), standard_errors
            ):
                chosen = rival
        self._chosen = chosen
        return chosen

    def _held_out(self, trial: Trial) -> tuple[NDArray, float]:
        architecture = trial.candidate.params["architecture"]
        return self.evaluator.judge(architecture, self.network(trial), inf)[:2]

    def _fine_tune(
        self, searched: PretrainedNetwork, frozen: tuple[NDArray, float], chooses_augmentation: bool
    ) -> None:
        evaluator, budget = self.evaluator, self._budget
        trainer, hold_out = evaluator.trainer, evaluator.hold_out
        epoch = _TUNING_COST * evaluator.features.seconds[searched.cut.size]
        if not self._plan.final_images or seconds_for_training(budget) < 2 * epoch:
            return
        augment: Collection[str] = self.augment
        if chooses_augmentation and seconds_for_training(budget) > 5 * epoch:
            predict = partial(trainer.probabilities, searched)
            augment = harmless_augmentations(predict, *hold_out.sample())
        tuned = deepcopy(searched).requires_grad_(True)

        def tune(rows: Sequence[int] | NDArray, share: float, seconds: float) -> int:
            return trainer.train(
                tuned,
                np.asarray(rows),
                int(share * self._plan.final_images) + 1,
                seed=evaluator.seed + len(rows),
                augment=augment,
                seconds=seconds,
                by_clock=budget.max_evals is None,
                gently=True,
                report=evaluator.report,
            )

        # The margins are for scoring, and for a last step, which is long on a backbone.
        step = 2 * epoch * trainer.batch_size / len(trainer.labels)
        seconds = _TRIAL_SHARE * (seconds_for_training(budget) - step - epoch / 10)
        n_images = tune(hold_out.training_rows, _TRIAL_SHARE, seconds)
        after = hold_out.score(partial(trainer.probabilities, tuned), inf)[:2]
        if hold_out.is_gain(after, frozen, standard_errors=1):
            everything = range(len(trainer.labels))
            n_images += tune(everything, 1 - _TRIAL_SHARE, seconds_for_training(budget) - step)
            self._model, self.augment, self.n_final_images = tuned, tuple(augment), n_images
