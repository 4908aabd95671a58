"""How long Ctrl-C takes to end a search, and what a checkpoint costs. It needs a POSIX system.

python examples/benchmarks/resume_after_interrupt.py
"""

import os
import signal
import tempfile
import threading
import time
import warnings
from contextlib import suppress

import numpy as np
from scipy.stats import loguniform
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV

rng = np.random.default_rng(0)
X, y = rng.normal(size=(400, 2)), rng.integers(2, size=400)


def seconds_to_stop(endless, n_jobs):
    pressed = []

    def press():
        pressed.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    search = IOOASearchCV(
        Pipeline([("model", GaussianNB())]),
        {"model": [GaussianNB(), endless]},
        callback=lambda progress: threading.Timer(0.5, press).start(),
        n_jobs=n_jobs,
    )
    with suppress(KeyboardInterrupt):
        search.fit(X, y)
    assert search.stop_reason_ == "interrupted" and search.best_params_
    return time.perf_counter() - pressed[0]


def seconds_to_search(checkpoint):
    space = {"var_smoothing": loguniform(1e-9, 1)}
    search = IOOASearchCV(GaussianNB(), space, racing=False, checkpoint=checkpoint, random_state=0)
    started = time.perf_counter()
    search.fit(X, y)
    return time.perf_counter() - started


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        seconds_to_search(None)
        for name, path in [("no checkpoint", None), ("checkpoint", folder), ("resumed", folder)]:
            print(f"500 fits, {name}: {seconds_to_search(path):.2f} s")
    mlp = MLPClassifier(max_iter=10**6, n_iter_no_change=10**6)
    for endless in (mlp, SVC(kernel="linear", C=1e9)):
        for n_jobs in (2, None):
            seconds = seconds_to_stop(endless, n_jobs)
            print(f"Ctrl-C in {type(endless).__name__}, n_jobs={n_jobs}: {seconds:.3f} s")


if __name__ == "__main__":
    main()
