"""How a budget is divided between network size, candidates and training."""

from dataclasses import dataclass
from math import ceil, inf, prod, sqrt
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from sk_metaopt._budget import Budget
from sk_metaopt.cnn._architecture import Architecture

if TYPE_CHECKING:
    from sk_metaopt.cnn._training import Trainer

# Shares of the time that is left after start-up.
SWARM_SHARE = 0.22
ROUND_SHARE = 0.07
FINAL_SHARE = 1 - SWARM_SHARE - 2 * ROUND_SHARE

# With a backbone, the most that its features may take.
FEATURES_SHARE = 0.5

# For a search that hands its weights down: its share of the time, and its stages' shares of that.
_USUAL_SEARCH_SHARE = 0.1
_MOST_SEARCH_SHARE = 0.3
_STARTS_SHARE = 0.4
_GROWING_ROUND_SHARE = 0.15
N_STARTS = 8
# Of what the final network may cost.
_START_COST_SHARE = 0.6

_FEWEST_STEPS = 16
# Images for a training that only the clock ends.
ENDLESS = 10**15


def training_cost(architecture: Architecture, batch_size: int) -> float:
    """The time to train on one image, in units of one multiply-add.

    Small networks are bound by memory and by overhead as much as by arithmetic. The weights
    were fitted to timings on a CPU.
    """
    activations = sum(map(prod, architecture.output_shapes))
    per_step = 50 * architecture.n_parameters + 9e6 * len(architecture.layers)
    return architecture.n_multiply_adds + 60 * activations + per_step / batch_size


def usual_training_length(n_samples: int) -> int:
    """Images to train a network on: 10 epochs of 60,000 images, and more epochs of fewer."""
    return ceil(n_samples * min(80, 10 * (60_000 / n_samples) ** 0.4))


def seconds_for_training(budget: Budget) -> float:
    """The time left, less a margin for the last step and for handing over the network."""
    return 0.99 * budget.time_left - 0.15


def measure_speed(trainer: Trainer, architecture: Architecture, seconds: float) -> float:
    """Units of ``training_cost`` a second, from a few steps."""
    network, rows = trainer.build(architecture, seed=0), np.arange(len(trainer.labels))
    trainer.train(network, rows, 1, seed=0)  # the first step compiles kernels
    started = perf_counter()
    n_images = trainer.train(network, rows, 24 * trainer.batch_size, seed=0, seconds=seconds)
    if not n_images:
        raise too_little_time()
    return n_images * training_cost(architecture, trainer.batch_size) / (perf_counter() - started)


@dataclass(frozen=True)
class Plan:
    """The dearest network that the budget can train, and each stage's images and seconds."""

    max_cost: float
    first_images: int
    final_images: int
    swarm_seconds: float = inf
    round_seconds: float = inf
    final_seconds: float = inf
    # The rest is for a search that hands its weights down.
    start_cost: float = inf
    search_seconds: float = inf
    seconds: float = inf
    speed: float = inf
    trains_to_the_end: bool = False


def _check_enough(final_work: float, least_cost: float, batch_size: int) -> None:
    if not final_work > least_cost * _FEWEST_STEPS * batch_size:
        raise too_little_time()


def make_plan(
    *,
    usual_cost: float,
    least_cost: float,
    usual_images: int,
    final_images: int | None,
    batch_size: int,
    speed: float,
    seconds: float,
    fills_time: bool,
    limits_cost: bool,
) -> Plan:
    """Scale the usual network and the usual training alike, to what the final training can do.

    They grow beyond the usual only when the plan ``fills_time``.
    """
    work = speed * seconds * FINAL_SHARE
    _check_enough(work, least_cost, batch_size)
    images = usual_images * min(sqrt(work / (usual_cost * usual_images)), 3 if fills_time else 1)
    max_cost = work / max(images, final_images or 0)
    max_cost = max(least_cost, max_cost if fills_time else min(max_cost, usual_cost))
    # About 20 candidates of the dearest kind then fit into the swarm's share.
    first_images = ceil(max(min(images, work / max_cost) / 60, _FEWEST_STEPS * batch_size))
    if final_images is None:
        # A training that fills the time ends by the clock; this caps it for a cheap winner.
        final_images = usual_images * (4 if fills_time else 1)
    if seconds == inf:
        return Plan(max_cost if limits_cost else inf, first_images, final_images)
    # The swarm gets whatever the final training is sure not to need.
    final_seconds = FINAL_SHARE * seconds
    if limits_cost or not final_images:
        final_seconds = min(final_seconds, 1.5 * final_images * max_cost / speed)
    return Plan(
        max_cost if limits_cost else inf,
        first_images,
        final_images,
        swarm_seconds=(1 - 2 * ROUND_SHARE) * seconds - final_seconds,
        round_seconds=ROUND_SHARE * seconds,
        final_seconds=final_seconds,
    )


def make_growing_plan(
    *,
    usual_cost: float,
    least_cost: float,
    usual_images: int,
    final_images: int | None,
    batch_size: int,
    speed: float,
    seconds: float,
) -> Plan:
    """Search on narrow networks, for a share of the time that grows with the time.

    A short training gains much from every further second, and a long one little.
    """
    work = speed * seconds
    _check_enough(work * FINAL_SHARE, least_cost, batch_size)
    # Network and training grow alike, so this is the factor for each.
    plenty = sqrt(work / (usual_cost * usual_images))
    share = min(_MOST_SEARCH_SHARE, _USUAL_SEARCH_SHARE * plenty)
    images = max(usual_images * min(plenty, 3), final_images or 0)
    max_cost = max(least_cost, (1 - share) * work / images)
    start_cost = max(least_cost, min(usual_cost, max_cost * _START_COST_SHARE))
    search_seconds = share * seconds
    starts_seconds = _STARTS_SHARE * search_seconds
    return Plan(
        max_cost,
        ceil(max(speed * starts_seconds / (N_STARTS * start_cost), _FEWEST_STEPS * batch_size)),
        4 * usual_images if final_images is None else final_images,
        swarm_seconds=starts_seconds,
        round_seconds=_GROWING_ROUND_SHARE * search_seconds,
        final_seconds=0.2 * seconds,
        start_cost=start_cost,
        search_seconds=search_seconds,
        seconds=seconds,
        speed=speed,
        trains_to_the_end=final_images is None,
    )


def make_transfer_plan(n_samples: int, final_images: int | None, seconds: float) -> Plan:
    """Heads are quick to try, so most of the time is left for fine-tuning."""
    if final_images is None:
        final_images = usual_training_length(n_samples) // 4
    first_images = min(max(2 * n_samples, 512), 8000)
    return Plan(inf, first_images, final_images, 0.15 * seconds, 0.04 * seconds, 0.77 * seconds)


def too_little_time() -> ValueError:
    return ValueError(
        "max_time is too small to train even one network on these images. Raise it; loading "
        "torch and preparing the images count too."
    )
