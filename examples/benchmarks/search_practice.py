"""Limits, trade-offs, ensembles and warm starts, on six real tasks and five seeds.

    python search_practice.py ensemble DATA     the ensemble against the winner, on test rows
    python search_practice.py widen DATA        fits that a warm and a fresh search need
    python search_practice.py limit DATA        a limit on size, against Optuna with twice the time
    python search_practice.py front DATA        score against size, likewise

DATA is the folder that search_tasks.py describes. Each run is added to a CSV file as it ends, and a
later call goes on from there. In `limit` and `front`, Optuna is on the processor's clock. Our
search is on the wall clock, and needs a free core.
"""

import argparse
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from time import process_time

import moocore
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import loguniform, uniform
from search_tasks import table
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from sk_metaopt import IOOASearchCV
from sk_metaopt.search import logint

SEEDS = range(5)
N_ITER = 40
N_FOLDS = 3
PEERS = {"limit": ["tpe", "tpe-pruned", "gp"], "front": ["tpe", "gp", "nsga2"]}


@dataclass(frozen=True)
class Task:
    table: str
    n_train: int
    estimator: BaseEstimator
    # Each is (low, high), on a log scale unless it is named in ``linear``.
    ranges: dict[str, tuple]
    scoring: str
    size: Callable[[BaseEstimator], float]
    most_size: float
    # The part of one range that the first search of `widen` is given.
    narrow: dict[str, tuple]
    linear: tuple[str, ...] = ("colsample_bytree", "max_features")

    def space(self, **ranges):
        def distribution(name, low, high):
            if isinstance(low, int):
                return logint(low, high)
            return uniform(low, high - low) if name in self.linear else loguniform(low, high)

        return {name: distribution(name, *ends) for name, ends in (self.ranges | ranges).items()}

    def suggest(self, trial):
        return {
            name: trial.suggest_int(name, low, high, log=True)
            if isinstance(low, int)
            else trial.suggest_float(name, low, high, log=name not in self.linear)
            for name, (low, high) in self.ranges.items()
        }


def booster_leaves(model):
    counts = re.findall(r"^num_leaves=(\d+)", model.booster_.model_to_string(), re.MULTILINE)
    return sum(map(int, counts))


BOOSTER = {
    "n_estimators": (5, 100),
    "learning_rate": (0.01, 1.0),
    "num_leaves": (2, 64),
    "min_child_samples": (2, 100),
    "colsample_bytree": (0.3, 1.0),
}
QUIET = {"verbose": -1, "n_jobs": 1, "random_state": 0}
TASKS = {
    "lightgbm-adult": Task(
        "adult_sample",
        2000,
        LGBMClassifier(**QUIET),
        BOOSTER,
        "roc_auc",
        booster_leaves,
        100,
        {"learning_rate": (0.01, 0.03)},
    ),
    "lightgbm-california": Task(
        "california_housing",
        2000,
        LGBMRegressor(**QUIET),
        BOOSTER,
        "r2",
        booster_leaves,
        200,
        {"num_leaves": (2, 4)},
    ),
    "tree-spambase": Task(
        "spambase",
        1500,
        DecisionTreeClassifier(random_state=0),
        {"max_leaf_nodes": (2, 200), "min_samples_leaf": (1, 100), "max_features": (0.1, 1.0)},
        "roc_auc",
        lambda tree: tree.get_n_leaves(),
        10,
        {"max_leaf_nodes": (2, 8)},
    ),
    "svc-phoneme": Task(
        "phoneme",
        800,
        SVC(),
        {"C": (0.01, 100.0), "gamma": (0.001, 10.0)},
        "accuracy",
        lambda svc: len(svc.support_),
        230,
        {"gamma": (0.001, 0.05)},
    ),
    "forest-wine": Task(
        "wine_quality",
        1000,
        ExtraTreesRegressor(random_state=0),
        {"n_estimators": (3, 30), "min_samples_leaf": (1, 50), "max_features": (0.1, 1.0)},
        "r2",
        lambda forest: sum(tree.get_n_leaves() for tree in forest.estimators_),
        500,
        {"min_samples_leaf": (10, 50)},
    ),
    "mlp-vehicle": Task(
        "vehicle",
        500,
        MLPClassifier(max_iter=30, random_state=0),
        {"hidden_layer_sizes": (2, 64), "alpha": (1e-5, 10.0), "learning_rate_init": (1e-4, 0.3)},
        "accuracy",
        lambda mlp: sum(weights.size for weights in mlp.coefs_),
        200,
        {"learning_rate_init": (1e-4, 3e-3)},
    ),
}


class Run:
    """A task with the rows and folds of one seed."""

    def __init__(self, task, folder, seed):
        self.task, self.seed = task, seed
        X, y = table(task.table)(folder)
        classifies = is_classifier(task.estimator)
        X, X_test, self.y, self.y_test = train_test_split(
            X, y, train_size=task.n_train, stratify=y if classifies else None, random_state=seed
        )
        scaler = StandardScaler().fit(X)
        self.X, self.X_test = scaler.transform(X), scaler.transform(X_test)
        splitter = StratifiedKFold if classifies else KFold
        self.cv = splitter(N_FOLDS, shuffle=True, random_state=seed)
        self.scorer = get_scorer(task.scoring)

    def search(self, **options):
        defaults = {"scoring": self.task.scoring, "n_iter": N_ITER, "random_state": self.seed}
        return IOOASearchCV(
            self.task.estimator, self.task.space(), cv=self.cv, **defaults | options
        )


def ensemble(run, tuner, seconds):
    search = run.search().fit(run.X, run.y)
    vote = search.make_ensemble(run.X, run.y)
    return {
        "winner": run.scorer(search.best_estimator_, run.X_test, run.y_test),
        "ensemble": run.scorer(vote, run.X_test, run.y_test),
        "members": len(vote.estimators_),
    }


class FitCurve:
    """A callback that notes each rise of the best score, with the new fits that it took."""

    def __init__(self, earlier=None):
        self.folds = dict(earlier.folds) if earlier else {}
        self.n_fits, self.rises = 0, []

    def __call__(self, progress):
        key = repr(progress.params)
        new = max(progress.n_splits - self.folds.get(key, 0), 0)
        self.folds[key] = self.folds.get(key, 0) + new
        self.n_fits += new
        best = progress.best_score
        if best is not None and (not self.rises or best > self.rises[-1][1]):
            self.rises.append((self.n_fits, best))


def widen(run, tuner, seconds):
    narrow, fresh = FitCurve(), FitCurve()
    search = run.search(callback=narrow, warm_start=True, refit=False)
    search.set_params(param_distributions=run.task.space(**run.task.narrow)).fit(run.X, run.y)
    warm = FitCurve(narrow)
    search.set_params(param_distributions=run.task.space(), callback=warm).fit(run.X, run.y)
    run.search(callback=fresh, refit=False).fit(run.X, run.y)
    return {"warm": json.dumps(warm.rises), "fresh": json.dumps(fresh.rises)}


def our_points(run, seconds, **goal):
    """The score and size of each candidate that ran on all folds within the time."""
    scoring = {"quality": run.task.scoring, "size": lambda model, X, y: -run.task.size(model)}
    search = run.search(scoring=scoring, refit=False, n_iter=None, max_time=seconds, **goal)
    try:
        search.fit(run.X, run.y)
    except ValueError as error:
        if "constraints" not in str(error):
            raise
    trials = pd.DataFrame(search.trials_)
    trials = trials[(trials.status == "complete") & (trials.elapsed <= seconds)]
    return np.c_[trials.mean_test_quality, -trials.mean_test_size]


def optuna_points(run, tuner, seconds, most_size):
    import optuna
    import torch  # GPSampler's, loaded before the clock starts

    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = {
        "tpe": lambda: optuna.samplers.TPESampler(seed=run.seed, multivariate=True),
        "gp": lambda: optuna.samplers.GPSampler(seed=run.seed),
        "nsga2": lambda: optuna.samplers.NSGAIISampler(seed=run.seed, population_size=20),
    }[tuner.removesuffix("-pruned")]()
    folds, points, started = list(run.cv.split(run.X, run.y)), [], process_time()

    def objective(trial):
        model, values = clone(run.task.estimator).set_params(**run.task.suggest(trial)), []
        pruned = False
        for step, (train, test) in enumerate(folds):
            model.fit(run.X[train], run.y[train])
            values.append((run.scorer(model, run.X[test], run.y[test]), run.task.size(model)))
            score, size = np.mean(values, axis=0)
            if tuner.endswith("-pruned") and step + 1 < len(folds):
                trial.report(score, step)
                if pruned := size > 1.1 * most_size or trial.should_prune():
                    break
        if most_size:
            trial.set_constraint("size", size - most_size)
        if process_time() - started > seconds:
            trial.study.stop()
        elif not pruned:
            points.append((score, size))
        # A stopped trial reports its partial score, from which the sampler learns most.
        return score if most_size else (score, size)

    directions = ["maximize"] if most_size else ["maximize", "minimize"]
    pruner = feasible_median_pruner(optuna)
    study = optuna.create_study(directions=directions, sampler=sampler, pruner=pruner)
    study.optimize(objective)
    return np.reshape(points, (-1, 2))


def feasible_median_pruner(optuna):
    """Optuna's own pruners would hold a small model to the scores of those that are too large."""

    class Pruner(optuna.pruners.BasePruner):
        def prune(self, study, trial):
            step = trial.last_step
            rivals = [
                one.intermediate_values[step]
                for one in study.get_trials(False, [optuna.trial.TrialState.COMPLETE])
                if step in one.intermediate_values and one.constraints["size"] <= 0
            ]
            return len(rivals) >= 5 and trial.intermediate_values[step] < np.median(rivals)

    return Pruner()


def limit(run, tuner, seconds):
    most = run.task.most_size
    if tuner == "ours":
        points = our_points(run, seconds / 2, constraints={"size": (-most, None)})
    else:
        points = optuna_points(run, tuner, seconds, most)
    return {"seconds": seconds, "score": max(points[points[:, 1] <= most, 0], default=np.nan)}


def front(run, tuner, seconds):
    if tuner == "ours":
        points = our_points(run, seconds / 2, search_metric=["quality", "size"])
    else:
        points = optuna_points(run, tuner, seconds, None)
    losses = points * [-1, 1]
    losses = moocore.filter_dominated(losses) if len(losses) else losses
    return {"seconds": seconds, "losses": json.dumps(losses.tolist())}


def report_ensemble(runs):
    runs["wins"] = runs.ensemble > runs.winner
    means = dict.fromkeys(["winner", "ensemble", "members"], "mean")
    print(runs.groupby("task").agg(means | {"wins": "sum"}).round(4))
    print(f"The ensemble wins {runs.wins.sum()} of {len(runs)} runs.")


def report_widen(runs):
    """A search has reached the optimum once it has nine tenths of the most that either gained."""

    def fits(row):
        warm, fresh = np.array(json.loads(row.warm)), np.array(json.loads(row.fresh))
        best, before = max(warm[-1, 1], fresh[-1, 1]), warm[warm[:, 0] == 0, 1].max()
        optimum = best - 0.1 * (best - before)
        curves = {"warm": warm, "fresh": fresh}
        return pd.Series(
            {name: min(c[c[:, 1] >= optimum, 0], default=np.inf) for name, c in curves.items()}
        )

    needed = runs.apply(fits, axis=1)
    print(needed.groupby(runs.task).median())
    print("Median fits over all runs:", needed.median().to_dict())
    print("Runs that reach the optimum:", np.isfinite(needed).sum().to_dict())
    print(f"Half the fits or fewer: {(needed.warm <= needed.fresh / 2).sum()} of {len(runs)} runs.")


def report_limit(runs):
    print(runs.pivot_table("score", "task", "tuner").round(4))
    print("Runs with no feasible model:", runs.score.isna().groupby(runs.tuner).sum().to_dict())


def report_front(runs):
    """Each objective is scaled to the extent of the front that all tuners found together."""
    for _, group in runs.groupby(["task", "seed"]):
        fronts = [np.reshape(json.loads(one), (-1, 2)) for one in group.losses]
        joint = moocore.filter_dominated(np.vstack(fronts))
        low, extent = joint.min(axis=0), np.maximum(np.ptp(joint, axis=0), 1e-12)
        runs.loc[group.index, "hypervolume"] = [
            moocore.hypervolume((one - low) / extent, ref=[1.1, 1.1]) if len(one) else 0
            for one in fronts
        ]
    print(runs.pivot_table("hypervolume", "task", "tuner").round(4))


PARTS = {
    "ensemble": (ensemble, report_ensemble),
    "widen": (widen, report_widen),
    "limit": (limit, report_limit),
    "front": (front, report_front),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, help="by default, search_practice_PART.csv")
    parser.add_argument("--seconds", type=float, default=10, help="Optuna's time; we get half")
    parser.add_argument("--tuners", nargs="+", help="by default, ours and the part's peers")
    arguments = parser.parse_args()
    part, (measure, report) = arguments.part, PARTS[arguments.part]
    path = arguments.results or Path(f"search_practice_{part}.csv")
    done = set()
    if path.exists():
        done = set(pd.read_csv(path)[["seed", "task", "tuner"]].itertuples(index=False, name=None))
    warnings.simplefilter("ignore", ConvergenceWarning)
    tuners = arguments.tuners or ["ours", *PEERS.get(part, [])]
    for seed, name, tuner in product(SEEDS, TASKS, tuners):
        if (seed, name, tuner) not in done:
            with threadpool_limits(1):
                row = measure(Run(TASKS[name], arguments.data, seed), tuner, arguments.seconds)
            row = pd.DataFrame([{"task": name, "seed": seed, "tuner": tuner} | row])
            row.to_csv(path, mode="a", header=not path.exists(), index=False)
    report(pd.read_csv(path))


if __name__ == "__main__":
    main()
