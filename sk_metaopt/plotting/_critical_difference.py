"""Demšar's critical-difference diagram."""

from collections.abc import Hashable
from math import ceil
from typing import Any, Self

import numpy as np

from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._panels import literal
from sk_metaopt.stats import friedman
from sk_metaopt.stats._tables import find_control


class CriticalDifferenceDisplay(Display):
    """Mean ranks on an axis, with bars joining algorithms that do not differ significantly.

    Make one with :meth:`from_results`.

    Parameters
    ----------
    mean_ranks : dict
        Each algorithm's mean rank.
    critical_difference : float
        The gap in mean rank that is significant.
    groups : list of list
        The algorithms that each bar joins, best first.
    title : str, default=""
        A line above the diagram.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt.plotting import CriticalDifferenceDisplay
    >>> CriticalDifferenceDisplay.from_results([[1, 2, 3], [2, 1, 3]] * 5).groups
    [[0, 1]]
    """

    def __init__(
        self, mean_ranks: dict, critical_difference: float, groups: list[list], *, title: str = ""
    ) -> None:
        self.mean_ranks = mean_ranks
        self.critical_difference = critical_difference
        self.groups = groups
        self.title = title

    @classmethod
    def from_results(
        cls,
        results: Any,
        *,
        control: Hashable | None = None,
        alpha: float = 0.05,
        column: str = "value",
        greater_is_better: bool = False,
        ax: Any = None,
    ) -> Self:
        """Rank the algorithms and draw the diagram.

        If Friedman's test, in Iman and Davenport's form, finds no difference, one bar joins all.

        Parameters
        ----------
        results : DataFrame or array-like
            An experiment's results, or a (problems, algorithms) table.
        control : str or int, optional
            By default all pairs are compared by Nemenyi's test. With a control, one bar joins it
            to the algorithms that Bonferroni-Dunn's test cannot tell from it.
        alpha : float, default=0.05
            The significance level.
        column, greater_is_better
            As for :func:`sk_metaopt.stats.friedman`.
        ax : Axes, optional

        Returns
        -------
        CriticalDifferenceDisplay
        """
        result = friedman(results, column=column, greater_is_better=greater_is_better)
        test = "nemenyi" if control is None else "bonferroni-dunn"
        gap, ranks = result.critical_difference(alpha, test), result.mean_ranks
        names = sorted(ranks, key=ranks.__getitem__)
        title = f"Iman-Davenport p = {result.iman_davenport_pvalue:.2g}; {test.title()} at {alpha}"
        groups: list[list] = []
        if control is None:
            for start, first in enumerate(names):
                group = [name for name in names[start:] if ranks[name] - ranks[first] <= gap]
                if len(group) > 1 and not (groups and group[-1] == groups[-1][-1]):
                    groups.append(group)
        else:
            control = names[find_control(control, names)]
            groups = [[name for name in names if abs(ranks[name] - ranks[control]) <= gap]]
            title += f", against {control}"
        if result.iman_davenport_pvalue >= alpha:
            groups = [names]
        return cls(ranks, gap, groups, title=title).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ranks, k = self.mean_ranks, len(self.mean_ranks)
        top, n_left = 0.5 * len(self.groups) + 1, ceil(k / 2)
        ax = self._use_axes(ax, figsize=(7.5, 1.3 + 0.25 * (top + n_left)))
        right = max(k, 1 + self.critical_difference)
        margin = 0.04 * right
        for place, name in enumerate(sorted(ranks, key=ranks.__getitem__)):
            on_left = place < n_left
            depth = top + (place if on_left else k - 1 - place)
            edge = 1 - margin if on_left else right + margin
            ax.plot([ranks[name], ranks[name], edge], [0, depth, depth], color="0.35", linewidth=1)
            label = f" {literal(name)} ({ranks[name]:.2f}) "
            ax.text(edge, depth, label, ha="right" if on_left else "left", va="center")
        for number, group in enumerate(self.groups, start=1):
            ends = np.array([ranks[group[0]], ranks[group[-1]]])
            ax.plot(ends, [0.5 * number] * 2, color="C3", linewidth=4, solid_capstyle="round")
        ax.plot([1, 1 + self.critical_difference], [-1.7, -1.7], "k|-")
        ax.text(1, -2, f"critical difference {self.critical_difference:.2f}", va="bottom")
        ax.set(xlim=(1 - margin, right + margin), ylim=(top + n_left - 0.5, -3), yticks=[])
        ax.set_xticks(range(1, k + 1))
        ax.set_title(literal(self.title), fontsize="medium")
        ax.xaxis.tick_top()
        ax.spines[["left", "right", "bottom"]].set_visible(False)
        ax.spines["top"].set(position=("data", 0), bounds=(1, k))
        return self
