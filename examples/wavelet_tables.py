"""Rebuild Tables 9 and 10 of the OBL-MO-SHO paper: wavelet networks trained by seven optimizers.

    python examples/wavelet_tables.py DATA

DATA is a folder of CSV files with a header row and the label last. The network is the paper's:
n-n-1, Gaussian wavelons and a sigmoid output, with every weight searched for the least RMSE.

The paper ("Oppositional spotted hyena optimizer with mutation operator for global optimization and
application in training wavelet neural network") trains on as many rows as each set has, so its test
rows appear to have been trained on. That protocol and cross-validation are printed side by side.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.utils import resample

from sk_metaopt import MetaheuristicWNNClassifier

OPTIMIZERS = ["DE", "GA", "GWO", "PSO", "SHO", "OBL-MO-SHO", "QASHO"]
# The paper's Table 8. Any other set is tested on a fifth of its rows.
TEST_ROWS = {
    "balloon": 20,
    "cancer": 120,
    "diabetes": 150,
    "glass": 42,
    "iris": 30,
    "seeds": 42,
    "soybean_small": 12,
    "vehicle": 160,
}
TRAINED_ON, HELD_OUT = "trained-on rows", "cross-validation"


def read(path):
    table = pd.read_csv(path, skipinitialspace=True, index_col=False).dropna(how="all")
    if table.shape[1] < 2 or pd.to_numeric(table.columns[:-1], errors="coerce").notna().any():
        raise ValueError(f"{path} must start with a row of column names, with commas between them.")
    if table.isna().any(axis=None):
        raise ValueError(f"{path} has missing values.")
    for name, text in table.iloc[:, :-1].select_dtypes(exclude=["number", "bool"]).items():
        if text.str.contains(r"^\W*\d").mean() > 0.5:
            raise ValueError(f"{path}: column {name!r} mixes numbers with other text.")
    counts = table.iloc[:, -1].value_counts()
    if len(counts) < 2 or counts.min() < 5:
        raise ValueError(
            f"{path}: the last column must hold two or more labels, each on at least 5 rows. "
            f"The rarest are {counts.tail(3).to_dict()}."
        )
    X = pd.get_dummies(table.iloc[:, :-1], drop_first=True).to_numpy(float)
    return X, np.unique(table.iloc[:, -1], return_inverse=True)[1]


def summarize(runs):
    """Summarize runs given as (labels, probabilities). The second of two classes is positive."""
    n_classes = runs[0][1].shape[1]
    levels = np.linspace(0, 1, n_classes)
    # The probabilities share each output between its two nearest levels, so their mean restores it.
    rmse = [np.sqrt(np.mean((shares @ levels - levels[y]) ** 2)) for y, shares in runs]
    counts = sum(
        confusion_matrix(y, shares.argmax(axis=1), labels=range(n_classes)) for y, shares in runs
    )
    accuracy = 100 * counts.trace() / counts.sum()
    summary = {
        "min RMSE": np.min(rmse),
        "mean RMSE": np.mean(rmse),
        "std RMSE": np.std(rmse),
        "error %": 100 - accuracy,
        "accuracy %": accuracy,
    }
    if n_classes == 2:
        summary["specificity"], summary["sensitivity"] = counts.diagonal() / counts.sum(axis=1)
        summary["prevalence %"] = 100 * counts[1].sum() / counts.sum()
        summary["true positives %"] = 100 * counts[1, 1] / counts.sum()
    return summary


def evaluate(X, y, n_test, optimizer, n_runs, max_evals):
    runs = {TRAINED_ON: [], HELD_OUT: []}
    for seed in range(n_runs):
        model = MetaheuristicWNNClassifier(
            X.shape[1],
            wavelet="gaussian",
            method="paper",
            single_output=True,
            optimizer=optimizer,
            max_evals=max_evals,
            random_state=seed,
        )
        X_test, y_test = resample(
            X, y, n_samples=min(n_test, len(y)), replace=False, stratify=y, random_state=seed
        )
        runs[TRAINED_ON].append((y_test, clone(model).fit(X, y).predict_proba(X_test)))
        folds = StratifiedKFold(5, shuffle=True, random_state=seed)
        runs[HELD_OUT].append((y, cross_val_predict(model, X, y, cv=folds, method="predict_proba")))
    return {(protocol, optimizer): summarize(results) for protocol, results in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of CSV files")
    parser.add_argument("--sets", nargs="+", default=list(TEST_ROWS), help="names without .csv")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--max-evals", type=int, default=3000)
    args = parser.parse_args()
    sets = {name: read(args.data / f"{name}.csv") for name in args.sets}

    order = pd.MultiIndex.from_product([[TRAINED_ON, HELD_OUT], OPTIMIZERS])
    accuracy = {}
    for name, (X, y) in sets.items():
        n_test, columns = TEST_ROWS.get(name, max(len(y) // 5, 1)), {}
        for optimizer in OPTIMIZERS:
            columns |= evaluate(X, y, n_test, optimizer, args.runs, args.max_evals)
        table = pd.DataFrame(columns)[order]
        accuracy[name] = table.loc["accuracy %"]
        print(f"\nTable 9: {name}, {X.shape[1]}-{X.shape[1]}-1", flush=True)
        print(table.round(3).to_string())
    table = pd.DataFrame(accuracy).T
    table.loc["mean"] = table.mean()
    print(f"\nTable 10: accuracy %\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main()
