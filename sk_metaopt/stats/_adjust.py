"""Control of the error rate over several comparisons."""

import numpy as np
from numpy.typing import ArrayLike


def holm_adjust(pvalues: ArrayLike) -> np.ndarray:
    """Return the smallest alpha at which Holm's step-down procedure rejects each hypothesis."""
    pvalues = np.asarray(pvalues, dtype=float)
    order = np.argsort(pvalues)
    adjusted = np.empty_like(pvalues)
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return np.minimum(adjusted, 1)


def outcome(advantage: float, pvalue: float, alpha: float) -> str:
    """Name the result for the control, whose `advantage` is positive when it is ahead."""
    if pvalue >= alpha or advantage == 0:
        return "tie"
    return "win" if advantage > 0 else "loss"
