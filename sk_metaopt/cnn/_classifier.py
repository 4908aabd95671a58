"""Training of a given architecture."""

from math import ceil
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sk_metaopt._budget import Budget
from sk_metaopt._compat import Interval, fit_context
from sk_metaopt._progress import ProgressBar
from sk_metaopt.cnn._architecture import Architecture, assemble
from sk_metaopt.cnn._base import BaseImageClassifier
from sk_metaopt.cnn._images import Images
from sk_metaopt.cnn._plan import (
    ENDLESS,
    seconds_for_training,
    too_little_time,
    usual_training_length,
)


class CNNClassifier(BaseImageClassifier):
    """Train one given architecture, without a search. Needs the ``cnn`` extra.

    Parameters
    ----------
    architecture : Architecture, or its addresses
        The layers. The input and the last layer are fitted to the training data.
    max_epochs : float, default=None
        Passes over the data. None means as many as ``max_time`` allows or, without a
        ``max_time``, 10 for 60,000 images and up to 80 for fewer.
    max_time : float, default=None
        Seconds for the whole fit.
    augment : tuple of {"flip", "shift"}, default=None
        Random changes to the training images, such as a search's ``augment_``.
    class_weight, image_shape, channels, batch_size, learning_rate, device, mixed_precision, \
random_state, verbose
        As in :class:`SwarmArchitectureSearchCNN`.

    Attributes
    ----------
    architecture_ : Architecture
        The architecture that was trained.
    net_ : skorch.NeuralNetClassifier
        The trained network.
    n_epochs_ : float
        The passes over the data that were made.
    classes_ : ndarray of shape (n_classes,)
        The labels.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = CNNClassifier("4.60 18.128 24.9", max_epochs=3, random_state=0)
    >>> model.fit(digits.images, digits.target).score(digits.images, digits.target) > 0.9
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseImageClassifier._parameter_constraints,
        "architecture": [Architecture, str, list, tuple],
        "max_epochs": [Interval(Real, 0, None, closed="neither"), None],
        "augment": [tuple, list, None],
    }
    _net_attribute = "net_"

    def __init__(
        self,
        architecture: Architecture | str | list[str] | tuple[str, ...],
        *,
        max_epochs: float | None = None,
        max_time: float | None = None,
        augment: tuple[str, ...] | None = None,
        class_weight: dict | str | None = "balanced",
        image_shape: tuple[int, ...] | None = None,
        channels: str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.005,
        device: str = "auto",
        mixed_precision: bool | str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.architecture = architecture
        self.max_epochs = max_epochs
        self.max_time = max_time
        self.augment = augment
        self.class_weight = class_weight
        self.image_shape = image_shape
        self.channels = channels
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.mixed_precision = mixed_precision
        self.random_state = random_state
        self.verbose = verbose

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Images, y: ArrayLike) -> Self:
        """Train the network on the images or image files ``X`` and their labels ``y``.

        After Ctrl-C the estimator holds the network as it then was.
        """
        budget = Budget(max_time=self.max_time)
        if getattr(self.architecture, "cut", None):
            raise ValueError(
                "This architecture is a head on a backbone, and CNNClassifier trains from scratch. "
                "Use SwarmArchitectureSearchCNN(backbone=...)."
            )
        data = self._prepare(X, y)
        given, shape, n_samples = self.architecture, data.layout.image_shape, len(data.pixels)
        if not isinstance(given, Architecture):
            given = Architecture.from_addresses(given, shape)
        architecture = assemble(given.layers[:-1], shape, len(data.classes))
        network = data.trainer.build(architecture, data.seed)
        if self.max_epochs is not None:
            n_images = ceil(self.max_epochs * n_samples)
        else:
            n_images = ENDLESS if self.max_time else usual_training_length(n_samples)

        def keep_results() -> None:
            self._start_results(X, data)
            self.architecture_ = architecture
            self.n_epochs_ = data.trainer.n_images_trained / n_samples
            self.net_ = data.skorch_net(network, architecture)

        try:
            with ProgressBar(type(self).__name__, self.verbose) as bar:
                n_trained = data.trainer.train(
                    network,
                    np.arange(n_samples),
                    n_images,
                    seed=data.seed,
                    augment=self.augment or (),
                    seconds=seconds_for_training(budget),
                    by_clock=n_images == ENDLESS,
                    report=bar.update,
                )
                bar.update(1)
        except KeyboardInterrupt:
            keep_results()
            raise
        if not n_trained:
            raise too_little_time()
        keep_results()
        return self
