"""Local worker processes that can be ended one at a time.

joblib's own pool fails every running task when one worker dies, and sends the data with each
task. These workers get the data once, and stay warm for the next search.
"""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from math import inf
from multiprocessing.connection import Connection, wait
from threading import Thread
from time import perf_counter, sleep
from typing import Any

import cloudpickle
from joblib import cpu_count, parallel_config
from joblib.externals.loky.backend import get_context
from joblib.parallel import ParallelBackendBase

from sk_metaopt.search._folds import FoldEvaluator, FoldResult, Task, lost

_IDLE_SECONDS = 300
_warm: list["_Worker"] = []


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.owner = os.getpid()
        self.pipe, far_end = multiprocessing.Pipe()
        # loky starts a clean interpreter without running the user's script again.
        self.process = get_context("loky").Process(
            target=_serve, args=(far_end, self.owner), env=environment, daemon=True
        )
        caller = multiprocessing.current_process()
        # Python denies children to a daemon lest they be orphaned; ours end with their parent.
        settings = caller._config  # type: ignore[attr-defined]
        was_daemon = settings.pop("daemon", False)
        try:
            self.process.start()
        finally:
            settings["daemon"] = was_daemon
        far_end.close()
        self.loaded = False
        self.task: Task | None = None
        self.deadline = inf
        self.idle_since = perf_counter()

    def kill(self) -> None:
        self.process.terminate()
        self.pipe.close()
        self.process.join(0.2)


class ProcessWorkers:
    def __init__(self, evaluator: FoldEvaluator, size: int, fit_timeout: float | None) -> None:
        self.size = size
        self._evaluator = evaluator
        self._fit_timeout = fit_timeout or inf
        threads = str(max(cpu_count() // size, 1))
        self._environment = {
            name: os.environ.get(name, threads) for name in ParallelBackendBase.MAX_NUM_THREADS_VARS
        }
        self._workers = [self._acquire() for _ in range(size)]

    def submit(self, task: Task) -> None:
        worker = next(worker for worker in self._workers if worker.task is None)
        if not worker.process.is_alive():
            worker = self._replace(worker)
        worker.task = task
        if worker.loaded:
            self._send_task(worker)
        else:
            worker.pipe.send(("load", (sys.path, os.getcwd(), cloudpickle.dumps(self._evaluator))))

    def collect(self, timeout: float) -> list[tuple[Task, list[FoldResult]]]:
        busy = [(worker, worker.task) for worker in self._workers if worker.task is not None]
        until_deadline = min(worker.deadline for worker, _ in busy) - perf_counter()
        answered = wait([w.pipe for w, _ in busy], max(0, min(timeout, until_deadline, 0.5)))
        finished: list[tuple[Task, list[FoldResult]]] = []
        for worker, task in busy:
            if worker.pipe in answered or not worker.process.is_alive():
                if (outcome := self._receive(worker)) is not None:
                    finished.append((task, outcome))
            elif perf_counter() > worker.deadline:
                self._replace(worker)
                finished.append((task, lost(f"The fit exceeded fit_timeout={self._fit_timeout}.")))
        return finished

    def close(self) -> None:
        for worker in self._workers:
            if worker.task is None and worker.process.is_alive():
                worker.pipe.send(("unload", None))
                worker.loaded, worker.idle_since = False, perf_counter()
                _warm.append(worker)
            else:
                worker.kill()

    def _send_task(self, worker: _Worker) -> None:
        worker.deadline = perf_counter() + self._fit_timeout
        worker.pipe.send(("run", cloudpickle.dumps(worker.task)))

    def _receive(self, worker: _Worker) -> list[FoldResult] | None:
        try:
            if not worker.pipe.poll():
                raise EOFError
            answer = cloudpickle.loads(worker.pipe.recv_bytes())
        except (EOFError, OSError):
            self._replace(worker)
            ending = f"ended with exit code {worker.process.exitcode}"
            if not worker.loaded:
                raise RuntimeError(f"A worker {ending} while loading the search.") from None
            return lost(f"The worker crashed or ran out of memory: it {ending}.")
        if not worker.loaded:
            worker.loaded = True
            self._send_task(worker)  # only now, so that loading does not count as fitting
            return None
        worker.task, worker.deadline = None, inf
        return answer

    def _replace(self, worker: _Worker) -> _Worker:
        worker.kill()
        fresh = self._workers[self._workers.index(worker)] = self._acquire()
        return fresh

    def _acquire(self) -> _Worker:
        with suppress(IndexError):
            while True:
                worker = _warm.pop()
                if worker.owner != os.getpid():  # inherited through a fork
                    continue
                fresh = perf_counter() - worker.idle_since < 0.9 * _IDLE_SECONDS
                if fresh and worker.environment == self._environment and worker.process.is_alive():
                    return worker
                worker.kill()
        return _Worker(self._environment)


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    multiprocessing.current_process().daemon = False  # estimators may start processes
    Thread(target=_exit_with, args=(parent,), daemon=True).start()
    evaluator: Any = None
    # As in joblib's workers, an estimator's own n_jobs uses threads.
    with suppress(EOFError, BrokenPipeError), parallel_config(backend="threading"):
        while evaluator is not None or pipe.poll(_IDLE_SECONDS):
            order, payload = pipe.recv()
            if order == "load":
                sys.path[:] = payload[0]
                os.chdir(payload[1])
                evaluator = cloudpickle.loads(payload[2])
                pipe.send(None)
            elif order == "run":
                pipe.send_bytes(_dump(evaluator.run_on_worker(cloudpickle.loads(payload))))
            else:
                evaluator = None
            del payload


def _dump(results: list[FoldResult]) -> bytes:
    try:
        payload = cloudpickle.dumps(results)
        cloudpickle.loads(payload)
    except Exception:  # Not every exception survives pickling; its text does.
        return cloudpickle.dumps([replace(r, exception=RuntimeError(r.error)) for r in results])
    return payload


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        sleep(0.5)
    os._exit(1)
