"""Learn the starts that a search tries for each family of estimators.

    python search_portfolios.py record TABLE.csv ...   # fit; stop and continue at will
    python search_portfolios.py learn                  # write portfolios.json and the regrets

A table is a CSV file named classify_* or regress_*, with the target in its last column. The fits
that the package's portfolios were learnt from are in search_portfolios_fits.csv.
docs/default-spaces.md describes the method.
"""

import argparse
import csv
import json
import warnings
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from time import process_time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.stats import loguniform, qmc
from sklearn.metrics import brier_score_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from sk_metaopt.search import _models
from sk_metaopt.search._models.recognition import family_of
from sk_metaopt.search._models.starts import LARGE_TABLE
from sk_metaopt.search._models.table import Table
from sk_metaopt.search._spaces.dimensions import make_dimension

FITS = Path(__file__).with_name("search_portfolios_fits.csv")
REGRETS = Path(__file__).with_name("search_portfolios.csv")
PORTFOLIOS = Path(_models.__file__).with_name("portfolios.json")
COLUMNS = ["family", "table", "rows", "number", "start", "loss", "error", "rounds", "seconds"]
MOST_ROUNDS, PATIENCE = 500, 20
# The regret that is worth a doubling of the cost: for the first start, and for the others.
FIRST_PRICE, LATER_PRICE = 0.1, 0.02


@dataclass
class Study:
    module: str
    classifier: str | None
    regressor: str | None
    n_candidates: int
    most_rows: int = 30_000
    fixed: dict = field(default_factory=dict)
    boosts: bool = False
    scaled: bool = False
    n_starts: int = 5
    # A transformer is judged by the SVM that follows it.
    transforms: bool = False


ONE_THREAD = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
STUDIES = {
    "lightgbm": Study(
        "lightgbm",
        "LGBMClassifier",
        "LGBMRegressor",
        24,
        fixed={"n_jobs": 1, "verbose": -1},
        boosts=True,
    ),
    "xgboost": Study(
        "xgboost", "XGBClassifier", "XGBRegressor", 20, fixed={"n_jobs": 1}, boosts=True
    ),
    "random_forest": Study(
        "sklearn.ensemble",
        "RandomForestClassifier",
        "RandomForestRegressor",
        12,
        6000,
        {"n_estimators": 30},
        n_starts=4,
    ),
    "svc": Study("sklearn.svm", "SVC", None, 24, 3000, scaled=True),
    "svr": Study("sklearn.svm", None, "SVR", 24, 2000, scaled=True),
    "ridge": Study("sklearn.linear_model", "RidgeClassifier", "Ridge", 12, scaled=True, n_starts=3),
    "elastic_net": Study("sklearn.linear_model", None, "ElasticNet", 16, scaled=True, n_starts=3),
    "logistic": Study(
        "sklearn.linear_model", "LogisticRegression", None, 8, 6000, scaled=True, n_starts=3
    ),
    "tree": Study(
        "sklearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor", 16, 10_000, n_starts=4
    ),
    "neighbours": Study(
        "sklearn.neighbors",
        "KNeighborsClassifier",
        "KNeighborsRegressor",
        16,
        3000,
        scaled=True,
        n_starts=4,
    ),
    "extra_trees": Study(
        "sklearn.ensemble",
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        8,
        6000,
        {"n_estimators": 30},
        n_starts=4,
    ),
    "linear_svc": Study("sklearn.svm", "LinearSVC", None, 8, 3000, scaled=True, n_starts=3),
    "mlp": Study(
        "sklearn.neural_network", "MLPClassifier", "MLPRegressor", 8, 1000, scaled=True, n_starts=4
    ),
    "catboost": Study(
        "catboost",
        "CatBoostClassifier",
        "CatBoostRegressor",
        8,
        6000,
        ONE_THREAD,
        boosts=True,
        n_starts=4,
    ),
    "gradient_boosting": Study(
        "sklearn.ensemble",
        "GradientBoostingClassifier",
        "GradientBoostingRegressor",
        8,
        3000,
        boosts=True,
        n_starts=4,
    ),
    "pca": Study(
        "sklearn.decomposition", "PCA", "PCA", 8, 1500, scaled=True, n_starts=2, transforms=True
    ),
    "wavelet_network": Study(
        "sk_metaopt", "MetaheuristicWNNClassifier", "MetaheuristicWNNRegressor", 8, 1000, n_starts=3
    ),
}


def make_model(study, classifies):
    kind = getattr(import_module(study.module), study.classifier if classifies else study.regressor)
    model = kind(**study.fixed)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def candidates(study):
    """Sobol points of the default space of a standardised table, in the family's own units."""
    rng = np.random.default_rng(0)
    table = Table(rng.normal(size=(8000, 20)), rng.normal(size=8000))
    family = family_of(make_model(study, not study.regressor))
    ranges, units = family.ranges(table), family.units(table)
    ranges = {
        name: values
        for name, values in ranges.items()
        if name in family.params or name in family.aliases
    }
    ranges.pop(family.size, None)
    if study.boosts:  # Slower rates are for the search to find: a start has to be quick.
        ranges["learning_rate"] = loguniform(0.04, 0.2)
    dimensions = {name: make_dimension(name, values) for name, values in ranges.items()}
    for point in qmc.Sobol(len(ranges), rng=0).random(64)[: study.n_candidates]:
        start = {
            name: one.value(u) for (name, one), u in zip(dimensions.items(), point, strict=True)
        }
        yield {
            name: float(f"{value / units.get(name, 1):.2g}")
            if type(value) is float or name in units
            else value
            for name, value in start.items()
        }


@cache
def load(path, most_rows, scaled):
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    if scaled:
        X = pd.get_dummies(X, dtype=float)
    for name in X.select_dtypes(exclude="number"):
        X[name] = pd.factorize(X[name], sort=True)[0]
    X = X.fillna(X.median()).to_numpy(float)
    # Wide tables, and many classes with a tree each, would take most of the time.
    most_rows = min(most_rows, 400_000 // X.shape[1])
    if path.name.startswith("classify"):
        classes, y = np.unique(y, return_inverse=True)
        most_rows = min(most_rows, 30_000 if len(classes) == 2 else 15_000 // len(classes))
    n_train = min(len(y), most_rows) * 2 // 3
    X = scale(X) if scaled else X
    held_out = slice(n_train, n_train + max(2000, n_train // 2))
    return X[:n_train], y[:n_train], X[held_out], y[held_out]


def fit_to_best_round(name, model, X, y, X_val, y_val):
    """The model cut at the lowest point of its validation curve, and that number of rounds."""
    model.set_params(**{family_of(model).size: MOST_ROUNDS})
    if name == "lightgbm":
        model.set_params(early_stopping_round=PATIENCE).fit(X, y, eval_X=X_val, eval_y=y_val)
        return model, model.best_iteration_
    if name == "xgboost":
        model.set_params(early_stopping_rounds=PATIENCE)
        return model.fit(X, y, eval_set=[(X_val, y_val)], verbose=False), model.best_iteration + 1
    if name == "catboost":
        model.fit(X, y, eval_set=(X_val, y_val), early_stopping_rounds=PATIENCE)
        return model, model.tree_count_
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    stages = getattr(model.set_params(n_iter_no_change=PATIENCE), f"staged_{method}")
    model.fit(X, y)
    best = int(np.argmin([loss_of(y_val, predicted) for predicted in stages(X_val)]))
    return SimpleNamespace(**{method: lambda X: next(islice(stages(X), best, None))}), best + 1


def loss_of(y, predicted):
    if predicted.ndim == 1:
        return root_mean_squared_error(y, predicted)
    return brier_score_loss(y, predicted, labels=range(predicted.shape[1]))


def measure(name, path, start):
    study, classifies = STUDIES[name], path.name.startswith("classify")
    X, y, X_val, y_val = load(path, study.most_rows, study.scaled)
    model, rounds = make_model(study, classifies), 0
    if start:
        family = family_of(model)
        settings = family.start(start, Table(X, y))
        model.set_params(**{key: settings[key] for key in start})
    if study.transforms:
        model = make_pipeline(model, SVC() if classifies else SVR(C=y.std(), epsilon=y.std() / 10))
    started = process_time()
    if start and study.boosts:
        model, rounds = fit_to_best_round(name, model, X, y, X_val, y_val)
    else:
        model.fit(X, y)
    if classifies and hasattr(model, "predict_proba"):
        shares = model.predict_proba(X_val).astype(float)
        loss, error = loss_of(y_val, shares), np.mean(shares.argmax(axis=1) != y_val)
    else:
        predicted = model.predict(X_val)
        loss = error = np.mean(predicted != y_val) if classifies else loss_of(y_val, predicted)
    return len(y) * 3 // 2, f"{loss:.6g}", f"{error:.6g}", rounds, f"{process_time() - started:.3g}"


def suits(study, path):
    if not path.name.startswith("classify"):
        return bool(study.regressor)
    # A booster grows a tree for each class, so that a few such tables would take half of the time.
    return study.classifier and not (
        study.boosts and load(path, study.most_rows, False)[1].max() > 4
    )


def record(paths, names):
    if not FITS.exists():
        FITS.write_text(",".join(COLUMNS) + "\n")
    done = set(pd.read_csv(FITS)[["family", "table", "number"]].itertuples(index=False, name=None))
    warnings.simplefilter("ignore")
    with FITS.open("a", newline="", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        for name, _, most in (one.partition(":") for one in names):
            study = STUDIES[name]
            # Number 0 is the untuned model.
            for number, start in enumerate(
                [{}, *[*candidates(study)][: int(most) if most else None]]
            ):
                text = json.dumps(start)
                for path in paths:
                    table = path.name.partition(".")[0]
                    if (name, table, number) not in done and suits(study, path):
                        rows, *outcome = measure(name, path, start)
                        writer.writerow([name, table, rows, number, text, *outcome])
                        text = ""
                        done.add((name, table, number))


def regrets_of(fits, column):
    """By table and candidate: 0 for the best candidate, 1 for the median one, and at most 2."""
    losses = fits.pivot(index="table", columns="number", values=column).dropna(axis=1)
    best, median = losses.min(axis=1), losses.drop(columns=0).median(axis=1)
    # Where all are within a hundredth of each other, no choice matters much.
    spread = np.maximum(median - best, 0.01 * median + 1e-12)
    return losses.sub(best, axis=0).div(spread, axis=0).clip(upper=2)


def greedy(regret, cost, n_starts):
    """Add the candidate that most lowers the mean of the best regret so far, net of its cost."""
    chosen, so_far = [], pd.Series(np.inf, regret.index)
    regret, doublings = regret.drop(columns=0), cost.loc[regret.index].mean()
    while len(chosen) < n_starts:
        price = LATER_PRICE if chosen else FIRST_PRICE
        totals = regret.drop(columns=chosen).clip(upper=so_far, axis=0).mean() + price * doublings
        chosen.append(totals.idxmin())
        so_far = np.minimum(so_far, regret[chosen[-1]])
    return chosen


def left_out(regret, cost, n_starts, groups):
    """For each table, the starts that the other tables of its group choose."""
    return {
        table: greedy(regret[groups == groups[table]].drop(table), cost, n_starts)
        for table in regret.index
    }


def mean_best(regret, starts, n_starts):
    return np.mean([regret.loc[table, chosen[:n_starts]].min() for table, chosen in starts.items()])


def learn_family(name, fits):
    n_starts = STUDIES[name].n_starts
    regret = (regrets_of(fits, "loss") + regrets_of(fits, "error")) / 2
    seconds = fits.pivot(index="table", columns="number", values="seconds")[regret.columns]
    cost = np.log2(seconds.div(seconds.drop(columns=0).median(axis=1), axis=0))
    is_large = fits.groupby("table")["rows"].first() >= LARGE_TABLE
    groupings = [is_large & False, *[is_large] * int(is_large.sum() >= 5)]
    trials = [(groups, left_out(regret, cost, n_starts, groups)) for groups in groupings]
    groups, starts = min(
        trials, key=lambda one: sum(mean_best(regret, one[1], n + 1) for n in range(n_starts))
    )
    texts = fits.dropna(subset="start").groupby("number")["start"].first()
    size = family_of(make_model(STUDIES[name], not STUDIES[name].regressor)).size
    portfolio = {}
    for label, large in ("small", False), ("large", True):
        tables = regret.index[groups == (large and groups.any())]
        portfolio[label] = []
        for number in greedy(regret.loc[tables], cost, n_starts):
            start = json.loads(texts[number])
            if STUDIES[name].boosts:
                alike = fits[(fits["number"] == number) & (fits["table"].map(is_large) == large)]
                rounds = (alike if len(alike) else fits[fits["number"] == number])["rounds"]
                start[size] = int(rounds.quantile(0.6))
            portfolio[label].append(start)
    rng, pool = np.random.default_rng(0), regret.drop(columns=0).to_numpy()
    blind = [rng.permutation(pool.T)[:n_starts].min(axis=0).mean() for _ in range(1000)]
    return portfolio, {
        "family": name,
        "tables": len(regret),
        "candidates": pool.shape[1],
        "starts": n_starts,
        "by_size": groups.any(),
        "untuned": regret[0].mean(),
        "first_start": mean_best(regret, starts, 1),
        "one_random": pool.mean(),
        "portfolio": mean_best(regret, starts, n_starts),
        "as_many_random": np.mean(blind),
        "first_start_cost": 2
        ** np.mean([cost.loc[t, s[0]] - cost.loc[t, 0] for t, s in starts.items()]),
    }


def learn():
    portfolios, rows = {}, []
    for name, fits in pd.read_csv(FITS).groupby("family", sort=False):
        if fits["number"].max() >= 8:
            portfolio, row = learn_family(name, fits)
            rows.append(row)
            if row["portfolio"] < row["untuned"]:
                portfolios[name] = portfolio
    PORTFOLIOS.write_text(json.dumps(portfolios, indent=1) + "\n")
    table = pd.DataFrame(rows).round(2)
    table.to_csv(REGRETS, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("action", choices=["record", "learn"])
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument(
        "--families",
        nargs="+",
        default=list(STUDIES),
        help="NAME, or NAME:N for its first N candidates",
    )
    arguments = parser.parse_args()
    if arguments.action == "record":
        record(arguments.tables, arguments.families)
    else:
        learn()
