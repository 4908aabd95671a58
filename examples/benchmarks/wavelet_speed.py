"""Networks evaluated a second by the papers' method, against waveletml.

waveletml needs NumPy 1.26.0, so give this an environment of its own:

    pip install . waveletml
    python examples/benchmarks/wavelet_speed.py

Both sides train ten Morlet wavelons with sigmoid outputs on the same scaled rows, by PSO with 30
particles, on one thread. The time is that of the whole fit. waveletml's classifier offers no RMSE
and maximises accuracy, so its regressor is also timed, minimising the RMSE of one-hot targets.
"""

import time

import numpy as np
import torch
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.preprocessing import LabelBinarizer, scale
from threadpoolctl import threadpool_limits
from waveletml import MhaWnnClassifier, MhaWnnRegressor

from sk_metaopt import MetaheuristicWNNClassifier
from sk_metaopt.optimizers import PSO

POPULATION, ITERATIONS, REPEATS = 30, 40, 3


def our_rate(X, y):
    model = MetaheuristicWNNClassifier(
        10, method="paper", optimizer=PSO(POPULATION), max_evals=POPULATION * (ITERATIONS + 1)
    )
    start = time.perf_counter()
    model.fit(X, y)
    return model.optimize_result_.nfev / (time.perf_counter() - start)


def their_rate(X, y, estimator, objective):
    class Counting(estimator):
        n_evals = 0

        def objective_function(self, solution=None):
            self.n_evals += 1
            return super().objective_function(solution)

    model = Counting(
        size_hidden=10,
        wavelet_fn="morlet",
        act_output="Sigmoid",
        optim="OriginalPSO",
        optim_params={"epoch": ITERATIONS, "pop_size": POPULATION},
        obj_name=objective,
        verbose=False,
    )
    start = time.perf_counter()
    model.fit(X, y)
    return model.n_evals / (time.perf_counter() - start)


def rates(X, y):
    one_hot = LabelBinarizer().fit_transform(y).astype(float)
    return (
        our_rate(X, y),
        their_rate(X, y, MhaWnnClassifier, "AS"),
        their_rate(X, one_hot, MhaWnnRegressor, "RMSE"),
    )


torch.set_num_threads(1)
print(f"{'set':14} {'sk_metaopt':>10} {'their classifier':>18} {'their regressor':>18}")
with threadpool_limits(1):
    for loader in (load_iris, load_wine, load_breast_cancer, load_digits):
        X, y = loader(return_X_y=True)
        ours, *theirs = np.median([rates(scale(X), y) for _ in range(REPEATS)], axis=0)
        cells = [f"{rate:,.0f} ({ours / rate:.1f}x)".rjust(18) for rate in theirs]
        print(f"{loader.__name__[5:]:14} {ours:10,.0f}", *cells)
