"""A panel for each problem, shared by the displays of an experiment."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from sk_metaopt._extras import require

MAX_COLUMNS = 4


def get_panels(n_panels: int, ax: Any = None, n_columns: int = MAX_COLUMNS) -> np.ndarray:
    """Return the user's axes, or those of a new grid, as a flat array."""
    if ax is not None:
        axes = np.ravel(ax)
        if len(axes) != n_panels:
            raise ValueError(f"This plot has {n_panels} panels, but ax holds {len(axes)} axes.")
        return axes
    n_columns = min(n_panels, 3 if n_panels in (5, 6, 9) else n_columns)
    n_rows = ceil(n_panels / n_columns)
    figure = require("matplotlib.pyplot", "plot").figure(
        figsize=None if n_panels == 1 else (3.3 * n_columns, 2.6 * n_rows + 0.4),
        layout="constrained",
    )
    return np.array([figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)])


def choose_problems(frame: Any, problems: str | Sequence[str] | None) -> list:
    present = list(frame["problem"].unique())
    if problems is None:
        return present
    chosen = [problems] if isinstance(problems, str) else list(problems)
    if not chosen or any(problem not in present for problem in chosen):
        raise ValueError(f"problems must be among {present}, not {problems!r}.")
    return chosen


def default_column(rows: Any) -> str:
    return "error" if "error" in rows and rows["error"].notna().all() else "value"


def scale_to(ax: Any, values: np.ndarray) -> None:
    """Use a log scale for values that span orders of magnitude, keeping exact zeros in view."""
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if not len(positive) or values.min() < 0 or positive.max() < 20 * positive.min():
        return
    if len(positive) == len(values):
        ax.set_yscale("log")
    else:
        # A wider span overflows in matplotlib's transform.
        smallest = max(positive.min(), 1e-250 * positive.max(), 1e-290)
        threshold = 10 ** np.floor(np.log10(smallest))
        decades = np.log10(positive.max()) - np.log10(threshold)
        ax.set_yscale("symlog", linthresh=threshold, linscale=max(1, decades / 8))
        ax.yaxis.get_major_locator().set_params(numticks=7)
        ax.set_ylim(-threshold / 4, positive.max() * 10 ** (decades / 20))


def literal(name: Any) -> str:
    """Keep a name from being read as mathtext."""
    return str(name).replace("$", r"\$")
