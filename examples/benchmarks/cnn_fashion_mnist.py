"""Test accuracy on Fashion-MNIST of the default search, in a given time."""

import argparse
from pathlib import Path

from cnn_common import accuracy, fashion_mnist, timed_fit

from sk_metaopt import SwarmArchitectureSearchCNN
from sk_metaopt.plotting import (
    ArchitectureConvergenceDisplay,
    ArchitectureDisplay,
    ArchitectureSizeDisplay,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--folder", help="holds the IDX files; by default they are downloaded")
parser.add_argument("--minutes", type=float, default=5)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--plots", type=Path, help="a folder in which to save pictures")
parser.add_argument("--afresh", action="store_true", help="no network inherits its weights")
args = parser.parse_args()

X_train, y_train, X_test, y_test = fashion_mnist(args.folder)
search = SwarmArchitectureSearchCNN(max_time=60 * args.minutes, random_state=args.seed)
seconds = timed_fit(search.set_params(inherit=not args.afresh), X_train, y_train)

print(search.best_architecture_)
print(f"Fit: {seconds:.1f} s on {search.best_estimator_.device}")
print(f"Networks: {search.n_iter_} trained, of {len(search.trials_['status'])} proposed")
print(f"Final training: {search.n_final_epochs_:.1f} epochs, augmentation {search.augment_}")
print(f"Test accuracy: {accuracy(search, X_test, y_test):.4f}")

if args.plots:
    args.plots.mkdir(parents=True, exist_ok=True)
    for name, display in [
        ("architecture", ArchitectureDisplay),
        ("convergence", ArchitectureConvergenceDisplay),
        ("size", ArchitectureSizeDisplay),
    ]:
        display.from_search(search).figure_.savefig(args.plots / f"cnn_{name}.png", dpi=80)
