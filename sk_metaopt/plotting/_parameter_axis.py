"""Laying out one searched parameter along an axis: linear, logarithmic or by category."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import isfinite
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from sk_metaopt._extras import require

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_MAX_TICKS = 12
_MAX_LABEL_LENGTH = 28
_SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


class ParameterAxis:
    """Where each candidate's value of one parameter lies.

    ``positions`` has one entry for each candidate, NaN where it does not set the parameter.
    ``categories`` holds the values at positions 0, 1, ..., and is empty for a numeric axis.
    """

    def __init__(
        self, name: str, candidates: Sequence[Mapping[str, Any]], space: Sequence[Mapping[str, Any]]
    ) -> None:
        self.name = name
        self.is_set = np.array([name in candidate for candidate in candidates])
        tried = [candidate[name] for candidate in candidates if name in candidate]
        sources = [branch[name] for branch in space if name in branch]
        # A default space adds the estimator's own value to a distribution.
        sources = [getattr(source, "distribution", source) for source in sources]
        distributions = [source for source in sources if not hasattr(source, "__len__")]
        lists = [source for source in sources if hasattr(source, "__len__")]
        # A sample is enough to show the scale of something like range(10**9).
        listed = [value for values in lists for value in values[:: len(values) // 1000 + 1]]
        distinct = list({_key(value): value for value in [*listed, *tried]}.values())
        numbers = sorted(value for value in distinct if _is_number(value))
        others = [value for value in distinct if not _is_number(value)]

        self.is_integer = all(isinstance(value, Integral) for value in numbers)
        self.positions = np.full(len(candidates), np.nan)
        self._linear_below = 0.0
        # A short list gets a tick for each value, which also suits one like [0, 0.001, 0.1].
        if others or (not distributions and len(numbers) <= _MAX_TICKS):
            self.categories, self.is_log = [*numbers, *others], False
            position_of = {_key(value): index for index, value in enumerate(self.categories)}
            self.positions[self.is_set] = [position_of[_key(value)] for value in tried]
        else:
            self.categories = []
            # A default space may add 0 to a log-uniform range, as for a booster's penalty.
            has_zero = numbers[0] == 0 and len(numbers) > 1 and bool(distributions)
            positive = numbers[1:] if has_zero else numbers
            self.is_log = positive[0] > 0 and _is_geometric(distributions, positive)
            if self.is_log and has_zero:
                self._linear_below = 10.0 ** np.floor(np.log10(positive[0]))
            self.positions[self.is_set] = tried

    @property
    def varies(self) -> bool:
        return len(np.unique(self.positions[self.is_set])) > 1

    @property
    def evenly_spaced(self) -> np.ndarray:
        """Positions in which equal steps look equal on the axis."""
        if self.is_log:
            return np.log(np.maximum(self.positions, self._linear_below / 10))
        return self.positions

    def cell_edges(self, n_bins: int) -> np.ndarray:
        """Edges of cells that cover the candidates: one a category, else at most ``n_bins``."""
        if self.categories:
            return np.arange(len(self.categories) + 1) - 0.5
        low, high = np.nanmin(self.positions), np.nanmax(self.positions)
        if self._linear_below:
            falling = np.geomspace(high * 1.05, self._linear_below, n_bins)
            return np.append(-self._linear_below / 2, falling[::-1])
        if self.is_log:
            return np.geomspace(low / 1.05, high * 1.05, n_bins + 1)
        if self.is_integer:
            width = np.ceil((high - low + 1) / n_bins)
            return np.arange(low, high + width + 1, width) - 0.5
        margin = 0.01 * (high - low) or 0.5
        return np.linspace(low - margin, high + margin, n_bins + 1)

    def label(self, axis: Axis) -> None:
        """Give ``axis`` this parameter's name, scale and ticks."""
        axis.set_label_text(self.name, parse_math=False)
        letter = axis.axis_name  # type: ignore[attr-defined]
        if self._linear_below:
            getattr(axis.axes, f"set_{letter}scale")("symlog", linthresh=self._linear_below)
        elif self.is_log:
            axis.axes.set(**{f"{letter}scale": "log"})
            if (span := np.nanmax(self.positions) / np.nanmin(self.positions)) < 100:
                # On so short a span matplotlib labels the minor ticks, and they overlap.
                ticker = require("matplotlib.ticker", "plot")
                axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if span > 20 else (1, 2, 5)))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(ticker.NullFormatter())
        elif self.categories:
            labels = _labels(self.categories)
            n_numbers = sum(map(_is_number, self.categories))
            step = 1 if n_numbers <= _MAX_TICKS else -(-2 * n_numbers // _MAX_TICKS)
            ticks = [*range(0, n_numbers, step), *range(n_numbers, len(labels))]
            shown = [labels[tick] for tick in ticks]
            crowded = letter == "x" and len(shown) * max(map(len, shown)) > 32
            slant = _SLANTED if crowded else {}
            axis.set_ticks(ticks, shown, parse_math=False, **slant)
            axis.axes.set(**{f"{letter}lim": (-0.5, len(labels) - 0.5)})
        elif self.is_integer:
            axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _key(value: Any) -> Hashable:
    return value if _is_number(value) else repr(value)


def _is_geometric(distributions: Sequence[Any], numbers: Sequence[float]) -> bool:
    """Whether the values are wide-ranging and their median is more central on a log scale."""
    levels = [0.01, 0.5, 0.99]
    # The values tried crowd around the optimum, so the space's own quantiles come first.
    functions = [getattr(one, "ppf", None) or getattr(one, "icdf", None) for one in distributions]
    quantiles = [function(levels) for function in functions if function is not None]
    return any(
        0 < 8 * low < high
        and abs(np.log(middle / low) / np.log(high / low) - 0.5)
        < abs((middle - low) / (high - low) - 0.5)
        for low, middle, high in quantiles or [np.quantile(numbers, levels)]
    )


def _labels(values: Sequence[Any]) -> list[str]:
    """Short labels, numbered where different values would read the same."""
    kinds = Counter(type(value) for value in values)
    # An estimator's settings are shown only to tell it from another of its class.
    labels = [
        _label(type(value) if _is_estimator(value) and kinds[type(value)] == 1 else value)
        for value in values
    ]
    counts = Counter(labels)
    return [
        f"{label} #{labels[: index + 1].count(label)}" if counts[label] > 1 else label
        for index, label in enumerate(labels)
    ]


def _label(value: Any) -> str:
    if _is_number(value) and not isinstance(value, Integral):
        return f"{float(value):.4g}"
    text = " ".join(str(getattr(value, "__name__", value)).split())
    if len(text) <= _MAX_LABEL_LENGTH:
        return text
    # Values that begin alike, such as one estimator with two settings, differ at the end.
    return f"{text[: _MAX_LABEL_LENGTH - 11]}…{text[-10:]}"
