"""
Describe a pixel's surroundings
===============================

``EMPFeatures`` reduces a scene's bands to principal components, and filters the first few with
disks of several radii. An *opening* removes bright objects smaller than the disk, and a *closing*
removes dark ones.

Indian Pines is by M. Baumgardner, L. Biehl and D. Landgrebe (Purdue University), from NASA's
AVIRIS; CC BY. The ``tensorly`` package ships it.
"""

import matplotlib.pyplot as plt
from tensorly.datasets import load_indian_pines

from sk_metaopt import EMPFeatures
from sk_metaopt.hyperspectral import Scene
from sk_metaopt.plotting import FalseColorDisplay

scene = Scene(load_indian_pines().tensor)
FalseColorDisplay.from_scene(scene, bands=[50, 27, 17])

# %%
# Given a whole scene, it returns an image for each feature. In a Pipeline it takes the pixels from
# ``scene.labelled_pixels()``, and returns a row for each.
features = EMPFeatures(n_components=0, n_profile_components=1, radii=(2, 6))
images = features.fit_transform(scene)

_, axes = plt.subplots(1, 5, figsize=(10, 2.4), layout="constrained")
for number, name in enumerate(features.get_feature_names_out()):
    axes[number].imshow(images[..., number], cmap="gray", vmin=images.min(), vmax=images.max())
    axes[number].set(title=name, xticks=[], yticks=[])
plt.show()
