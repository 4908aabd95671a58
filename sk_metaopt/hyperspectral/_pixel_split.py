"""Random splits that are drawn class by class."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state, check_scalar, column_or_1d


class RandomPixelSplit(BaseCrossValidator):
    """Train on a random share or number of each class's pixels, and test on the others.

    This is the usual protocol of the literature. Test pixels lie next to training pixels, so it
    measures how well the gaps between labels are filled, not accuracy on new ground: for that
    use :class:`SpatialBlockSplit`.

    Rare classes: a share gives at least ``min_per_class`` pixels. Neither that minimum nor a
    number takes more than half of a class, rounded up. A class of one pixel only trains; any
    other is in both parts.

    Parameters
    ----------
    n_splits : int, default=5
        The number of independent draws.
    train_size : float or int, default=0.1
        The share, or the number, of training pixels **in each class**.
    test_size : int, default=None
        The most test pixels in each class. By default all that do not train.
    min_per_class : int, default=2
        The fewest training pixels that a share gives to a class.
    random_state : int, RandomState instance or None, default=0
        With an int, every call of ``split`` gives the same splits.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import RandomPixelSplit
    >>> y = np.repeat([1, 2], [100, 6])
    >>> train, test = next(RandomPixelSplit(train_size=0.1).split(y, y))
    >>> np.bincount(y[train]).tolist()
    [0, 10, 2]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        train_size: float = 0.1,
        test_size: int | None = None,
        min_per_class: int = 2,
        random_state: Any = 0,
    ) -> None:
        self.n_splits = n_splits
        self.train_size = train_size
        self.test_size = test_size
        self.min_per_class = min_per_class
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions in ``X`` of the training and the test pixels."""
        check_scalar(self.n_splits, "n_splits", Integral, min_val=1)
        check_scalar(self.min_per_class, "min_per_class", Integral, min_val=1)
        if self.test_size is not None:
            check_scalar(self.test_size, "test_size", Integral, min_val=1)
        if y is None:
            raise ValueError(f"{type(self).__name__} draws class by class, so it needs y.")
        classes = class_indices(X, y)
        quotas = training_quotas(np.bincount(classes), self.train_size, self.min_per_class)
        rng = check_random_state(self.random_state)
        for _ in range(self.n_splits):
            beyond_quota = random_rank_in_class(classes, rng) - quotas[classes]
            test = (beyond_quota >= 0) & (beyond_quota < (self.test_size or len(classes)))
            if not test.any():
                raise ValueError("Every class has a single pixel, so none is left to test on.")
            yield np.flatnonzero(beyond_quota < 0), np.flatnonzero(test)


class FitnessSplit(RandomPixelSplit):
    """The IOOA paper's cheap ``cv``: 15 pixels of each class to train, and 15 others to validate.

    A class with fewer than 30 pixels is halved.

    Parameters
    ----------
    n_splits : int, default=1
        The number of independent draws.
    train_size, test_size : int, default=15
        The most training and validation pixels in each class.
    random_state : int, RandomState instance or None, default=42
        The default is the paper's seed.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_metaopt.hyperspectral import FitnessSplit
    >>> y = np.repeat([1, 2], [100, 6])
    >>> [np.bincount(y[part]).tolist() for part in next(FitnessSplit().split(y, y))]
    [[0, 15, 3], [0, 15, 3]]
    """

    def __init__(
        self,
        n_splits: int = 1,
        *,
        train_size: int = 15,
        test_size: int = 15,
        random_state: Any = 42,
    ) -> None:
        super().__init__(
            n_splits, train_size=train_size, test_size=test_size, random_state=random_state
        )


def class_indices(X: Any, y: Any) -> np.ndarray:
    """Number the classes from 0."""
    check_consistent_length(X, y)
    labels, classes = np.unique(column_or_1d(y), return_inverse=True)
    if labels.dtype.kind in "iuf" and not (np.abs(labels) > 0).all():
        raise ValueError(
            "y holds 0 or NaN, which mean unlabelled and are never a class. Take X and y from "
            "scene.labelled_pixels(), or number the classes from 1."
        )
    return classes


def training_quotas(sizes: np.ndarray, train_size: float, min_per_class: int) -> np.ndarray:
    """The number of training pixels for classes of the given sizes."""
    half = (sizes + 1) // 2
    if isinstance(train_size, Integral) and train_size >= 1:
        return np.minimum(int(train_size), half)
    if isinstance(train_size, Real) and 0 < train_size < 1:
        share = np.minimum(np.floor(sizes * train_size + 0.5).astype(int), sizes - 1)
        return np.maximum(share, np.minimum(min_per_class, half))
    raise ValueError(
        "train_size must be a share between 0 and 1, or a whole number of pixels for each class; "
        f"got {train_size!r}."
    )


def random_rank_in_class(classes: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """The place of each pixel in a random order of its class."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    sizes = np.bincount(classes)
    ranks = np.empty(len(classes), int)
    ranks[order] = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks
