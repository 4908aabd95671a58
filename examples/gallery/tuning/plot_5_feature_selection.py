"""
Choose the columns that matter
==============================

``MetaheuristicFeatureSelector`` looks for the columns on which an estimator cross-validates best.
Here the columns are the 64 pixels of a digit, and it may keep 16.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sk_metaopt import MetaheuristicFeatureSelector

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
selector = MetaheuristicFeatureSelector(
    RidgeClassifier(), max_features=16, n_iter=40, cv=3, random_state=0
)
model = make_pipeline(selector, RidgeClassifier()).fit(X, y)
print(f"Test accuracy with {selector.n_features_} pixels: {model.score(X_test, y_test):.3f}")
print(f"With all 64: {RidgeClassifier().fit(X, y).score(X_test, y_test):.3f}")

rows, columns = np.nonzero(selector.get_support().reshape(8, 8))
_, ax = plt.subplots(figsize=(4.5, 4.5), layout="constrained")
ax.imshow(X.mean(axis=0).reshape(8, 8), cmap="gray_r")
ax.scatter(columns, rows, s=200, color="C1")
ax.set(title="The chosen pixels, on the mean digit", xticks=[], yticks=[])
plt.show()
