"""What the four paper scripts share: the command line, and the usual tables and figures."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from sk_metaopt.benchmarks import cec2017_constrained_suite, run_experiment
from sk_metaopt.plotting import BoxPlotDisplay, ConvergenceCurveDisplay, CriticalDifferenceDisplay
from sk_metaopt.stats import export_table, friedman, holm, rank_sum, summarize, win_tie_loss

HERE = Path(__file__).parent
QUICK_RUNS = 4  # the fewest with which a rank-sum test can reach 5%
QUICK_PROBLEMS = 3


def printed(file):
    """Read figures that a paper prints."""
    return pd.read_csv(HERE / file, comment="#")


def main(description, parts, *, full_runs, constrained=False):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--full", action="store_true", help="all functions, and the paper's runs")
    parser.add_argument("--runs", type=int, help=f"default {QUICK_RUNS}, or {full_runs} if full")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    parser.add_argument("--out", type=Path, default=Path("build/papers", Path(parser.prog).stem))
    parser.add_argument("--format", choices=["md", "tex", "csv"], default="md")
    parser.add_argument("--no-figures", action="store_true")
    parser.add_argument("--n-jobs", type=int, default=-1)
    if constrained:
        parser.add_argument(
            "--source",
            help="'official' (the default if full), 'seeded', or a folder of the official files",
        )
    options = parser.parse_args()
    options.runs = options.runs or (full_runs if options.full else QUICK_RUNS)
    options.out.mkdir(parents=True, exist_ok=True)
    for part in parts:
        if part.__name__ in (options.only or [part.__name__]):
            part(Lab(options))
    print(f"\nTables and figures are in {options.out}")


class Lab:
    def __init__(self, options):
        self.options = options
        self.full = options.full

    def pick(self, problems):
        """All problems in a full run, and a few evenly spaced ones in a quick one."""
        return problems if self.full else problems[:: -(-len(problems) // QUICK_PROBLEMS)]

    def constrained_suite(self, n_dimensions):
        source = self.options.source or ("official" if self.full else "seeded")
        return self.pick(cec2017_constrained_suite(n_dimensions=n_dimensions, source=source))

    def run(self, optimizers, problems, **protocol):
        return run_experiment(
            optimizers,
            problems,
            n_runs=self.options.runs,
            checkpoint=self.options.out / "runs.sqlite",
            n_jobs=self.options.n_jobs,
            **protocol,
        )

    def table(self, name, table, *, show=True):
        export_table(table, self.options.out / f"{name}.{self.options.format}", digits=5)
        if show:
            print(f"\n{name}\n{table.to_string(float_format='{:.4g}'.format)}")

    def figure(self, name, draw, *arguments, **settings):
        if not self.options.no_figures:
            figure = draw(*arguments, **settings).figure_
            figure.savefig(self.options.out / f"{name}.png", dpi=100)
            plt.close(figure)

    def friedman(self, name, table, control):
        result = friedman(table)
        statistics = {key: value for key, value in vars(result).items() if "rank" not in key}
        self.table(f"{name}-friedman", pd.Series(statistics, name="value"))
        self.table(f"{name}-holm", holm(table, control))
        self.figure(f"{name}-ranks", CriticalDifferenceDisplay.from_results, table, control=control)

    def compare(self, name, optimizers, problems, *, control, **protocol):
        """Run an experiment and write what all four papers print about one."""
        results, history = self.run(optimizers, problems, **protocol)
        summary, tests = summarize(results), rank_sum(results, control)
        self.table(f"{name}-summary", summary, show=False)
        self.table(f"{name}-wilcoxon", tests["pvalue"].unstack(), show=False)

        ranks, by_optimizer = summary["rank"].unstack(), results.groupby("optimizer", sort=False)
        overview = pd.DataFrame(
            {
                "evaluations": by_optimizer["n_evals"].mean().round().astype(int),
                "mean rank": ranks.mean(),
                "best mean": ranks.eq(ranks.min(axis=1), axis=0).sum(),
                f"behind {control}": ranks.gt(ranks[control], axis=0).sum(),
                f"{control} win/tie/loss": win_tie_loss(tests).astype(str).agg("/".join, axis=1),
            }
        ).fillna("")
        if "feasible_rate" in summary:
            overview["feasible runs"] = summary["feasible_rate"].unstack().mean()
        self.table(f"{name}-overview", overview.sort_values("mean rank"))
        if len(optimizers) > 2 and len(problems) > 1:
            self.friedman(name, results, control)
        x = "n_iter" if "max_iter" in protocol else "n_evals"
        draw = ConvergenceCurveDisplay.from_history
        self.figure(f"{name}-convergence", draw, history, x=x, center="mean")
        self.figure(f"{name}-boxes", BoxPlotDisplay.from_results, results)
        return summary
