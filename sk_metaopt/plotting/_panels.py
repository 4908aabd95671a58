"""What a panel shows: an experiment's problems, their scale, and names as they were written."""

from collections.abc import Sequence
from typing import Any

import numpy as np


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
