"""Held-out accuracy and time of feature selectors, on the same outer splits.

    python examples/benchmarks/selector_peers.py DATA/sonar.csv --splits 10 --log sonar.jsonl

The table's last column is its label. Every selector wraps GaussianNB, on five unshuffled folds
and one thread. The log keeps finished splits, so a run can be repeated until it is complete.
"""

import argparse
import json
import random
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import config_context
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn_genetic import GAFeatureSelectionCV
from threadpoolctl import threadpool_limits

from sk_metaopt import MetaheuristicFeatureSelector

OURS = "MetaheuristicFeatureSelector"


def selectors(seed):
    model = GaussianNB()
    return {
        OURS: MetaheuristicFeatureSelector(model, random_state=seed),
        "SequentialFeatureSelector": SequentialFeatureSelector(model),
        "SequentialFeatureSelector, tol=0.001": SequentialFeatureSelector(model, tol=1e-3),
        "GAFeatureSelectionCV, 20 x 15": GAFeatureSelectionCV(
            model, cv=5, population_size=20, generations=15, verbose=False
        ),
        "all columns": SelectKBest(k="all"),
    }


def run_split(X, y, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    rows = []
    for name, selector in selectors(seed).items():
        random.seed(seed)  # sklearn-genetic-opt has no seed of its own
        np.random.seed(seed)  # noqa: NPY002
        lean = config_context(assume_finite=True, skip_parameter_validation=True)
        with threadpool_limits(1), lean, warnings.catch_warnings(action="ignore"):
            started = time.process_time()
            kept = selector.fit(X, y).get_support()
            seconds = time.process_time() - started
        accuracy = GaussianNB().fit(X[:, kept], y).score(X_test[:, kept], y_test)
        row = {"accuracy": accuracy, "columns": int(kept.sum()), "CPU seconds": seconds}
        rows.append({"split": seed, "selector": name, **row})
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--n-jobs", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True)
    options = parser.parse_args()
    table = pd.read_csv(options.table)
    X, y = table.iloc[:, :-1].to_numpy(float), pd.factorize(table.iloc[:, -1])[0]

    options.log.touch()
    rows = [json.loads(line) for line in options.log.read_text().splitlines()]
    seeds = sorted(set(range(options.splits)) - {row["split"] for row in rows})
    parallel = Parallel(options.n_jobs, return_as="generator_unordered")
    for finished in parallel(delayed(run_split)(X, y, seed) for seed in seeds):
        rows += finished
        options.log.write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    results = pd.DataFrame(rows)
    accuracy = results.pivot(index="split", columns="selector", values="accuracy")
    summary = results.drop(columns="split").groupby("selector", sort=False).mean()
    summary["error of gap"] = accuracy.sub(accuracy[OURS], axis=0).sem()
    summary["time ratio"] = summary["CPU seconds"] / summary.loc[OURS, "CPU seconds"]
    print(f"{len(accuracy)} splits\n{summary.round(3).to_string()}")


if __name__ == "__main__":
    main()
