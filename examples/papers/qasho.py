"""Tables 2-5 and Figure 1 of Panda, Majhi and Pradhan, "A Hybrid Approach of Spotted Hyena
Optimization Integrated with Quadratic Approximation for Training Wavelet Neural Network"."""

from lab import main

from sk_metaopt.benchmarks import classical_suite

LINEUP = ["qasho", "sho", "sca", "mfo", "gwo", "woa", "alo"]
SIZE = {"population_size": 20}  # not in the text; the OBL-MO-SHO paper's, on the same suite


def equal_iterations(lab):
    lab.compare("table3", LINEUP, lab.constrained_suite(10), control="QASHO", max_iter=500, **SIZE)


def equal_evaluations(lab):
    """10,020 evaluations is what the others spend in 500 iterations."""
    problems = lab.constrained_suite(10)
    lab.compare("equal-evaluations", LINEUP, problems, control="QASHO", max_evals=10_020, **SIZE)


def shifted(lab):
    problems = lab.pick(classical_suite(range(1, 14), n_dimensions=10, shifted=True))
    lab.compare("shifted", LINEUP[:2], problems, control="QASHO", max_evals=10_020, **SIZE)


if __name__ == "__main__":
    main(__doc__, [equal_iterations, equal_evaluations, shifted], full_runs=25, constrained=True)
