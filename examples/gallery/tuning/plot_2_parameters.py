"""
See which parameters matter
===========================

Three displays read a fitted search. They tell you which ranges to widen, and which parameters to
leave alone next time.
"""

import matplotlib.pyplot as plt
from scipy.stats import randint, uniform
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from sk_metaopt import IOOASearchCV
from sk_metaopt.plotting import (
    ParameterImportanceDisplay,
    ParameterMapDisplay,
    ParameterScoreDisplay,
)
from sk_metaopt.search import logint

X, y = make_friedman1(1000, noise=1, random_state=0)
space = {
    "max_depth": randint(3, 15),
    "min_samples_leaf": logint(1, 100),
    "max_features": uniform(0.3, 0.7),
}
tree = DecisionTreeRegressor(random_state=0)
search = IOOASearchCV(tree, space, scoring="r2", n_iter=60, random_state=0).fit(X, y)

# %%
# Each candidate's score against each parameter. A best value at the edge of a panel asks for a
# wider range.
ParameterScoreDisplay.from_search(search)

# %%
# How much of the variation in score each parameter explains.
ParameterImportanceDisplay.from_search(search)

# %%
# Two parameters together. A blank cell was never tried.
ParameterMapDisplay.from_search(search)
plt.show()
# sphinx_gallery_thumbnail_number = 3
