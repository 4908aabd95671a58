"""What a wavelet network has learnt about each feature."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._panels import literal

_MOST_PANELS = 12
_MOST_LEVELS = 20
_MOST_LEGEND_ENTRIES = 12


class FeatureResponseDisplay(Display):
    """A wavelet network's mean prediction as one feature changes, with a panel for each feature.

    Parameters
    ----------
    responses : dict
        The result of the network's ``feature_responses``.

    Attributes
    ----------
    axes_ : ndarray of matplotlib.axes.Axes
        The panels.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sk_metaopt import MetaheuristicWNNClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MetaheuristicWNNClassifier(random_state=0).fit(X, y)
    >>> len(FeatureResponseDisplay.from_estimator(model, X).axes_)
    4
    """

    def __init__(self, responses: Mapping[Any, Any]) -> None:
        self.responses = responses

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Sequence[int | str] | int | str | None = None,
        *,
        ax: Any = None,
    ) -> Self:
        """Draw the responses of a fitted wavelet network.

        Parameters
        ----------
        estimator : estimator
            A wavelet network, or a search whose best estimator is one.
        X : array-like of shape (n_samples, n_features)
            The rows to average over, such as the training rows.
        features : list of int or str, default=None
            Positions or names. By default, the 12 features that move the prediction most.
        ax : array-like of matplotlib.axes.Axes, default=None
            One axes for each feature. By default, a new figure.

        Returns
        -------
        display : FeatureResponseDisplay
        """
        estimator = getattr(estimator, "best_estimator_", estimator)
        if not hasattr(estimator, "feature_responses"):
            raise TypeError(f"{type(estimator).__name__} is not a wavelet network.")
        responses = estimator.feature_responses(X, features)
        if features is None:
            spreads = {name: one.predictions.std(axis=0).sum() for name, one in responses.items()}
            strongest = sorted(spreads, key=spreads.__getitem__, reverse=True)[:_MOST_PANELS]
            responses = {name: responses[name] for name in strongest}
        return cls(responses).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the panels.

        Parameters
        ----------
        ax : array-like of matplotlib.axes.Axes, default=None
            One axes for each feature. By default, a new figure.

        Returns
        -------
        self : FeatureResponseDisplay
        """
        self._use_panels(len(self.responses), ax, share_y=True)
        for panel, (name, response) in zip(self.axes_, self.responses.items(), strict=True):
            _draw(panel, name, response)
        if 1 < len(lines := self.axes_[0].lines) <= _MOST_LEGEND_ENTRIES:
            self.axes_[0].legend(lines, [line.get_label() for line in lines], fontsize="small")
        return self


def _draw(ax: Any, name: Any, response: Any) -> None:
    grid, predictions, classes = response.grid, response.predictions, response.classes
    if classes is None:
        labels, quantity = [f"target {i}" for i in range(predictions.shape[1])], "Prediction"
    elif len(classes) == 2:
        predictions, labels = predictions[:, 1:], classes[1:]
        quantity = f"Probability of {literal(classes[1])}"
    else:
        labels, quantity = classes, "Probability"
    style = {}
    if grid.dtype == object:
        levels = ["(missing)" if level is None else literal(level) for level in grid[:_MOST_LEVELS]]
        grid, predictions = np.arange(len(levels)), predictions[:_MOST_LEVELS]
        ax.set_xticks(grid, levels, rotation=45, ha="right", fontsize="small")
        style = {"marker": "o", "linestyle": ""}
    for curve, label in zip(predictions.T, labels, strict=True):
        ax.plot(grid, curve, label=literal(label), **style)
    ax.set(xlabel=literal(name) if isinstance(name, str) else f"Feature {name}", ylabel=quantity)
    if response.n_wavelons:
        ax.set_title(f"{response.n_wavelons} wavelons", fontsize="small")
