"""How much each parameter of a search mattered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sk_metaopt.plotting._parameter_axis import ParameterAxis
from sk_metaopt.plotting._search_display import SearchDisplay

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_PROBES = 2000


class ParameterImportanceDisplay(SearchDisplay):
    """Each parameter's share of the variation in score among a search's candidates.

    A forest learns the scores, including the estimates for stopped candidates. A parameter's
    importance is the mean squared change in its predictions when that parameter alone is redrawn
    from the values tried: a total effect, interactions included. The shares sum to 1, or are all
    0 if all scores tie. They describe the region that this search explored, and are rough with
    fewer than about ten candidates a parameter. Make one with :meth:`from_search`.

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
    importances_ : dict of str to float
        The share of each parameter that took more than one value, largest first.
    ax_ : matplotlib.axes.Axes
        The axes drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.
    bars_ : matplotlib.container.BarContainer
        The bars.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sk_metaopt import IOOASearchCV
    >>> space = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-4, 10)}
    >>> search = IOOASearchCV(SVC(), space, n_iter=12, cv=3, random_state=0)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> from sk_metaopt.plotting import ParameterImportanceDisplay
    >>> display = ParameterImportanceDisplay.from_search(search)
    >>> sorted(display.importances_), round(sum(display.importances_.values()), 6)
    (['C', 'gamma'], 1.0)
    """

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        min_score: float | None = None,
        score_name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the importance of the parameters of a fitted search.

        Parameters
        ----------
        search : IOOASearchCV or MetaheuristicSearchCV
            A fitted search.
        min_score : float, optional
            Lower scores count as this one, to ask what matters among the good candidates. By
            default, only far outliers do.
        score_name : str, optional
            What to call the score. By default, the name of the search's metric.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        ParameterImportanceDisplay
            The display, already drawn.
        """
        return cls._read(search, score_name).plot(ax, min_score=min_score)

    def plot(self, ax: Axes | None = None, *, min_score: float | None = None) -> Self:
        """Draw the display and return it. The arguments are those of :meth:`from_search`."""
        parameters = self._parameter_axes(None)
        if np.isfinite(self._scores).sum() < 2:
            raise ValueError("Importance needs at least two candidates with a score.")
        shares = importances(parameters, self._scores.clip(self._floor(min_score)))
        order = np.argsort(-shares, kind="stable")
        self.importances_ = {parameters[index].name: float(shares[index]) for index in order}

        ax = self._use_axes(ax, figsize=(6.4, 1.2 + 0.35 * len(order)))
        heights = np.arange(len(order))[::-1]
        self.bars_ = ax.barh(heights, shares[order])
        ax.bar_label(self.bars_, fmt="%.2f", padding=3)
        ax.set_yticks(heights, list(self.importances_), parse_math=False)
        ax.set(xlim=(0, 1.1), xlabel=f"{self.score_name}: share of its variation")
        return self


def importances(parameters: Sequence[ParameterAxis], scores: np.ndarray) -> np.ndarray:
    # Imported here because it is slow to load and no other display needs it.
    from sklearn.ensemble import ExtraTreesRegressor

    rng = np.random.default_rng(0)
    table = np.column_stack([parameter.evenly_spaced for parameter in parameters])
    for column, parameter in zip(table.T, parameters, strict=True):
        # Unset values get random ones. A marker would give away the branch of a conditional
        # space, and take the credit due to the parameter that chooses it.
        is_set = parameter.is_set
        column[~is_set] = rng.choice(column[is_set], np.count_nonzero(~is_set))
    # Trees ignore differences below 1e-7, in values and in scores.
    table = (table - table.min(axis=0)) / np.ptp(table, axis=0)
    scored = np.flatnonzero(np.isfinite(scores))
    if np.ptp(scores[scored]) == 0:
        return np.zeros(len(parameters))
    targets = (scores[scored] - scores[scored].mean()) / scores[scored].std()
    forest = ExtraTreesRegressor(64, max_leaf_nodes=256, random_state=0).fit(table[scored], targets)

    rows = rng.choice(scored, _N_PROBES)
    baseline = forest.predict(table[rows])
    effects = np.empty(len(parameters))
    for index, parameter in enumerate(parameters):
        probes, is_set = table[rows], parameter.is_set[rows]
        probes[is_set, index] = rng.choice(table[parameter.is_set, index], is_set.sum())
        effects[index] = np.mean((forest.predict(probes) - baseline) ** 2)
    return effects / (effects.sum() or 1)
