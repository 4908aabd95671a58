"""One parameter's values, laid along the interval [0, 1]."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import isfinite
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from sk_metaopt.search._spaces.distributions import EXTRA_SHARE, Including
from sk_metaopt.search._spaces.foreign import refuse_foreign
from sk_metaopt.search._spaces.labels import is_plain, label

_MAX_LISTED_INTEGERS = 10_000
_MAX_ONE_HOT = 32
_WIDE_RATIO = 20
# Quantiles stop short of the ends, which are infinite or often not a valid setting.
_TAIL = 1e-4
_FAR = 1e300
_COUNTS_OR_SHARES = {"max_features", "max_samples", "min_samples_leaf", "min_df", "max_df"}


@dataclass(frozen=True)
class Meaning:
    """How the values of one parameter compare as numbers."""

    # The numbers behind values such as "scale", None, or -1 for "no limit".
    special: Mapping[Any, float] = field(default_factory=dict)
    # Where an integer is a count, what a float is a share of.
    total: float | None = None

    def number(self, value: Any) -> float | None:
        if is_plain(value) and value in self.special:
            return self.special[value]
        if not _is_number(value):
            return None
        return value * self.total if self.total and not isinstance(value, Integral) else value


class Dimension(Protocol):
    # Every value, in the user's order, or None if there are too many to list.
    values: Sequence[Any] | None

    def value(self, coordinate: float) -> Any: ...

    def locate(self, value: Any) -> float | None:
        """The coordinate of a value, or None if it is not among this parameter's."""

    def exact(self, value: Any, coordinate: float) -> Any:
        """A value that was located, in this parameter's own type."""

    def nearest(self, number: float, meaning: Meaning) -> Any:
        """The value that is most like ``number``, or else the middle one."""

    def features(self, coordinates: np.ndarray) -> np.ndarray:
        """Columns in [0, 1] in which similar values lie close together."""


class Choices:
    """A list. Numbers are laid out in ascending order, after any other values."""

    def __init__(
        self, values: Sequence[Any], weights: np.ndarray | None = None, near: float | None = None
    ) -> None:
        """``near`` is the number beside which the last value lies, whatever it is."""
        self.values: Sequence[Any] | None = values
        self._values = values
        ranks = values if near is None else [*values[:-1], near]
        numbers = sorted((i for i, v in enumerate(ranks) if _is_number(v)), key=ranks.__getitem__)
        others = [i for i, value in enumerate(ranks) if not _is_number(value)]
        self._order = np.array(others + numbers)
        shares = np.ones(len(values)) if weights is None else weights[self._order]
        self._upper_edges = np.cumsum(shares) / shares.sum()
        self._centres = self._upper_edges - shares / shares.sum() / 2
        self._n_unordered = len(others) if len(others) <= _MAX_ONE_HOT else 0
        self._places = self._centres.copy()
        if len(numbers) >= _WIDE_RATIO:
            ascending = np.array([ranks[i] for i in numbers], dtype=float)
            self._places[len(others) :] = _places(ascending, self._centres[len(others) :])

    def value(self, coordinate: float) -> Any:
        return self._values[self._order[self.cells(coordinate)]]

    def locate(self, value: Any) -> float | None:
        # 10 stands for 10.0, but 1 is often a count where 1.0 is a share.
        values = list(enumerate(self._values))
        if _is_number(value):
            values = [(i, one) for i, one in values if _is_number(one) and one == value]
        matches = chain(
            (i for i, one in values if one is value),
            (i for i, one in values if is_same(one, value)),
            (i for i, _ in values if _is_number(value) and value not in (0, 1)),
        )
        return next((float(self.coordinates()[index]) for index in matches), None)

    def exact(self, value: Any, coordinate: float) -> Any:
        return self.value(coordinate)

    def nearest(self, number: float, meaning: Meaning) -> Any:
        numbers = np.array([meaning.number(value) for value in self._values], dtype=float)
        if np.isnan(numbers).all():
            return self.value(0.5)
        numbers, number = numbers.clip(-_FAR, _FAR), min(max(number, -_FAR), _FAR)
        # On a scale of ratios, of the values on either side. Zero is the far end of that scale.
        number = min(max(number, np.nanmin(numbers)), np.nanmax(numbers))
        if number > 0 and numbers[numbers <= number].max() > 0:
            numbers, number = np.log(np.where(numbers > 0, numbers, np.nan)), np.log(number)
        return self._values[int(np.nanargmin(abs(numbers - number)))]

    def coordinates(self) -> np.ndarray:
        """Where each value lies, in the user's order."""
        return self._centres[np.argsort(self._order)]

    def features(self, coordinates: np.ndarray) -> np.ndarray:
        cells = self.cells(coordinates)[:, None]
        if not self._n_unordered:
            return self._places[cells]
        # Scaled so that two categories are as far apart as the ends of a numeric range.
        one_hot = (cells == np.arange(self._n_unordered)) * 0.5**0.5
        return np.hstack([one_hot, np.where(cells < self._n_unordered, 0.5, self._places[cells])])

    def cells(self, coordinates: Any) -> Any:
        return self._upper_edges[:-1].searchsorted(coordinates, side="right")


class Quantiles:
    """A distribution or a long range: the coordinate is the quantile."""

    values: Sequence[Any] | None = None

    def __init__(self, quantile: Any, cast: type, tail: float = _TAIL, cdf: Any = None) -> None:
        self._quantile, self.cast, self._tail, self._cdf = quantile, cast, tail, cdf

    def value(self, coordinate: float) -> Any:
        return self.cast(self._quantile(min(max(coordinate, self._tail), 1 - self._tail)))

    def locate(self, value: Any) -> float | None:
        if not _is_number(value):
            return None
        if self.cast is float:
            low, high = self._quantile(0.0), self._quantile(1.0)
            inside = low - 1e-12 * abs(low) <= value <= high + 1e-12 * abs(high)
            return float(self._cdf(value)) if inside else None
        below, above = self._cdf(value - 1), self._cdf(value)
        return float(below + above) / 2 if value % 1 == 0 and above > below else None

    def exact(self, value: Any, coordinate: float) -> Any:
        return self.cast(value)

    def nearest(self, number: float, meaning: Meaning) -> Any:
        if self.cast is float and meaning.total:
            number /= meaning.total
        if self.cast is float and isfinite(number) and self.locate(number) is not None:
            return float(number)
        number = min(max(number, self.value(0)), self.value(1))
        if self.cast is float:
            return float(number)
        inside = self.locate(round(number)) is not None
        return round(number) if inside else self.value(float(self._cdf(number)))

    def features(self, coordinates: np.ndarray) -> np.ndarray:
        return np.interp(coordinates, *self._scale)[:, None]

    @cached_property
    def _scale(self) -> tuple[np.ndarray, np.ndarray]:
        knots = np.r_[np.geomspace(_TAIL, 0.04, 12), np.linspace(0.05, 1 - _TAIL, 20)]
        return knots, _places(np.array([*map(self.value, knots)], dtype=float), knots)


class Extended:
    """A distribution with a narrow cell let in for one more value."""

    values: Sequence[Any] | None = None

    def __init__(self, base: Dimension, extra: Any, near: float) -> None:
        self.base, self.extra = base, extra
        self._at = base.locate(base.nearest(near, Meaning())) or 0.0
        self._start = self._at * (1 - EXTRA_SHARE)

    def value(self, coordinate: float) -> Any:
        if self._start <= coordinate <= self._start + EXTRA_SHARE:
            return self.extra
        return self.base.value(float(self._in_base(coordinate)))

    def locate(self, value: Any) -> float | None:
        if is_same(value, self.extra):
            return self._start + EXTRA_SHARE / 2
        if (inner := self.base.locate(value)) is None:
            return None
        return inner * (1 - EXTRA_SHARE) + EXTRA_SHARE * (inner > self._at)

    def exact(self, value: Any, coordinate: float) -> Any:
        if is_same(value, self.extra):
            return self.extra
        return self.base.exact(value, float(self._in_base(coordinate)))

    def nearest(self, number: float, meaning: Meaning) -> Any:
        return self.base.nearest(number, meaning)

    def features(self, coordinates: np.ndarray) -> np.ndarray:
        return self.base.features(self._in_base(coordinates))

    def _in_base(self, coordinates: Any) -> Any:
        return (coordinates - np.clip(coordinates - self._start, 0, EXTRA_SHARE)) / (
            1 - EXTRA_SHARE
        )


def _places(ascending: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Where the surrogate sees values. Among counts, 1 is about as far from 2 as 50 from 100."""
    low, high = ascending[[0, -1]]
    if not 0 < _WIDE_RATIO * low <= high < np.inf or (ascending % 1).any():
        return quantiles
    # Not wholly, since the range may be meant just as it is written.
    return 0.7 * np.log(ascending / low) / np.log(high / low) + 0.3 * quantiles


def make_dimension(name: str, given: Any) -> Dimension:
    """Read one entry of a search space, or say what is wrong with it."""
    if isinstance(given, Including):
        base = make_dimension(name, given.distribution)
        if base.values is None:
            return Extended(base, given.value, given.near)
        weights = np.append(given.distribution.pmf(base.values), EXTRA_SHARE)
        return Choices([*base.values, given.value], weights, given.near)
    refuse_foreign(name, given)
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return _from_distribution(name, given)
    if hasattr(given, "rvs"):
        rng = np.random.RandomState(0)
        return Choices([given.rvs(random_state=rng) for _ in range(_MAX_LISTED_INTEGERS)])
    if isinstance(given, np.ndarray) and given.ndim != 1:
        raise ValueError(f"The values of {name!r} must be one-dimensional; got {given.shape}.")
    if isinstance(given, str | bytes) or not isinstance(given, Sequence | np.ndarray):
        raise TypeError(
            f"The values of {name!r} must be a list or a SciPy distribution; got {given!r}. "
            "Wrap a single value in a list."
        )
    if isinstance(given, range) and given[_MAX_LISTED_INTEGERS:]:
        return _from_long_range(given)
    if len(given) == 0:
        raise ValueError(f"The list of values of {name!r} is empty.")
    return Choices(list(given))


def first_located(
    name: str, dimension: Dimension, values: Sequence[Any]
) -> tuple[float, Any] | None:
    """The coordinate and the value of the first of ``values`` that the parameter can take."""
    for value in values:
        if (coordinate := dimension.locate(value)) is not None:
            found = dimension.exact(value, coordinate)
            if not is_count_or_share(name) or is_same(found, value):
                return coordinate, found
    return None


def is_count_or_share(name: str) -> bool:
    """Whether 1 means one, and 1.0 all."""
    return name.rpartition("__")[2] in _COUNTS_OR_SHARES


def is_same(one: Any, other: Any) -> bool:
    """Whether two values are the same setting. 1, 1.0 and True are not."""
    return one is other or repr(label(one)) == repr(label(other))


def _from_long_range(given: range) -> Dimension:
    length = given.index(given[-1]) + 1  # len() overflows
    values = given if given.step > 0 else given[::-1]
    return Quantiles(
        lambda u: values[min(int(u * length), length - 1)],
        int,
        tail=0,
        cdf=lambda x: Fraction(min(max(int(x - values[0]) // values.step + 1, 0), length), length),
    )


def _from_distribution(name: str, distribution: Any) -> Dimension:
    quantile = getattr(distribution, "ppf", None) or distribution.icdf
    try:
        median = np.asarray(quantile(0.5))
    except TypeError as error:
        raise TypeError(f"The distribution of {name!r} lacks its arguments: {error}") from error
    if median.ndim or not np.isfinite(median):
        raise ValueError(f"The distribution of {name!r} has invalid arguments: median {median}.")
    if not (hasattr(distribution, "pmf") and distribution.pmf(median) > 0):
        return Quantiles(quantile, float, cdf=distribution.cdf)
    low, high = distribution.support()
    # Freezing wraps a table of values, and may shift them.
    if hasattr(table := getattr(distribution, "dist", distribution), "xk"):
        listed = table.xk if low == table.xk[0] else table.xk + (low - table.xk[0])
        return Choices(listed[table.pk > 0].tolist(), table.pk[table.pk > 0])
    if high - low >= _MAX_LISTED_INTEGERS:
        if np.isfinite(high - low):
            return Quantiles(quantile, int, tail=1e-15, cdf=distribution.cdf)
        low, high = quantile(_TAIL), quantile(1 - _TAIL)
    if high - low >= _MAX_LISTED_INTEGERS:
        return Quantiles(quantile, int, cdf=distribution.cdf)
    values = np.arange(low, high + 1)
    with np.errstate(divide="ignore"):
        values = values[distribution.logpmf(values) > -np.inf]
    # The floor leaves every possible value a cell, however unlikely it is.
    weights = np.maximum(distribution.pmf(values), 1e-9)
    return Choices((values.astype(int) if low % 1 == 0 else values).tolist(), weights)


def _is_number(value: Any) -> bool:
    if type(value) is int:  # Long lists hold these, and the general test is slow.
        return True
    return isinstance(value, Real) and not isinstance(value, bool) and value == value
