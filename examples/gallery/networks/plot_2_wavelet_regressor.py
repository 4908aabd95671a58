"""
Learn from a table with gaps and text
=====================================

``MetaheuristicWNNRegressor`` takes a data frame as it comes. ``FeatureResponseDisplay`` shows the
mean prediction as one column changes: here a step in the price at an area of 120, and a dear town.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sk_metaopt import MetaheuristicWNNRegressor
from sk_metaopt.plotting import FeatureResponseDisplay

rng = np.random.default_rng(0)
homes = pd.DataFrame(
    {"area": rng.uniform(30, 200, 2000), "town": rng.choice(["Ayr", "Bath", "Cork"], 2000)}
)
price = 3 * homes["area"] + 80 * (homes["area"] > 120) + 100 * (homes["town"] == "Bath")
homes.loc[::20, "area"] = np.nan

model = MetaheuristicWNNRegressor(random_state=0).fit(homes, price)
FeatureResponseDisplay.from_estimator(model, homes)
plt.show()
