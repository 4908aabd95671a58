"""An optimizer's offspring, screened by a surrogate."""

from collections import deque
from collections.abc import Iterator
from math import isnan

import numpy as np
from scipy.spatial.distance import cdist

from sk_metaopt._threads import one_blas_thread
from sk_metaopt.optimizers import AskTell, Optimizer
from sk_metaopt.search._engine.trial import Candidate
from sk_metaopt.search._proposers.base import Proposer, to_unit
from sk_metaopt.search._proposers.surrogate import GaussianProcess, as_merits
from sk_metaopt.search._proposers.trade_offs import TradeOffSurrogate
from sk_metaopt.search._schedulers.trade_offs import TradeOffStandings

_MAX_TRAINING_TRIALS = 120
_SCREENED_POPULATION = 40
_SCREENED_OFFSPRING = 400
_LOCALITY, _LAST_LOCAL_TRIAL = 20.0, 100
# Another category is one step away, not at the far end of a range.
_SWITCH = 0.1
# Of two ensembles that are closer than this, the scores differ mostly by chance.
_LEAST_STEP = 0.15
# The most of ``max_time`` for blind trials.
_BLIND_SHARE, _BLIND_SHARE_IF_INFORMED = 0.35, 0.15
# How far they go from the first start towards a random point, where fits are dear.
_DEAR_REACH = 0.4
_PLACES_IN_NEW_GROUND = 0.3, 0.7
# Trials of a narrower space would teach the wrong scales, so at first only their best count.
_MOST_OLD, _FRESH_TRIALS = 6, 30
type Surrogate = GaussianProcess | TradeOffSurrogate


class ScreenedProposer(Proposer):
    """The optimizer breeds from the best trials against a surrogate; few offspring are fitted."""

    # Trials from before the space changed.
    _n_old = 0

    @property
    def n_scouts(self) -> int:  # type: ignore[override]
        n_scouts = min(12 + self._space.n_dimensions, 20)
        if self._is_informed:
            n_scouts = min(n_scouts, len(self.starts) + 6)
        return min(n_scouts, max(2, (self._budget.max_evals or 100) // 3))

    def __iter__(self) -> Iterator[Candidate | None]:
        optimizer = self._sized(_SCREENED_POPULATION)
        surrogate: Surrogate = GaussianProcess()
        if isinstance(self._standings, TradeOffStandings):
            surrogate = TradeOffSurrogate(self._standings, self._rng)
        first = self._in_new_ground() if self._trials.changed_axes else self._scouts()
        yield from (one for one in first if not (one and one.key in self._trials))
        queue: deque[Candidate] = deque()
        while True:
            while queue and queue[0].key in self._trials:
                queue.popleft()
            if not queue:
                with one_blas_thread():
                    queue.extend(self._screen(optimizer, surrogate))
            chosen = queue.popleft() if queue else None
            if chosen is None or chosen.key in self._trials:
                chosen = self._random_candidate()
            if chosen is None:
                return
            yield chosen

    @property
    def _n_tried(self) -> int:
        return len(self._trials) - self._n_old

    @property
    def _is_informed(self) -> bool:
        """Whether the best lies near a start. That holds for ensembles; for others it may not."""
        has_portfolio = len(self.starts) > 2 and any(start.sizes for start in self.starts)
        return has_portfolio or self.are_fits_dear()

    def _scouts(self) -> Iterator[Candidate]:
        yield from self.starts
        blind = self._latin_hypercube(max(self.n_scouts - len(self.starts), 1))
        while len(blind):
            # Where fits are dear, the time is better spent near the best that is known.
            share = _BLIND_SHARE_IF_INFORMED if self._is_informed else _BLIND_SHARE
            if self._budget.time_left <= (1 - share) * (self._budget.max_time or 0):
                return
            positions = blind
            if self.starts and self.are_fits_dear():
                # One fit at the far end of a space can take all the time.
                own = self.starts[0].position
                positions = np.where(
                    self._are_ordered(own), own + _DEAR_REACH * (blind - own), blind
                )
            row = int(self.weights(positions).argmax()) if self._is_hurried(len(blind)) else 0
            yield self._space.decode(positions[row])
            blind = np.delete(blind, row, axis=0)

    def _are_ordered(self, position: np.ndarray) -> np.ndarray:
        """For each axis, whether it is a number. In a list of dicts, none counts as one."""
        widths = np.array([block.shape[1] for block in self._space.features(position[None])])
        return widths == 1 if len(widths) == len(position) else np.zeros(len(position), bool)

    def _in_new_ground(self) -> Iterator[Candidate | None]:
        """After a range was widened: the starts, then the best trial moved into the new part."""
        while any(trial.status == "running" for trial in self._trials.values()):
            yield None
        known = np.array([trial.candidate.position for trial in self._trials.values()])
        self._n_old = len(known)
        yield from self.starts[1:]
        for axis in self._trials.changed_axes:
            edges = np.r_[0, np.sort(known[:, axis]), 1]
            low, high = edges[np.diff(edges).argmax() :][:2]
            for place in low + (high - low) * np.array(_PLACES_IN_NEW_GROUND):
                leader = self._standings.leader
                position = (leader.candidate.position if leader else known[0]).copy()
                position[axis] = place
                yield self._space.decode(position)

    def _is_hurried(self, n_more: int) -> bool:
        """Whether so many more trials, at the pace so far, would overrun the time for scouting."""
        pace = self._budget.elapsed / max(len(self._trials), 1)
        return pace * (len(self._trials) + n_more) > _BLIND_SHARE * (
            self._budget.max_time or np.inf
        )

    def _latin_hypercube(self, n_points: int) -> np.ndarray:
        cells = np.tile(np.arange(n_points), (self._space.n_dimensions, 1))
        return (self._rng.permuted(cells, axis=1) + self._rng.random(cells.shape)).T / n_points

    def _screen(self, optimizer: Optimizer, surrogate: Surrogate) -> list[Candidate]:
        trials = list(self._trials.values())
        # A preview that is not trusted leaves no guess.
        scored = [trial for trial in trials if trial.results or not isnan(trial.guess)]
        if self._n_old and self._n_tried < _FRESH_TRIALS and self._standings.goal.is_plain:
            old = [trial for trial in scored if trial.number < self._n_old]
            best = np.argsort(-self._standings.merits(old), kind="stable")[:_MOST_OLD]
            scored = [old[row] for row in best] + scored[len(old) :]
        estimates = self._standings.merits(scored)
        if len(np.unique(estimates)) < 2:
            return [one for _ in trials[::8] if (one := self._random_candidate())]
        order = _training_rows(estimates)
        positions = np.array([scored[row].candidate.position for row in order])
        # A preview counts as half a fold.
        shares = np.array([(len(scored[r].results) or 0.5) / len(scored[r].scores) for r in order])
        blocks = self._space.features(positions)
        if isinstance(surrogate, TradeOffSurrogate):
            surrogate.learn(blocks, [scored[row] for row in order], shares, len(scored))
        else:
            surrogate.fit(blocks, as_merits(estimates, self.n_scouts)[order], shares, len(scored))

        # Later rounds are larger, which keeps the cost of a candidate constant.
        n_chosen = 1 + self._n_tried // 16
        offspring = self._breed(optimizer, surrogate, positions, _SCREENED_OFFSPRING + 8 * n_chosen)
        pending = [trial.candidate.position for trial in trials if not trial.has_run]
        tried = self._features(np.array([trial.candidate.position for trial in trials]))
        known = set(map(bytes, tried))
        fresh = {bytes(row): i for i, row in enumerate(self._features(offspring))}
        pool = np.array([*pending, *(offspring[i] for row, i in fresh.items() if row not in known)])
        if len(pool) == len(pending):
            return []
        rows = surrogate.choose(
            self._features(pool),
            len(pending),
            min(n_chosen, 64),
            self._worth(pool, positions[0], tried),
        )
        return [self._space.decode(pool[row].copy()) for row in rows]

    def _breed(
        self, optimizer: Optimizer, surrogate: Surrogate, ranked: np.ndarray, n_points: int
    ) -> np.ndarray:
        parents = ranked[: max(1, (optimizer.population_size or 0) // 4)]
        run = AskTell(
            optimizer,
            self._bounds,
            max_evals=max(n_points, 4 * (optimizer.population_size or 0)),
            x0=2 * parents - 1,
            random_state=self._rng,
        )
        offspring = []
        while not run.done:
            offspring.append(self.pinned(to_unit(run.ask())))
            run.tell(
                -surrogate.promise(self._features(offspring[-1]))
                * self._nearness(offspring[-1], ranked[0])
            )
        return np.vstack(offspring)

    def _worth(self, positions: np.ndarray, best: np.ndarray, tried: np.ndarray) -> np.ndarray:
        worth = self.weights(positions) * self._nearness(positions, best)
        if self._is_informed and self._n_tried <= _LAST_LOCAL_TRIAL:
            gaps = cdist(self._features(positions), tried).min(axis=1)
            worth *= np.minimum(gaps / _LEAST_STEP, 1) ** 4
        return worth

    def _nearness(self, positions: np.ndarray, best: np.ndarray) -> np.ndarray:
        """A prior for the neighbourhood of an informed best, which fades as trials tell more."""
        if not self._is_informed or self._n_tried > _LAST_LOCAL_TRIAL:
            return np.ones(len(positions))
        blocks = self._space.features(np.vstack([best, positions]))
        weights = [1 if block.shape[1] == 1 else _SWITCH for block in blocks]
        squares = np.dot(weights, [((one[1:] - one[0]) ** 2).sum(axis=1) for one in blocks])
        return np.exp(-_LOCALITY * squares / max(self._n_tried, 1))

    def _features(self, positions: np.ndarray) -> np.ndarray:
        return np.hstack(self._space.features(positions))


def _training_rows(estimates: np.ndarray) -> np.ndarray:
    """All rows, best first; of many, the best ones and an even sample of the rest."""
    order = np.argsort(-estimates, kind="stable")
    if len(order) <= _MAX_TRAINING_TRIALS:
        return order
    half = _MAX_TRAINING_TRIALS // 2
    return order[np.r_[:half, np.linspace(half, len(order) - 1, half).astype(int)]]
