"""Quick rankings of columns, which tell a search for a subset where to start."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor

from sk_metaopt._compat import take

_MAX_ROWS = 2000
_MAX_VALUES = 4_000_000
_MAX_FORWARD_STEPS = 100


def rank_columns(X: Any, y: Any, classes: bool, n_wanted: int) -> list[np.ndarray]:
    """Orders by a forest's importance, by forward regression and by correlation; best first."""
    if y is None:
        return []
    n_rows = max(50, min(_MAX_ROWS, _MAX_VALUES // X.shape[1]))
    rows = np.random.default_rng(0).permutation(X.shape[0])[:n_rows]
    # Ranks make text, missing values, outliers and units harmless.
    columns, targets = _ranks(take(X, rows)), _ranks(take(y, rows))
    if classes and targets.shape[1] == 1:
        labels, counts = np.unique(targets, return_counts=True)
        targets = (targets == labels[np.argsort(-counts)[:30]]).astype(float)
    columns, targets = _standardised(columns), _standardised(targets)
    correlation = ((columns.T @ targets) ** 2).sum(axis=1)
    forest = ExtraTreesRegressor(
        30, max_features=min(0.3, 100 / X.shape[1]), min_samples_leaf=3, random_state=0
    )
    importance = forest.fit(columns, np.squeeze(targets)).feature_importances_
    by_correlation = np.argsort(-correlation, kind="stable")
    first = _forward(columns, targets, min(n_wanted, _MAX_FORWARD_STEPS, len(rows) // 3))
    by_regression = np.r_[first, by_correlation[~np.isin(by_correlation, first)]].astype(int)
    return [np.argsort(-importance, kind="stable"), by_regression, by_correlation]


def _forward(columns: np.ndarray, targets: np.ndarray, n_steps: int) -> list[int]:
    """Each next column explains the most of what those before it leave unexplained."""
    chosen: list[int] = []
    basis = np.empty((0, len(columns)))
    products, lengths = columns.T @ targets, (columns**2).sum(axis=0)
    while len(chosen) < n_steps and (independent := lengths > 1e-6).any():
        gains = np.where(independent, (products**2).sum(axis=1) / lengths.clip(1e-6), -1)
        chosen.append(best := int(gains.argmax()))
        direction = columns[:, best] - (basis @ columns[:, best]) @ basis
        direction /= np.linalg.norm(direction)
        basis, overlaps = np.vstack([basis, direction]), direction @ columns
        products -= np.outer(overlaps, direction @ targets)
        lengths -= overlaps**2
    return chosen


def _ranks(table: Any) -> np.ndarray:
    values = table.toarray() if sparse.issparse(table) else np.asarray(table)
    if values.dtype.names:  # a survival target, for example
        values = np.array(values.tolist())
    columns = values.reshape(len(values), -1).T
    return rankdata([_numbers(column) for column in columns], axis=1).T


def _numbers(column: np.ndarray) -> np.ndarray:
    try:
        return np.nan_to_num(column.astype(float), nan=-np.inf)
    except (TypeError, ValueError):
        return np.unique([str(value) for value in column], return_inverse=True)[1]


def _standardised(table: np.ndarray) -> np.ndarray:
    centred = table - table.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0).clip(1e-12)
