import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.stats import uniform
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends itself SIGINT")
cloudpickle.register_pickle_by_value(sys.modules[__name__])
X, y = load_iris(return_X_y=True)


class Sleeper(BaseEstimator):
    def __init__(self, seconds=0.0, swallows=False):
        self.seconds, self.swallows = seconds, swallows

    def fit(self, X, y):
        with suppress(BaseException if self.swallows else ()):
            time.sleep(self.seconds)
        return self

    def score(self, X, y):
        return self.seconds


@pytest.fixture(autouse=True, scope="module")
def pythons_handler():
    """A job in a shell's background starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@contextmanager
def ctrl_c(delay):
    """Yield a callback whose first call presses Ctrl-C ``delay`` seconds later."""
    main = threading.main_thread().ident
    timer = threading.Timer(delay, signal.pthread_kill, [main, signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            yield lambda progress: timer.start() if timer.ident is None else None
    finally:
        timer.cancel()


ENDLESS_MLP = MLPClassifier(2, max_iter=10**5, n_iter_no_change=10**5)
SLOW = {
    "python": (Sleeper(20), None, "loky"),
    "processes": (Sleeper(20), 2, "loky"),
    "threads": (Sleeper(2), 2, "threading"),
    "a bare except": (Sleeper(20, swallows=True), None, "loky"),
    "an MLP": (ENDLESS_MLP, None, "loky"),
    "many MLPs": (BaggingClassifier(ENDLESS_MLP), None, "loky"),
}


@pytest.mark.parametrize("inside", SLOW)
def test_ctrl_c_keeps_the_best_so_far_and_never_scores_the_broken_fit(inside, tmp_path):
    slow, n_jobs, backend = SLOW[inside]
    quick = GaussianNB()
    search = IOOASearchCV(
        Pipeline([("model", quick)]), {"model": [quick, slow]}, cv=2, n_jobs=n_jobs
    )
    with ctrl_c(0.3) as press, parallel_config(backend=backend):
        search.set_params(callback=press).fit(X, y)
    assert search.stop_reason_ == "interrupted"
    assert search.trials_["params"] == search.cv_results_["params"] == [search.best_params_]
    assert search.best_params_ == {"model": quick}
    assert search.best_score_ > 0.9
    with pytest.raises(NotFittedError):
        search.predict(X)
    assert (search.refit_best(X, y).predict(X) == GaussianNB().fit(X, y).predict(X)).all()


def test_ctrl_c_does_not_wait_for_an_svm():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(400, 2)), rng.integers(2, size=400)
    search = IOOASearchCV(SVC(kernel="linear", C=1e9), {"max_iter": [1, 1_500_000]}, cv=2)
    before = set(threading.enumerate())
    with ctrl_c(0.1) as press, pytest.warns(match="terminated early"):
        search.set_params(callback=press).fit(*noise)
    [solver] = [thread for thread in set(threading.enumerate()) - before if thread.daemon]
    assert search.best_params_ == {"max_iter": 1}
    while solver.ident in sys._current_frames():
        time.sleep(0.05)


def test_ctrl_c_in_the_refit_leaves_no_half_trained_model():
    search = IOOASearchCV(Sleeper(swallows=True), {"seconds": [0.5]}, cv=2)
    with ctrl_c(0.2) as press:
        search.set_params(callback=press).fit(X, y)
    assert search.best_params_ == {"seconds": 0.5}
    assert not hasattr(search, "best_estimator_")


def test_ctrl_c_before_any_result():
    search = IOOASearchCV(Sleeper(), {"seconds": [20]})
    with ctrl_c(0.5) as press:
        press(None)
        search.fit(X, y)
    assert search.trials_["params"] == []
    with pytest.raises(NotFittedError, match="no best candidate yet"):
        search.refit_best(X, y)


@given(delay=st.floats(0, 0.03))
def test_ctrl_c_at_any_moment_leaves_consistent_results(delay):
    search = IOOASearchCV(Sleeper(), {"seconds": uniform(0, 1e-6)}, n_iter=10**5, racing=False)
    with ctrl_c(delay) as press:
        search.set_params(callback=press).fit(X, y)
    complete = search.trials_["status"] == "complete"
    assert "running" not in search.trials_["status"]
    assert search.best_score_ == search.trials_["mean_test_score"][complete].max()
    assert search.best_score_ == pytest.approx(search.best_params_["seconds"])
