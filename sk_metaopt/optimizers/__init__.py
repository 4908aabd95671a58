"""Interchangeable optimizers, and the driver that runs them."""

from sk_metaopt.optimizers._ask_tell import AskTell
from sk_metaopt.optimizers._de import DE
from sk_metaopt.optimizers._iooa import IOOA
from sk_metaopt.optimizers._lshade import LSHADE
from sk_metaopt.optimizers._minimize import minimize
from sk_metaopt.optimizers._names import get_optimizer, optimizer_names
from sk_metaopt.optimizers._ooa import OOA
from sk_metaopt.optimizers._protocol import Context, Optimizer, Population
from sk_metaopt.optimizers._random_search import RandomSearch

__all__ = [
    "DE",
    "IOOA",
    "LSHADE",
    "OOA",
    "AskTell",
    "Context",
    "Optimizer",
    "Population",
    "RandomSearch",
    "get_optimizer",
    "minimize",
    "optimizer_names",
]
