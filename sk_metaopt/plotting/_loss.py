"""The training loss of a wavelet network."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sk_metaopt.plotting._display import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LossCurveDisplay(Display):
    """The training loss at each iteration.

    Parameters
    ----------
    loss_curve : array-like of shape (n_iterations,)
        The losses, from iteration 0.
    loss_name : str, default="loss"
        What they measure.
    name : str, default=None
        The curve's entry in the legend.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The curve.
    ax_ : matplotlib.axes.Axes
        Its axes.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sk_metaopt import MetaheuristicWNNClassifier
    >>> model = MetaheuristicWNNClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> LossCurveDisplay.from_estimator(model).ax_.get_ylabel()
    'Training log loss'
    """

    def __init__(
        self, loss_curve: ArrayLike, *, loss_name: str = "loss", name: str | None = None
    ) -> None:
        self.loss_curve = loss_curve
        self.loss_name = loss_name
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Axes | None = None, **line_kwargs: Any
    ) -> Self:
        """Draw the ``loss_curve_`` of a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A wavelet network or anything else with a ``loss_curve_``. It may be the last step of
            a Pipeline or the best estimator of a search.
        name : str, default=None
            The curve's entry in the legend.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.
        **line_kwargs
            Passed to matplotlib's ``plot``.

        Returns
        -------
        display : LossCurveDisplay
        """
        while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
            is_pipeline = isinstance(estimator, Pipeline)
            estimator = estimator[-1] if is_pipeline else estimator.best_estimator_
        check_is_fitted(estimator)
        if not hasattr(estimator, "loss_curve_"):
            raise TypeError(f"{type(estimator).__name__} has no loss_curve_ to draw.")
        loss_name = getattr(estimator, "loss_name_", "loss")
        return cls(estimator.loss_curve_, loss_name=loss_name, name=name).plot(ax, **line_kwargs)

    def plot(self, ax: Axes | None = None, **line_kwargs: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, in a new figure.
        **line_kwargs
            Passed to matplotlib's ``plot``.

        Returns
        -------
        self : LossCurveDisplay
        """
        ax = self._use_axes(ax)
        losses = np.asarray(self.loss_curve)
        style = {"label": self.name, "marker": "o" if len(losses) == 1 else "", **line_kwargs}
        (self.line_,) = ax.plot(losses, **style)
        ax.set(xlabel="Iteration", ylabel=f"Training {self.loss_name}")
        ax.locator_params(axis="x", integer=True)
        if style["label"] is not None:
            ax.legend()
        return self
