"""
Search for a convolutional network
==================================

``SwarmArchitectureSearchCNN`` trains many networks briefly, and the best ones for longer. It needs
the ``cnn`` extra. For real work, set only ``max_time``: the winner is then enlarged, and trained
until the time is up.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sk_metaopt import SwarmArchitectureSearchCNN
from sk_metaopt.plotting import (
    ArchitectureConvergenceDisplay,
    ArchitectureDisplay,
    ArchitectureSizeDisplay,
)

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images, digits.target, random_state=0)
search = SwarmArchitectureSearchCNN(n_iter=8, final_epochs=3, max_parameters=20_000, random_state=0)
print(f"Balanced test accuracy: {search.fit(X, y).score(X_test, y_test):.3f}")

# %%
# The networks in the order of their training.
ArchitectureConvergenceDisplay.from_search(search)

# %%
# The same networks by size.
ArchitectureSizeDisplay.from_search(search)

# %%
# The winner's layers.
ArchitectureDisplay.from_search(search)
plt.show()
