"""The search estimators."""

import os
from contextlib import ExitStack, suppress
from dataclasses import fields
from numbers import Integral, Real
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar, indexable

from sk_metaopt._compat import (
    Interval,
    SearchBase,
    StrOptions,
    fit_context,
    named_scorers,
    one_metric,
    only_needs_predictions,
)
from sk_metaopt._interrupt import fit_interruptibly, watching_for_interrupt
from sk_metaopt.optimizers import Optimizer, get_optimizer
from sk_metaopt.optimizers._params import OptimizerParamsMixin
from sk_metaopt.search._callbacks import SklearnTask
from sk_metaopt.search._checkpoints.checkpoint import Records
from sk_metaopt.search._checkpoints.memory import open_memory
from sk_metaopt.search._choice import OneStandardError, eligible_rows, make_goal, only_rows
from sk_metaopt.search._ensemble import EnsembleBuilder, check_votable, pool_rows
from sk_metaopt.search._evaluators.curves import CurveEvaluator
from sk_metaopt.search._evaluators.folds import FoldEvaluator
from sk_metaopt.search._evaluators.seeding import seeded
from sk_metaopt.search._models import default_space
from sk_metaopt.search._problem import Options, Problem
from sk_metaopt.search._proposers.base import Proposer
from sk_metaopt.search._proposers.plain import PlainProposer
from sk_metaopt.search._proposers.screened import ScreenedProposer
from sk_metaopt.search._reporter import Reporter
from sk_metaopt.search._results import (
    cv_results_table,
    no_winner_error,
    report_failures,
    trials_table,
)
from sk_metaopt.search._run import Run
from sk_metaopt.search._spaces.base import Space
from sk_metaopt.search._spaces.parameters import ParameterSpace, configure
from sk_metaopt.search._splits import draw_folds
from sk_metaopt.search._summary import summary_html
from sk_metaopt.search._tracking import autologged, not_autologged


class MetaheuristicSearchCV(OptimizerParamsMixin, SearchBase):
    """Search an estimator's parameters with any optimizer, in place of GridSearchCV.

    A finite space that fits within ``n_iter`` is evaluated whole, with GridSearchCV's scores and
    winner. Any other space is searched.

    Parameters
    ----------
    estimator : estimator
        The model or Pipeline to tune.
    param_distributions : dict or list of dicts, default=None
        For each parameter, a list of values or a SciPy distribution. Several dicts share one
        budget. With no space, `default_space` makes one for the estimator and the data.
    param_grid : dict or list of dicts, default=None
        GridSearchCV's name for the same thing. Give at most one of the two.
    optimizer : str or Optimizer, default="iooa"
        Proposes the candidates. Its population is sized to the budget unless it is given.
    n_iter : int or None, default=100
        The most distinct candidates to try. None leaves ``max_time`` as the only limit.
    max_time : float, default=None
        Seconds after which no fit starts, unless no candidate has completed yet. The refit
        comes on top.
    initial_params : list of dicts, default=None
        Candidates to run first, on all folds. A parameter that one leaves out has the estimator's
        own value, or if that is outside the space its middle. One outside the space is refused.
    warm_start : bool, default=False
        Keep the trials of the last ``fit`` that lie in the space, and spend ``n_iter`` and
        ``max_time`` on new ones. Other data is refused.
    racing : "auto" or bool, default="auto"
        Stop a candidate once its folds so far leave it little chance. "auto" races unless there
        are under three folds or ``refit`` is a callable that picks from every row.
    surrogate : "auto" or None, default="auto"
        "auto" screens the optimizer's offspring with a Gaussian process and fits only the most
        promising. None fits them all.
    batch_size : int, default=None
        How many candidates are in progress at once; raise it to fill many workers. None suits the
        workers, or means 4 where a seed or a checkpoint promises that the search repeats.
    checkpoint : path, default=None
        A SQLite file that records each fit, so that a later search fits only what is new. A
        folder gets one file for each distinct search.
    fit_timeout : float, default=None
        Seconds after which a fit on one fold is ended and its candidate fails.
    callback : callable or list of callables, default=None
        Given a `SearchProgress` after each candidate. Returning True ends the search.
    scoring : str, callable, list, tuple or dict, default=None
        As in GridSearchCV.
    search_metric : str or list of str, default=None
        Which of several metrics steers the search. None means the one that ``refit`` names, or
        else the first. A list, which may include "fit_time" and "score_time", searches for the
        whole front of trade-offs between them.
    constraints : dict, default=None
        Limits ``(low, high)`` on the mean over folds of any metric in ``scoring``, or of
        "fit_time" or "score_time" in seconds. None leaves an end open. Only a candidate that meets
        them all can win; if none does, `fit` raises a ValueError that shows the nearest miss.
    n_jobs : int, default=None
        The number of workers. With a seed and ``n_iter``, it does not change the result.
    refit : bool, str or callable, default=True
        As in GridSearchCV, but it picks among the rows that meet ``constraints``, and from the
        front if there is one. See also `OneStandardError`.
    cv : int, splitter or iterable, default=None
        As in GridSearchCV. Folds are drawn once.
    verbose : int, default=0
        1 shows a progress bar. 2 and 3 also print a line for each fit, as GridSearchCV does.
    pre_dispatch : int or str, default="2*n_jobs"
        Accepted so that any GridSearchCV call works. Fits are never queued ahead here, so memory
        is within any such limit.
    error_score : "raise" or float, default=np.nan
        The score recorded for a failed fit. A failed candidate never wins, whatever it is.
    return_train_score : bool, default=False
        As in GridSearchCV.
    random_state : int or RandomState, default=None
        Seeds the search, and what the estimator and the splitter draw from global generators.
        With None and no checkpoint, no seed is touched.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in GridSearchCV. ``best_score_`` is always a mean over all folds.
    multimetric_, classes_, n_features_in_, feature_names_in_
        As in GridSearchCV.
    baseline_score_ : float
        The score of the estimator as given, on the same folds. NaN if the space does not contain
        it, or if the search did not run it on all of them.
    cv_results_ : dict of columns
        As in GridSearchCV, for the candidates that ran on every fold or failed.
    trials_ : dict of columns
        Every candidate, with its status, fold scores and timing.
    pareto_front_ : ndarray of int
        With a list in ``search_metric``, the rows of ``cv_results_`` that no feasible row beats
        in one of those metrics without losing in another, from the best in the first one down.
    space_ : list of dicts
        The space that was searched.
    search_metric_ : str
        The metric that steered; "score" if there was only one.
    stop_reason_ : {"n_iter", "max_time", "exhausted", "callback", "interrupted", "error"}
        Why the search ended.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> space = {"C": loguniform(1e-2, 1e3), "kernel": ["linear", "rbf"]}
    >>> search = MetaheuristicSearchCV(SVC(), space, optimizer="de", n_iter=15, random_state=0)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.97)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SearchBase._parameter_constraints,
        "param_distributions": [dict, list, tuple, None],
        "param_grid": [dict, list, tuple, None],
        "optimizer": [str, Optimizer],
        "n_iter": [Interval(Integral, 1, None, closed="left"), None],
        "max_time": [Interval(Real, 0, None, closed="neither"), None],
        "initial_params": [dict, list, tuple, None],
        "warm_start": ["boolean"],
        "racing": [StrOptions({"auto"}), "boolean"],
        "surrogate": [StrOptions({"auto"}), None],
        "batch_size": [Interval(Integral, 1, None, closed="left"), None],
        "checkpoint": [str, os.PathLike, None],
        "fit_timeout": [Interval(Real, 0, None, closed="neither"), None],
        "callback": [callable, list, tuple, None],
        "search_metric": [str, list, tuple, None],
        "constraints": [dict, None],
        "random_state": ["random_state"],
    }

    _evaluator_class: ClassVar[type[FoldEvaluator]] = CurveEvaluator
    _screened_proposer_class: ClassVar[type[Proposer]] = ScreenedProposer

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any = None,
        *,
        param_grid: Any = None,
        optimizer: str | Optimizer = "iooa",
        n_iter: int | None = 100,
        max_time: float | None = None,
        initial_params: Any = None,
        warm_start: bool = False,
        racing: str | bool = "auto",
        surrogate: str | None = "auto",
        batch_size: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        fit_timeout: float | None = None,
        callback: Any = None,
        scoring: Any = None,
        search_metric: str | list[str] | None = None,
        constraints: dict[str, tuple[float | None, float | None]] | None = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.param_grid = param_grid
        self.optimizer = optimizer
        self.n_iter = n_iter
        self.max_time = max_time
        self.initial_params = initial_params
        self.warm_start = warm_start
        self.racing = racing
        self.surrogate = surrogate
        self.batch_size = batch_size
        self.checkpoint = checkpoint
        self.fit_timeout = fit_timeout
        self.callback = callback
        self.search_metric = search_metric
        self.constraints = constraints
        self.random_state = random_state

    @autologged
    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, then refit the best candidate on all the data.

        Ctrl-C, or any other exception, is raised as usual with the results so far in place:
        `refit_best` then fits the best model.

        Parameters
        ----------
        X, y : array-like
            The data, and the target unless the estimator is unsupervised.
        **params : dict
            For the estimator, the scorer and the splitter, as in GridSearchCV.
        """
        if self.n_iter is None and self.max_time is None:
            raise ValueError("Give n_iter or max_time: with both None the search would not end.")
        X, y = indexable(X, y)
        options, problem = self._options(), self._problem(X, y, params)
        earlier = getattr(self, "_records", None) if self.warm_start else None
        records = open_memory(earlier, X, y, self.warm_start)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        context = self._start_callbacks(max_subtasks=1 + bool(self.refit))
        task = SklearnTask(context, self, X, y, problem.routed.get("callback", {})).begin()
        reporter = Reporter(type(self).__name__, self.callback, self.verbose, task)
        with ExitStack() as resources:
            run = Run(problem, options, records, reporter, resources)
            try:
                with watching_for_interrupt():
                    run.execute()
            except BaseException as exception:
                with suppress(Exception):  # The exception in hand is the one to see.
                    run.salvage(exception)
                    self._keep_results(problem, run)
                raise
        self._keep_results(problem, run)
        report_failures(run.trials())
        if not run.standings.winners:
            raise no_winner_error(run.trials(), run.standings)
        if self.refit:
            self._refit(X, y, problem.routed.estimator.fit, task)
        task.end()
        return self

    def refit_best(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit ``best_estimator_`` with ``best_params_``, as after an interrupted search.

        Parameters
        ----------
        X, y, **params
            As in `fit`.
        """
        if not hasattr(self, "best_params_"):
            raise NotFittedError("There is no best candidate yet. Call fit, or let it run longer.")
        self._refit(X, y, self._route(X, params).estimator.fit, SklearnTask())
        return self

    def make_ensemble(
        self, X: Any, y: Any, *, n_candidates: int = 20, max_members: int = 8, **params: Any
    ) -> Any:
        """Fit a weighted vote of the candidates whose errors best make up for each other.

        Good candidates are fitted on the folds again, and members are added one by one for as much
        as they improve the out-of-fold predictions. The members are then fitted on all rows.

        Parameters
        ----------
        X, y : array-like
            The training data, as in `fit`.
        n_candidates : int, default=20
            How many candidates to choose from. Each costs a fit on every fold. Those that broke
            the ``constraints`` are left out, but the ensemble as a whole may break them.
        max_members : int, default=8
            The most models in the ensemble.
        **params : dict
            For the estimator, the scorer and the splitter, as in `fit`.

        Returns
        -------
        VotingClassifier or VotingRegressor
            Fitted, and independent of this package. Each member is named after its row of
            ``trials_``.
        """
        if not hasattr(self, "cv_results_"):
            raise NotFittedError("There are no candidates yet. Call fit, or let it run longer.")
        check_scalar(n_candidates, "n_candidates", Integral, min_val=1)
        check_scalar(max_members, "max_members", Integral, min_val=1)
        X, y = indexable(X, y)
        check_votable(self.estimator, y)
        routed, seed = self._route(X, params), self._seed
        folds = draw_folds(self._splitter, (X, y), routed.splitter.split, seed, Records())
        scorer, score_params = one_metric(self._scorer(), self.search_metric_, routed.scorer.score)
        builder = EnsembleBuilder(
            X, y, folds, routed.estimator.fit, scorer, score_params, seed, self.n_jobs
        )
        models = {
            f"trial{row}": configure(self.estimator, self.trials_["params"][row])
            for row in pool_rows(self.trials_, n_candidates)
        }
        with watching_for_interrupt(), not_autologged():
            return builder.build(models, max_members)

    def _summary_html(self) -> str:
        return summary_html(self) if hasattr(self, "trials_") else ""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_" if self.refit else "cv_results_")

    def _options(self) -> Options:
        optimizer = get_optimizer(self.optimizer)
        optimizer.check_parameters()
        given = {field.name: getattr(self, field.name) for field in fields(Options)}
        return Options(**given | {"optimizer": optimizer})

    def _problem(self, X: Any, y: Any, params: dict[str, Any]) -> Problem:
        estimator, scorer = clone(self.estimator), self._scorer()
        goal = make_goal(self.search_metric, self.refit, self.constraints, self._check_refit)
        if named := named_scorers(scorer):
            goal.learn(list(named))
        elif only_needs_predictions(scorer):  # Any other may yet answer with a dict.
            goal.check_names()
        return Problem(
            estimator,
            self._make_space(estimator, X, y),
            X,
            y,
            check_cv(self.cv, y, classifier=is_classifier(estimator)),
            self.scoring,
            scorer,
            goal,
            params,
            self._route(X, params),
            self._evaluator_class,
            PlainProposer if self.surrogate is None else self._screened_proposer_class,
        )

    def _make_space(self, estimator: Any, X: Any, y: Any) -> Space:
        if self.param_distributions is not None and self.param_grid is not None:
            raise ValueError("Give the search space once: as param_distributions or param_grid.")
        given = self.param_distributions if self.param_grid is None else self.param_grid
        return ParameterSpace(default_space(estimator, X, y) if given is None else given, estimator)

    def _keep_results(self, problem: Problem, run: Run) -> None:
        trials, goal = run.trials(), problem.goal
        self._seed, self._records, self._splitter = run.seed, run.records, problem.cv
        self.space_ = getattr(problem.space, "dicts", None)
        self.n_splits_ = run.standings.n_folds
        self.stop_reason_ = run.roster.stop_reason
        self.trials_ = trials_table(trials, run.standings)
        self.baseline_score_ = run.baseline_score()
        if not any(trial.status == "complete" for trial in trials):
            return
        self.scorer_ = named_scorers(problem.scorer) or problem.scorer
        self.multimetric_ = goal.metrics is not None
        self.search_metric_ = goal.search_metric if self.multimetric_ else "score"
        rows = [trial for trial in trials if trial.status != "stopped"]
        error_score = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = cv_results_table(rows, goal, error_score, self._tabulate)
        eligible = None if goal.is_plain else eligible_rows(self.cv_results_, rows, goal)
        if goal.objectives:
            self.pareto_front_, self._objectives = eligible, goal.objectives
        if run.standings.winners and (self.refit or not self.multimetric_):
            self._keep_best(self.cv_results_, eligible)

    def _keep_best(self, results: dict[str, Any], eligible: np.ndarray | None) -> None:
        metric = self.refit if self.multimetric_ else "score"
        if eligible is None:
            self.best_index_ = self._best_row(metric, results)
        else:
            self.best_index_ = eligible[self._best_row(metric, only_rows(results, eligible))]
        self.best_params_ = results["params"][self.best_index_]
        if isinstance(self.refit, OneStandardError):
            self.best_score_ = results[f"mean_test_{self.refit.metric}"][self.best_index_]
        elif not callable(self.refit):
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, X: Any, y: Any, fit_params: dict[str, Any], task: SklearnTask) -> None:
        model = configure(self.estimator, self.best_params_)
        context = task.context and task.context.subcontext("refit-with-best-params")
        seed = None if self._seed is None else (self._seed,)
        started = perf_counter()
        with watching_for_interrupt(), seeded(model, seed), task.fit(context, model, X, y):
            fit_interruptibly(model, *([X] if y is None else [X, y]), **fit_params)
        self.refit_time_ = perf_counter() - started
        self.best_estimator_ = model
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_


class IOOASearchCV(MetaheuristicSearchCV):
    """Search an estimator's parameters with the improved octopus optimization algorithm.

    This is `MetaheuristicSearchCV` under the name of its default optimizer, and has the same
    parameters and attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> search = IOOASearchCV(SVC(), {"C": [0.1, 1, 10], "kernel": ["linear", "rbf"]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1, 'kernel': 'linear'}
    """
