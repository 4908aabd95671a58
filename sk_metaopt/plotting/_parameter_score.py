"""The scores of a search against each of its parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sk_metaopt.plotting._search_display import SearchDisplay

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ParameterScoreDisplay(SearchDisplay):
    """Each candidate's score against its value of each parameter, one panel a parameter.

    Scales follow the space: logarithmic for a log-uniform distribution, and one labelled tick for
    each value of a short list. Make one with :meth:`from_search`.

    Parameters
    ----------
    trials : dict
        The ``trials_`` of a fitted search.
    space : dict or list of dict
        The space that it searched.
    score_name : str, default="Score"
        What to call the score.

    Attributes
    ----------
    axes_ : ndarray of matplotlib.axes.Axes, shape (n_params,)
        The panels.
    figure_ : matplotlib.figure.Figure
        Their figure.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt import IOOASearchCV
    >>> space = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-4, 10)}
    >>> search = IOOASearchCV(SVC(), space, n_iter=12, cv=3, random_state=0)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> from sk_metaopt.plotting import ParameterScoreDisplay
    >>> display = ParameterScoreDisplay.from_search(search)
    >>> [(ax.get_xlabel(), ax.get_xscale()) for ax in display.axes_]
    [('C', 'log'), ('gamma', 'log')]
    """

    @classmethod
    def from_search(
        cls,
        search: Any,
        params: str | Sequence[str] | None = None,
        *,
        min_score: float | None = None,
        score_name: str | None = None,
        ax: Axes | Sequence[Axes] | None = None,
    ) -> Self:
        """Draw the scores of a fitted search against its parameters.

        Parameters
        ----------
        search : IOOASearchCV or MetaheuristicSearchCV
            A fitted search.
        params : str or list of str, optional
            The parameters to show. By default, all that took more than one value.
        min_score : float, optional
            Lower scores are drawn at this one. By default, only far outliers are.
        score_name : str, optional
            What to call the score. By default, the name of the search's metric.
        ax : matplotlib.axes.Axes or array-like of them, optional
            One for each parameter. By default, a new figure.

        Returns
        -------
        ParameterScoreDisplay
            The display, already drawn.
        """
        return cls._read(search, score_name).plot(ax, params=params, min_score=min_score)

    def plot(
        self,
        ax: Axes | Sequence[Axes] | None = None,
        *,
        params: str | Sequence[str] | None = None,
        min_score: float | None = None,
    ) -> Self:
        """Draw the display and return it. The arguments are those of :meth:`from_search`."""
        parameters = self._parameter_axes(params)
        panels = self._use_panels(len(parameters), ax, share_y=True)

        floor = self._floor(min_score)
        # Candidates of one category would hide each other; golden-ratio steps spread them evenly.
        jitter = 0.4 * (np.arange(len(self._scores)) * 0.618034 % 1 - 0.5)
        legend: dict[str, Any] = {}
        for panel, parameter in zip(panels, parameters, strict=True):
            parameter.label(panel.xaxis)
            self._scatter_scores(
                panel, parameter.positions + jitter * bool(parameter.categories), floor
            )
            if ax is not None or panel.get_subplotspec().is_first_col():
                panel.set_ylabel(self.score_name)
            handles, labels = panel.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        self._legend_of_panels(legend.values(), legend.keys(), fontsize="small")
        return self
