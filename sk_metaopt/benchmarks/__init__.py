"""Benchmark suites, and a runner that compares optimizers on them."""

from sk_metaopt.benchmarks._cec import cec2017_suite, cec2022_suite
from sk_metaopt.benchmarks._classical import classical_suite
from sk_metaopt.benchmarks._problem import Problem

__all__ = [
    "Problem",
    "cec2017_suite",
    "cec2022_suite",
    "classical_suite",
]
