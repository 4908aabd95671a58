"""The search against random search, PSO and a fixed network, at equal time.

The guided rows differ only in the optimizer: they share the space, the starting networks, the
inheritance of weights and the winner's growth. The afresh rows inherit nothing. The raw rows also
start at random and move the bytes, as the paper does.
"""

import argparse
from itertools import product

import numpy as np
from cnn_common import SETS, TWO_CONVOLUTIONS, accuracy, ippso, load_set, run_all, timed_fit
from sklearn.base import clone

from sk_metaopt.cnn import CNNClassifier, SwarmArchitectureSearchCNN

METHODS = {
    "default": SwarmArchitectureSearchCNN(),
    "random-guided": SwarmArchitectureSearchCNN("randomsearch"),
    "pso-guided": SwarmArchitectureSearchCNN(ippso()),
    "default-afresh": SwarmArchitectureSearchCNN(inherit=False),
    "random-afresh": SwarmArchitectureSearchCNN("randomsearch", inherit=False),
    "pso-afresh": SwarmArchitectureSearchCNN(ippso(), inherit=False),
    "random-raw": SwarmArchitectureSearchCNN("randomsearch", guided=False),
    "pso-raw": SwarmArchitectureSearchCNN(ippso(), guided=False),
    "fixed": CNNClassifier(TWO_CONVOLUTIONS),
    "fixed-mirrored": CNNClassifier(TWO_CONVOLUTIONS, augment=("flip",)),
    "fixed-augmented": CNNClassifier(TWO_CONVOLUTIONS, augment=("flip", "shift")),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--set", choices=SETS, default="Fashion")
parser.add_argument("--folder", help="holds the set's IDX files; by default they are downloaded")
parser.add_argument("--minutes", type=float, default=5, help="for each method and seed")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
parser.add_argument("--processes", type=int, default=1, help="runs at a time")
args = parser.parse_args()

X_train, y_train, X_test, y_test = load_set(args.set, args.folder, args.folder)


def run(seed, name, X_train, y_train, X_test, y_test):
    # torch's start-up must not fall on the first method alone.
    CNNClassifier(TWO_CONVOLUTIONS, max_epochs=1).fit(X_train[:64], y_train[:64])
    model = clone(METHODS[name]).set_params(max_time=60 * args.minutes, random_state=seed)
    seconds = timed_fit(model, X_train, y_train)
    return seed, name, accuracy(model, X_test, y_test), f"{seconds:.1f} s, {summary(model)}"


def summary(model):
    if isinstance(model, CNNClassifier):
        return f"{model.n_epochs_:.1f} epochs on {model.net_.device}"
    return (
        f"{model.n_final_epochs_:.1f} epochs on {model.best_estimator_.device}, {model.augment_}, "
        f"{model.n_iter_} networks, {' '.join(model.best_architecture_.addresses)}"
    )


accuracies = {name: [] for name in args.methods}
jobs = [
    (*job, X_train, y_train, X_test, y_test) for job in product(range(args.seeds), args.methods)
]
for seed, name, score, details in run_all(run, jobs, args.processes):
    accuracies[name].append(score)
    print(f"seed {seed}  {name:16} {score:.4f}  {details}", flush=True)

print("\n| Method | Mean test accuracy | Lowest | Highest |\n|---|---|---|---|")
for name, results in accuracies.items():
    print(f"| {name} | {np.mean(results):.4f} | {min(results):.4f} | {max(results):.4f} |")
