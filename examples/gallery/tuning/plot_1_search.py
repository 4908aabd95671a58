"""
Tune an SVM
===========

``IOOASearchCV`` is used as ``RandomizedSearchCV`` is, and ``SearchProgressDisplay`` shows how the
search went. A cross is a candidate that was stopped early, because its first folds were poor.
"""

import matplotlib.pyplot as plt
from scipy.stats import loguniform
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV
from sk_metaopt.plotting import SearchProgressDisplay

X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
space = {"C": loguniform(1e-2, 1e4), "gamma": loguniform(1e-7, 1e-2)}
search = IOOASearchCV(SVC(), space, n_iter=40, random_state=0).fit(X, y)
print(search.best_params_)
print(f"Test accuracy: {search.score(X_test, y_test):.3f}")

SearchProgressDisplay.from_search(search)
plt.show()
