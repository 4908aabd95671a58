"""Our search and its variants, as search_race.py runs them.

"ours" is the default. After a colon come settings, as in "ours:optimizer=random,n_jobs=2", the
word "unrecognised", which hides the estimator in a class of the user's own, or levers to take
away, such as "no-starts". The search has no switches for those, so they are patched out.
"""

import ast
import time
from contextlib import ExitStack, suppress
from unittest.mock import patch

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from sk_metaopt import IOOASearchCV, MetaheuristicSearchCV

LEVERS = {
    "no-starts": {"_savings.Savings.starts": lambda *_: []},
    "no-free-size": {"_spaces.sized.SizedSpace.has_sizes": lambda _: False},
    "no-sketches": {"_savings._sketches": lambda *_: None},
    "no-subsamples": {
        "_schedulers.previews.Previews.are_trusted": False,
        "_savings._MOST_SKETCH_ROWS": np.inf,
    },
    "no-cost": {"_schedulers.costs.Costs.matter": False},
    "no-sharing": {"_evaluators.folds.use_twins": lambda _: None},
}


def delegated(method):
    def call(self, X):
        return getattr(self.inner_, method)(X)

    call.__name__ = method
    return available_if(lambda self: hasattr(getattr(self, "inner_", self.inner), method))(call)


class Unrecognised(BaseEstimator):
    predict = delegated("predict")
    predict_proba = delegated("predict_proba")
    decision_function = delegated("decision_function")

    def __init__(self, inner):
        self.inner = inner

    def __sklearn_tags__(self):
        return get_tags(self.inner)

    def fit(self, X, y):
        self.inner_ = clone(self.inner).fit(X, y)
        self.classes_ = getattr(self.inner_, "classes_", None)
        return self


def run_ours(name, run):
    """Report the search's candidates to ``run``, and return the seconds that ``fit`` took."""
    estimator, space, words = run.task.estimator, run.task.space, name.partition(":")[2].split(",")
    settings = {"n_iter": None, "max_time": run.seconds}
    for key, value in (word.split("=") for word in words if "=" in word):
        settings[key] = value
        with suppress(ValueError, SyntaxError):  # a bare word stays a string
            settings[key] = ast.literal_eval(value)
    if "unrecognised" in words:
        estimator = Unrecognised(estimator)
        space = [{f"inner__{k}": v for k, v in one.items()} for one in run.task.branches]
    kind = MetaheuristicSearchCV if "optimizer" in settings else IOOASearchCV
    search = kind(estimator, space, **run.search_arguments(), **settings)
    with ExitStack() as patches:
        for lever in (LEVERS[word] for word in words if word.startswith("no-")):
            for target, stand_in in lever.items():
                patches.enter_context(patch(f"sk_metaopt.search.{target}", stand_in))
        start = time.perf_counter()
        trials = search.fit(run.X, run.y).trials_
        seconds = time.perf_counter() - start
    run.seconds = settings["max_time"] or seconds
    for index in np.argsort(trials["elapsed"], kind="stable"):
        if np.isfinite(score := trials["mean_test_score"][index]):
            params = {k.removeprefix("inner__"): v for k, v in trials["params"][index].items()}
            run.report(params, score, float(trials["elapsed"][index]))
    return seconds
