"""
Classify with a wavelet network
===============================

``MetaheuristicWNNClassifier`` is a small neural network that needs no scaling and no settings.
``LossCurveDisplay`` shows its training.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay

from sk_metaopt import MetaheuristicWNNClassifier
from sk_metaopt.plotting import LossCurveDisplay

X, y = make_moons(300, noise=0.25, random_state=0)
model = MetaheuristicWNNClassifier(random_state=0).fit(X, y)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
DecisionBoundaryDisplay.from_estimator(model, X, eps=0.3, cmap="RdBu", alpha=0.5, ax=left)
left.scatter(*X.T, c=y, cmap="RdBu", s=18, edgecolors="white", linewidths=0.5)
left.set_title("Probability of the blue class")
LossCurveDisplay.from_estimator(model, ax=right)
plt.show()
