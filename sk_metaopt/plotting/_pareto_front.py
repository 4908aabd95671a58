"""The trade-offs that a search found between two metrics."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._search_display import BEST_STYLE
from sk_metaopt.search._choice import gains

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ParetoFrontDisplay(Display):
    """A search's front of trade-offs among the other candidates that ran on all folds.

    The view is fitted to the front, so a far worse candidate may lie outside it. Make one with
    :meth:`from_search`.

    Parameters
    ----------
    cv_results : dict
        The ``cv_results_`` of a fitted search.
    front : array-like of int
        Its ``pareto_front_``.
    metrics : list of str
        The metrics or times that it traded.
    best_index : int, optional
        The row that ``refit`` picked.

    Attributes
    ----------
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.
    line_ : matplotlib.lines.Line2D
        The front.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sk_metaopt import IOOASearchCV
    >>> scoring = {"accuracy": "accuracy", "small": lambda tree, X, y: -tree.get_n_leaves()}
    >>> search = IOOASearchCV(
    ...     DecisionTreeClassifier(random_state=0),
    ...     {"max_leaf_nodes": [2, 3, 4]},
    ...     scoring=scoring,
    ...     search_metric=["accuracy", "small"],
    ...     refit=False,
    ... )
    >>> from sk_metaopt.plotting import ParetoFrontDisplay
    >>> display = ParetoFrontDisplay.from_search(search.fit(*load_iris(return_X_y=True)))
    >>> display.line_.get_xdata()
    array([-4., -3., -2.])
    """

    def __init__(
        self,
        *,
        cv_results: Mapping[str, Any],
        front: Any,
        metrics: Sequence[str],
        best_index: int | None = None,
    ) -> None:
        self.cv_results = cv_results
        self.front = front
        self.metrics = metrics
        self.best_index = best_index

    @classmethod
    def from_search(
        cls, search: Any, *, x: str | None = None, y: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Draw the front of a fitted search.

        Parameters
        ----------
        search : IOOASearchCV or MetaheuristicSearchCV
            A search that was fitted with a list in ``search_metric``, or with `OneStandardError`.
        x, y : str, optional
            The metric or time along each axis. By default, y is the first that was traded and x
            the next.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        ParetoFrontDisplay
            The display, already drawn.
        """
        if not hasattr(search, "cv_results_"):
            raise NotFittedError(f"Fit this {type(search).__name__} before plotting it.")
        if not len(getattr(search, "pareto_front_", ())):
            raise ValueError(
                "This search has no front. That needs a list of metrics in search_metric, and a "
                "candidate that meets the constraints."
            )
        return cls(
            cv_results=search.cv_results_,
            front=search.pareto_front_,
            metrics=search._objectives,
            best_index=getattr(search, "best_index_", None),
        ).plot(ax, x=x, y=y)

    def plot(self, ax: Axes | None = None, *, x: str | None = None, y: str | None = None) -> Self:
        """Draw the display and return it. The arguments are those of :meth:`from_search`."""
        y = y or next(name for name in self.metrics if name != x)
        x = x or next(name for name in self.metrics if name != y)
        (xs, x_is_time), (ys, y_is_time) = self._column(x), self._column(y)
        front = np.asarray(self.front)[np.argsort(xs[self.front], kind="stable")]
        feasible = np.asarray(self.cv_results.get("feasible", np.ones(len(xs), dtype=bool)))
        beaten = feasible & ~np.isin(np.arange(len(xs)), front)

        ax = self._use_axes(ax)
        (self.line_,) = ax.plot(
            xs[front],
            ys[front],
            "o",
            # A front of more objectives is no curve in two of them.
            linestyle="-" if {x, y} == {*self.metrics} else "",
            drawstyle="steps-post" if x_is_time else "steps-pre",
            label="Front",
        )
        if len(front) > 1:
            ax.margins(0.15)
            ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        for label, rows, marker in [("Beaten", beaten, "."), ("Breaks a limit", ~feasible, "x")]:
            if rows.any():
                ax.scatter(xs[rows], ys[rows], marker=marker, c="0.6", label=label)
        if (best := self.best_index) is not None:
            ax.scatter(xs[best], ys[best], label="Picked", zorder=4, **BEST_STYLE)
        ax.set_xlabel(f"{x} (s)" if x_is_time else x, parse_math=False)
        ax.set_ylabel(f"{y} (s)" if y_is_time else y, parse_math=False)
        ax.legend(loc="best", fontsize="small")
        return self

    def _column(self, name: str) -> tuple[np.ndarray, bool]:
        """The means, and whether they are seconds."""
        values, is_time = gains(self.cv_results, name), f"mean_test_{name}" not in self.cv_results
        return -values if is_time else values, is_time
