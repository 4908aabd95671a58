"""The search against random search, PSO and a fixed network, at equal time on Fashion-MNIST.

The guided rows differ only in the optimizer: they share the space, the starting networks and the
halving. The raw rows start at random and move the bytes, as the paper does.
"""

import argparse
from itertools import product

import numpy as np
from cnn_common import TWO_CONVOLUTIONS, accuracy, fashion_mnist, ippso, run_all, timed_fit
from sklearn.base import clone

from sk_metaopt.cnn import CNNClassifier, SwarmArchitectureSearchCNN

METHODS = {
    "default": SwarmArchitectureSearchCNN(),
    "random-guided": SwarmArchitectureSearchCNN("randomsearch"),
    "pso-guided": SwarmArchitectureSearchCNN(ippso()),
    "random-raw": SwarmArchitectureSearchCNN("randomsearch", guided=False),
    "pso-raw": SwarmArchitectureSearchCNN(ippso(), guided=False),
    "two-convolutions": CNNClassifier(TWO_CONVOLUTIONS),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--folder", help="holds the IDX files; by default they are downloaded")
parser.add_argument("--minutes", type=float, default=5, help="for each method and seed")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
parser.add_argument("--processes", type=int, default=1, help="runs at a time")
args = parser.parse_args()


def run(seed, name):
    X_train, y_train, X_test, y_test = fashion_mnist(args.folder)
    # torch's start-up must not fall on the first method alone.
    CNNClassifier(TWO_CONVOLUTIONS, max_epochs=1).fit(X_train[:64], y_train[:64])
    model = clone(METHODS[name]).set_params(max_time=60 * args.minutes, random_state=seed)
    seconds = timed_fit(model, X_train, y_train)
    return seed, name, accuracy(model, X_test, y_test), seconds


accuracies = {name: [] for name in args.methods}
jobs = product(range(args.seeds), args.methods)
for seed, name, score, seconds in run_all(run, jobs, args.processes):
    accuracies[name].append(score)
    print(f"seed {seed}  {name:17} {score:.4f}  {seconds:.0f} s", flush=True)

print("\n| Method | Mean test accuracy | Lowest | Highest |\n|---|---|---|---|")
for name, results in accuracies.items():
    print(f"| {name} | {np.mean(results):.4f} | {min(results):.4f} | {max(results):.4f} |")
