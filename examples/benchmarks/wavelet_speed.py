"""Networks evaluated a second by the papers' method, against waveletml.

waveletml needs NumPy 1.26.0, so give this an environment of its own:

    pip install . waveletml
    python examples/benchmarks/wavelet_speed.py

Both sides train ten Morlet wavelons with sigmoid outputs on the same scaled rows, for the least
RMSE, by PSO with 30 particles, on one thread. The time is that of the whole fit. waveletml's
regressor is given one-hot targets, since its classifier offers no RMSE.
"""

import time

import numpy as np
import torch
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.preprocessing import LabelBinarizer, scale
from threadpoolctl import threadpool_limits
from waveletml import MhaWnnRegressor

from sk_metaopt import MetaheuristicWNNClassifier
from sk_metaopt.optimizers import PSO

POPULATION, ITERATIONS, REPEATS = 30, 40, 3


class CountingRegressor(MhaWnnRegressor):
    n_evals = 0

    def objective_function(self, solution=None):
        self.n_evals += 1
        return super().objective_function(solution)


def our_rate(X, y):
    model = MetaheuristicWNNClassifier(
        10, method="paper", optimizer=PSO(POPULATION), max_evals=POPULATION * (ITERATIONS + 1)
    )
    start = time.perf_counter()
    model.fit(X, y)
    return model.optimize_result_.nfev / (time.perf_counter() - start)


def their_rate(X, y):
    model = CountingRegressor(
        size_hidden=10,
        wavelet_fn="morlet",
        act_output="Sigmoid",
        optim="OriginalPSO",
        optim_params={"epoch": ITERATIONS, "pop_size": POPULATION},
        obj_name="RMSE",
        verbose=False,
    )
    targets = LabelBinarizer().fit_transform(y).astype(float)
    start = time.perf_counter()
    model.fit(X, targets)
    return model.n_evals / (time.perf_counter() - start)


torch.set_num_threads(1)
print(f"{'set':14} {'sk_metaopt':>10} {'waveletml':>10} {'ratio':>6}")
with threadpool_limits(1):
    for loader in (load_iris, load_wine, load_breast_cancer, load_digits):
        X, y = loader(return_X_y=True)
        X = scale(X)
        ours, theirs = np.median([(our_rate(X, y), their_rate(X, y)) for _ in range(REPEATS)], 0)
        print(f"{loader.__name__[5:]:14} {ours:10,.0f} {theirs:10,.0f} {ours / theirs:6.1f}")
