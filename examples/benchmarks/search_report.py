"""Turn the results of search_race.py into Markdown tables and a plot of score against time.

Regret is (best known score - the pick's score) / (best known score - median random score): 0 is
the best that any run found, 1 is a typical random candidate, and having no pick yet counts as 1.
Test regret is the same on the held-out rows, with the same divisor. Both are averaged over seeds,
then over tasks. Picks are scored afresh, off the clock, and the scores are kept in a cache file.
"""

import argparse
import json
import sys
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from search_race import CALIBRATION, append_line, prepare_process, read_lines
from search_tasks import TASKS
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

FRACTIONS = {1.0: "", 0.5: ", half the time", 0.2: ", a fifth of the time"}


def is_ours(tuner):
    return tuner.startswith("ours")


class Rescorer:
    """Scores parameters on all folds and on the test set, once each."""

    def __init__(self, folder, path):
        self.path = path
        self.split = cache(lambda name: TASKS[name].split(folder))
        self.known = {line["key"]: (line["score"], line["test"]) for line in read_lines(path)}

    def __call__(self, name, params):
        key = json.dumps([name, params], sort_keys=True)
        if key not in self.known:
            task, (X, X_test, y, y_test) = TASKS[name], self.split(name)
            model = task.model(task.from_json(params))
            score = cross_val_score(model, X, y, cv=task.cv, scoring=task.scoring).mean()
            test = get_scorer(task.scoring)(model.fit(X, y), X_test, y_test)
            append_line(self.path, {"key": key, "score": score, "test": test})
            self.known[key] = score, test
        return self.known[key]


class Race:
    """The runs of a race, by task, tuner and seed."""

    def __init__(self, lines, rescore):
        self.rescore = rescore
        self.runs = {}
        for run in lines:
            self.runs.setdefault((run["task"], run["tuner"], run["seed"]), {})[run["budget"]] = run
        calibration = pd.read_json(CALIBRATION, orient="index", precise_float=True)
        self.best = calibration["best_score"].copy()
        for (name, tuner, _), runs in self.runs.items():
            for run in runs.values():
                for incumbent in run["incumbents"][-1:]:
                    self.best[name] = max(self.best[name], self.score(name, tuner, incumbent))
        self.span = self.best - calibration["median_score"]

    def score(self, name, tuner, incumbent):
        # Halving's last round draws its own rows, so its score is not quite the all-folds one.
        if tuner == "halving":
            return self.rescore(name, incumbent["params"])[0]
        return incumbent["score"]

    def incumbents(self, units, tuners):
        """Yield each run's best candidate after ``units``, from its shortest run that lasted."""
        for (name, tuner, seed), runs in self.runs.items():
            budgets = [budget for budget in runs if budget >= units]
            if tuner == "halving":
                budgets = [budget for budget in budgets if budget == units]
            if budgets and tuner in tuners:
                run = runs[min(budgets)]
                found = [i for i in run["incumbents"] if i["time"] <= units * run["unit"]]
                yield name, tuner, seed, found[-1] if found else None

    def regret(self, name, score):
        return (self.best[name] - score) / self.span[name]

    def picks(self, budget, tuners):
        """One row for each run and fraction of the budget, with its pick scored afresh."""
        rows = []
        for fraction, suffix in FRACTIONS.items():
            shown = [tuner for tuner in tuners if fraction == 1 or is_ours(tuner)]
            for name, tuner, seed, pick in self.incumbents(budget * fraction, shown):
                row = {"task": name, "tuner": tuner + suffix, "seed": seed, "regret": 1.0}
                if pick is not None:
                    score, test = self.rescore(name, pick["params"])
                    if abs(score - self.score(name, tuner, pick)) > 1e-9:
                        print(
                            f"MISMATCH: {tuner} on {name}: {pick} scores {score}", file=sys.stderr
                        )
                    row |= {"regret": self.regret(name, score), "test": test}
                rows.append(row)
        picks = pd.DataFrame(rows, columns=["task", "tuner", "seed", "regret", "test"])
        shortfall = picks.groupby("task")["test"].transform("max") - picks["test"]
        return picks.assign(test_regret=(shortfall / picks["task"].map(self.span)).fillna(1.0))

    def curves(self, times, tuners):
        """Regret by the scores that the tuners recorded, for each run at each time."""
        return pd.DataFrame(
            (name, tuner, units, self.regret(name, self.score(name, tuner, pick)) if pick else 1.0)
            for units in times
            for name, tuner, _, pick in self.incumbents(units, tuners)
        ).set_axis(["task", "tuner", "units", "regret"], axis=1)


def by_task(picks, column):
    """Mean over seeds, as tuners by tasks."""
    return picks.pivot_table(column, "tuner", "task")


def difference(picks, first, second, column):
    """Mean over tasks of first minus second, with its standard error from the seeds."""
    stats = picks.groupby(["tuner", "task"])[column].agg(["mean", "sem"])
    gaps = (stats.loc[first, "mean"] - stats.loc[second, "mean"]).dropna()
    variances = (stats.loc[first, "sem"] ** 2 + stats.loc[second, "sem"] ** 2)[gaps.index]
    return gaps.mean(), np.sqrt(variances.sum(skipna=False)) / len(gaps)


def print_table(title, table, digits=3):
    text = table.astype(object).where(table.notna(), None).to_markdown(floatfmt=f".{digits}f")
    print(f"\n{title}\n\n{text}")


def print_verdicts(picks, overall):
    peers = [tuner for tuner in overall.dropna().index if not is_ours(tuner)]
    if not peers or not picks["tuner"].map(is_ours).any():
        return
    print(
        "\nDifferences, ours minus the peer's, with standard errors; below zero, ours is better:\n"
    )
    for first, second in [
        ("ours", peers[0]),
        ("ours" + FRACTIONS[0.5], peers[0]),
        ("ours" + FRACTIONS[0.2], "random"),
    ]:
        if {first, second} <= set(overall.index):
            regret = "{:+.3f} ± {:.3f}".format(*difference(picks, first, second, "regret"))
            test = "{:+.3f} ± {:.3f}".format(*difference(picks, first, second, "test_regret"))
            print(f"- {first}, against {second}: regret {regret}, test regret {test}")
    if {"ours", "random"} <= set(overall.index):
        gaps = {
            name: difference(rows, "ours", "random", "regret")
            for name, rows in picks.groupby("task")
            if {"ours", "random"} <= set(rows["tuner"])
        }
        behind = [f"{name} ({gap:+.3f} ± {se:.3f})" for name, (gap, se) in gaps.items() if gap > 0]
        print(f"- Tasks where ours trails random at equal time: {', '.join(behind) or 'none'}")


def print_section(title, picks):
    regret = by_task(picks, "regret")
    # A tuner that lacks a task gets no overall figure: it would not be comparable.
    overall = pd.DataFrame(
        {
            "regret": regret.mean(axis=1, skipna=False),
            "test regret": by_task(picks, "test_regret").mean(axis=1, skipna=False),
            "runs": picks.groupby("tuner").size(),
            "runs with no pick": picks["test"].isna().groupby(picks["tuner"]).sum(),
        }
    ).sort_values("regret")
    print_table(f"## {title}", overall)
    print_verdicts(picks, overall)
    print_table("Regret by task:", regret.reindex(overall.index))
    print_table("Test score by task:", by_task(picks, "test").reindex(overall.index), digits=4)


def print_time_use(race):
    runs = pd.DataFrame(run for runs in race.runs.values() for run in runs.values())
    use = pd.DataFrame(
        {
            "candidates a unit": runs["n_candidates"] / runs["budget"],
            "time / budget": runs["wall_time"] / (runs["budget"] * runs["unit"]),
            "CPU time / wall time": runs["cpu_time"] / runs["wall_time"],
        }
    )
    print_table("## Use of time (medians over runs)", use.groupby(runs["tuner"]).median(), digits=2)


def plot(race, groups, tuners, budgets, path):
    times = np.union1d(np.geomspace(min(5, min(budgets) / 5), max(budgets), 60), budgets)
    curves = race.curves(times, tuners)
    figure, axes = plt.subplots(
        1, len(groups), figsize=(3 + 4 * len(groups), 4), layout="constrained", squeeze=False
    )
    lines = {}
    for ax, (title, names) in zip(axes[0], groups.items(), strict=True):
        for index, tuner in enumerate(tuners):
            rows = curves[(curves["tuner"] == tuner) & curves["task"].isin(names)]
            table = rows.pivot_table("regret", "units", "task").reindex(columns=names)
            style = {"color": "black", "linewidth": 2.5} if tuner == "ours" else {}
            (lines[tuner],) = ax.plot(
                table.mean(axis=1, skipna=False),
                "o" if tuner == "halving" else "--" if tuner.startswith("ours:") else "-",
                **{"color": f"C{index}"} | style,
            )
        ticks = [tick for tick in (5, 10, 20, 40, 75, 150, 300) if times[0] <= tick <= times[-1]]
        ax.set(xscale="log", yscale="log", title=title, ylabel="Mean regret (lower is better)")
        ax.set_xlabel("Wall time, in evaluations of a random candidate")
        ax.set_xticks(ticks, map(str, ticks))
        ax.set_xticks([], minor=True)
        ax.grid(alpha=0.3, which="both")
    figure.legend(lines.values(), lines.keys(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("results", nargs="+", type=Path, help="files written by search_race.py")
    parser.add_argument("--budgets", nargs="+", type=float, default=[40, 150])
    parser.add_argument("--tuners", nargs="+", help="show only these")
    parser.add_argument("--plot", help="where to save the picture")
    options = parser.parse_args()
    prepare_process()

    lines = [run for path in options.results for run in read_lines(path)]
    race = Race(lines, Rescorer(options.data, options.results[0].with_suffix(".scores.jsonl")))
    tuners = options.tuners or list(dict.fromkeys(run["tuner"] for run in lines))
    raced = [name for name in TASKS if any(run["task"] == name for run in lines)]
    groups = {
        title: names
        for title, aside in [("Development tasks", False), ("Tasks kept aside", True)]
        if (names := [name for name in raced if TASKS[name].kept_aside == aside])
    }
    for budget in options.budgets:
        picks = race.picks(budget, tuners)
        for title, names in groups.items():
            if len(rows := picks[picks["task"].isin(names)]):
                print_section(f"{title}, budget of {budget:g} evaluations", rows)
    print_time_use(race)
    if options.plot:
        plot(race, groups, tuners, options.budgets, options.plot)


if __name__ == "__main__":
    main()
