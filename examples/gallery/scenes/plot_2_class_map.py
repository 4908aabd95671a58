"""
Map a scene
===========

A classifier of single pixels leaves scattered errors inside fields. ``SpatialVote`` lets each
pixel's neighbours outvote them, and ``ClassMapDisplay`` draws the maps.

Indian Pines is by M. Baumgardner, L. Biehl and D. Landgrebe (Purdue University), from NASA's
AVIRIS; CC BY. The ``tensorly`` package ships it.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tensorly.datasets import load_indian_pines

from sk_metaopt.hyperspectral import RandomPixelSplit, Scene, SpatialVote, standard_class_names
from sk_metaopt.plotting import ClassMapDisplay

data = load_indian_pines()
scene = Scene(data.tensor, data.ticks[0], class_names=standard_class_names("indian_pines"))
ClassMapDisplay.from_scene(scene)

# %%
# The models train on a random tenth of each class, so test pixels lie among training pixels. To
# learn how a model does on new ground, test with ``SpatialBlockSplit``.
X, y = scene.labelled_pixels()
train, test = next(RandomPixelSplit(train_size=0.1).split(X, y))
svm = make_pipeline(StandardScaler(), SVC(C=100))

_, axes = plt.subplots(1, 2, figsize=(8, 4.3), layout="constrained")
for ax, name, model in zip(axes, ["Each pixel", "Voted"], [svm, SpatialVote(svm)], strict=True):
    accuracy = model.fit(X[train], y[train]).score(X[test], y[test])
    title = f"{name}: test accuracy {accuracy:.2f}"
    ClassMapDisplay.from_estimator(model, scene, title=title, legend=False, ax=ax)
plt.show()
# sphinx_gallery_thumbnail_number = 2
