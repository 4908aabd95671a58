"""Where a display draws: on the user's axes, or on a new figure."""

from collections.abc import Iterable
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from sk_metaopt._extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Display:
    """Sets ``figure_``, with ``ax_`` for one plot or ``axes_`` for several."""

    def _use_axes(self, ax: Axes | None, **figure_kwargs: Any) -> Axes:
        self._owns_figure = ax is None
        self.ax_: Axes = _new_figure(**figure_kwargs).add_subplot() if ax is None else ax
        self.figure_: Any = self.ax_.figure
        return self.ax_

    def _use_panels(
        self, count: int, ax: Any, *, n_columns: int = 4, share_y: bool = False
    ) -> np.ndarray:
        self._owns_figure = ax is None
        panels = _new_panels(count, n_columns, share_y) if ax is None else np.ravel(ax)
        if len(panels) != count:
            raise ValueError(f"This plot has {count} panels, but ax holds {len(panels)} axes.")
        self.axes_, self.figure_ = panels, panels[0].figure
        return panels

    def _legend_of_panels(self, handles: Iterable, labels: Iterable[str], **style: Any) -> None:
        """Above a figure of our own. In the user's, that room may be taken."""
        if self._owns_figure:
            n_columns = 2 + 2 * min(len(self.axes_), 3)
            self.figure_.legend(
                handles, labels, loc="outside upper center", ncols=n_columns, **style
            )
        else:
            self.axes_[0].legend(handles, labels, **style)


def _new_figure(**figure_kwargs: Any) -> Any:
    return require("matplotlib.pyplot", "plot").figure(layout="constrained", **figure_kwargs)


def _new_panels(count: int, n_columns: int, share_y: bool) -> np.ndarray:
    n_columns = min(count, 3 if count in (5, 6, 9) else n_columns)
    n_rows = ceil(count / n_columns)
    figure = _new_figure(figsize=None if count == 1 else (3.3 * n_columns, 2.6 * n_rows + 0.4))
    first = figure.add_subplot(n_rows, n_columns, 1)
    for place in range(2, count + 1):
        figure.add_subplot(n_rows, n_columns, place, sharey=first if share_y else None)
    return np.array(figure.axes)
