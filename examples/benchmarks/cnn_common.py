"""What the CNN benchmarks share."""

from time import perf_counter

import numpy as np
from joblib import Parallel, delayed

from sk_metaopt.cnn import Architecture, Convolution, FullyConnected, Pooling
from sk_metaopt.datasets import (
    fetch_fashion_mnist,
    fetch_mnist,
    make_convex_shapes,
    make_digit_variation,
    make_rectangles,
)
from sk_metaopt.optimizers import PSO

DIGIT_VARIATIONS = {
    "MB": {},
    "MRD": {"rotate": True},
    "MRB": {"background": "random"},
    "MBI": {"background": "image"},
    "MRDBI": {"rotate": True, "background": "image"},
}
SETS = ["Fashion", "MNIST", *DIGIT_VARIATIONS, "RI", "CS"]
TWO_CONVOLUTIONS = Architecture(
    [
        Convolution(3, 32),
        Pooling(),
        Convolution(3, 64),
        Pooling(),
        FullyConnected(128),
        FullyConnected(10),
    ],
    image_shape=(28, 28),
)


def ippso(population_size=None):
    """PSO with the coefficients of Wang et al.'s IPPSO."""
    return PSO(
        population_size,
        initial_inertia=0.7298,
        final_inertia=0.7298,
        cognitive=1.49618,
        social=1.49618,
        max_velocity=0.1,
    )


def fashion_mnist(folder):
    """X_train, y_train, X_test, y_test."""
    train, test = (fetch_fashion_mnist(part, folder=folder) for part in ("train", "test"))
    return train.images, train.target, test.images, test.target


def load_set(name, mnist=None, fashion=None, quick=False):
    """X_train, y_train, X_test, y_test of one of the CF-GWO paper's sets."""
    n_train, n_test = 8000 if name == "CS" else 12_000, 50_000
    if quick:
        n_train = n_test = 1200
    if name == "RI":
        X, y = make_rectangles(n_train + n_test, textured=True, random_state=0)
    elif name == "CS":
        X, y = make_convex_shapes(n_train + n_test, random_state=0)
    elif name == "Fashion":
        return [part[: n_train if quick else None] for part in fashion_mnist(fashion)]
    else:
        train, test = (
            fetch_mnist(subset, folder=mnist, return_X_y=True) for subset in ("train", "test")
        )
        if name == "MNIST":
            return [part[: n_train if quick else None] for part in (*train, *test)]
        X, y = (np.concatenate(pair)[: n_train + n_test] for pair in zip(train, test, strict=True))
        X = make_digit_variation(X, **DIGIT_VARIATIONS[name], random_state=0)
    return X[:n_train], y[:n_train], X[n_train:], y[n_train:]


def run_all(function, jobs, n_processes):
    """Yield ``function(*job)`` for each job. joblib divides the cores among the processes."""
    return Parallel(n_processes, return_as="generator")(delayed(function)(*job) for job in jobs)


def timed_fit(model, X, y):
    started = perf_counter()
    model.fit(X, y)
    return perf_counter() - started


def accuracy(model, X, y):
    return float((model.predict(X) == y).mean())
