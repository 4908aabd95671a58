"""Our search's peers, each run against the clock on one task.

A peer is a function of a ``Run``. It reports each candidate that it scored on all folds, so the
run holds its best candidate at every moment. No tuner refits its winner: that would cost them all
the same.
"""

import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

import lightgbm
import numpy as np
import optuna
import torch  # noqa: F401  (GPSampler imports it, which must not be on its clock)
from flaml import tune
from flaml.default import suggest_hyperparams
from flaml.tune.searcher import blendsearch
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import HalvingRandomSearchCV
from sklearn.utils import _safe_indexing

ENDLESS = 100_000


class OutOfTime(BaseException):
    """Ends a peer that has no time limit. Not an Exception, which it would take for a bad fit."""


class Run:
    """One tuner's attempt at a task: its data, its clock, and its best candidates over time.

    The clock is processor time, so a peer loses nothing to other work on the machine. ``recorded``
    maps work that was done before to its result and seconds. Peers with one seed begin with the
    same candidates: such a fit is replayed, and its recorded time is charged.
    """

    def __init__(self, task, X, y, seconds, seed, recorded):
        self.task, self.X, self.y, self.seconds, self.seed = task, X, y, seconds, seed
        self.recorded = recorded
        self.scorer = get_scorer(task.scoring)
        self.folds = [
            [_safe_indexing(array, rows) for rows in split for array in (X, y)]
            for split in task.cv.split(X, y)
        ]
        self.incumbents, self.scores = [], []
        self.start = time.process_time()

    @property
    def elapsed(self):
        return time.process_time() - self.start

    def report(self, params, score, at=None):
        self.scores.append(score)
        if np.isfinite(score) and (not self.incumbents or score > self.incumbents[-1][1]):
            self.incumbents.append((self.elapsed if at is None else at, float(score), params))

    def check_time(self, *_):
        if self.elapsed > self.seconds:
            raise OutOfTime

    @contextmanager
    def until_time_is_up(self):
        """Interrupt the block at the limit, also in the middle of a fit."""
        signal.signal(signal.SIGPROF, self.check_time)
        signal.setitimer(signal.ITIMER_PROF, 0.1, 0.1)
        try:
            try:
                yield
            finally:
                signal.signal(signal.SIGPROF, signal.SIG_IGN)
        except BaseException:
            # A library may turn the interruption into an error of its own.
            if self.elapsed <= self.seconds:
                raise

    def replay(self, function, *key):
        key = repr(key)
        if key in self.recorded:
            self.start -= self.recorded[key][1]
        else:
            start = self.elapsed
            self.recorded[key] = function(), self.elapsed - start
        return self.recorded[key][0]

    def score_fold(self, params, index):
        X_train, y_train, X_test, y_test = self.folds[index]
        return self.replay(
            lambda: self.scorer(self.task.model(params).fit(X_train, y_train), X_test, y_test),
            sorted(params.items()),
            index,
        )

    def cross_validate(self, params):
        return np.mean([self.score_fold(params, index) for index in range(len(self.folds))])

    def search_arguments(self):
        task = self.task
        return {"cv": task.cv, "scoring": task.scoring, "refit": False, "random_state": self.seed}


@dataclass(frozen=True)
class Dimension:
    """A parameter in the terms that the peers share. Listed values become their positions."""

    name: str
    kind: str  # "int", "float", "log" or "category"
    low: float
    high: float
    values: list | None = None

    @classmethod
    def of(cls, name, values):
        if isinstance(values, list):
            # Peers see lists of numbers as ordered, as we do.
            ordered = all(type(value) in (int, float) or value is None for value in values)
            ordered = ordered and len(values) > 2
            return cls(name, "int" if ordered else "category", 0, len(values) - 1, values)
        kind = {"randint": "int", "uniform": "float", "loguniform": "log"}[values.dist.name]
        low, high = map(int if kind == "int" else float, values.support())
        return cls(name, kind, low, high)

    @property
    def is_wide(self):
        """Whether a peer does better with these integers on a log scale."""
        return self.kind == "int" and self.values is None and self.high >= 60 * self.low > 0

    @property
    def positions(self):
        return list(range(self.high + 1))

    def decode(self, number):
        if self.values is not None:
            return self.values[int(number)]
        return int(number) if self.kind == "int" else float(number)


class FlatSpace:
    """A task's space as one flat dict of dimensions, with a "branch" choice if it is a list."""

    def __init__(self, task):
        self.fixed, self.branches = [], []
        for index, branch in enumerate(task.branches):
            single = {k: v[0] for k, v in branch.items() if isinstance(v, list) and len(v) == 1}
            self.fixed.append(single)
            self.branches.append(
                {f"b{index}_{k}": Dimension.of(k, v) for k, v in branch.items() if k not in single}
            )
        self.dimensions = {key: dim for branch in self.branches for key, dim in branch.items()}
        if len(self.branches) > 1:
            self.dimensions["branch"] = Dimension("branch", "category", 0, len(self.branches) - 1)

    def convert(self, function):
        return {key: function(dimension) for key, dimension in self.dimensions.items()}

    def decode(self, point):
        index = int(point.get("branch", 0))
        chosen = {dim.name: dim.decode(point[key]) for key, dim in self.branches[index].items()}
        return self.fixed[index] | chosen


def halving_search(run, n_candidates):
    """Three rounds, or two on small data, the last on all rows. Cost is linear in candidates."""
    n_rows = len(run.y)
    return HalvingRandomSearchCV(
        run.task.estimator,
        run.task.space,
        n_candidates=n_candidates,
        min_resources=n_rows // (9 if n_rows >= 1000 else 3),
        return_train_score=False,
        **run.search_arguments(),
    ).fit(run.X, run.y)


def halving(run):
    """It has no result until it ends, so it is sized to the budget, and an overrun is forgiven."""

    def time_nine():
        halving_search(Run(run.task, run.X, run.y, np.inf, 0, {}), 9)

    start = run.elapsed
    run.replay(time_nine, "halving")
    n_candidates = max(3, round(9 * run.seconds / (run.elapsed - start)))
    run.start = time.process_time()
    search = halving_search(run, n_candidates)
    at, score = min(run.elapsed, run.seconds), search.best_score_
    # Its last round draws its own rows, which matters where they are few.
    if search.n_resources_[-1] < max(0.99 * len(run.y), 10_000):
        score = run.cross_validate(search.best_params_)
    run.report(search.best_params_, score, at)


def suggest_params(trial, space):
    def suggest(key):
        dimension = space.dimensions[key]
        if dimension.kind == "category":
            return trial.suggest_categorical(key, dimension.positions)
        if dimension.kind == "int":
            return trial.suggest_int(key, dimension.low, dimension.high, log=dimension.is_wide)
        return trial.suggest_float(key, dimension.low, dimension.high, log=dimension.kind == "log")

    branch = suggest("branch") if "branch" in space.dimensions else 0
    return space.decode({key: suggest(key) for key in space.branches[branch]} | {"branch": branch})


def score_with_early_stopping(run, params):
    """Let a booster stop on the first fold's test rows, and fix its size for the other folds."""
    X_train, y_train, X_test, y_test = run.folds[0]
    name = run.task.size
    model = run.task.model(params | {name: int(run.task.space[name].support()[1])})
    if type(model).__name__.startswith("LGBM"):
        stop = lightgbm.early_stopping(30, verbose=False)
        model.fit(X_train, y_train, eval_X=X_test, eval_y=y_test, callbacks=[stop])
        params[name] = model.best_iteration_
    else:
        model.set_params(early_stopping_rounds=30)
        model.fit(X_train, y_train, eval_set=[(X_test, y_test)], verbose=False)
        params[name] = model.best_iteration + 1
    return run.scorer(model, X_test, y_test)


def optuna_pruned(run, percentile=25, gaussian=False, early_stopping=False):
    """A study that reports after each fold. A percentile of 50 is Optuna's MedianPruner."""
    space = FlatSpace(run.task)
    if early_stopping:
        del space.branches[0][f"b0_{run.task.size}"]

    def objective(trial):
        params, scores = suggest_params(trial, space), []
        for step in range(len(run.folds)):
            stops = early_stopping and step == 0
            scores.append(
                score_with_early_stopping(run, params) if stops else run.score_fold(params, step)
            )
            # The Wilcoxon pruner pairs the folds' own scores.
            trial.report(scores[-1] if gaussian else np.mean(scores), step)
            if len(scores) < len(run.folds) and trial.should_prune():
                if gaussian:  # as its manual advises, so that the sampler learns from the trial
                    return min(np.mean(scores), trial.study.best_value)
                raise optuna.TrialPruned
        run.report(params, np.mean(scores))
        return np.mean(scores)

    if gaussian:
        sampler = optuna.samplers.GPSampler(seed=run.seed, n_startup_trials=5)
        pruner = optuna.pruners.WilcoxonPruner(p_threshold=0.3, n_startup_steps=1)
    else:
        sampler = optuna.samplers.TPESampler(
            seed=run.seed,
            multivariate=True,
            group=len(run.task.branches) > 1,
            # A minute on a large table hardly buys the usual ten.
            n_startup_trials=5 if run.task.seconds >= 60 else 10,
        )
        pruner = optuna.pruners.PercentilePruner(percentile, n_startup_trials=2)
    optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner).optimize(objective)


def randomized(run):
    """Random search, with wide ranges of integers on a log scale, as the other peers have them."""
    space = FlatSpace(run.task)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(run.seed))
    while True:
        params = suggest_params(study.ask(), space)
        run.report(params, run.cross_validate(params))


def untuned(run):
    run.report({}, run.cross_validate({}))


def zero_shot_defaults(run):
    """FLAML's learnt defaults, within the space, for the models that it has some for."""
    kind = type(run.task.estimator).__name__
    learner = {"LGBM": "lgbm", "XGBC": "xgb_limitdepth", "XGBR": "xgb_limitdepth", "Rand": "rf"}
    if kind[:4] not in learner:
        return {}
    job = "classification" if kind.endswith("Classifier") else "regression"
    suggested = suggest_hyperparams(job, run.X, run.y, learner[kind[:4]])[0]
    return {
        name: type(value)(np.clip(value, *values.support()))
        for name, values in run.task.space.items()
        if hasattr(values, "support") and type(value := suggested.get(name)) in (int, float)
    }


def flaml(run):
    """FLAML's tuner, which starts from the cheap candidate and then from its zero-shot defaults."""
    space = FlatSpace(run.task)

    def domain(dimension):
        if dimension.kind == "category":
            return tune.choice(dimension.positions)
        if dimension.kind == "int":
            sampler = tune.lograndint if dimension.is_wide else tune.randint
            return sampler(dimension.low, dimension.high + 1)
        sampler = tune.loguniform if dimension.kind == "log" else tune.uniform
        return sampler(dimension.low, dimension.high)

    def objective(config):
        params = space.decode(config.get("model", config))
        start, score = run.elapsed, run.cross_validate(params)
        run.report(params, score)
        return {"score": score, "cost": run.elapsed - start}

    branches = [
        {key: domain(dimension) for key, dimension in branch.items()} | {"branch": index}
        for index, branch in enumerate(space.branches)
    ]
    low_cost = {
        key: dim.values.index(cheap) if dim.values else cheap
        for key, dim in space.dimensions.items()
        if (cheap := run.task.low_cost.get(dim.name)) is not None
    }
    config = branches[0] if len(branches) == 1 else {"model": tune.choice(branches)}
    defaults = {f"b0_{name}": value for name, value in zero_shot_defaults(run).items()}
    # Its cost-frugal search is the one for dear fits. The run's own clock ends that.
    is_large = run.task.seconds >= 60
    goal = {"metric": "score", "mode": "max", "num_samples": -1}
    goal["time_budget_s"] = ENDLESS if is_large else run.seconds
    with patch("time.time", lambda: run.elapsed):  # It plans by the run's clock.
        searcher = (blendsearch.CFO if is_large else blendsearch.BlendSearch)(
            space=config,
            low_cost_partial_config=low_cost,
            points_to_evaluate=[low_cost, defaults] if defaults else None,
            cost_attr="cost",
            seed=run.seed,
            **goal,
        )
        tune.run(objective, config, search_alg=searcher, verbose=0, max_failure=ENDLESS, **goal)


PEERS = {
    "random": randomized,
    "optuna-tpe": optuna_pruned,
    "optuna-median": partial(optuna_pruned, percentile=50),
    "optuna-gaussian": partial(optuna_pruned, gaussian=True),
    "optuna-stopping": partial(optuna_pruned, early_stopping=True),
    "flaml": flaml,
    "halving": halving,
    "untuned": untuned,
}


def applies(peer, task):
    """Early stopping needs a booster that has it, and the median pruner needs many candidates."""
    return {"optuna-stopping": task.size, "optuna-median": task.seconds < 60}.get(peer, True)


def run_peer(name, run):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    run.start = time.process_time()
    if name == "halving":
        halving(run)
    else:
        with run.until_time_is_up():
            PEERS[name](run)
