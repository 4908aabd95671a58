"""
The chaotic maps of CF-GWO
==========================

A *chaotic map* is a fixed rule that gives an irregular sequence of numbers. ``CFGWO`` uses one in
its search, and ``ChaoticMapDisplay`` shows those that you can choose, as in
``CFGWO(chaotic_map="logistic")``.
"""

import matplotlib.pyplot as plt

from sk_metaopt.plotting import ChaoticMapDisplay

ChaoticMapDisplay.from_names()
plt.show()
