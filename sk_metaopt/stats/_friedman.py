"""Friedman's test and its post-hoc tests, as in Demšar (2006)."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import inf, sqrt
from typing import Any

import numpy as np
from scipy import special, stats

from sk_metaopt._extras import require
from sk_metaopt.stats._adjust import holm_adjust, outcome
from sk_metaopt.stats._tables import check_alpha, find_control, read_table


@dataclass(frozen=True)
class FriedmanResult:
    """The result of :func:`friedman`.

    Attributes
    ----------
    statistic, pvalue : float
        Friedman's chi-squared statistic, corrected for ties, and its p-value.
    iman_davenport_statistic, iman_davenport_pvalue : float
        Its less conservative F form. When every problem gives the same ranking the statistic is
        infinite, and the p-value is the exact chance of that agreement.
    mean_ranks : dict
        Each algorithm's mean rank, 1 being best, keyed by name or column number.
    ranks : ndarray of shape (n_problems, n_algorithms)
        The ranks on each problem. Tied algorithms share the mean of their places.

    Examples
    --------
    >>> from sk_metaopt.stats import friedman
    >>> result = friedman([[1, 2, 3], [1, 3, 2]] * 5)
    >>> result.mean_ranks
    {0: 1.0, 1: 2.5, 2: 2.5}
    >>> round(result.critical_difference(), 3)
    1.048
    """

    statistic: float
    pvalue: float
    iman_davenport_statistic: float
    iman_davenport_pvalue: float
    mean_ranks: dict
    ranks: np.ndarray = field(repr=False, compare=False)

    def critical_difference(self, alpha: float = 0.05, test: str = "nemenyi") -> float:
        """Return the gap in mean rank beyond which two algorithms differ significantly.

        Parameters
        ----------
        alpha : float, default=0.05
            The significance level.
        test : {"nemenyi", "bonferroni-dunn"}, default="nemenyi"
            Nemenyi compares all pairs; Bonferroni-Dunn compares one control with the others.

        Returns
        -------
        float
        """
        check_alpha(alpha)
        k = len(self.mean_ranks)
        if test == "nemenyi":
            quantile = stats.studentized_range.isf(alpha, k, inf) / sqrt(2)
        elif test == "bonferroni-dunn":
            quantile = stats.norm.isf(alpha / (2 * (k - 1)))
        else:
            raise ValueError(f"test must be 'nemenyi' or 'bonferroni-dunn', not {test!r}.")
        return float(quantile * _standard_error(self.ranks))


def friedman(
    table: Any, *, column: str = "value", greater_is_better: bool = False
) -> FriedmanResult:
    """Test whether three or more algorithms differ across problems.

    Parameters
    ----------
    table : array-like or DataFrame
        Shape (problems, algorithms), or an experiment's results with one row a run. Runs are
        reduced to their mean; on constrained problems feasibility comes first.
    column : str, default="value"
        The column of an experiment's results to compare.
    greater_is_better : bool, default=False
        Set it for scores such as accuracy.

    Returns
    -------
    FriedmanResult
        A table in which everything ties gives a statistic of 0 and a p-value of 1.

    Examples
    --------
    >>> from sk_metaopt.stats import friedman
    >>> result = friedman([[1, 2, 3], [1, 3, 2], [2, 2, 5], [0, 4, 9]])
    >>> round(result.statistic, 3), round(result.pvalue, 3)
    (5.733, 0.057)
    """
    scores = read_table(table, column, greater_is_better)
    n, k = scores.values.shape
    if k < 3 or n < 2:
        raise ValueError(
            f"Friedman's test needs at least 3 algorithms (columns) and 2 problems (rows), but got "
            f"{k} and {n}. Use signed_rank for two algorithms, and rank_sum for one problem."
        )
    ranks = stats.rankdata(scores.values, axis=1)
    mean_ranks = dict(zip(scores.algorithms, ranks.mean(axis=0).tolist(), strict=True))
    if (ranks == ranks[:, :1]).all():
        return FriedmanResult(0.0, 1.0, 0.0, 1.0, mean_ranks, ranks)
    statistic, pvalue = stats.friedmanchisquare(*ranks.T)
    if (ranks == ranks[0]).all():
        ties = np.unique(ranks[0], return_counts=True)[1]
        log_orderings = special.gammaln(k + 1) - special.gammaln(ties + 1).sum()
        f_statistic, f_pvalue = inf, np.exp(-(n - 1) * log_orderings)
    else:
        f_statistic = (n - 1) * statistic / (n * (k - 1) - statistic)
        f_pvalue = stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1))
    return FriedmanResult(
        float(statistic), float(pvalue), float(f_statistic), float(f_pvalue), mean_ranks, ranks
    )


def holm(
    table: Any,
    control: Hashable,
    *,
    alpha: float = 0.05,
    column: str = "value",
    greater_is_better: bool = False,
) -> Any:
    """Compare a control's Friedman rank with each other algorithm's, by Holm's procedure.

    Parameters
    ----------
    table : array-like or DataFrame
        As for :func:`friedman`.
    control : str or int
        The algorithm that the others are compared with: a name, or an array's column number.
    alpha : float, default=0.05
        The chance of any false finding among the comparisons.
    column, greater_is_better
        As for :func:`friedman`.

    Returns
    -------
    DataFrame
        One row a rival, most different first: ``mean_rank``, ``z`` (positive when the control
        ranks better), the two-sided ``pvalue``, ``adjusted_pvalue``, and the control's
        ``outcome``: "win", "tie" or "loss".

    Examples
    --------
    >>> from sk_metaopt.stats import holm
    >>> holm([[1, 2, 3], [2, 1, 3]] * 5, control=0)["outcome"].to_dict()
    {2: 'win', 1: 'tie'}
    """
    result = friedman(table, column=column, greater_is_better=greater_is_better)
    return _against_control(result, control, alpha, holm_adjust)


def bonferroni_dunn(
    table: Any,
    control: Hashable,
    *,
    alpha: float = 0.05,
    column: str = "value",
    greater_is_better: bool = False,
) -> Any:
    """Compare a control's Friedman rank with each other algorithm's, by Bonferroni-Dunn.

    It finds no more than :func:`holm`, but has one critical difference for all rivals: see
    :meth:`FriedmanResult.critical_difference`.

    Parameters
    ----------
    table, control, alpha, column, greater_is_better
        As for :func:`holm`.

    Returns
    -------
    DataFrame
        As from :func:`holm`.

    Examples
    --------
    >>> from sk_metaopt.stats import bonferroni_dunn
    >>> bonferroni_dunn([[1, 2, 3], [2, 1, 3]] * 5, control=2)["outcome"].to_dict()
    {0: 'loss', 1: 'loss'}
    """
    result = friedman(table, column=column, greater_is_better=greater_is_better)
    return _against_control(result, control, alpha, lambda p: np.minimum(p * len(p), 1))


def _standard_error(ranks: np.ndarray) -> float:
    n, k = ranks.shape
    return sqrt(k * (k + 1) / (6 * n))


def _against_control(
    result: FriedmanResult,
    control: Hashable,
    alpha: float,
    adjust: Callable[[np.ndarray], np.ndarray],
) -> Any:
    check_alpha(alpha)
    pandas = require("pandas", "benchmarks")
    rivals = dict(result.mean_ranks)
    control_rank = rivals.pop(list(rivals)[find_control(control, list(rivals))])
    mean_ranks = np.array(list(rivals.values()))
    z = (mean_ranks - control_rank) / _standard_error(result.ranks)
    pvalues = 2 * stats.norm.sf(abs(z))
    adjusted = adjust(pvalues)
    columns = {
        "mean_rank": mean_ranks,
        "z": z,
        "pvalue": pvalues,
        "adjusted_pvalue": adjusted,
        "outcome": [outcome(*pair, alpha) for pair in zip(z, adjusted, strict=True)],
    }
    frame = pandas.DataFrame(columns, index=pandas.Index(list(rivals), name="optimizer"))
    return frame.sort_values("pvalue", kind="stable")
