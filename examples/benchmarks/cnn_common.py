"""What the CNN benchmarks share."""

from time import perf_counter

from joblib import Parallel, delayed

from sk_metaopt.cnn import Architecture, Convolution, FullyConnected, Pooling
from sk_metaopt.datasets import fetch_fashion_mnist
from sk_metaopt.optimizers import PSO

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


def run_all(function, jobs, n_processes):
    """Yield ``function(*job)`` for each job. joblib divides the cores among the processes."""
    return Parallel(n_processes, return_as="generator")(delayed(function)(*job) for job in jobs)


def timed_fit(model, X, y):
    started = perf_counter()
    model.fit(X, y)
    return perf_counter() - started


def accuracy(model, X, y):
    return float((model.predict(X) == y).mean())
