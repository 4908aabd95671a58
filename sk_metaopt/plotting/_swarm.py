"""What a swarm did during one run of ``minimize``."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sk_metaopt._extras import require
from sk_metaopt.plotting._display import Display
from sk_metaopt.plotting._panels import scale_to

_GRID_SIZE = 120


def _history_with_positions(result: Any) -> Any:
    history = getattr(result, "history", None)
    if not hasattr(history, "positions"):
        raise ValueError("This plot needs the result of minimize(..., keep_positions=True).")
    return history


class SwarmHistoryDisplay(Display):
    """Three panels: best and mean fitness, the first member's trajectory, and diversity.

    Make one with :meth:`from_result`.

    Parameters
    ----------
    best, mean : ndarray of shape (n_iterations + 1,)
        The best value so far, and the population's mean value.
    trajectory : ndarray of shape (n_iterations + 1,)
        The first coordinate of the population's first row.
    diversity : ndarray of shape (n_iterations + 1,)
        The members' mean distance from their centre.

    Attributes
    ----------
    axes_ : ndarray of 3 Axes
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> from sk_metaopt.plotting import SwarmHistoryDisplay
    >>> result = minimize(lambda x: x @ x, [(-1, 2)] * 3, max_iter=9, keep_positions=True)
    >>> SwarmHistoryDisplay.from_result(result).trajectory.shape
    (10,)
    """

    def __init__(
        self, best: np.ndarray, mean: np.ndarray, trajectory: np.ndarray, diversity: np.ndarray
    ) -> None:
        self.best = best
        self.mean = mean
        self.trajectory = trajectory
        self.diversity = diversity

    @classmethod
    def from_result(cls, result: Any, *, ax: Any = None) -> Self:
        """Draw a run.

        Parameters
        ----------
        result : OptimizeResult
            From ``minimize(..., keep_positions=True)``.
        ax : array of 3 Axes, optional

        Returns
        -------
        SwarmHistoryDisplay
        """
        history = _history_with_positions(result)
        trajectory = np.array([positions[0, 0] for positions in history.positions])
        return cls(history.best, history.mean, trajectory, history.diversity).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, three Axes, or on a new figure."""
        fitness, trajectory, diversity = self._use_panels(3, ax)
        fitness.plot(self.best, label="best so far")
        fitness.plot(self.mean, label="population mean")
        scale_to(fitness, np.concatenate([self.best, self.mean]))
        fitness.set(title="Fitness", xlabel="iterations", ylabel="value")
        fitness.legend()
        trajectory.plot(self.trajectory)
        trajectory.set(title="First member", xlabel="iterations", ylabel="first coordinate")
        diversity.plot(self.diversity)
        scale_to(diversity, self.diversity)
        diversity.set(title="Diversity", xlabel="iterations", ylabel="mean distance from centre")
        return self


class SwarmAnimationDisplay(Display):
    """A swarm moving over a 2-D landscape. As a notebook cell's last line, it shows a player.

    Make one with :meth:`from_result`.

    Parameters
    ----------
    grid : ndarray of shape (2, n, n)
        The coordinates at which the landscape was evaluated.
    landscape : ndarray of shape (n, n)
        Its values.
    frames : dict
        ``{iteration: (positions, best value so far)}``.

    Attributes
    ----------
    animation_ : matplotlib.animation.FuncAnimation
        Save it with ``display.animation_.save("swarm.gif")``.
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sk_metaopt import minimize
    >>> from sk_metaopt.benchmarks import classical_suite
    >>> from sk_metaopt.plotting import SwarmAnimationDisplay
    >>> [problem] = classical_suite(9, n_dimensions=2)
    >>> result = minimize(problem, problem.bounds, max_iter=4, keep_positions=True)
    >>> list(SwarmAnimationDisplay.from_result(result, problem).frames)
    [0, 1, 2, 3, 4]
    """

    def __init__(self, grid: np.ndarray, landscape: np.ndarray, frames: dict) -> None:
        self.grid = grid
        self.landscape = landscape
        self.frames = frames

    @classmethod
    def from_result(
        cls, result: Any, problem: Any, *, max_frames: int = 40, ax: Any = None
    ) -> Self:
        """Animate a run.

        Parameters
        ----------
        result : OptimizeResult
            From ``minimize(..., keep_positions=True)``.
        problem : sk_metaopt.benchmarks.Problem
            What was minimized. It is evaluated on a 120 x 120 grid.
        max_frames : int, default=40
            A longer run is shown at evenly spaced iterations.
        ax : Axes, optional

        Returns
        -------
        SwarmAnimationDisplay
        """
        history = _history_with_positions(result)
        if not hasattr(problem, "bounds"):
            raise TypeError(
                "problem must be a Problem: wrap it as Problem(name, function, bounds)."
            )
        if len(problem.bounds) != 2 or len(result.x) != 2:
            raise ValueError(
                f"The animation needs 2 dimensions, but the problem has {len(problem.bounds)} and "
                f"the result {len(result.x)}. Try classical_suite(9, n_dimensions=2)."
            )
        if max_frames < 2:
            raise ValueError(f"max_frames must be at least 2, not {max_frames}.")
        sides = [np.linspace(lower, upper, _GRID_SIZE) for lower, upper in problem.bounds]
        grid = np.array(np.meshgrid(*sides))
        landscape = problem(grid.reshape(2, -1).T).reshape(grid.shape[1:])
        shown = np.linspace(0, len(history.positions) - 1, max_frames).round().astype(int).tolist()
        frames = {i: (history.positions[i], history.best[i]) for i in shown}
        return cls(grid, landscape, frames).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._use_axes(ax, figsize=(4.4, 4.4), dpi=80)
        # Colour by rank: a few steep walls would otherwise flatten all the rest.
        heights = np.sort(self.landscape, axis=None).searchsorted(self.landscape)
        ax.contourf(*self.grid, heights, levels=12)
        members = ax.scatter([], [], color="white", edgecolors="black", s=28, clip_on=False)

        def show(iteration: int) -> None:
            positions, best = self.frames[iteration]
            members.set_offsets(positions)
            ax.set_title(f"iteration {iteration}, best {best:.4g}", y=1)

        show(max(self.frames))
        self._show: Callable[[int], None] = show
        self._animation = None
        return self

    @property
    def animation_(self) -> Any:
        # Made on demand, because matplotlib warns about an animation that is never shown.
        if self._animation is None:
            animate = require("matplotlib.animation", "plot").FuncAnimation
            self._animation = animate(self.figure_, self._show, list(self.frames), interval=150)
        return self._animation

    def _repr_html_(self) -> str:
        if self._owns_figure:  # or a notebook would show a still copy under the player
            require("matplotlib.pyplot", "plot").close(self.figure_)
            self.figure_.draw_without_rendering()
            self.figure_.set_layout_engine("none")  # one layout serves all frames
        return self.animation_.to_jshtml()
