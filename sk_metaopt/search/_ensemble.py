"""A weighted vote of a search's candidates, chosen by their out-of-fold predictions.

The method is that of "Ensemble Selection from Libraries of Models" (Caruana and others): add,
again and again, the model that improves the average most.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import (
    clone,
    is_classifier,
    is_regressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch
from sklearn.utils.parallel import Parallel, delayed

from sk_metaopt._compat import only_needs_predictions, split_rows, take, take_method_params
from sk_metaopt._interrupt import fit_interruptibly
from sk_metaopt.search._checkpoints.records import Folds
from sk_metaopt.search._evaluators.parts import own_copy
from sk_metaopt.search._evaluators.seeding import seeded
from sk_metaopt.search._stand_ins import DecidingStandIn, RegressorStandIn

_ROUNDS_A_MEMBER = 2
type Judge = Callable[[np.ndarray], float]


def check_votable(estimator: Any, y: Any) -> None:
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(
            f"An ensemble needs a classifier or a regressor; {type(estimator).__name__} is neither."
        )
    if np.ndim(y) == 0 or np.shape(y)[1:] not in ((), (1,)):
        raise ValueError(f"An ensemble needs one target column; y has shape {np.shape(y)}.")


def pool_rows(trials: Mapping[str, Any], size: int) -> list[int]:
    """The best rows, then an even sample of the good ones: the very best tend to be alike."""
    scores = np.where(trials.get("feasible", True), trials["estimated_test_score"], np.nan)
    ranked = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()].tolist()
    if not ranked:
        raise ValueError("No candidate met the constraints, so there is nothing to combine.")
    winner = next((row for row in ranked if trials["status"][row] == "complete"), ranked[0])
    ranked = [winner, *(row for row in ranked if row != winner)]
    n_best = -(-size // 3)
    rest = ranked[n_best : max(size, len(ranked) * 2 // 3)]
    picks = np.linspace(0, len(rest) - 1, min(size - n_best, len(rest))).round().astype(int)
    return [*ranked[:n_best], *(rest[pick] for pick in picks)]


@dataclass
class EnsembleBuilder:
    X: Any
    y: Any
    folds: Folds
    fit_params: Mapping[str, Any]
    scorer: Any
    score_params: Mapping[str, Any]
    seed: int | None
    n_jobs: int | None

    def build(self, models: Mapping[str, Any], max_members: int) -> Any:
        """A fitted vote of some of ``models``, the first of which is the search's winner."""
        models = {name: _with_probabilities(model) for name, model in models.items()}
        classes = np.unique(self.y) if is_classifier(next(iter(models.values()))) else None
        parallel = Parallel(self.n_jobs)
        answers = parallel(delayed(self._out_of_fold)(one, classes) for one in models.values())
        usable = {
            name: answer
            for name, answer in zip(models, answers, strict=True)
            if not isinstance(answer, Exception)
        }
        if not usable:
            raise answers[0]
        counts = _select(np.array([*usable.values()]), *self._judges(classes), max_members)
        chosen = {[*usable][row]: counts[row] for row in np.argsort(-counts, kind="stable")}
        chosen = {name: float(count / counts.sum()) for name, count in chosen.items() if count}
        fitted = parallel(delayed(self._fit)(models[name], None) for name in chosen)
        return self._vote({name: models[name] for name in chosen}, fitted, [*chosen.values()])

    def _fit(self, model: Any, rows: np.ndarray | None) -> Any:
        model = clone(model)
        X, y = (self.X, self.y) if rows is None else split_rows(model, self.X, self.y, rows)
        params = own_copy(take_method_params(self.X, dict(self.fit_params), rows))
        with seeded(model, None if self.seed is None else (self.seed,)):
            # scikit-learn 1.9's calibration takes the index of a Series for positions.
            fit_interruptibly(model, X, np.asarray(y), **params)
        return model

    def _out_of_fold(self, model: Any, classes: np.ndarray | None) -> np.ndarray | Exception:
        """A row for each test row of each fold. A stopped candidate may fail on its other folds."""
        parts = []
        try:
            for train, test in self.folds:
                fitted = self._fit(model, train)
                X = split_rows(fitted, self.X, None, test, train)[0]
                if classes is None:
                    parts.append(np.reshape(fitted.predict(X), (-1, 1)))
                else:  # a fold may lack a rare class
                    parts.append(np.zeros((len(test), len(classes))))
                    parts[-1][:, classes.searchsorted(fitted.classes_)] = fitted.predict_proba(X)
            return np.asarray_chkfinite(np.vstack(parts), dtype=float)
        except Exception as exception:
            return exception

    def _judges(self, classes: np.ndarray | None) -> tuple[Judge, Judge]:
        """The search's metric and the negative squared error, as functions of predictions."""
        rows = np.concatenate([test for _, test in self.folds])
        y = np.ravel(take(self.y, rows))
        params = take_method_params(self.X, dict(self.score_params), rows)
        truth = y[:, None].astype(float) if classes is None else y[:, None] == classes

        def closeness(predictions: np.ndarray) -> float:
            errors = ((predictions - truth) ** 2).sum(axis=1)
            return -float(np.average(errors, weights=params.get("sample_weight")))

        def metric(predictions: np.ndarray) -> float:
            if classes is None:
                return self.scorer(RegressorStandIn(predictions[:, 0]), predictions, y, **params)
            return self.scorer(DecidingStandIn(predictions, classes), predictions, y, **params)

        return metric if only_needs_predictions(self.scorer) else closeness, closeness

    def _vote(self, members: Mapping[str, Any], fitted: list[Any], weights: list[float]) -> Any:
        from sklearn.ensemble import VotingClassifier, VotingRegressor  # slow to import

        # A vote's own fit would recode the labels and refuse most fit parameters.
        frozen = list(zip(members, map(FrozenEstimator, fitted), strict=True))
        if is_classifier(fitted[0]):
            vote = VotingClassifier(frozen, voting="soft", weights=weights)
        else:
            vote = VotingRegressor(frozen, weights=weights)
        vote.fit(self.X, self.y)
        # Thawed, so that a clone of it learns afresh.
        vote.estimators, vote.estimators_ = list(members.items()), fitted
        vote.named_estimators_ = Bunch(**dict(zip(members, fitted, strict=True)))
        return vote


def _select(predictions: np.ndarray, metric: Judge, closeness: Judge, most: int) -> np.ndarray:
    """How many votes each model gets.

    A metric such as accuracy is coarse, and following it alone fits its noise, so the squared
    error has an equal say. If that ends below the winner's score, the metric decides alone.
    """
    counts = _greedy_path(predictions, list(dict.fromkeys([metric, closeness])), most)[-1]

    def score(counts: np.ndarray) -> float:
        return metric(np.tensordot(counts / counts.sum(), predictions, 1))

    if score(counts) >= metric(predictions[0]):
        return counts
    return max(_greedy_path(predictions, [metric], most), key=score)


def _greedy_path(predictions: np.ndarray, judges: list[Judge], most: int) -> list[np.ndarray]:
    counts, total = np.zeros(len(predictions), dtype=int), np.zeros_like(predictions[0])
    path = []
    for n_votes in range(1, _ROUNDS_A_MEMBER * most + 1):
        rows = np.arange(len(counts)) if np.count_nonzero(counts) < most else counts.nonzero()[0]
        averages = ((total + predictions[row]) / n_votes for row in rows)
        scores = np.array([[judge(average) for judge in judges] for average in averages])
        row = rows[rankdata(np.nan_to_num(scores, nan=-np.inf), axis=0).sum(axis=1).argmax()]
        counts[row] += 1
        total += predictions[row]
        path.append(counts.copy())
    return path


def _with_probabilities(model: Any) -> Any:
    if not is_classifier(model) or hasattr(model, "predict_proba"):
        return model
    if not hasattr(model, "decision_function"):
        raise TypeError(f"To vote, {model!r} needs predict_proba or decision_function.")
    from sklearn.calibration import CalibratedClassifierCV

    # A temperature leaves the model's own choice of class as it is.
    return CalibratedClassifierCV(model, method="temperature", cv=3, ensemble=False)
