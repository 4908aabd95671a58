"""Which ways of saving time a search may use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, isqrt
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.multiclass import type_of_target

from sk_metaopt._compat import has_callbacks, only_needs_predictions, takes_probabilities
from sk_metaopt.search._checkpoints.records import Folds
from sk_metaopt.search._engine.roster import Roster
from sk_metaopt.search._engine.trial import Candidate
from sk_metaopt.search._evaluators.parts import parts_of
from sk_metaopt.search._growth import size_parameter
from sk_metaopt.search._models import informed_starts
from sk_metaopt.search._problem import Options, Problem
from sk_metaopt.search._proposers.base import Proposer
from sk_metaopt.search._schedulers.costs import Costs
from sk_metaopt.search._schedulers.fold_race import FoldRace
from sk_metaopt.search._schedulers.frugal_race import FrugalRace
from sk_metaopt.search._schedulers.pace import Pace
from sk_metaopt.search._schedulers.paced_race import PacedRace
from sk_metaopt.search._schedulers.previews import Previews, subsample
from sk_metaopt.search._schedulers.standings import Standings
from sk_metaopt.search._spaces.base import Space
from sk_metaopt.search._spaces.parameters import ParameterSpace
from sk_metaopt.search._spaces.sized import SizedSpace
from sk_metaopt.search._spaces.sketches import Sketches

# Under a time limit alone, a grid of this many cells is expected to be tried whole.
_SMALL_GRID = 100
# From this many training rows on, a candidate is first tried by a quicker fit.
_LARGE_FOLD = 4000
# A subsample is the geometric mean of this and the training rows.
_PREVIEW_SCALE = 400
_MOST_SKETCH_ROWS = 70_000
_FEWEST_TO_SKETCH = 8
_LONG_ENSEMBLE = 300


@dataclass
class Savings:
    space: Space
    racing: bool
    # Whether it goes by what is known of the model, its cost and the size of the data.
    is_informed: bool = False
    preview_folds: Folds = ()
    preview_share: float = 1.0
    sketches: Sketches | None = None

    def race(
        self,
        problem: Problem,
        proposer: Proposer,
        roster: Roster,
        standings: Standings,
        n_workers: int,
    ) -> Callable[..., FoldRace]:
        """The kind of race that makes these savings. The proposer is told of them."""
        if not self.is_informed:
            return FoldRace
        costs = Costs(roster, self.space, standings.n_folds, n_workers, self.preview_share)
        baseline = problem.space.encode({})
        starts = self.starts(problem, baseline)
        if costs.matter and not self.sketches and _is_long_ensemble(baseline, starts):
            # It could not be cut short, so a start that can shows first what it would cost.
            starts[:2] = starts[1], starts[0]
        proposer.starts, proposer.weights = starts, costs.weights
        frugal: dict[str, Any] = {
            "costs": costs,
            "baseline": baseline,
            "metric": problem.goal.preferred,
            "trusts_one_fold": bool(self.preview_folds) and not standings.are_folds_uneven,
        }
        if self.sketches:
            pace = Pace(self.sketches, roster, costs, problem.goal)
            proposer.pinned = pace.pinned
            return partial(PacedRace, pace=pace, previews=None, **frugal)
        if not self.preview_folds:
            return partial(FrugalRace, previews=None, **frugal)
        previews = Previews(standings)
        proposer.are_fits_dear = lambda: costs.are_dear and not previews.are_trusted
        return partial(FrugalRace, previews=previews, **frugal)

    def starts(self, problem: Problem, baseline: Candidate | None) -> list[Candidate]:
        assert isinstance(problem.space, ParameterSpace)
        starts = informed_starts(problem.estimator, problem.space, problem.X, problem.y)
        if not problem.goal.is_plain:  # They were learnt for the score alone.
            starts = starts[:1]
        if isinstance(self.space, SizedSpace):
            others = (one for one in starts if not (baseline and one.key == baseline.key))
            starts = list(map(self.space.opened, others))
        return list({one.key: one for one in [baseline, *starts] if one}.values())


def plan_savings(problem: Problem, options: Options, folds: Folds, is_watched: bool) -> Savings:
    """``is_watched`` if scikit-learn callbacks follow the fits, and are owed plain ones."""
    space, racing = problem.space, options.racing
    # With two folds, one of them would decide alone and save at most half.
    suits_racing = len(folds) > 2 and (bool(problem.goal.objectives) or not callable(options.refit))
    plan = Savings(space, suits_racing if racing == "auto" else bool(racing))
    is_whole = space.size <= (options.n_iter or 0)
    if is_whole or options.surrogate is None or not isinstance(space, ParameterSpace):
        return plan
    plan.is_informed = True
    if not problem.goal.is_one_score:
        return plan
    is_watched = is_watched or any(map(has_callbacks, parts_of(problem.estimator)))
    can_stand_in = only_needs_predictions(problem.scorer) and takes_probabilities(problem.scorer)
    is_large = space.size > (options.n_iter or _SMALL_GRID)
    if can_stand_in and is_large and not (is_watched or options.return_train_score):
        sized = SizedSpace(space, problem.estimator, problem.params)
        plan.space = sized if sized.has_sizes() else space
    n_train = len(folds[0][0])
    if not plan.racing or n_train < _LARGE_FOLD:
        return plan
    if isinstance(plan.space, SizedSpace) and (options.n_iter or inf) >= _FEWEST_TO_SKETCH:
        plan.sketches = _sketches(problem, space, plan.space)
    # A sketch is quick anyway, and a booster's best settings change with the number of rows.
    n_rows = _MOST_SKETCH_ROWS if plan.sketches else isqrt(_PREVIEW_SCALE * n_train)
    preview = folds[0]
    if n_train >= 2 * n_rows:
        preview = subsample(preview, n_rows, _classes(problem))
    plan.preview_folds, plan.preview_share = [preview], len(preview[0]) / n_train
    return plan


def _is_long_ensemble(baseline: Candidate | None, starts: list[Candidate]) -> bool:
    sizes = starts[1].sizes if len(starts) > 1 else None
    return bool(baseline and sizes and (baseline.params.get(sizes.name) or 0) > _LONG_ENSEMBLE)


def _sketches(problem: Problem, space: ParameterSpace, sized: SizedSpace) -> Sketches | None:
    """Sketches can be compared only with each other, so every candidate must have one."""
    if len(space.branches) > 1 or any(hasattr(one, "predict") for one in space.objects()):
        return None
    positions = np.linspace(0, 1, 9)[:, None].repeat(space.n_dimensions, axis=1)
    found = {
        size_parameter(problem.estimator, space.decode(one).params, problem.params, growing=True)
        for one in positions
    }
    if len(found) > 1 or not (size := found.pop()):
        return None
    return Sketches(space, sized, *size, problem.estimator)


def _classes(problem: Problem) -> np.ndarray | None:
    if not is_classifier(problem.estimator) or problem.y is None:
        return None
    if type_of_target(problem.y) not in ("binary", "multiclass"):
        return None
    return np.unique(np.asarray(problem.y).ravel(), return_inverse=True)[1]
