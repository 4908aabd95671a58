"""
Compare optimizers for a report
===============================

``run_experiment`` runs each optimizer on each problem with several seeds, at equal evaluations. It
needs the ``benchmarks`` extra. For a report, take a whole suite and the default 25 runs.
"""

import matplotlib.pyplot as plt

from sk_metaopt.benchmarks import classical_suite, run_experiment
from sk_metaopt.plotting import BoxPlotDisplay, ConvergenceCurveDisplay, CriticalDifferenceDisplay
from sk_metaopt.stats import report_table

problems = classical_suite([1, 3, 5, 9, 10, 11], n_dimensions=5, shifted=True)
results, history = run_experiment(
    ["iooa", "gwo", "pso", "random"], problems, n_runs=6, max_evals=1500, verbose=0
)

# %%
# The mean and standard deviation of the error, with the best in bold. "+" means that IOOA is
# significantly better than that optimizer, and "=" that the test found no difference.
report_table(results, control="IOOA", column="error")

# %%
# The median run, with the middle half of the runs shaded.
ConvergenceCurveDisplay.from_history(history)

# %%
# Where the runs ended.
BoxPlotDisplay.from_results(results)

# %%
# Mean ranks over the problems, with 1 the best. A bar joins optimizers that these results cannot
# tell apart.
CriticalDifferenceDisplay.from_results(results)
plt.show()
