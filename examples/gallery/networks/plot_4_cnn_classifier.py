"""
Train a network that you already have
=====================================

``CNNClassifier`` trains one architecture, such as the winner of an earlier search. It needs the
``cnn`` extra. Each layer is written as an *address*, which ``ArchitectureDisplay`` shows in
brackets.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sk_metaopt.cnn import CNNClassifier
from sk_metaopt.plotting import ArchitectureDisplay

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)
model = CNNClassifier("4.60 18.128 24.9", max_epochs=10, random_state=0).fit(X, y)
ArchitectureDisplay(model.architecture_).plot()

# %%
# Test images, with their predicted labels.
_, axes = plt.subplots(2, 6, figsize=(7, 3), layout="constrained")
for ax, image, label in zip(axes.flat, X_test[:12], model.predict(X_test[:12]), strict=True):
    ax.imshow(image, cmap="gray_r")
    ax.set(title=label, xticks=[], yticks=[])
plt.show()
# sphinx_gallery_thumbnail_number = 2
