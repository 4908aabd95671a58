"""The small tasks that search_race.py runs: real data, with spaces as users write them.

Tables are CSV files with a header and the label last, in ``<data folder>/tabular``. The text task
reads the files of Debian's ``fortunes`` package. Training sets and ensembles are small, so that a
random candidate costs a few tenths of a second; the rows left over make large test sets.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectPercentile
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

FORTUNES = Path("/usr/share/games/fortunes")
FORTUNE_CATEGORIES = ["art", "computers", "food", "law", "politics", "science", "sports", "work"]


@dataclass(frozen=True)
class Task:
    """An estimator to tune on a data set. Every tuner and seed gets the same rows and folds."""

    load: Callable
    estimator: BaseEstimator
    space: dict | list[dict]
    scoring: str
    n_folds: int
    train_size: int | float = 0.75
    # The time that the peers get. On a small task it buys about 40 random candidates.
    seconds: float = 60
    # The cheap end of each parameter that drives cost: FLAML asks for it, and starts there.
    low_cost: dict = field(default_factory=dict)
    # The number of rounds, for a booster that has early stopping of its own.
    size: str | None = None

    @property
    def branches(self):
        return self.space if isinstance(self.space, list) else [self.space]

    @property
    def cv(self):
        splitter = StratifiedKFold if is_classifier(self.estimator) else KFold
        return splitter(self.n_folds, shuffle=True, random_state=0)

    def split(self, folder):
        """Return X_train, X_test, y_train, y_test."""
        X, y = self.load(folder)
        stratify = y if is_classifier(self.estimator) else None
        return train_test_split(X, y, train_size=self.train_size, stratify=stratify, random_state=0)

    def model(self, params):
        return clone(self.estimator).set_params(**clone(params, safe=False))


def bundled(loader):
    return lambda folder: loader(return_X_y=True)


def table(name, *, as_frame=False):
    def load(folder):
        frame = pd.read_csv(Path(folder) / "tabular" / f"{name}.csv")
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        if not pd.api.types.is_numeric_dtype(y):
            y = y.astype("category").cat.codes
        return (X if as_frame else pd.get_dummies(X).to_numpy(float)), y.to_numpy()

    return load


def fortunes(folder):
    texts, labels = [], []
    for label, category in enumerate(FORTUNE_CATEGORIES):
        entries = re.split(r"^%\n", (FORTUNES / category).read_text("utf-8"), flags=re.MULTILINE)
        entries = [entry for entry in entries if entry.strip()]
        texts += entries
        labels += [label] * len(entries)
    return np.array(texts, dtype=object), np.array(labels)


TEXT_COLUMNS = make_column_selector(dtype_exclude="number")
NUMBER_COLUMNS = make_column_selector(dtype_include="number")


def named(**steps):
    return Pipeline(list(steps.items()))


DIGITS_PIPELINE = named(scale=StandardScaler(), pca=PCA(random_state=0), svc=SVC())
DIGITS_SPACE = {
    "pca__n_components": randint(5, 61),
    "svc__C": loguniform(1e-2, 1e4),
    "svc__gamma": loguniform(1e-5, 10),
}
ADULT_PIPELINE = named(
    columns=make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), TEXT_COLUMNS),
        remainder="passthrough",
    ),
    boost=HistGradientBoostingClassifier(random_state=0),
)
MLP_PIPELINE = named(scale=StandardScaler(), mlp=MLPClassifier(max_iter=50, random_state=0))
MLP_SPACE = {
    "mlp__hidden_layer_sizes": [(16,), (32,), (64,), (32, 16), (64, 32)],
    "mlp__activation": ["relu", "tanh", "logistic"],
    "mlp__alpha": loguniform(1e-6, 10),
    "mlp__learning_rate_init": loguniform(1e-4, 0.3),
}

TASKS = {
    "logistic-iris": Task(
        bundled(load_iris),
        named(scale=StandardScaler(), poly=PolynomialFeatures(), logistic=LogisticRegression()),
        {
            "poly__degree": [1, 2, 3, 4],
            "poly__interaction_only": [False, True],
            "logistic__alpha": loguniform(1e-4, 1e3),
        },
        "neg_log_loss",
        n_folds=10,
        seconds=3.1,
    ),
    "svc-vehicle": Task(
        table("vehicle"),
        named(scale=StandardScaler(), svc=SVC()),
        {"svc__C": loguniform(1e-2, 1e4), "svc__gamma": loguniform(1e-5, 10)},
        "accuracy",
        n_folds=5,
        seconds=2.5,
    ),
    "pca-svc-digits": Task(
        bundled(load_digits),
        DIGITS_PIPELINE,
        DIGITS_SPACE,
        "accuracy",
        n_folds=5,
        train_size=700,
        low_cost={"pca__n_components": 5},
        seconds=5.1,
    ),
    "boosting-adult": Task(
        table("adult_sample", as_frame=True),
        ADULT_PIPELINE,
        {
            "boost__learning_rate": loguniform(0.01, 1),
            "boost__max_iter": randint(10, 101),
            "boost__max_leaf_nodes": randint(4, 33),
            "boost__min_samples_leaf": randint(2, 101),
            "boost__l2_regularization": loguniform(1e-4, 100),
        },
        "roc_auc",
        n_folds=3,
        train_size=2000,
        low_cost={"boost__max_iter": 10, "boost__max_leaf_nodes": 4},
        seconds=7.9,
    ),
    "forest-diabetes": Task(
        bundled(load_diabetes),
        RandomForestRegressor(random_state=0),
        {
            "n_estimators": randint(10, 81),
            "max_depth": [2, 3, 5, 8, 12, None],
            "min_samples_leaf": randint(1, 31),
            "max_features": uniform(0.1, 0.9),
            "bootstrap": [True, False],
        },
        "r2",
        n_folds=5,
        low_cost={"n_estimators": 10},
        seconds=5.8,
    ),
    "mlp-sonar": Task(table("sonar"), MLP_PIPELINE, MLP_SPACE, "roc_auc", n_folds=5, seconds=4.6),
    "knn-phoneme": Task(
        table("phoneme"),
        named(scale=StandardScaler(), knn=KNeighborsClassifier()),
        {
            "scale": [StandardScaler(), MinMaxScaler(), RobustScaler(), "passthrough"],
            "knn__n_neighbors": randint(1, 101),
            "knn__weights": ["uniform", "distance"],
            "knn__p": [1, 2],
        },
        "roc_auc",
        n_folds=5,
        seconds=3.3,
    ),
    "ridge-california": Task(
        table("california_housing", as_frame=True),
        named(
            columns=make_column_transformer(
                (make_pipeline(SimpleImputer(), SplineTransformer()), NUMBER_COLUMNS),
                (OneHotEncoder(handle_unknown="ignore", sparse_output=False), TEXT_COLUMNS),
            ),
            ridge=Ridge(),
        ),
        {
            "columns__pipeline__splinetransformer__n_knots": randint(2, 21),
            "columns__pipeline__splinetransformer__degree": [1, 2, 3],
            "columns__pipeline__splinetransformer__knots": ["uniform", "quantile"],
            "ridge__alpha": loguniform(1e-4, 1e4),
        },
        "r2",
        n_folds=3,
        train_size=18000,
        low_cost={"columns__pipeline__splinetransformer__n_knots": 2},
        seconds=4.8,
    ),
    "text-fortunes": Task(
        fortunes,
        named(tfidf=TfidfVectorizer(), sgd=SGDClassifier(max_iter=20, random_state=0)),
        {
            "tfidf__ngram_range": [(1, 1), (1, 2)],
            "tfidf__min_df": [1, 2, 3, 5],
            "tfidf__sublinear_tf": [False, True],
            "tfidf__stop_words": [None, "english"],
            "sgd__loss": ["hinge", "log_loss", "modified_huber"],
            "sgd__alpha": loguniform(1e-7, 1e-1),
        },
        "accuracy",
        n_folds=3,
        train_size=1200,
        seconds=5.8,
    ),
    "choice-spambase": Task(
        table("spambase"),
        named(scale=StandardScaler(), model=LogisticRegression()),
        [
            {
                "model": [LogisticRegression()],
                "model__alpha": loguniform(1e-3, 1e4),
                "model__class_weight": [None, "balanced"],
            },
            {
                "model": [SVC()],
                "model__C": loguniform(1e-2, 1e3),
                "model__gamma": loguniform(1e-5, 1),
            },
            {
                "model": [KNeighborsClassifier()],
                "model__n_neighbors": randint(1, 51),
                "model__weights": ["uniform", "distance"],
            },
            {
                "model": [DecisionTreeClassifier(random_state=0)],
                "model__max_depth": randint(2, 21),
                "model__min_samples_leaf": randint(1, 51),
                "model__criterion": ["gini", "entropy"],
            },
        ],
        "roc_auc",
        n_folds=5,
        train_size=1500,
        seconds=3.0,
    ),
    "boosting-wine": Task(
        table("wine_quality"),
        GradientBoostingRegressor(random_state=0),
        {
            "loss": ["squared_error", "huber"],
            "learning_rate": loguniform(0.01, 1),
            "n_estimators": randint(10, 81),
            "subsample": uniform(0.4, 0.6),
            "max_depth": randint(2, 9),
            "max_leaf_nodes": randint(4, 33),
            "max_features": uniform(0.1, 0.9),
            "min_samples_split": randint(2, 41),
            "min_samples_leaf": randint(1, 41),
            "min_weight_fraction_leaf": loguniform(1e-4, 0.1),
            "min_impurity_decrease": loguniform(1e-4, 1),
            "ccp_alpha": loguniform(1e-6, 1e-2),
        },
        "r2",
        n_folds=3,
        train_size=1200,
        low_cost={"n_estimators": 10, "max_leaf_nodes": 4},
        seconds=7.1,
    ),
    "select-svc-spambase": Task(
        table("spambase"),
        named(scale=StandardScaler(), select=SelectPercentile(), svc=SVC()),
        {
            "scale": [StandardScaler(), MinMaxScaler()],
            "select__percentile": [10, 20, 40, 60, 80, 100],
            "svc__C": loguniform(1e-2, 1e3),
            "svc__gamma": loguniform(1e-4, 10),
        },
        "f1",
        n_folds=5,
        train_size=1200,
        low_cost={"select__percentile": 10},
        seconds=6.6,
    ),
    "mlp-vehicle": Task(
        table("vehicle"), MLP_PIPELINE, MLP_SPACE, "accuracy", n_folds=3, seconds=5.1
    ),
}
