"""Time the tuning of profiles and an SVM on Indian Pines, against another checkout.

    git worktree add ../first-release 58a3c12
    python examples/benchmarks/hyperspectral_tuning.py --against ../first-release

The job is that of examples/hyperspectral.py for "tuned features" under random pixels. Each row
runs in a new process, so with --jobs its time includes starting the workers once. Only ``fit`` is
timed, over all splits: on the processors' clocks, workers included, and on the wall's.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[2]


def clocks():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return np.array([sum(sum(one.cpu_times()[:4]) for one in processes), time.perf_counter()])


def measure(checkout, has_space, splits, candidates, jobs):
    import sk_metaopt
    from sk_metaopt.hyperspectral import predict_map

    if not Path(sk_metaopt.__file__).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no sk_metaopt.")
    example = runpy.run_path(str(ROOT / "examples" / "hyperspectral.py"))
    scene = example["get_scene"]("indian_pines")
    X, y = scene.labelled_pixels()
    outer, inner = example["protocols"](0)["random pixels"]
    model, space = example["MODELS"]["tuned features"]
    seconds, fits, right = np.zeros(2), 0, []
    for seed, (train, test) in enumerate(islice(outer.split(X, y), splits)):
        search = sk_metaopt.IOOASearchCV(
            model,
            space if has_space else None,
            n_iter=candidates,
            cv=inner,
            n_jobs=jobs,
            random_state=seed,
        )
        start = clocks()
        search.fit(X[train], y[train])
        seconds += clocks() - start
        fits += int(np.sum(search.trials_["n_splits"]))
        labels = predict_map(search, scene)[X.row_indices, X.column_indices]
        right.append(labels[test] == y[test])
    return {"seconds": seconds.tolist(), "fits": fits, "accuracy": np.concatenate(right).mean()}


def in_new_process(checkout, *settings):
    command = [sys.executable, __file__, "--measure", json.dumps([str(checkout), *settings])]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", type=Path, help="the other checkout")
    parser.add_argument("--splits", type=int, default=5, choices=range(1, 6))
    parser.add_argument("--candidates", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--measure", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
        return

    rows = {"this checkout": (ROOT, True), "with no space": (ROOT, False)}
    if arguments.against:
        rows = {"the other": (arguments.against.resolve(), True)} | rows
    print(f"{'':14} accuracy  fits  processor (share)   wall (share)")
    first = None
    for name, row in rows.items():
        result = in_new_process(*row, arguments.splits, arguments.candidates, arguments.jobs)
        first = first or result["seconds"]
        print(
            f"{name:14} {result['accuracy']:8.4f} {result['fits']:5}",
            *(f"{a:8.1f} s ({a / b:.3f})" for a, b in zip(result["seconds"], first, strict=True)),
            flush=True,
        )


if __name__ == "__main__":
    main()
