"""Default wavelet networks against scikit-learn's defaults: accuracy or R², and fit time.

    python examples/benchmarks/wavelet_accuracy.py DATA
    python examples/benchmarks/wavelet_accuracy.py DATA --sets phoneme spambase
    python examples/benchmarks/wavelet_accuracy.py DATA --regression

The peers get scaled inputs and, for regression, scaled targets. Every model runs on one thread.
"""

import argparse
from pathlib import Path

from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from wavelet_data import SMALL_SETS, compare

from sk_metaopt import MetaheuristicWNNClassifier, MetaheuristicWNNRegressor

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", type=Path, help="a folder of CSV files with the target last")
parser.add_argument("--sets", nargs="+")
parser.add_argument("--seeds", nargs="+", type=int, default=[0])
parser.add_argument("--regression", action="store_true")
args = parser.parse_args()

if args.regression:
    names = ["diabetes_progression", "wine_quality", "california_housing"]
    mlp = make_pipeline(StandardScaler(), MLPRegressor())
    models = {
        "wavelet": MetaheuristicWNNRegressor(),
        "MLP": TransformedTargetRegressor(mlp, transformer=StandardScaler()),
    }
else:
    names = SMALL_SETS
    models = {
        "wavelet": MetaheuristicWNNClassifier(),
        "MLP": make_pipeline(StandardScaler(), MLPClassifier()),
        "SVC": make_pipeline(StandardScaler(), SVC()),
    }
with threadpool_limits(1):
    compare(models, args.data, args.sets or names, args.seeds)
