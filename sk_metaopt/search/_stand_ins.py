"""Estimators that hand a scorer the predictions that they were given."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class RegressorStandIn(RegressorMixin, BaseEstimator):
    def __init__(self, output: np.ndarray) -> None:
        self.output = output

    def predict(self, X: Any) -> np.ndarray:
        return self.output


class ClassifierStandIn(ClassifierMixin, BaseEstimator):
    """``output`` has a column for each class, or is the chance of the second of two."""

    def __init__(self, output: np.ndarray, classes: np.ndarray) -> None:
        self.output = np.c_[1 - output, output] if output.ndim == 1 else output
        self.classes = self.classes_ = classes

    def predict(self, X: Any) -> np.ndarray:
        return self.classes[self.output.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.output


class DecidingStandIn(ClassifierStandIn):
    def decision_function(self, X: Any) -> np.ndarray:
        return np.diff(self.output).ravel() if len(self.classes) == 2 else self.output
