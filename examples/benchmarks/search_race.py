"""Race tuners against the clock, appending one JSON line a run to a results file.

    python search_race.py DATA results.jsonl --budgets 40 150 --seeds 0 1 2 3 4
    python search_report.py DATA results.jsonl --budgets 40 150 --plot race.png

A budget counts units: the mean seconds that a random candidate of the task takes on all folds.
search_calibration.json holds each task's unit; ``--calibrate`` measures them on your machine.
Runs that are in the results file are skipped, so the same command continues an unfinished race.
"""

import argparse
import json
import time
import warnings
import zlib
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from functools import cache
from pathlib import Path

import numpy as np
from search_tasks import TASKS
from search_tuners import ABLATION, PEER_VARIANTS, PEERS, Run, get_tuner, halving_search, run_tuner
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV
from threadpoolctl import threadpool_limits

CALIBRATION = Path(__file__).with_name("search_calibration.json")
CALIBRATION_SEED = 1000


def read_lines(path):
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [json.loads(line) for line in lines]


def append_line(path, record):
    with open(path, "a") as file:
        file.write(json.dumps(record) + "\n")


def prepare_process():
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # poor candidates do not converge, and say so at length


def run_jobs(function, jobs, n_processes, stop_after=np.inf):
    """Yield ``function(*arguments)`` for each (expected seconds, arguments) that ends in time."""
    deadline = time.perf_counter() + stop_after
    with ProcessPoolExecutor(n_processes, initializer=prepare_process) as pool:
        running = set()
        for seconds, arguments in jobs:
            if len(running) == n_processes:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
            if time.perf_counter() + seconds < deadline:
                running.add(pool.submit(function, *arguments))
        yield from (future.result() for future in running)


def warm_up(task, X, y):
    """Pay for lazy imports before any clock starts."""
    params = next(iter(ParameterSampler(task.space, 1, random_state=CALIBRATION_SEED)))
    task.model(params).fit(X, y)


@cache
def training_data(name, folder):
    X, _, y, _ = TASKS[name].split(folder)
    warm_up(TASKS[name], X, y)
    return X, y


def calibrate(name, folder, n_candidates):
    """Measure in CPU time, which other work on the machine disturbs less."""
    task, (X, y) = TASKS[name], training_data(name, folder)
    run = Run(task, X, y, np.inf, CALIBRATION_SEED)
    search = RandomizedSearchCV(
        task.estimator, task.space, n_iter=n_candidates, **run.search_arguments()
    )
    start = time.process_time()
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    middle = time.process_time()
    halving_search(run, 18)
    return name, {
        "unit": round((middle - start) / n_candidates, 4),
        "halving_cost": round((time.process_time() - middle) / 18, 4),
        "median_score": float(np.median(scores)),
        "best_score": float(np.max(scores)),
        "n_candidates": n_candidates,
    }


def race(name, tuner, seed, budget, folder, calibration):
    task, (X, y) = TASKS[name], training_data(name, folder)
    cpu_start = time.process_time()
    # With one seed for all tasks, a tuner's luck would repeat on each and not average out.
    run_seed = zlib.crc32(f"{name} {seed}".encode()) // 2
    run = Run(task, X, y, budget * calibration["unit"], run_seed, calibration["halving_cost"])
    run_tuner(tuner, run)
    return {
        "task": name,
        "tuner": tuner,
        "seed": seed,
        "budget": budget,
        "unit": calibration["unit"],
        "wall_time": run.elapsed,
        "cpu_time": time.process_time() - cpu_start,
        "n_candidates": run.n_candidates,
        "incumbents": [
            {"time": at, "score": score, "params": task.to_json(params)}
            for at, score, params in run.incumbents
        ],
    }


def expand(names, groups):
    return [member for name in names for member in groups.get(name, [name])]


def main():
    task_groups = {
        "development": [name for name, task in TASKS.items() if not task.kept_aside],
        "kept-aside": [name for name, task in TASKS.items() if task.kept_aside],
        "all": list(TASKS),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", help="the folder that holds tabular/")
    parser.add_argument("results", nargs="?", default="search_results.jsonl")
    parser.add_argument(
        "--tasks",
        nargs="+",
        default=["development"],
        choices=[*task_groups, *TASKS],
        metavar="TASK",
        help=f"any of {', '.join([*task_groups, *TASKS])}",
    )
    parser.add_argument(
        "--tuners",
        nargs="+",
        default=["ours", "peers"],
        help="any of ours, ours:SETTING=VALUE,..., ablation, peers, "
        + ", ".join(PEERS | PEER_VARIANTS),
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument(
        "--budgets",
        nargs="+",
        type=float,
        default=[40, 150],
        help="halving runs once for each; the others run once, for the largest",
    )
    parser.add_argument("--processes", type=int, default=2, help="each uses one thread")
    parser.add_argument(
        "--stop-after",
        type=float,
        default=np.inf,
        metavar="SECONDS",
        help="start no run that would end later than this",
    )
    parser.add_argument("--redo", action="store_true", help="run again; the newest line counts")
    parser.add_argument(
        "--calibrate", type=int, metavar="N", help="instead of racing, time N random candidates"
    )
    options = parser.parse_args()
    tasks = expand(options.tasks, task_groups)
    calibration = json.loads(CALIBRATION.read_text()) if CALIBRATION.exists() else {}

    if options.calibrate:
        jobs = [(0, (name, options.data, options.calibrate)) for name in tasks]
        for name, measured in run_jobs(calibrate, jobs, options.processes, options.stop_after):
            calibration[name] = measured
            CALIBRATION.write_text(json.dumps(calibration, indent=2, sort_keys=True) + "\n")
            print(name, measured, flush=True)
        return

    tuners = expand(options.tuners, {"peers": PEERS, "ablation": ABLATION})
    for tuner in tuners:
        get_tuner(tuner)  # a misspelt name should fail now, not an hour in
    finished = [] if options.redo else read_lines(options.results)
    finished = {(run["task"], run["tuner"], run["seed"], run["budget"]) for run in finished}
    jobs = [
        (budget * calibration[name]["unit"], (*key, options.data, calibration[name]))
        for seed in options.seeds
        for name in tasks
        for tuner in tuners
        for budget in (options.budgets if tuner == "halving" else [max(options.budgets)])
        if (key := (name, tuner, seed, budget)) not in finished
    ]
    expected = sum(seconds for seconds, _ in jobs) / options.processes
    print(f"{len(jobs)} runs, about {expected:.0f} s", flush=True)
    for run in run_jobs(race, jobs, options.processes, options.stop_after):
        append_line(options.results, run)
        best = run["incumbents"][-1]["score"] if run["incumbents"] else np.nan
        print(
            f"{run['task']} {run['tuner']} seed {run['seed']}: {best:.4f} from "
            f"{run['n_candidates']} candidates in {run['wall_time']:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
