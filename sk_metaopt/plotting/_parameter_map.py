"""The scores of a search over two of its parameters."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import check_scalar

from sk_metaopt.plotting._parameter_axis import ParameterAxis
from sk_metaopt.plotting._parameter_importance import importances
from sk_metaopt.plotting._search_display import BEST_STYLE, SearchDisplay

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARK_STYLE: dict[str, Any] = {"s": 24, "edgecolors": "0.2", "linewidths": 0.5}


class ParameterMapDisplay(SearchDisplay):
    """A map over two parameters, each cell coloured by the best score found in it.

    Nothing is interpolated: a cell where no candidate has a score stays blank. A cell shows an
    estimate only if none of its candidates ran on all folds. Make one with :meth:`from_search`.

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
    mesh_ : matplotlib.collections.QuadMesh
        The cells.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt import IOOASearchCV
    >>> space = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-4, 10)}
    >>> search = IOOASearchCV(SVC(), space, n_iter=12, cv=3, random_state=0)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> from sk_metaopt.plotting import ParameterMapDisplay
    >>> display = ParameterMapDisplay.from_search(search, ["C", "gamma"], n_bins=4)
    >>> display.mesh_.get_array().shape
    (4, 4)
    """

    @classmethod
    def from_search(
        cls,
        search: Any,
        params: Sequence[str] | None = None,
        *,
        n_bins: int = 8,
        cmap: Any = "viridis",
        min_score: float | None = None,
        score_name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the scores of a fitted search over two parameters.

        Parameters
        ----------
        search : IOOASearchCV or MetaheuristicSearchCV
            A fitted search.
        params : pair of str, optional
            The parameters along x and y. By default, the two most important that some candidate
            sets together.
        n_bins : int, default=8
            The most cells along a numeric axis. Categories get one each.
        cmap : str or matplotlib.colors.Colormap, default="viridis"
            The colours of the cells.
        min_score : float, optional
            Lower scores are drawn at this one. By default, only far outliers are.
        score_name : str, optional
            What to call the score. By default, the name of the search's metric.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        ParameterMapDisplay
            The display, already drawn.
        """
        return cls._read(search, score_name).plot(
            ax, params=params, n_bins=n_bins, cmap=cmap, min_score=min_score
        )

    def plot(
        self,
        ax: Axes | None = None,
        *,
        params: Sequence[str] | None = None,
        n_bins: int = 8,
        cmap: Any = "viridis",
        min_score: float | None = None,
    ) -> Self:
        """Draw the display and return it. The arguments are those of :meth:`from_search`."""
        check_scalar(n_bins, "n_bins", Integral, min_val=1)
        parameters = self._parameter_axes(params)
        if params is None and len(parameters) > 2:
            parameters = self._most_important_pair(parameters, min_score)
        if len(parameters) != 2:
            names = [parameter.name for parameter in parameters]
            raise ValueError(f"A map needs two parameters, not {names}. Name a pair in params.")
        x, y = parameters
        shown = x.is_set & y.is_set
        scored = shown & np.isfinite(self._scores)
        if not scored.any():
            raise ValueError(f"No candidate with a score sets both {x.name!r} and {y.name!r}.")

        x_edges, y_edges = x.cell_edges(n_bins), y.cell_edges(n_bins)
        rows = np.digitize(y.positions[scored], y_edges[1:-1])
        columns = np.digitize(x.positions[scored], x_edges[1:-1])
        complete, estimated = np.full((2, len(y_edges) - 1, len(x_edges) - 1), np.nan)
        np.fmax.at(complete, (rows, columns), self._complete_scores[scored])
        np.fmax.at(estimated, (rows, columns), self._scores[scored])
        cells = np.ma.masked_invalid(np.where(np.isnan(complete), estimated, complete))

        ax = self._use_axes(ax)
        x.label(ax.xaxis)
        y.label(ax.yaxis)
        floor = self._floor(min_score)
        is_clipped = cells.min() < floor < cells.max()
        self.mesh_ = ax.pcolormesh(
            x_edges, y_edges, cells, cmap=cmap, vmin=floor if is_clipped else None
        )
        self.figure_.colorbar(
            self.mesh_,
            ax=ax,
            label=f"{self.score_name}, best in cell",
            extend="min" if is_clipped else "neither",
        )
        status = self._status
        groups: list[tuple[str, np.ndarray, dict[str, Any]]] = [
            ("Stopped early", status == "stopped", {"marker": "X", "c": "0.75", "s": 34}),
            ("All folds", status == "complete", {"c": "white"}),
            ("Failed", status == "failed", {"marker": "s", "c": "C1"}),
            ("Best", self._is_best, BEST_STYLE),
        ]
        for label, members, style in groups:
            if (marked := members & shown).any():
                style = _MARK_STYLE | style
                ax.scatter(
                    x.positions[marked], y.positions[marked], label=label, clip_on=False, **style
                )
        ax.legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=4,
            fontsize="small",
            frameon=False,
            columnspacing=1,
            handletextpad=0.2,
        )
        return self

    def _most_important_pair(
        self, parameters: list[ParameterAxis], min_score: float | None
    ) -> list[ParameterAxis]:
        scored = np.isfinite(self._scores)
        if not scored.any():
            return parameters[:2]
        # By rank, or whatever causes a few disasters would always be chosen.
        scores = self._scores.clip(-np.inf if min_score is None else min_score)
        shares = importances(parameters, rankdata(scores, nan_policy="omit"))

        def worth(pair: tuple[int, int]) -> tuple[bool, float]:
            # In a conditional space, two parameters may never meet.
            meet = scored & parameters[pair[0]].is_set & parameters[pair[1]].is_set
            return bool(meet.any()), shares[list(pair)].sum()

        ranked = np.argsort(-shares, kind="stable").tolist()
        return [parameters[index] for index in max(combinations(ranked, 2), key=worth)]
