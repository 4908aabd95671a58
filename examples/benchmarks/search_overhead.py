"""What the search itself costs: whole grids, two workers, many free candidates, and memory."""

import argparse
import gc
import time
import tracemalloc

import numpy as np
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from sk_metaopt import IOOASearchCV

IDLE_SPACE = {
    "a": uniform(0, 1),
    "b": loguniform(1e-3, 1e3),
    "c": randint(0, 100),
    "d": ["x", "y", "z"],
}


class Idle(BaseEstimator):
    """Learns nothing. Its score still has a peak and varies by fold, as a real one would."""

    def __init__(self, a=0.5, b=1.0, c=0, d="x"):
        self.a, self.b, self.c, self.d = a, b, c, d

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def score(self, X, y=None):
        distance = (self.a - 0.3) ** 2 + (np.log10(self.b) / 6) ** 2 + (self.c / 100 - 0.6) ** 2
        return -distance - 0.1 * (self.d != "y") + 0.05 * np.sin(1e3 * self.a * X[0, 0])


class Shift(TransformerMixin, BaseEstimator):
    """A transformer that costs next to nothing and whose output takes real memory."""

    def __init__(self, by=0.0):
        self.by = by

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def transform(self, X):
        return X + self.by


def time_fits(searches, X, y, repeats):
    """Median seconds of each search. They take turns, so that drift in speed hits all alike."""
    seconds = np.empty((repeats, len(searches)))
    for repeat in range(repeats):
        for index, search in enumerate(searches):
            start = time.perf_counter()
            search.fit(X, y)
            seconds[repeat, index] = time.perf_counter() - start
    return np.median(seconds, axis=0)


def print_header(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def grids(options):
    X, y = load_digits(return_X_y=True)
    digits = X[:600] / 16, y[:600]
    cases = {
        "k-NN on iris, tiny fits": (
            KNeighborsClassifier(),
            {"n_neighbors": list(range(1, 21)), "weights": ["uniform", "distance"]},
            load_iris(return_X_y=True),
        ),
        "SVC on digits, nothing to share": (
            SVC(),
            {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]},
            digits,
        ),
        "Random forest, three sizes": (
            RandomForestClassifier(random_state=0),
            {"n_estimators": [10, 20, 40], "max_depth": [4, None]},
            digits,
        ),
        "Kernel PCA then ridge, preprocessing dominates": (
            make_pipeline(KernelPCA(40, kernel="rbf", random_state=0), RidgeClassifier()),
            {"kernelpca__gamma": [0.01, 0.1], "ridgeclassifier__alpha": np.logspace(-4, 3, 8)},
            digits,
        ),
    }
    print_header("Whole grid", "GridSearchCV, s", "Ours, s", "Speed-up", "Same scores")
    for title, (estimator, grid, (X, y)) in cases.items():
        clone(estimator).fit(X, y)
        peer = GridSearchCV(estimator, grid)
        ours = IOOASearchCV(estimator, grid, n_iter=len(ParameterGrid(grid)))
        theirs, mine = time_fits([peer, ours], X, y, options.repeats)
        same = np.array_equal(*(search.cv_results_["mean_test_score"] for search in (peer, ours)))
        print(f"| {title} | {theirs:.2f} | {mine:.2f} | {theirs / mine:.2f} | {same} |", flush=True)


def workers(options):
    X, y = load_digits(return_X_y=True)
    forest = RandomForestClassifier(100, random_state=0)
    space = {"max_features": uniform(0.05, 0.15), "min_samples_leaf": randint(1, 10)}
    n_iter = max(4, round(40 * options.scale))
    one, two = (
        IOOASearchCV(forest, space, n_iter=n_iter, refit=False, n_jobs=n_jobs, random_state=0)
        for n_jobs in (1, 2)
    )
    (cold,) = time_fits([two], X, y, 1)
    serial, warm = time_fits([one, two], X, y, options.repeats)
    per_fit = np.sum(one.trials_["fit_time"]) / np.sum(one.trials_["n_splits"])
    same = one.trials_["params"] == two.trials_["params"]
    print_header(
        f"Fits of {per_fit:.2f} s", "n_jobs=1, s", "n_jobs=2, s", "Speed-up", "Same search"
    )
    for title, seconds in [("First search, starting workers", cold), ("Later searches", warm)]:
        print(f"| {title} | {serial:.1f} | {seconds:.1f} | {serial / seconds:.2f} | {same} |")


def idle(options):
    X, y = load_iris(return_X_y=True)
    print_header("Free candidates", "RandomizedSearchCV, s", "Ours, s", "Ratio", "Ours, ms each")
    for size in (500, 1500, 5000):
        n_iter = round(size * options.scale)
        searches = [
            search(Idle(), IDLE_SPACE, n_iter=n_iter, random_state=0)
            for search in (RandomizedSearchCV, IOOASearchCV)
        ]
        theirs, mine = time_fits(searches, X, y, options.repeats)
        each = 1000 * mine / len(searches[1].trials_["params"])
        print(f"| {n_iter} | {theirs:.2f} | {mine:.2f} | {mine / theirs:.2f} | {each:.2f} |")


def memory(options):
    """Traced memory, where every candidate also has a new Pipeline prefix that could be kept."""
    X = np.random.default_rng(0).normal(size=(1000, 50))
    cases = {
        "Bare estimator": (Idle(), IDLE_SPACE),
        f"New prefix each time, {X.nbytes / 1e6:.1f} MB a fold": (
            make_pipeline(Shift(), Idle()),
            {"shift__by": uniform(0, 1)} | {f"idle__{k}": v for k, v in IDLE_SPACE.items()},
        ),
    }
    print_header("Memory", "Candidates", "Peak, MB", "Kept after fit, MB", "Kept, kB each")
    for title, (estimator, space) in cases.items():
        for size in (1000, 5000):
            n_iter = round(size * options.scale)
            search = IOOASearchCV(estimator, space, n_iter=n_iter, refit=False, random_state=0)
            tracemalloc.start()
            search.fit(X)
            gc.collect()
            kept, peak = (count / 1e6 for count in tracemalloc.get_traced_memory())
            tracemalloc.stop()
            print(f"| {title} | {n_iter} | {peak:.1f} | {kept:.1f} | {1000 * kept / n_iter:.2f} |")


PARTS = {"grids": grids, "workers": workers, "idle": idle, "memory": memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3, help="timings are medians of this many")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the candidate counts")
    options = parser.parse_args()
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options)


if __name__ == "__main__":
    main()
