"""
Tune with another optimizer
===========================

``MetaheuristicSearchCV`` takes any optimizer. With ``racing=False, surrogate=None`` every point
that the optimizer proposes is fitted on every fold, so you see the optimizer alone. One run of each
does not rank them: ``TuningProblem`` repeats this with many seeds.
"""

import matplotlib.pyplot as plt
from scipy.stats import loguniform
from sklearn.datasets import load_wine
from sklearn.svm import SVC

from sk_metaopt import MetaheuristicSearchCV
from sk_metaopt.plotting import SearchProgressDisplay

X, y = load_wine(return_X_y=True)
space = {"C": loguniform(1e-1, 1e5), "gamma": loguniform(1e-8, 1)}
search = MetaheuristicSearchCV(
    SVC(), space, n_iter=40, cv=3, racing=False, surrogate=None, random_state=0
)

_, axes = plt.subplots(1, 2, figsize=(8, 4), sharey=True, layout="constrained")
for ax, optimizer in zip(axes, ["gwo", "random"], strict=True):
    search.set_params(optimizer=optimizer).fit(X, y)
    SearchProgressDisplay.from_search(search, min_score=0, ax=ax)
    ax.set_title(optimizer)
plt.show()
