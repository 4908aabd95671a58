"""What the displays of a fitted search share: reading its trials, and marking candidates."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._parameter_axis import ParameterAxis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARK_STYLE: dict[str, Any] = {"s": 18, "linewidths": 0.9}
BEST_STYLE: dict[str, Any] = {"marker": "*", "s": 170, "c": "C3", "edgecolors": "white"}


class SearchDisplay(Display):
    """A search's trials, ready to draw."""

    def __init__(
        self,
        *,
        trials: Mapping[str, Any],
        space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        score_name: str = "Score",
    ) -> None:
        self.trials = trials
        self.space = space
        self.score_name = score_name

    @classmethod
    def _read(cls, search: Any, score_name: str | None) -> Self:
        if not hasattr(search, "trials_"):
            if hasattr(search, "racing"):
                raise NotFittedError(f"Fit this {type(search).__name__} before plotting it.")
            raise TypeError(
                f"{cls.__name__} draws a fitted IOOASearchCV or MetaheuristicSearchCV. "
                f"A {type(search).__name__} has no trials_."
            )
        if score_name is None:
            several = getattr(search, "multimetric_", False)
            metric = search.search_metric_ if several else search.scoring
            score_name = metric if isinstance(metric, str) else "Score"
        return cls(trials=search.trials_, space=search.space_, score_name=score_name)

    @property
    def _status(self) -> np.ndarray:
        return np.asarray(self.trials["status"])

    @property
    def _scores(self) -> np.ndarray:
        """Each candidate's score, estimated if it was stopped, NaN if it has none."""
        return np.asarray(self.trials["estimated_test_score"], dtype=float)

    @property
    def _complete_scores(self) -> np.ndarray:
        return np.where((self._status == "complete") & self._is_feasible, self._scores, np.nan)

    @property
    def _is_feasible(self) -> np.ndarray:
        return np.asarray(self.trials.get("feasible", np.ones(len(self._status), dtype=bool)))

    @property
    def _is_best(self) -> np.ndarray:
        """True for the first feasible candidate with the best score on all folds."""
        is_best = np.zeros(len(self._scores), dtype=bool)
        if np.isfinite(self._complete_scores).any():
            is_best[np.nanargmax(self._complete_scores)] = True
        return is_best

    def _floor(self, min_score: float | None) -> float:
        """The score below which differences are not shown.

        A diverged fit can score -1e12, and a hopeless one 0.1 where the good ones differ by 0.01.
        Either would flatten them into a line, so the better half of the scores sets the scale.
        """
        if min_score is not None:
            return min_score
        scores = np.unique(self._scores[np.isfinite(self._scores)])
        if scores.size == 0:
            return -np.inf
        spread = scores.max() - np.quantile(scores, 0.5, method="higher")
        if spread == 0:
            return -np.inf
        # Under constraints, the winner may be far from the top.
        winner = np.fmax.reduce(self._complete_scores)
        return float(np.fmin(scores.max(), winner) - 6 * spread)

    def _parameter_axes(self, names: str | Sequence[str] | None) -> list[ParameterAxis]:
        """Lay out the named parameters or, by default, all that took more than one value."""
        candidates = self.trials["params"]
        space = [self.space] if isinstance(self.space, Mapping) else self.space
        tried = {name for candidate in candidates for name in candidate}
        known = list(dict.fromkeys(name for branch in space for name in branch if name in tried))
        if names is None:
            axes = [ParameterAxis(name, candidates, space) for name in known]
            if not any(axis.varies for axis in axes):
                raise ValueError("No parameter took more than one value in this search.")
            return [axis for axis in axes if axis.varies]
        names = [names] if isinstance(names, str) else names
        if len(names) == 0 or not tried.issuperset(names):
            raise ValueError(f"params must be among those searched, {known}; got {list(names)}.")
        return [ParameterAxis(name, candidates, space) for name in names]

    def _scatter_scores(self, ax: Axes, x: np.ndarray, floor: float) -> None:
        """Mark each candidate that has an ``x`` by its score and status."""
        status, shown = self._status, np.isfinite(x)
        y = np.maximum(self._scores, floor)
        above, feasible = self._scores >= floor, self._is_feasible
        groups: list[tuple[str, np.ndarray, dict[str, Any]]] = [
            (
                "Stopped early (estimate)",
                above & feasible & (status == "stopped"),
                {"marker": "x", "c": "0.6"},
            ),
            ("All folds", above & feasible & (status == "complete"), {"c": "C0"}),
            ("Breaks a limit", above & ~feasible, {"marker": "+", "c": "C4"}),
            (f"Below {floor:.3g}", self._scores < floor, {"marker": "v", "c": "0.35"}),
            ("Best", self._is_best, BEST_STYLE | {"zorder": 4}),
        ]
        for label, members, style in groups:
            if (rows := members & shown).any():
                ax.scatter(x[rows], y[rows], label=label, **_MARK_STYLE | style)
        if (failed := shown & (status == "failed")).any():
            # A failure has no score, so it is a tick on the bottom edge.
            ax.plot(
                x[failed],
                np.zeros(failed.sum()),
                "|",
                color="C1",
                markersize=14,
                markeredgewidth=1.5,
                transform=ax.get_xaxis_transform(),
                label="Failed",
            )
