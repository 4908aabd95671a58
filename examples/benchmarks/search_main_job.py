"""How soon does IOOASearchCV reach the score of RandomizedSearchCV's 100 candidates?

Both search one Pipeline on the same folds, on one core, without the refit. Results are appended to
a file, one JSON line a run. Runs that it holds are not repeated, so the same command continues.
"""

import argparse
import time

import numpy as np
from scipy.stats import loguniform, randint
from search_race import append_line, read_lines, run_jobs, warm_up
from search_tasks import ADULT_PIPELINE, DIGITS_PIPELINE, DIGITS_SPACE, Task, bundled, table
from sklearn.datasets import load_digits
from sklearn.model_selection import RandomizedSearchCV

import sk_metaopt

JOBS = {
    "digits": Task(bundled(load_digits), DIGITS_PIPELINE, DIGITS_SPACE, "accuracy", n_folds=5),
    "adult": Task(
        table("adult_sample", as_frame=True),
        ADULT_PIPELINE,
        {
            "boost__learning_rate": loguniform(0.01, 1),
            "boost__max_iter": randint(20, 301),
            "boost__max_leaf_nodes": randint(4, 65),
            "boost__min_samples_leaf": randint(2, 101),
            "boost__l2_regularization": loguniform(1e-4, 100),
        },
        "roc_auc",
        n_folds=3,
    ),
}


def measure(name, seed, folder, n_iter, max_time):
    """Run ours for ``max_time`` seconds or, where that is None, the peer."""
    task = JOBS[name]
    X, y = task.load(folder)
    warm_up(task, X, y)
    arguments = {"cv": task.cv, "scoring": task.scoring, "refit": False, "random_state": seed}
    if max_time is None:
        search = RandomizedSearchCV(task.estimator, task.space, n_iter=n_iter, **arguments)
    else:
        search = sk_metaopt.IOOASearchCV(
            task.estimator, task.space, n_iter=None, max_time=max_time, **arguments
        )
    start = time.perf_counter()
    search.fit(X, y)
    seconds = time.perf_counter() - start
    run = {"task": name, "seed": seed, "n_iter": n_iter, "max_time": max_time, "seconds": seconds}
    run["score"] = float(search.best_score_)
    if max_time is None:
        return run | {"tuner": "random"}
    trials = search.trials_
    complete = np.asarray(trials["status"]) == "complete"
    results = np.column_stack([trials["elapsed"], trials["mean_test_score"]])[complete]
    return run | {"tuner": "ours", "results": results.tolist()}


def read_runs(options, tuner):
    return {
        (run["task"], run["seed"]): run
        for run in read_lines(options.results)
        if (run["tuner"], run["n_iter"]) == (tuner, options.n_iter)
    }


def print_report(options):
    peers, ours = read_runs(options, "random"), read_runs(options, "ours")
    print("| Task | Seed | Random's score | Its time, s | Ours reaches it, s | Share | Our score |")
    print("|---|---|---|---|---|---|---|")
    for name in options.tasks:
        shares = []
        for seed in options.seeds:
            if (name, seed) not in ours:
                continue
            peer, run = peers[name, seed], ours[name, seed]
            # Equal means can differ in the last bit, by the order of their sums.
            reached = [at for at, score in run["results"] if score >= peer["score"] - 1e-12]
            at = min(reached, default=np.inf)
            shares.append(at / peer["seconds"])
            when = f"{at:.1f}" if reached else f"not in {run['max_time']:.1f}"
            print(
                f"| {name} | {seed} | {peer['score']:.4f} | {peer['seconds']:.1f} | {when} "
                f"| {shares[-1]:.2f} | {run['score']:.4f} |"
            )
        if shares:
            print(f"| {name} | median of {len(shares)} | | | | {np.median(shares):.2f} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("results", nargs="?", default="main_job_results.jsonl")
    parser.add_argument("--tasks", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--n-iter", type=int, default=100, help="the peer's candidates")
    parser.add_argument(
        "--share",
        type=float,
        default=1 / 3,
        help="our time as a share of the peer's: a third by default, 0 to run only the peer",
    )
    parser.add_argument("--processes", type=int, default=2, help="each uses one thread")
    parser.add_argument("--redo", action="store_true", help="run ours again; the newest counts")
    options = parser.parse_args()
    keys = [(name, seed) for name in options.tasks for seed in options.seeds]

    def run_all(max_times):
        jobs = [
            (0, (*key, options.data, options.n_iter, limit)) for key, limit in max_times.items()
        ]
        for run in run_jobs(measure, jobs, options.processes):
            append_line(options.results, run)

    run_all({key: None for key in keys if key not in read_runs(options, "random")})
    if options.share:
        peers, ours = read_runs(options, "random"), read_runs(options, "ours")
        limits = {key: options.share * peers[key]["seconds"] for key in keys}
        done = [] if options.redo else [(key, run["max_time"]) for key, run in ours.items()]
        run_all({key: limit for key, limit in limits.items() if (key, limit) not in done})
    print_report(options)


if __name__ == "__main__":
    main()
