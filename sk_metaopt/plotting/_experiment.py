"""Convergence curves and box plots of an experiment."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._panels import choose_problems, default_column, literal, scale_to
from sk_metaopt.stats._tables import check_runs, read_samples

_X_LABELS = {"n_evals": "evaluations", "n_iter": "iterations", "time": "seconds"}
_LINE_STYLES = ("-", "--", ":", "-.")
_GRID_SIZE = 300


class ConvergenceCurveDisplay(Display):
    """The best value so far of each optimizer, with the middle half of its runs shaded.

    Make one with :meth:`from_history`.

    Parameters
    ----------
    curves : dict
        ``{problem: {optimizer: (x, center, lower quartile, upper quartile)}}``, all arrays.
    x_label : str
        What the curves are drawn against.
    y_labels : dict
        What each problem's curves show.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One for each problem.
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt.benchmarks import classical_suite, run_experiment
    >>> from sk_metaopt.plotting import ConvergenceCurveDisplay
    >>> _, history = run_experiment(["de"], classical_suite(16), n_runs=3, max_evals=99, verbose=0)
    >>> ConvergenceCurveDisplay.from_history(history).axes_[0].get_ylabel()
    'median error'
    """

    def __init__(self, curves: dict, *, x_label: str, y_labels: dict) -> None:
        self.curves = curves
        self.x_label = x_label
        self.y_labels = y_labels

    @classmethod
    def from_history(
        cls,
        history: Any,
        problems: str | Sequence[str] | None = None,
        *,
        x: str = "n_evals",
        center: str = "median",
        ax: Any = None,
    ) -> Self:
        """Draw an experiment's history.

        A panel shows the error, or the value where the optimum is unknown. Infeasible points are
        not drawn; if that would hide an optimizer, the panel shows the violation instead.

        Parameters
        ----------
        history : DataFrame
            From `run_experiment`.
        problems : str or list of str, optional
            By default all of them.
        x : {"n_evals", "n_iter", "time"}, default="n_evals"
            The horizontal axis.
        center : {"median", "mean"}, default="median"
            The line through the runs.
        ax : Axes or array of Axes, optional
            One for each problem.

        Returns
        -------
        ConvergenceCurveDisplay
        """
        if x not in _X_LABELS:
            raise ValueError(f"x must be one of {list(_X_LABELS)}, not {x!r}.")
        if center not in ("median", "mean"):
            raise ValueError(f"center must be 'median' or 'mean', not {center!r}.")
        check_runs(history, ["run", x, "violation"], gaps_allowed=True)
        curves, y_labels = {}, {}
        for problem in choose_problems(history, problems):
            rows = history[history["problem"] == problem]
            check_runs(rows, [x, "value"])
            column = default_column(rows)
            curves[problem] = _curves(rows, x, column, center)
            hidden = any(np.isinf(curve[1][-1]) for curve in curves[problem].values())
            if hidden and rows["violation"].any():
                column = "violation"
                curves[problem] = _curves(rows, x, column, center)
            y_labels[problem] = f"{center} {column}"
        return cls(curves, x_label=_X_LABELS[x], y_labels=y_labels).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, one Axes for each problem, or on a new figure."""
        self._use_panels(len(self.curves), ax)
        lines: dict = {}
        for panel, (problem, curves) in zip(self.axes_, self.curves.items(), strict=True):
            for name, (x, *heights) in curves.items():
                number = list(lines).index(name) if name in lines else len(lines)
                center, lower, upper = np.where(np.isfinite(heights), heights, np.nan)
                color, style = f"C{number % 10}", _LINE_STYLES[number // 10 % 4]
                [lines[name]] = panel.plot(x, center, style, color=color)
                panel.fill_between(x, lower, upper, color=color, alpha=0.15, linewidth=0)
            scale_to(panel, np.concatenate([np.ravel(curve[1:]) for curve in curves.values()]))
            panel.set(title=literal(problem), xlabel=self.x_label, ylabel=self.y_labels[problem])
            panel.locator_params(axis="x", nbins=4)
        self._legend_of_panels(lines.values(), [literal(name) for name in lines])
        return self


def _curves(rows: Any, x: str, column: str, center: str) -> dict:
    if column != "violation":
        rows = rows.assign(**{column: rows[column].where(rows["violation"] == 0, np.inf)})
    curves = {}
    for name, of_optimizer in rows.groupby("optimizer", sort=False, observed=True):
        steps, heights = of_optimizer[x].to_numpy(), of_optimizer[column].to_numpy()
        runs = of_optimizer.groupby("run").indices.values()
        start, end = max(steps[run].min() for run in runs), steps.max()
        grid = np.linspace(start, end, _GRID_SIZE)
        runs = [run[steps[run].argsort(kind="stable")] for run in runs]
        table = np.array([heights[run][steps[run].searchsorted(grid, "right") - 1] for run in runs])
        # Quartiles that are values of actual runs, since infinities cannot be interpolated.
        lower = np.quantile(table, 0.25, axis=0, method="lower")
        upper = np.quantile(table, 0.75, axis=0, method="higher")
        curves[name] = (grid, getattr(np, center)(table, axis=0), lower, upper)
    return curves


class BoxPlotDisplay(Display):
    """The spread of each optimizer's final results.

    Make one with :meth:`from_results`.

    Parameters
    ----------
    samples : dict
        ``{problem: {label: values}}``.
    y_labels : dict
        What each problem's boxes show.

    Attributes
    ----------
    axes_ : ndarray of Axes
        One for each problem.
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt.benchmarks import classical_suite, run_experiment
    >>> from sk_metaopt.plotting import BoxPlotDisplay
    >>> results, _ = run_experiment(["de"], classical_suite(16), n_runs=3, max_evals=99, verbose=0)
    >>> BoxPlotDisplay.from_results(results).axes_[0].get_title()
    'F16'
    """

    def __init__(self, samples: dict, *, y_labels: dict) -> None:
        self.samples = samples
        self.y_labels = y_labels

    @classmethod
    def from_results(
        cls,
        results: Any,
        problems: str | Sequence[str] | None = None,
        *,
        column: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw an experiment's results.

        Runs that ended infeasible or infinite are left out, and the label says how many remain.

        Parameters
        ----------
        results : DataFrame
            From `run_experiment`.
        problems : str or list of str, optional
            By default all of them.
        column : str, optional
            By default "error"; "value" where the optimum is unknown; "violation" where no run is
            feasible.
        ax : Axes or array of Axes, optional
            One for each problem.

        Returns
        -------
        BoxPlotDisplay
        """
        check_runs(results, [column or "value"], gaps_allowed=True)
        samples: dict = {}
        y_labels = {}
        for problem in choose_problems(results, problems):
            rows = results[results["problem"] == problem]
            never_feasible = "violation" in rows and (rows["violation"] > 0).all()
            shown = column or ("violation" if never_feasible else default_column(rows))
            y_labels[problem] = shown
            samples[problem] = {}
            for name, runs in read_samples(rows, shown, greater_is_better=False)[problem].items():
                kept = np.isfinite(runs.values)
                if shown in ("value", "error"):
                    kept &= runs.violations == 0
                label = name if kept.all() else f"{name} ({kept.sum()}/{len(kept)})"
                samples[problem][label] = runs.values[kept]
        return cls(samples, y_labels=y_labels).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, one Axes for each problem, or on a new figure."""
        self._use_panels(len(self.samples), ax)
        for panel, (problem, samples) in zip(self.axes_, self.samples.items(), strict=True):
            boxes = panel.boxplot(
                list(samples.values()),
                patch_artist=True,
                medianprops={"color": "black"},
                flierprops={"markersize": 3},
            )["boxes"]
            for number, box in enumerate(boxes):
                box.set_facecolor((f"C{number % 10}", 0.6))
            labels = [literal(label) for label in samples]
            panel.set_xticklabels(labels, rotation=45, ha="right", rotation_mode="anchor")
            scale_to(panel, np.concatenate(list(samples.values())))
            panel.set(title=literal(problem), ylabel=literal(self.y_labels[problem]))
        return self
