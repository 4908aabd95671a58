"""
Watch a swarm search
====================

With ``keep_positions=True``, ``minimize`` records where the population was in each iteration. Here
grey wolves search Rastrigin's function, which has many valleys.
"""

import matplotlib.pyplot as plt

from sk_metaopt import minimize
from sk_metaopt.benchmarks import classical_suite
from sk_metaopt.plotting import SwarmAnimationDisplay, SwarmHistoryDisplay

[problem] = classical_suite("rastrigin", n_dimensions=2, shifted=True)
result = minimize(
    problem, problem.bounds, optimizer="gwo", max_iter=40, keep_positions=True, random_state=0
)
print(f"Found {result.x.round(2)}; the optimum is at {problem.solution.round(2)}")

# %%
# The diversity falls as the swarm gathers in one valley.
SwarmHistoryDisplay.from_result(result)
plt.show()

# %%
# The last iteration, and the player that a notebook shows: drag its slider. From a script, call
# ``.animation_.save("swarm.gif")`` on the display.
SwarmAnimationDisplay.from_result(result, problem, max_frames=12)
