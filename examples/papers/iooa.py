"""Tables 4-6 and Figures 4-6 of "Hyperspectral Image Classification Based on an Improved Octopus
Optimization Algorithm", and the same comparison at equal evaluations."""

from lab import main, printed

from sk_metaopt.benchmarks import cec2017_suite
from sk_metaopt.optimizers import IOOA

LINEUP = ["iooa", "ooa", "pso", "gwo", "ssa", "aoa", "scso", "de", "lshade"]
PROTOCOL = {"population_size": 30, "max_iter": 500}
STRATEGIES = ["opposition", "adaptive_control", "differential_mutation", "levy_restart"]


def beside(summary, paper):
    labels = "CEC17-F" + paper["function"].astype(str)
    means = paper.assign(problem=labels).set_index(["problem", "optimizer"])["mean"]
    return summary[["mean"]].assign(paper=[means[cell] for cell in summary.index])


def equal_iterations(lab):
    summary = lab.compare("table4", LINEUP, lab.pick(cec2017_suite()), control="IOOA", **PROTOCOL)
    paper = printed("../benchmarks/optimizer_iooa_table4.csv")
    lab.table("table4-beside-paper", beside(summary, paper), show=False)


def equal_evaluations(lab):
    """15,030 evaluations is what the baselines spend in 500 iterations."""
    problems = lab.pick(cec2017_suite())
    budget = {"population_size": 30, "max_evals": 15_030}
    lab.compare("equal-evaluations", LINEUP, problems, control="IOOA", **budget)


def ablation(lab):
    variants = {"OOA": "ooa"}
    for number, kept in enumerate(STRATEGIES, start=1):
        variants[f"OOA{number}"] = IOOA(**{name: name == kept for name in STRATEGIES})
    variants["IOOA"] = "iooa"
    paper = printed("iooa_table6.csv").melt("function", var_name="optimizer", value_name="mean")
    problems = lab.pick(cec2017_suite(paper["function"].unique()))
    summary = lab.compare("table6", variants, problems, control="IOOA", **PROTOCOL)
    lab.table("table6-beside-paper", beside(summary, paper), show=False)
    lab.friedman("table6-printed", beside(summary, paper)["paper"].unstack(), "IOOA")


if __name__ == "__main__":
    main(__doc__, [equal_iterations, equal_evaluations, ablation], full_runs=30)
