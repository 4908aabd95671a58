"""Turn the results of search_race.py into Markdown tables and a picture.

Regret is (best known score - the pick's) / (best known - the median random candidate's): 0 is the
best that is known, 1 is a blind pick, and so is having no pick or a worse one. Test regret is the
same on the held-out rows, with the same divisor. Both are averaged over seeds, then over tasks.
The known scores are in search_scores.csv, so that a regret does not depend on who else ran.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from search_tasks import TASKS as SMALL
from search_tasks_large import DESIGN, JUDGE

HERE = Path(__file__).parent
GROUPS = {"Small tables": SMALL, "Large tables": JUDGE, "Large tables of the design": DESIGN}
SHARES = np.arange(6, 61) / 60
NAMES = {
    "optuna-tpe": "Optuna TPE, keen pruning",
    "optuna-median": "Optuna TPE, median pruning",
    "optuna-gaussian": "Optuna GPSampler, WilcoxonPruner",
    "optuna-stopping": "Optuna TPE, early stopping",
    "flaml": "FLAML",
    "halving": "HalvingRandomSearchCV",
    "random": "random search",
}


def known_scores(runs):
    by_task = runs.groupby("task")
    blind = runs[runs["tuner"] == "random"].groupby("task")["median"].median()
    return pd.DataFrame({"cv": by_task["cv"].max(), "test": by_task["test"].max(), "blind": blind})


def regret(scores, tasks, known, kind):
    span = tasks.map(known["cv"] - known["blind"])
    return ((tasks.map(known[kind]) - scores) / span).fillna(1).clip(upper=1)


def with_regrets(runs, known):
    # Where a model has no early stopping, that peer is Optuna's TPE as it is.
    stopping = runs.loc[runs["tuner"] == "optuna-stopping", "task"]
    plain = runs[(runs["tuner"] == "optuna-tpe") & ~runs["task"].isin([*stopping, *SMALL])]
    runs = pd.concat([runs, plain.assign(tuner="optuna-stopping")], ignore_index=True)
    share = runs["share"].map(lambda one: "" if one == 1 else f" in {one:.2g}")
    return runs.assign(
        line=runs["tuner"] + share,
        **{f"{k} regret": regret(runs[k], runs["task"], known, k) for k in ("cv", "test")},
    )


def summary(runs):
    """A line that lacks a task gets no mean, which would not be comparable."""
    columns = {}
    for kind in ("cv regret", "test regret"):
        cells = runs.groupby(["line", "task"])[kind]
        means, errors = cells.mean().unstack(), cells.sem().unstack()
        columns[kind] = means.mean(axis=1, skipna=False)
        columns[f"{kind} ±"] = np.sqrt((errors**2).sum(axis=1)) / errors.shape[1]
    lines = runs.groupby("line")
    columns |= {"runs": lines.size(), "seconds": lines["seconds"].mean()}
    return pd.DataFrame(columns).sort_values("cv regret")


def against_ours(runs):
    """Each line's regret less our default's, on the tasks that it ran. Above 0, ours is ahead."""
    columns = {}
    for kind in ("cv regret", "test regret"):
        cells = runs.groupby(["line", "task"])[kind]
        means, variances = cells.mean().unstack(), cells.sem().unstack() ** 2
        ours = runs.loc[runs["tuner"] == "ours"].sort_values("share")["line"].iloc[0]
        gaps, variances = means - means.loc[ours], variances + variances.loc[ours]
        columns[kind] = gaps.mean(axis=1).drop(ours)
        columns[f"{kind} ±"] = (np.sqrt(variances.sum(axis=1)) / gaps.count(axis=1)).drop(ours)
    return pd.DataFrame(columns)


def regret_at(runs, seconds, known):
    """The cross-validated regret of each run after its own number of ``seconds``."""

    def score(progress, limit):
        points = [point.split(":") for point in progress.split()]
        return max((float(score) for at, score in points if float(at) <= limit), default=np.nan)

    scores = pd.Series(map(score, runs["progress"].fillna(""), seconds, strict=True), runs.index)
    return regret(scores, runs["task"], known, "cv")


def at_equal_time(runs, line, known):
    """Each peer's regret at the moment when ``line`` ended, or at its own end if that is sooner."""
    ends = runs[runs["line"] == line].groupby("task")["seconds"].mean()
    rows = runs[runs["tuner"].isin(NAMES.keys() - {"halving"})]
    regrets = regret_at(rows, rows["task"].map(ends), known)
    return regrets.groupby([rows["tuner"], rows["task"]]).mean().unstack().mean(axis=1)


def below_untuned(runs):
    """For each line and task, how many runs picked a model that scores below the untuned one."""
    untuned = runs[runs["tuner"] == "untuned"].groupby("task")["cv"].mean()
    is_below = ~(runs["cv"] >= runs["task"].map(untuned) - 1e-9)
    return is_below.groupby([runs["line"], runs["task"]]).sum().unstack()


def progress(runs, tasks, known):
    """Each peer's mean regret, by the share of its time limit."""
    rows = runs[runs["tuner"].isin(NAMES)]
    ends = rows["task"].map({name: task.seconds for name, task in tasks.items()})
    regrets = pd.DataFrame({share: regret_at(rows, share * ends, known) for share in SHARES})
    return regrets.groupby([rows["tuner"], rows["task"]]).mean().groupby("tuner").mean()


def catching_up(runs, curves):
    """Each peer's regret at the moment when ours ends, and the share that it needs to match it."""
    ours = runs[runs["tuner"] == "ours"]
    share = ours["share"].min()
    matches = curves <= ours.loc[ours["share"] == share, "cv regret"].mean()
    then = curves[SHARES[np.abs(SHARES - share).argmin()]]
    needed = matches.idxmax(axis=1).where(matches.any(axis=1))
    return pd.DataFrame({f"regret at {share:.2g}": then, "share to match ours": needed})


def plot(ax, runs, curves):
    """A peer is one run's progress. Ours plans for its limit, so each limit is a run and a dot."""
    for number, (tuner, name) in enumerate(NAMES.items()):
        if tuner in curves.index:
            curve = curves.loc[tuner]
            points = (1, curve[1], "s") if tuner == "halving" else (SHARES, curve)
            ax.plot(*points, color=f"C{number}", label=name)
    ours = runs[runs["tuner"] == "ours"].groupby("share")["cv regret"].mean()
    ax.plot(ours, "o", color="black", markersize=8, label="IOOASearchCV")
    ax.set(xscale="log", yscale="log", xlabel="Share of the time limit")
    ax.set_ylabel("Mean regret (lower is better)")
    ax.set_xticks([0.1, 0.25, 1 / 3, 0.5, 1], ["1/10", "1/4", "1/3", "1/2", "1"])
    ax.set_xticks([], minor=True)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}")
    ax.grid(alpha=0.3, which="both")


def show(title, table):
    text = table.astype(object).where(table.notna(), None).to_markdown(floatfmt=".3f")
    print(f"\n{title}\n\n{text}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", nargs="*", default=[HERE / "search_race.csv"])
    parser.add_argument("--scores", default=HERE / "search_scores.csv")
    parser.add_argument("--fix-scores", action="store_true", help="take them from these results")
    parser.add_argument("--plot", help="where to save the picture")
    options = parser.parse_args()
    runs = pd.concat(map(pd.read_csv, options.results), ignore_index=True)
    if options.fix_scores:
        known_scores(runs).to_csv(options.scores)
    known = pd.read_csv(options.scores, index_col=0)
    runs = with_regrets(runs, known)
    groups = {title: tasks for title, tasks in GROUPS.items() if runs["task"].isin(tasks).any()}
    figure, axes = plt.subplots(1, len(groups), figsize=(11, 4), layout="constrained")
    handles = {}
    for ax, (title, tasks) in zip(np.atleast_1d(axes), groups.items(), strict=True):
        rows = runs[runs["task"].isin(tasks)]
        show(f"## {title}", overall := summary(rows))
        show("Less ours:", against_ours(rows))
        for kind in ("cv regret", "test regret"):
            show(f"{kind} by task:", rows.pivot_table(kind, "line", "task").reindex(overall.index))
        show("Runs below the untuned model:", below_untuned(rows).reindex(overall.index))
        for line in overall.index[overall.index.str.contains("max_time=None")]:
            show(f"Peers in the time of {line}:", at_equal_time(rows, line, known).to_frame("cv"))
        curves = progress(rows, tasks, known)
        show("Peers along the way:", catching_up(rows, curves))
        plot(ax, rows, curves)
        ax.set_title(title)
        handles |= {one.get_label(): one for one in ax.lines}
    if options.plot:
        figure.legend(handles.values(), handles.keys(), loc="outside right upper", frameon=False)
        figure.savefig(options.plot, dpi=100)


if __name__ == "__main__":
    main()
