"""Cross-validated fire detection, with the paper's success rate, evaluations and duration.

The photographs are those of CAIR's Fire-Detection-Image-Dataset, in one folder for each class.
A fold is a success if its test balanced accuracy reaches the target. Evaluations and duration are
means over the successful folds (the paper's Eqs. 10 to 12).
"""

import argparse

import numpy as np
from cnn_common import run_all, timed_fit
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.svm import SVC

from sk_metaopt import SwarmArchitectureSearchCNN
from sk_metaopt.datasets import load_image_folder


def colour_histograms(images):
    """The square root of the share of pixels in each of 8 x 8 x 8 colours."""
    cells = (images // 32).reshape(len(images), -1, 3) @ np.array([64, 8, 1])
    return np.sqrt([np.bincount(row, minlength=512) / len(row) for row in cells])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--minutes", type=float, default=5, help="for each fold")
parser.add_argument("--folds", type=int, default=5)
parser.add_argument("--size", type=int, default=64)
parser.add_argument("--optimizer", default="cfgwo")
parser.add_argument("--target", type=float, default=0.88)
parser.add_argument("--processes", type=int, default=1, help="folds at a time")
parser.add_argument("--afresh", action="store_true", help="no network inherits its weights")
args = parser.parse_args()

X, y = load_image_folder(args.folder, size=args.size, return_X_y=True)
histograms = colour_histograms(X)
# The set holds a few photographs twice. Copies stay on one side of each split.
copies = np.unique(X.reshape(len(X), -1), axis=0, return_inverse=True)[1].ravel()
folds = StratifiedGroupKFold(args.folds, shuffle=True, random_state=0)


def run(train, test):
    search = SwarmArchitectureSearchCNN(args.optimizer, max_time=60 * args.minutes, random_state=0)
    seconds = timed_fit(search.set_params(inherit=not args.afresh), X[train], y[train])
    score = balanced_accuracy_score(y[test], search.predict(X[test]))
    svc = GridSearchCV(
        SVC(class_weight="balanced"), {"C": [0.1, 1, 10, 100]}, scoring="balanced_accuracy"
    )
    peer = svc.fit(histograms[train], y[train]).score(histograms[test], y[test])
    return score, peer, search.n_iter_, seconds


rows = []
for row in run_all(run, folds.split(X, y, copies), args.processes):
    rows.append(row)
    print(f"fold {len(rows)}: network {row[0]:.3f}, colour-histogram SVC {row[1]:.3f}", flush=True)

scores, peers, evaluations, durations = np.transpose(rows)
success = scores >= args.target
print(f"Balanced accuracy: network {scores.mean():.3f}, colour-histogram SVC {peers.mean():.3f}")
print(f"Success rate (SR): {success.mean():.0%}")
if success.any():
    print(f"Networks trained (AFEs): {evaluations[success].mean():.1f}")
    print(f"Duration (ACDs): {durations[success].mean():.1f} s")
