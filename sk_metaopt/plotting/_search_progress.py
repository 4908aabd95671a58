"""The best score of a search against candidates or time."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from sk_metaopt.plotting._search_display import SearchDisplay

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SearchProgressDisplay(SearchDisplay):
    """Every candidate of a search, and the best score so far, against candidates or time.

    Candidates that were stopped early are marked at their estimated scores. They never move the
    line, which follows only scores on all folds. Make one with :meth:`from_search`.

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
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.
    line_ : matplotlib.lines.Line2D
        The best score so far.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt import IOOASearchCV
    >>> space = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-4, 10)}
    >>> search = IOOASearchCV(SVC(), space, n_iter=12, cv=3, random_state=0)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> from sk_metaopt.plotting import SearchProgressDisplay
    >>> display = SearchProgressDisplay.from_search(search, x="time")
    >>> bool(display.line_.get_ydata()[-1] == search.best_score_)
    True
    """

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        x: Literal["candidates", "time"] = "candidates",
        min_score: float | None = None,
        score_name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the progress of a fitted search.

        Parameters
        ----------
        search : IOOASearchCV or MetaheuristicSearchCV
            A fitted search.
        x : {"candidates", "time"}, default="candidates"
            Place candidates in the order of their proposal, or by the time of their last result.
        min_score : float, optional
            Lower scores are drawn at this one. By default, only far outliers are.
        score_name : str, optional
            What to call the score. By default, the name of the search's metric.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        SearchProgressDisplay
            The display, already drawn.
        """
        return cls._read(search, score_name).plot(ax, x=x, min_score=min_score)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: Literal["candidates", "time"] = "candidates",
        min_score: float | None = None,
    ) -> Self:
        """Draw the display and return it. The arguments are those of :meth:`from_search`."""
        if x not in ("candidates", "time"):
            raise ValueError(f"x must be 'candidates' or 'time'; got {x!r}.")
        ax = self._use_axes(ax)
        if x == "time":
            positions = np.asarray(self.trials["elapsed"], dtype=float)
            ax.set_xlabel("Time (s)")
        else:
            positions = np.arange(1.0, len(self._scores) + 1)
            ax.set_xlabel("Candidate")
            ax.locator_params(axis="x", integer=True)

        floor = self._floor(min_score)
        order = np.argsort(positions, kind="stable")
        best = np.fmax.accumulate(self._complete_scores[order])
        best[best < floor] = np.nan
        (self.line_,) = ax.step(positions[order], best, "C3", where="post", label="Best so far")
        self._scatter_scores(ax, positions, floor)
        ax.set_ylabel(self.score_name)
        ax.legend(loc="best", fontsize="small")
        return self
