"""Race tuners against the clock, adding a row for each run to search_race.csv.

    python search_race.py DATA --tasks small large --tuners peers
    python search_race.py DATA --tasks small large --tuners ours --shares 0.25 1
    python search_report.py

Runs that are in the file are skipped, so the same command continues an unfinished race.
search_variants.py lists the variants of our search.
"""

import argparse
import json
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from search_peers import PEERS, Run, applies, run_peer
from search_tasks import TASKS as SMALL
from search_tasks_large import DESIGN, JUDGE
from search_variants import run_ours
from sklearn.model_selection import ParameterSampler
from threadpoolctl import threadpool_limits

RESULTS = Path(__file__).with_suffix(".csv")
GROUPS = {"small": SMALL, "large": JUDGE, "design": DESIGN}
TASKS = SMALL | JUDGE | DESIGN
KEY = ["task", "tuner", "seed", "share"]


class Recorded(dict):
    """A task's fits, in a file that the processes share. Delete it when the machine changes."""

    def __init__(self, path):
        self.path = path
        path.touch()
        super().__init__(map(json.loads, path.read_text().splitlines()))

    def __setitem__(self, key, value):
        with self.path.open("a") as file:
            file.write(json.dumps([key, value]) + "\n")
        super().__setitem__(key, value)


def prepare_process():
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # poor candidates do not converge, and say so at length


@cache
def load(name, folder):
    task = TASKS[name]
    X, X_test, y, y_test = task.split(folder)
    # Pay for lazy imports before any clock starts.
    params = next(iter(ParameterSampler(task.space, 1, random_state=0)))
    task.model(params | task.low_cost).fit(X[:1000], y[:1000])
    return X, X_test, y, y_test


def race(name, tuner, seed, share, folder, fits):
    task, (X, X_test, y, y_test) = TASKS[name], load(name, folder)
    # With one seed for all tasks, a tuner's luck would repeat on each and not average out.
    run_seed = zlib.crc32(f"{name} {seed}".encode()) // 2
    run = Run(task, X, y, share * task.seconds, run_seed, Recorded(fits / f"{name}.jsonl"))
    if tuner in PEERS:
        run_peer(tuner, run)
        used = run.elapsed
    else:
        used = run_ours(tuner, run)
    in_time = [one for one in run.incumbents if one[0] <= run.seconds]
    cv = test = np.nan
    if in_time:
        _, cv, params = in_time[-1]
        test = run.replay(
            lambda: run.scorer(task.model(params).fit(X, y), X_test, y_test), sorted(params.items())
        )
    return dict(zip(KEY, (name, tuner, seed, share), strict=True)) | {
        "seconds": round(used, 2),
        "complete": len(run.scores),
        "median": np.nanmedian(run.scores),
        "cv": cv,
        "test": test,
        "progress": " ".join(f"{at:.2f}:{score:.6g}" for at, score, _ in in_time),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--fits", type=Path, default=Path("search_fits"), help="recorded fits")
    parser.add_argument("--tasks", nargs="+", default=["small"], choices=[*GROUPS, *TASKS])
    parser.add_argument("--tuners", nargs="+", default=["ours", "peers"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--shares", nargs="+", type=float, default=[1.0], help="of the peers' time")
    parser.add_argument("--processes", type=int, default=2, help="each uses one thread")
    options = parser.parse_args()
    options.fits.mkdir(exist_ok=True)
    tasks = [name for given in options.tasks for name in GROUPS.get(given, [given])]
    tuners = [name for given in options.tuners for name in {"peers": PEERS}.get(given, [given])]
    results = options.results
    finished = set(pd.read_csv(results).set_index(KEY).index) if results.exists() else set()
    keys = [
        (name, tuner, seed, share)
        for seed in options.seeds
        for tuner in tuners
        for name in tasks
        for share in ([1.0] if tuner in PEERS else options.shares)
        if applies(tuner, TASKS[name]) and (name, tuner, seed, share) not in finished
    ]
    with ProcessPoolExecutor(options.processes, initializer=prepare_process) as pool:
        runs = {pool.submit(race, *key, options.data, options.fits): key for key in keys}
        for run in as_completed(runs):
            if run.exception():
                print(*runs[run], "failed:", repr(run.exception()), flush=True)
                continue
            row = pd.DataFrame([run.result()])
            row.to_csv(results, mode="a", header=not results.exists(), index=False)
            print(row.iloc[:, :-1].to_string(header=False, index=False), flush=True)


if __name__ == "__main__":
    main()
