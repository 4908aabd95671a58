"""The architecture search as a scikit-learn classifier."""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from math import ceil, inf
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer, get_scorer_names

from sk_metaopt._budget import Budget
from sk_metaopt._compat import Interval, StrOptions, fit_context
from sk_metaopt._extras import require
from sk_metaopt._fingerprint import fingerprint
from sk_metaopt._progress import ProgressBar
from sk_metaopt.cnn._architecture import Cut
from sk_metaopt.cnn._base import BaseImageClassifier, TrainingData
from sk_metaopt.cnn._checkpoint import KIND, Scores
from sk_metaopt.cnn._encoding import IPEncoding
from sk_metaopt.cnn._evaluator import NetworkEvaluator
from sk_metaopt.cnn._growing_run import GrowingRun
from sk_metaopt.cnn._guided import GuidedEncoding, reference_architecture
from sk_metaopt.cnn._heads import MOST_HEAD_LAYERS, HeadEncoding
from sk_metaopt.cnn._hold_out import HoldOut
from sk_metaopt.cnn._images import Images
from sk_metaopt.cnn._plan import (
    FEATURES_SHARE,
    Plan,
    make_growing_plan,
    make_plan,
    make_transfer_plan,
    measure_speed,
    seconds_for_training,
    too_little_time,
    training_cost,
    usual_training_length,
)
from sk_metaopt.cnn._run import Run
from sk_metaopt.cnn._swarm import Limits
from sk_metaopt.optimizers import Optimizer, get_optimizer
from sk_metaopt.optimizers._params import OptimizerParamsMixin
from sk_metaopt.search._callbacks import SklearnTask
from sk_metaopt.search._checkpoints.checkpoint import Records
from sk_metaopt.search._checkpoints.files import open_file
from sk_metaopt.search._reporter import Reporter

_DEFAULT_SECONDS = 300
_AUTO = StrOptions({"auto"})
_COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="neither")


class SwarmArchitectureSearchCNN(OptimizerParamsMixin, BaseImageClassifier):
    """Search for a convolutional network, and train it. Needs the ``cnn`` extra.

    An optimizer proposes networks in the IP encoding. Each gets a short training and a score on
    a stratified hold-out. The best few train on, later ones start from the leader's weights, and
    the winner is then enlarged to suit the time that is left and trained on all the data.

    Parameters
    ----------
    optimizer : str or Optimizer, default="cfgwo"
        Proposes the networks. A ``population_size`` of None means at least 8.
    backbone : str, path or torch.nn.Module, default=None
        A pretrained network to build on: a timm name such as "mobilenetv3_small_100" or a folder
        with a timm model (both need the ``pretrained`` extra), or a module. The search is then for
        its input size, where to cut it and the layers on top. None trains from scratch.
    max_time : float, default=None
        Seconds for the whole fit, final training included. None means 300, or no limit if
        ``n_iter`` is given. Without ``n_iter``, networks and training grow to use the time.
    n_iter : int, default=None
        The most networks to train. Repeats and rejected networks do not count.
    scoring : str or callable, default="balanced_accuracy"
        A scikit-learn scorer, for the hold-out and for :meth:`score`.
    class_weight : "balanced", dict or None, default="balanced"
        Weights of the classes in the training loss.
    image_shape : tuple of int, default=None
        For flat rows: the shape to which one row unfolds, as in ``numpy.reshape``. For files:
        the (height, width) to which they are resized, if None 64 by 64, or 224 by 224 with a
        backbone; a third entry of 1 or 3 makes them grey or RGB.
    channels : {"auto", "first", "last"}, default="auto"
        Where the channels are. "auto" takes the one end of an image with at most 4 entries.
    max_layers : int, default=13
        The most layers, the last one included.
    max_fully_connected : int, default=3
        The most fully connected layers, the last one included.
    max_parameters : int or None, default=750_000
        Larger networks are rejected before they are built.
    max_multiply_adds : int, "auto" or None, default="auto"
        Likewise for the work on one image. "auto" admits what the budget can train well.
    guided : bool, default=True
        Start from conventional networks, and move in coordinates in which near positions are
        similar networks. False starts at random and moves the raw bytes, as the paper does.
    search_epochs : float or "auto", default="auto"
        Each candidate's first training, in passes over the search's training images.
    halving : bool, default=True
        Whether the best candidates train on before the winner is chosen.
    inherit : bool or "auto", default="auto"
        Whether all but the first few networks start from the leader's weights and, without
        ``n_iter``, the winner grows. "auto" is True unless ``n_iter``, ``search_epochs``,
        ``guided=False`` or ``halving=False`` is given. It has no effect with a backbone.
    final_epochs : float or "auto", default="auto"
        The winner's further training on all the data. ``max_time`` can cut it short.
    validation_fraction : float, default=0.2
        The share of each class that is held out to score candidates.
    subsample : int or float, default=None
        Train candidates on a stratified subset of this many images, or this share of them.
    augment : "auto", tuple of {"flip", "shift"} or None, default="auto"
        Random left-right mirroring and small shifts of the training images. "auto" uses, in a
        long final training, those that the hold-out shows to leave every class recognisable.
    batch_size : int or "auto", default="auto"
        "auto" is 32 for few or large images, and otherwise 64 on a CPU and 256 on a GPU.
    learning_rate : float, default=0.005
        The peak of each learning-rate cycle.
    device : str, default="auto"
        A torch device. "auto" is CUDA where there is one, and the CPU otherwise.
    mixed_precision : bool or "auto", default="auto"
        Whether to train in bfloat16. "auto" does where the hardware has it.
    checkpoint : path, default=None
        A file of the candidates' scores, or a folder of such files, from which a search resumes.
    callback : callable or list of callables, default=None
        Given a `SearchProgress` after each round of a network. Returning True ends the search;
        the winner so far still gets its final training.
    random_state : int, RandomState or None, default=None
        With ``n_iter``, it makes a fit on the CPU repeat exactly.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    best_architecture_ : Architecture
        The winner, as it was after any growth. :class:`CNNClassifier` trains it again.
    best_estimator_ : skorch.NeuralNetClassifier
        The trained winner. It takes the same images and labels as the search.
    best_score_ : float
        The winner's hold-out score, before the final training.
    best_index_ : int
        The winner's row in ``trials_``, which shows it before any growth.
    trials_ : dict of ndarray
        One row for each distinct architecture; ``pandas.DataFrame`` accepts it.
    n_iter_ : int
        The number of networks trained.
    stop_reason_ : str
        What ended the search: "max_time", "n_iter", "no_gain", "exhausted", "callback",
        "interrupted" or "error".
    augment_ : tuple of str
        The augmentation of the final training.
    n_final_epochs_ : float
        The passes over the data that the final training made. With a backbone, those of its
        fine-tuning, and 0 if it stayed frozen.
    classes_ : ndarray of shape (n_classes,)
        The labels.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> search = SwarmArchitectureSearchCNN(
    ...     n_iter=2, final_epochs=1, max_parameters=10_000, random_state=0
    ... )
    >>> search.fit(digits.images, digits.target).score(digits.images, digits.target) > 0.9
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseImageClassifier._parameter_constraints,
        "optimizer": [str, Optimizer],
        "backbone": "no_validation",
        "n_iter": [_COUNT, None],
        "scoring": [StrOptions(set(get_scorer_names())), callable, None],
        "max_layers": [_COUNT],
        "max_fully_connected": [_COUNT],
        "max_parameters": [Interval(Real, 1, None, closed="left"), None],
        "max_multiply_adds": [Interval(Real, 1, None, closed="left"), _AUTO, None],
        "guided": ["boolean"],
        "search_epochs": [Interval(Real, 0, None, closed="neither"), _AUTO],
        "halving": ["boolean"],
        "inherit": ["boolean", _AUTO],
        "final_epochs": [Interval(Real, 0, None, closed="left"), _AUTO],
        "validation_fraction": [_SHARE],
        "subsample": [Interval(Integral, 2, None, closed="left"), _SHARE, None],
        "augment": [tuple, list, _AUTO, None],
        "checkpoint": [str, os.PathLike, None],
        "callback": [callable, list, tuple, None],
    }
    _net_attribute = "best_estimator_"
    # A pickle holds only the parameters that there were when it was written.
    backbone = callback = None
    inherit: bool | str = "auto"

    def __init__(
        self,
        optimizer: str | Optimizer = "cfgwo",
        *,
        backbone: Any = None,
        max_time: float | None = None,
        n_iter: int | None = None,
        scoring: str | Callable | None = "balanced_accuracy",
        class_weight: dict | str | None = "balanced",
        image_shape: tuple[int, ...] | None = None,
        channels: str = "auto",
        max_layers: int = 13,
        max_fully_connected: int = 3,
        max_parameters: int | None = 750_000,
        max_multiply_adds: Any = "auto",
        guided: bool = True,
        search_epochs: Any = "auto",
        halving: bool = True,
        inherit: bool | str = "auto",
        final_epochs: Any = "auto",
        validation_fraction: float = 0.2,
        subsample: float | None = None,
        augment: tuple[str, ...] | str | None = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.005,
        device: str = "auto",
        mixed_precision: bool | str = "auto",
        checkpoint: str | os.PathLike[str] | None = None,
        callback: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.optimizer = optimizer
        self.backbone = backbone
        self.max_time = max_time
        self.n_iter = n_iter
        self.scoring = scoring
        self.class_weight = class_weight
        self.image_shape = image_shape
        self.channels = channels
        self.max_layers = max_layers
        self.max_fully_connected = max_fully_connected
        self.max_parameters = max_parameters
        self.max_multiply_adds = max_multiply_adds
        self.guided = guided
        self.search_epochs = search_epochs
        self.halving = halving
        self.inherit = inherit
        self.final_epochs = final_epochs
        self.validation_fraction = validation_fraction
        self.subsample = subsample
        self.augment = augment
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.mixed_precision = mixed_precision
        self.checkpoint = checkpoint
        self.callback = callback
        self.random_state = random_state
        self.verbose = verbose

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Images, y: ArrayLike) -> Self:
        """Search for a network that tells the labels ``y`` from the images ``X``, and train it.

        ``X`` is a list of image files, or has shape (n, height, width), or a channel axis too, or
        flat rows with ``image_shape``. Ctrl-C or any other exception is raised as usual, and the
        estimator holds the results so far.
        """
        budget = Budget(
            max_evals=self.n_iter,
            max_time=self.max_time or (None if self.n_iter else _DEFAULT_SECONDS),
        )
        optimizer = get_optimizer(self.optimizer)
        optimizer.check_parameters()
        reporter = Reporter(type(self).__name__, self.callback, 0, SklearnTask())
        backbone = self._load_backbone()
        data = self._prepare(X, y) if backbone is None else self._prepare(X, y, file_side=224)
        encoding: IPEncoding | HeadEncoding = (GuidedEncoding if self.guided else IPEncoding)(
            data.layout.image_shape, len(data.classes), self.max_layers, self.max_fully_connected
        )
        with ExitStack() as resources:
            scores = Scores(self._open_records(data, backbone, resources), data.layout.image_shape)
            evaluator = self._make_evaluator(data, scores.remembered("seed", lambda: data.seed))
            if backbone is None:
                kind, plan = self._from_scratch(data, scores, budget)
            else:
                kind, plan, evaluator, encoding = self._transfer(
                    backbone, data, evaluator, scores, budget
                )
            if self.search_epochs != "auto":
                n_rows = len(evaluator.hold_out.training_rows)
                plan = replace(plan, first_images=ceil(self.search_epochs * n_rows))
            bar = resources.enter_context(ProgressBar("CNN search", self.verbose))
            run = kind(evaluator, scores, plan, budget, bar, self.halving)
            try:
                self._search(run, optimizer, encoding, plan, reporter)
                if run.winner:
                    run.finish(run.winner, chooses_augmentation=self.augment == "auto")
            except BaseException as exception:
                is_error = isinstance(exception, Exception)
                run.roster.stop_reason = "error" if is_error else "interrupted"
                if run.halving.history:
                    with suppress(Exception):  # The exception in hand is the one to see.
                        self._keep_results(X, data, run)
                raise
        if run.winner is None:
            raise _no_winner(run)
        self._keep_results(X, data, run)
        return self

    def score(self, X: Images, y: ArrayLike) -> float:
        """Return the ``scoring`` of the predictions for ``X``: balanced accuracy by default."""
        return float(self._scorer()(self, X, y))

    def _scorer(self) -> Callable:
        return get_scorer(self.scoring or "balanced_accuracy")

    def _load_backbone(self) -> Any:
        if self.backbone is None:
            return None
        require("torch", "pretrained")
        from sk_metaopt.cnn._backbone import load_backbone

        return load_backbone(self.backbone)

    def _open_records(self, data: TrainingData, backbone: Any, resources: ExitStack) -> Records:
        records = Records()
        if self.checkpoint is None:
            return records
        trainer = data.trainer
        parts = {
            "X": trainer.images,
            "y": [data.classes.tolist(), trainer.labels],
            "class_weight": trainer.class_weight,
            "batch_size": trainer.batch_size,
        }
        for name in ("validation_fraction", "subsample", "augment", "learning_rate"):
            parts[name] = getattr(self, name)
        parts["random_state"] = self.random_state
        if backbone is not None:
            parts["backbone"] = [one.float() for one in backbone.state_dict().values()]
            # So that a search from scratch never takes this file for its own.
            parts["X"] = [trainer.images, "features"]
        digests = {name: fingerprint(part) for name, part in parts.items()}
        file = open_file(self.checkpoint, digests, lambda: KIND, dict, KIND)
        records.file = resources.enter_context(file)
        records.update(file.items())
        return records

    def _make_evaluator(self, data: TrainingData, seed: int) -> NetworkEvaluator:
        hold_out = HoldOut(
            data.pixels,
            data.trainer.labels,
            data.classes,
            data.layout,
            self._scorer(),
            self.validation_fraction,
            self.subsample,
            seed,
        )
        augment = () if self.augment == "auto" else self.augment or ()
        return NetworkEvaluator(data.trainer, hold_out, augment, seed)

    def _from_scratch(
        self, data: TrainingData, scores: Scores, budget: Budget
    ) -> tuple[type[Run], Plan]:
        trainer, n_samples = data.trainer, len(data.pixels)
        least, medium, usual = (
            reference_architecture(data.layout.image_shape, len(data.classes), width)
            for width in (8, 16, 32)
        )
        final_images, limits_cost = self._final_images(n_samples), self.max_multiply_adds == "auto"
        settings = [float(budget.max_time or inf), not self.n_iter, limits_cost, final_images]
        key, inherits = f"plan {json.dumps(settings)}", self.inherit
        if inherits == "auto":
            is_free = self.guided and self.halving and self.search_epochs == "auto"
            # A stored search goes on in the way that it began.
            inherits = is_free and not self.n_iter and key not in scores.records
        grows = inherits and not self.n_iter

        def new_plan() -> dict[str, Any]:
            speed = (
                measure_speed(trainer, medium, budget.time_left / 20) if budget.max_time else inf
            )
            facts: dict[str, Any] = {
                "usual_cost": training_cost(usual, trainer.batch_size),
                "least_cost": training_cost(least, trainer.batch_size),
                "usual_images": usual_training_length(n_samples),
                "final_images": final_images,
                "batch_size": trainer.batch_size,
                "speed": speed,
                "seconds": seconds_for_training(budget),
            }
            if grows:
                return asdict(make_growing_plan(**facts))
            return asdict(make_plan(**facts, fills_time=not self.n_iter, limits_cost=limits_cost))

        # A resumed search keeps its plan, though the machine's speed is never quite the same.
        plan = Plan(**scores.remembered(f"growing {key}" if grows else key, new_plan))
        return GrowingRun if inherits else Run, plan

    def _final_images(self, n_samples: int) -> int | None:
        return None if self.final_epochs == "auto" else ceil(self.final_epochs * n_samples)

    def _transfer(
        self,
        module: Any,
        data: TrainingData,
        plain: NetworkEvaluator,
        scores: Scores,
        budget: Budget,
    ) -> tuple[type[Run], Plan, NetworkEvaluator, HeadEncoding]:
        """Compute the backbone's features, and make the parts that search on them."""
        from sk_metaopt.cnn._backbone import Backbone
        from sk_metaopt.cnn._features import Features
        from sk_metaopt.cnn._transfer import HeadEvaluator, TransferRun

        trainer, n_samples = data.trainer, len(data.pixels)
        scale = trainer.mean, trainer.std, trainer.limits
        features = Features(Backbone(module, data.layout, scale), trainer)
        final_images = self._final_images(n_samples)
        settings = json.dumps([float(budget.max_time or inf), final_images])
        sizes = scores.remembered(
            f"sizes {settings}", lambda: features.choose_sizes(FEATURES_SHARE * budget.time_left)
        )
        shapes = {
            Cut(size, n_dropped): stage.images.shape[1:]
            for size in sizes
            for n_dropped, stage in enumerate(features.trainers(size))
        }
        # The whole backbone comes first, since it is the likeliest to win.
        shapes = dict(sorted(shapes.items(), key=lambda item: item[0].n_dropped))
        plan = make_transfer_plan(n_samples, final_images, seconds_for_training(budget))
        plan = Plan(**scores.remembered(f"plan {settings}", lambda: asdict(plan)))
        n_layers = min(self.max_layers, MOST_HEAD_LAYERS)
        layers = GuidedEncoding(
            data.layout.image_shape, len(data.classes), n_layers, min(self.max_fully_connected, 2)
        )
        evaluator = HeadEvaluator(**vars(plain), features=features)
        return TransferRun, plan, evaluator, HeadEncoding(shapes, layers)

    def _search(
        self, run: Run, optimizer: Optimizer, encoding: Any, plan: Plan, reporter: Reporter
    ) -> None:
        automatic = self.max_multiply_adds == "auto"
        limits = Limits(
            self.max_parameters or inf,
            inf if automatic else self.max_multiply_adds or inf,
            plan.max_cost if automatic else inf,
            partial(training_cost, batch_size=run.evaluator.trainer.batch_size),
        )
        x0 = encoding.linear_positions() if isinstance(encoding, HeadEncoding) else None
        if isinstance(encoding, GuidedEncoding):
            narrow = replace(limits, max_cost=min(plan.max_cost, plan.start_cost))
            positions = encoding.conventional_positions(narrow.admit, plan.start_cost < inf)
            x0 = positions if len(positions) else None
        if optimizer.population_size is None:
            size = optimizer.default_population_size(len(encoding.bounds), self.n_iter or 30)
            optimizer.set_params(population_size=max(size, 8))
        # An object may keep a log or a count, so only its name is compared.
        scoring = self.scoring or "balanced_accuracy"
        name = (
            getattr(scoring, "__name__", type(scoring).__name__) if callable(scoring) else scoring
        )
        run.search(optimizer, encoding, limits, x0, name, reporter)

    def _keep_results(self, X: Any, data: TrainingData, run: Run) -> None:
        self._start_results(X, data)
        self.trials_ = run.table()
        self.n_iter_ = len(run.halving.history)
        self.stop_reason_ = run.roster.stop_reason
        if (winner := run.winner) is None:
            return
        self.best_architecture_ = run.architecture(winner)
        self.best_score_ = float(winner.scores[0])
        self.best_index_ = self.trials_["status"].tolist().index("complete")
        self.augment_ = run.augment
        self.n_final_epochs_ = run.n_final_images / len(data.pixels)
        self.best_estimator_ = data.skorch_net(run.model(winner), self.best_architecture_)


def _no_winner(run: Run) -> ValueError:
    if failures := [trial.error for trial in run.roster.values() if trial.error]:
        return ValueError(f"All {len(failures)} networks failed. The first: {failures[0]}")
    if run.roster.stop_reason == "max_time":
        return too_little_time()
    proposed = run.swarm.proposed
    reasons = "; ".join(sorted({*map(str, proposed.values())}))
    return ValueError(f"All {len(proposed)} proposed networks were rejected: {reasons}.")
