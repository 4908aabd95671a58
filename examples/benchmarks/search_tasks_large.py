"""The large tasks that search_race.py runs, on the tables in ``<data folder>/tabular/large``.

The tables of ``JUDGE`` shaped neither a portfolio nor a constant. Those of ``DESIGN`` did.
"""

from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import loguniform, randint, uniform
from search_tasks import Task, named
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestRegressor,
)
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBRegressor


def large(name):
    def load(folder):
        frame = pd.read_csv(Path(folder) / "tabular" / "large" / f"{name}.csv.gz")
        text = frame.select_dtypes(exclude="number")
        frame = frame.assign(
            **{column: pd.factorize(text[column], sort=True)[0] for column in text}
        )
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        y = pd.factorize(y, sort=True)[0] if name.startswith("classify") else y.to_numpy()
        return X.fillna(X.median()).to_numpy(float), y

    return load


def lightgbm(table, kind, scoring):
    space = {
        "n_estimators": randint(10, 1501),
        "learning_rate": loguniform(0.005, 0.5),
        "num_leaves": randint(4, 257),
        "min_child_samples": randint(2, 201),
        "colsample_bytree": uniform(0.3, 0.7),
        "reg_lambda": loguniform(1e-3, 100),
    }
    cheap = {"n_estimators": 10, "num_leaves": 4}
    model = kind(n_jobs=1, verbose=-1)
    return Task(large(table), model, space, scoring, 3, low_cost=cheap, size="n_estimators")


def xgboost(table, kind, scoring):
    space = {
        "n_estimators": randint(10, 1501),
        "learning_rate": loguniform(0.005, 0.5),
        "max_depth": randint(2, 13),
        "min_child_weight": loguniform(0.1, 100),
        "subsample": uniform(0.5, 0.5),
        "colsample_bytree": uniform(0.3, 0.7),
        "reg_lambda": loguniform(1e-3, 100),
    }
    cheap = {"n_estimators": 10, "max_depth": 2}
    return Task(
        large(table), kind(n_jobs=1), space, scoring, 3, low_cost=cheap, size="n_estimators"
    )


def histograms(table):
    space = {
        "max_iter": randint(10, 1001),
        "learning_rate": loguniform(0.01, 0.5),
        "max_leaf_nodes": randint(4, 257),
        "min_samples_leaf": randint(2, 201),
        "max_features": uniform(0.3, 0.7),
        "l2_regularization": loguniform(1e-3, 100),
    }
    model, cheap = (
        HistGradientBoostingClassifier(random_state=0),
        {"max_iter": 10, "max_leaf_nodes": 4},
    )
    return Task(large(table), model, space, "roc_auc", 3, low_cost=cheap)


def forest(table):
    space = {
        "n_estimators": randint(4, 301),
        "max_features": uniform(0.1, 0.9),
        "min_samples_leaf": randint(1, 61),
        "max_depth": randint(3, 41),
    }
    model, cheap = RandomForestRegressor(random_state=0), {"n_estimators": 4, "max_depth": 3}
    return Task(large(table), model, space, "r2", 3, low_cost=cheap)


def svm(table):
    space = {"svc__C": loguniform(1e-2, 1e3), "svc__gamma": loguniform(1e-4, 10)}
    model = named(scale=StandardScaler(), svc=SVC())
    return Task(large(table), model, space, "accuracy", 3, 10_000, low_cost={"svc__C": 0.01})


JUDGE = {
    "lightgbm-fertility": lightgbm("classify_fertility", LGBMClassifier, "roc_auc"),
    "lightgbm-diamonds": lightgbm("regress_diamonds", LGBMRegressor, "r2"),
    "xgboost-movielens": xgboost("regress_movielens", XGBRegressor, "r2"),
    "histograms-crashes": histograms("classify_crashes"),
    "forest-hotel-rates": forest("regress_hotel_rates"),
    "svm-diamond-cut": svm("classify_diamond_cut"),
}
DESIGN = {
    "lightgbm-insteval": lightgbm("regress_insteval", LGBMRegressor, "r2"),
    "lightgbm-vietnam": lightgbm("classify_vietnam", LGBMClassifier, "roc_auc"),
    "xgboost-deliveries": xgboost("regress_deliveries", XGBRegressor, "r2"),
    "xgboost-insteval": xgboost("regress_insteval", XGBRegressor, "r2"),
    "histograms-lending": histograms("classify_lending"),
    "forest-deliveries": forest("regress_deliveries"),
    "svm-vietnam": svm("classify_vietnam"),
}
