"""What the classifier and the regressor share."""

from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sk_metaopt._budget import Budget
from sk_metaopt._compat import Interval, StrOptions
from sk_metaopt._progress import ProgressBar
from sk_metaopt._threads import one_blas_thread
from sk_metaopt.optimizers import Optimizer, get_optimizer
from sk_metaopt.optimizers._ask_tell import as_generator
from sk_metaopt.optimizers._params import OptimizerParamsMixin
from sk_metaopt.wavelet._blocks import row_blocks
from sk_metaopt.wavelet._hidden_layer import BOUNDS, HiddenLayerSearch
from sk_metaopt.wavelet._monitor import Monitor
from sk_metaopt.wavelet._paper import EveryWeight
from sk_metaopt.wavelet._refinement import (
    SWARM_SHARE,
    PenalisedLoss,
    Refinement,
    automatic_iterations,
)
from sk_metaopt.wavelet._scaling import InputScaler
from sk_metaopt.wavelet._training_set import TrainingSet
from sk_metaopt.wavelet._wavelets import WAVELETS, Function, get_wavelet

_HYBRID_EVALS = 48
_PAPER_EVALS = 15_000
_HYBRID_WAVELONS = (64, 192)
_PAPER_WAVELONS = (4, 64)
_MOST_SPARSE_CELLS = 10**8
# Below this many cells, BLAS threads cost more than they give.
_THREADED_CELLS = 10**6


class BaseWNN(OptimizerParamsMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_wavelons": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "wavelet": [StrOptions(set(WAVELETS)), callable],
        "method": [StrOptions({"hybrid", "paper"})],
        "optimizer": "no_validation",  # type: ignore[dict-item]  # get_optimizer explains more
        "max_evals": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "refine_iter": [StrOptions({"auto"}), Interval(Integral, 0, None, closed="left")],
        "alpha": [StrOptions({"auto"}), Interval(Real, 0, 1e12, closed="both")],
        "max_time": [None, Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state", np.random.Generator],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        n_wavelons: int | str = "auto",
        *,
        wavelet: str | Function = "morlet",
        method: str = "hybrid",
        optimizer: str | Optimizer = "qasho",
        max_evals: int | str = "auto",
        refine_iter: int | str = "auto",
        alpha: float | str = "auto",
        max_time: float | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_wavelons = n_wavelons
        self.wavelet = wavelet
        self.method = method
        self.optimizer = optimizer
        self.max_evals = max_evals
        self.refine_iter = refine_iter
        self.alpha = alpha
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _check_training_data(self, X: Any, y: Any, **checks: Any) -> tuple[np.ndarray, np.ndarray]:
        # A fit that fails must not leave the last network behind with new labels or columns.
        self.__dict__.pop("network_", None)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, **checks)
        if not sparse.issparse(X):
            return X, y
        if X.shape[0] * X.shape[1] > _MOST_SPARSE_CELLS:
            raise ValueError(
                f"A wavelet network trains on dense rows, and this sparse X of shape {X.shape} has "
                f"more than {_MOST_SPARSE_CELLS:,} cells. Put TruncatedSVD before the network."
            )
        return X.toarray(), y

    def _train(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, budget: Budget
    ) -> None:
        """Fit the network to distinct rows."""
        optimizer = get_optimizer(self.optimizer)
        rng = as_generator(self.random_state)
        self._scaler = InputScaler(X)
        order = rng.permutation(len(X))
        data = TrainingSet(
            self._scaler.transform(X, np.float32)[order].T,
            np.ascontiguousarray(targets[order].T, dtype=np.float32),
            weights[order].astype(np.float32),
        )
        train = self._train_hybrid if self.method == "hybrid" else self._train_paper
        small = X.size < _THREADED_CELLS
        with (
            one_blas_thread() if small else nullcontext(),
            ProgressBar(type(self).__name__, self.verbose) as bar,
        ):
            train(data, optimizer, Monitor(budget, bar), rng)
            bar.update(1.0, f"{self.loss_name_} {self.loss_curve_[-1]:.4g}")
        self.n_wavelons_ = len(self.network_.dilations)

    def _train_hybrid(
        self, data: TrainingSet, optimizer: Optimizer, monitor: Monitor, rng: np.random.Generator
    ) -> None:
        classify = is_classifier(self)
        n_wavelons = _unless_auto(
            self.n_wavelons, int(np.clip(16 * len(data) ** 0.5, *_HYBRID_WAVELONS))
        )
        search = HiddenLayerSearch(data, get_wavelet(self.wavelet), n_wavelons, classify, rng)
        self.optimize_result_ = monitor.run_swarm(
            optimizer,
            search,
            BOUNDS,
            share=SWARM_SHARE,
            max_evals=_unless_auto(self.max_evals, _HYBRID_EVALS),
            x0=np.zeros(len(BOUNDS)),
            random_state=rng,
        )
        layer = search.layer(self.optimize_result_.x)
        refinement = Refinement(
            PenalisedLoss(layer, self.wavelet, len(data.targets), classify),
            _unless_auto(self.refine_iter, automatic_iterations(len(data), classify)),
            monitor,
        )
        alpha = None if self.alpha == "auto" else float(self.alpha)
        self.network_, self.alpha_ = refinement.run(data, alpha)
        self.loss_curve_, self.n_iter_ = np.array(refinement.loss_curve), refinement.n_iter
        self.loss_name_ = "log loss" if classify else "RMSE"

    def _train_paper(
        self, data: TrainingSet, optimizer: Optimizer, monitor: Monitor, rng: np.random.Generator
    ) -> None:
        n_wavelons = _unless_auto(self.n_wavelons, int(np.clip(len(data.inputs), *_PAPER_WAVELONS)))
        rmse = EveryWeight(data, self.wavelet, n_wavelons, sigmoid=is_classifier(self))
        self.optimize_result_ = result = monitor.run_swarm(
            optimizer,
            rmse,
            rmse.bounds,
            share=1.0,
            max_evals=_unless_auto(self.max_evals, _PAPER_EVALS),
            random_state=rng,
        )
        self.network_, self.alpha_ = rmse.network(result.x), 0.0
        self.loss_curve_, self.n_iter_ = np.array(result.history.best), result.nit
        self.loss_name_ = "RMSE"

    def _check_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)

    def _outputs(self, X: Any) -> np.ndarray:
        X = self._check_rows(X)
        parts = (X[rows] for rows in row_blocks(*X.shape))
        dense = (part.toarray() if sparse.issparse(part) else part for part in parts)
        inputs = map(self._scaler.transform, dense)
        return np.concatenate([self.network_.outputs(x, np.float32) for x in inputs])

    def scale_inputs(self, X: Any) -> np.ndarray:
        """Return ``X`` as ``network_`` sees it: standardised, with its tails compressed.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows in the units of the training data.

        Returns
        -------
        inputs : ndarray of shape (n_samples, n_features)
        """
        X = self._check_rows(X)
        return self._scaler.transform(X.toarray() if sparse.issparse(X) else X)


def _unless_auto(value: int | str, automatic: int) -> int:
    return automatic if value == "auto" else int(value)
