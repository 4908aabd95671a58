"""The sequences of the chaotic maps."""

from collections.abc import Sequence
from typing import Any, Self

from sk_metaopt.optimizers import CHAOTIC_MAPS, chaotic_sequence
from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._panels import literal


class ChaoticMapDisplay(Display):
    """The first values of the chaotic maps that `CFGWO` can use.

    Make one with :meth:`from_names`.

    Parameters
    ----------
    sequences : dict
        Each map's values, by name.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One for each map.
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt.plotting import ChaoticMapDisplay
    >>> ChaoticMapDisplay.from_names("logistic", length=3).sequences
    {'logistic': array([0.7   , 0.84  , 0.5376])}
    """

    def __init__(self, sequences: dict) -> None:
        self.sequences = sequences

    @classmethod
    def from_names(
        cls, names: str | Sequence[str] = CHAOTIC_MAPS, *, length: int = 100, ax: Any = None
    ) -> Self:
        """Draw the maps.

        Parameters
        ----------
        names : str or list of str, optional
            By default all ten.
        length : int, default=100
            The number of values.
        ax : Axes or array of Axes, optional
            One for each map.

        Returns
        -------
        ChaoticMapDisplay
        """
        names = [names] if isinstance(names, str) else names
        return cls({name: chaotic_sequence(name, length) for name in names}).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, one Axes for each map, or on a new figure."""
        self._use_panels(len(self.sequences), ax, n_columns=5)
        for panel, (name, values) in zip(self.axes_, self.sequences.items(), strict=True):
            panel.plot(values, linewidth=0.9)
            panel.set(title=literal(name), xlabel="step", ylim=(0, 1))
        return self
