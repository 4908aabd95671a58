"""A network's layers, and the course of an architecture search."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sk_metaopt.plotting._display import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sk_metaopt.cnn import Architecture

_LAYER_COLOURS = {"Convolution": "C0", "Pooling": "C1", "FullyConnected": "C2"}


class ArchitectureDisplay(Display):
    """A network from input to output: one bar for each layer, as long as its output is large.

    Parameters
    ----------
    architecture : Architecture
        The network.

    Attributes
    ----------
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.
    bars_ : matplotlib.container.BarContainer
        The input, then the layers.

    Examples
    --------
    >>> from sk_metaopt.cnn import Architecture
    >>> architecture = Architecture.from_addresses("4.60 18.128 24.9", (28, 28))
    >>> len(ArchitectureDisplay(architecture).plot().bars_)
    4
    """

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture

    @classmethod
    def from_search(cls, search: Any, *, ax: Axes | None = None) -> Self:
        """Draw the winner of a fitted ``SwarmArchitectureSearchCNN``, on ``ax`` if given."""
        check_is_fitted(search)
        return cls(search.best_architecture_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display and return it."""
        network = self.architecture
        shapes = [network.image_shape, *network.output_shapes]
        ax = self._use_axes(ax, figsize=(7, 1.2 + 0.35 * len(shapes)))
        sizes = [np.prod(shape) for shape in shapes]
        self.bars_ = ax.barh(
            range(len(shapes)),
            sizes,
            color=["0.6", *(_LAYER_COLOURS[type(layer).__name__] for layer in network.layers)],
            tick_label=["input", *(f"{layer} [{layer.address}]" for layer in network.layers)],
            log=True,
        )
        ax.bar_label(self.bars_, ["x".join(map(str, shape)) for shape in shapes], padding=3)
        ax.set_xlim(0.8, max(sizes) ** 1.35 + 1)
        ax.yaxis.set_inverted(True)
        ax.set_xlabel("Values in the layer's output")
        ax.set_title(f"{network.n_parameters:,} parameters")
        return self


class _TrialsDisplay(Display):
    """First-round scores are drawn, because every trial has one, from an equal budget."""

    def __init__(self, trials: Mapping[str, Any], *, score_name: str = "Score") -> None:
        self.trials = trials
        self.score_name = score_name

    @classmethod
    def from_search(cls, search: Any, *, ax: Axes | None = None) -> Self:
        """Draw the trials of a fitted ``SwarmArchitectureSearchCNN``, on ``ax`` if given."""
        check_is_fitted(search)
        name = search.scoring if isinstance(search.scoring, str) else "score"
        return cls(search.trials_, score_name=name.replace("_", " ").capitalize()).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display and return it."""
        ax = self._use_axes(ax)
        scored = np.asarray(self.trials["n_rounds"]) > 0
        trials = {name: np.asarray(self.trials[name])[scored] for name in self.trials}
        x, first, last = self._abscissae(ax, trials), trials["first_score"], trials["score"]
        self.scatter_ = ax.scatter(x, first, s=16, color="C0", label="After the first training")
        longer, winner = trials["n_rounds"] > 1, trials["status"] == "complete"
        if longer.any():
            ax.vlines(x[longer], first[longer], last[longer], color="0.8", zorder=0)
            ax.scatter(x[longer], last[longer], marker="^", color="C1", label="Trained on")
        ax.scatter(x[winner], last[winner], s=180, marker="*", color="C3", label="Winner")
        ax.set_ylabel(f"{self.score_name} on the hold-out")
        ax.legend(fontsize="small")
        return self

    def _abscissae(self, ax: Axes, trials: dict[str, np.ndarray]) -> np.ndarray:
        """Set up the horizontal axis, and return each trial's place on it."""
        raise NotImplementedError


class ArchitectureConvergenceDisplay(_TrialsDisplay):
    """The score of each network in the order of training, and the best first score so far.

    Parameters
    ----------
    trials : dict
        The ``trials_`` of a fitted ``SwarmArchitectureSearchCNN``.
    score_name : str, default="Score"
        What to call the score.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it is drawn.
    scatter_ : matplotlib.collections.PathCollection
        The scores after the first training.
    line_ : matplotlib.lines.Line2D
        The best of them so far.

    Examples
    --------
    >>> ArchitectureConvergenceDisplay.from_search(search)  # doctest: +SKIP
    """

    def _abscissae(self, ax: Axes, trials: dict[str, np.ndarray]) -> np.ndarray:
        best = np.maximum.accumulate(trials["first_score"])
        numbers = np.arange(1, len(best) + 1)
        (self.line_,) = ax.step(numbers, best, "C0", where="post", label="Best so far")
        ax.set_xlabel("Networks trained")
        ax.locator_params(axis="x", integer=True)
        return numbers


class ArchitectureSizeDisplay(_TrialsDisplay):
    """The score of each trained network against its number of parameters.

    Parameters
    ----------
    trials : dict
        The ``trials_`` of a fitted ``SwarmArchitectureSearchCNN``.
    score_name : str, default="Score"
        What to call the score.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it is drawn.
    scatter_ : matplotlib.collections.PathCollection
        The scores after the first training.

    Examples
    --------
    >>> ArchitectureSizeDisplay.from_search(search)  # doctest: +SKIP
    """

    def _abscissae(self, ax: Axes, trials: dict[str, np.ndarray]) -> np.ndarray:
        ax.set(xscale="log", xlabel="Parameters")
        return trials["n_parameters"]
