"""Tables 2-6 and Figure 1 of "Oppositional spotted hyena optimizer with mutation operator for
global optimization and application in training wavelet neural network"."""

import pandas as pd
from lab import main, printed
from scipy import stats

from sk_metaopt.benchmarks import Problem, classical_suite
from sk_metaopt.stats import friedman, holm

CONTROL = "OBLMOSHO"
PAIR = ["oblmosho", "sho"]
LINEUP = [*PAIR, "gwo", "woa", "sca", "mfo", "alo", "random"]
PROTOCOL = {"population_size": 20, "max_iter": 500}


def arithmetic(lab):
    """Tables 5 and 6, computed again from the printed Table 4. It runs no optimizer."""
    table4 = printed("obl_mo_sho_table4.csv").set_index("function")
    table5 = printed("obl_mo_sho_table5.csv").set_index("function")
    result = friedman(table4)
    ranks = pd.DataFrame(result.ranks, index=table4.index, columns=table4.columns)
    differing = (ranks != table5).any(axis=1)
    rows = {"printed": table5[differing], "recomputed": ranks[differing]}
    lab.table("table5-differing-rows", pd.concat(rows, names=["ranks"]).swaplevel().sort_index())
    averages = {
        "printed": [4.12, 3.17, 4.33, 4.25, 3.57, 1.39],
        "mean of printed ranks": table5.mean(),
        "recomputed": ranks.mean(),
    }
    lab.table("table5-mean-ranks", pd.DataFrame(averages))
    lab.friedman("table6", table4, CONTROL)

    n, k = table4.shape
    checks = {
        "F statistic": (16.640, result.iman_davenport_statistic),
        "critical F at 5%": (4.3650, stats.f.isf(0.05, k - 1, (k - 1) * (n - 1))),
    }
    z = holm(table4, CONTROL)["z"]
    for name, value in {"SCA": -10, "MFO": -8, "GWO": -6, "ALO": -4, "WOA": -2}.items():
        checks[f"z of {name}"] = (value, -z[name])
    lab.table("table6-beside-paper", pd.DataFrame(checks, index=["printed", "recomputed"]).T)


def ten_dimensions(lab):
    """Tables 2 and 4-6 with feasibility first. The paper states no rule for constraints."""
    lab.compare("table4", LINEUP, lab.constrained_suite(10), control=CONTROL, **PROTOCOL)


def thirty_dimensions(lab):
    lab.compare("table3", PAIR, lab.constrained_suite(30), control=CONTROL, **PROTOCOL)


def constraints_ignored(lab):
    """The other reading of the paper: only the objective is minimized."""
    problems = [Problem(p.name, p.function, p.bounds) for p in lab.constrained_suite(10)]
    summary = lab.compare("unconstrained", LINEUP, problems, control=CONTROL, **PROTOCOL)
    paper = printed("obl_mo_sho_table4.csv").set_index("function")
    paper = paper.loc[[int(problem.name[1:3]) for problem in problems]]
    ours = summary["mean"].unstack().rename_axis(columns=None)
    paper = paper.set_axis(ours.index)
    both = pd.concat({"ours": ours, "paper": paper}, axis=1).swaplevel(axis=1).sort_index(axis=1)
    lab.table("unconstrained-beside-paper", both, show=False)
    counts = {
        "our mean is lower": (ours[paper.columns] < paper).sum(),
        "random search is lower": paper.gt(ours["RandomSearch"], axis=0).sum(),
    }
    lab.table("unconstrained-against-printed-means", pd.DataFrame(counts))


def shifted(lab):
    """At equal evaluations, with the optimum at its usual place and elsewhere."""
    for name in ("unshifted", "shifted"):
        problems = classical_suite(range(1, 14), n_dimensions=10, shifted=name == "shifted")
        budget = {"population_size": 20, "max_evals": 10_020}
        lab.compare(name, [*PAIR, "woa", "mfo"], lab.pick(problems), control=CONTROL, **budget)


if __name__ == "__main__":
    parts = [arithmetic, ten_dimensions, thirty_dimensions, constraints_ignored, shifted]
    main(__doc__, parts, full_runs=25, constrained=True)
