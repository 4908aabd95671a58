"""
Trade accuracy for size
=======================

Given two metrics, a search finds the *Pareto front*: the models that no other beats in both.
``ParetoFrontDisplay`` draws it. Greater is always better, so the number of leaves is negated.
"""

import matplotlib.pyplot as plt
from scipy.stats import randint
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from sk_metaopt import IOOASearchCV
from sk_metaopt.plotting import ParetoFrontDisplay

search = IOOASearchCV(
    DecisionTreeClassifier(random_state=0),
    {"max_leaf_nodes": randint(8, 100), "min_samples_leaf": randint(1, 30)},
    scoring={"accuracy": "accuracy", "minus leaves": lambda tree, X, y: -tree.get_n_leaves()},
    search_metric=["accuracy", "minus leaves"],
    refit="accuracy",
    n_iter=30,
    cv=3,
    random_state=0,
).fit(*load_digits(return_X_y=True))

ParetoFrontDisplay.from_search(search)
plt.show()
