"""Where fits run: here, in local processes, on a Dask cluster or on another joblib back end."""

from contextlib import ExitStack, suppress
from typing import Any, Protocol
from uuid import uuid4

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from sk_metaopt.search._folds import FoldEvaluator, FoldResult, Task, lost
from sk_metaopt.search._processes import ProcessWorkers, run_pickled

Finished = list[tuple[Task, list[FoldResult]]]


class Workers(Protocol):
    size: int

    def submit(self, task: Task) -> None:
        """Start a task. No more than ``size`` are ever unfinished."""

    def collect(self, timeout: float) -> Finished:
        """Wait for tasks to finish, if possible for no longer than ``timeout``."""

    def close(self) -> None: ...


def start_workers(
    evaluator: FoldEvaluator, n_jobs: int | None, fit_timeout: float | None
) -> Workers:
    backend = get_active_backend()[0]
    name = type(backend).__name__
    size = effective_n_jobs(n_jobs)
    in_processes = name in ("LokyBackend", "MultiprocessingBackend")
    in_this_process = name in ("ThreadingBackend", "SequentialBackend")
    if fit_timeout is not None and not (in_processes or in_this_process):
        raise ValueError(f"fit_timeout needs local workers: a fit on {name} cannot be ended.")
    if fit_timeout is not None or (in_processes and size > 1):
        return ProcessWorkers(evaluator, size, fit_timeout)
    if name == "DaskDistributedBackend" and n_jobs != 1:
        return DaskWorkers(evaluator, backend, effective_n_jobs(-1))
    return JoblibWorkers(evaluator, size)


class JoblibWorkers:
    """Runs tasks in rounds of ``size`` on the active back end, or right here if that is 1."""

    def __init__(self, evaluator: FoldEvaluator, size: int) -> None:
        self.size = size
        self._evaluator = evaluator
        self._tasks: list[Task] = []

    def submit(self, task: Task) -> None:
        self._tasks.append(task)

    def collect(self, timeout: float) -> Finished:
        tasks, self._tasks = self._tasks, []
        if self.size == 1:
            return [(task, self._evaluator.run(task)) for task in tasks]
        results = Parallel(self.size)(delayed(self._evaluator.run_on_worker)(t) for t in tasks)
        return list(zip(tasks, results, strict=True))

    def close(self) -> None:
        self._tasks.clear()


class DaskWorkers:
    """A plugin carries the data once to each worker, also to one that joins or restarts later."""

    def __init__(self, evaluator: FoldEvaluator, backend: Any, size: int) -> None:
        from distributed import WorkerPlugin

        class Carrier(WorkerPlugin):
            def __init__(self, payload: bytes) -> None:
                self.payload = payload

            def setup(self, worker: Any) -> None:
                self.evaluator = cloudpickle.loads(self.payload)
                del self.payload

        self.size = size
        self._client = backend.client
        self._name = f"sk-metaopt-{uuid4().hex}"
        self._running: dict[Any, Task] = {}
        self._waiting: list[Task] = []
        # Dask blames a crash on every task that the worker held, so each is then tried alone.
        self._suspects: list[Task] = []
        self._client.register_plugin(Carrier(cloudpickle.dumps(evaluator)), name=self._name)
        # A search that is itself a Dask task, as in nested cross-validation, frees its thread.
        self._seceded = ExitStack()
        self._seceded.enter_context(backend.retrieval_context())

    def submit(self, task: Task) -> None:
        self._waiting.append(task)

    def collect(self, timeout: float) -> Finished:
        from distributed import KilledWorker, wait

        while self._waiting and not self._suspects:
            self._start(self._waiting.pop(0))
        if self._suspects and not self._running:
            self._start(self._suspects[0])
        with suppress(TimeoutError):
            wait(list(self._running), max(0.01, min(timeout, 0.5)), "FIRST_COMPLETED")
        finished: Finished = []
        for future in [future for future in self._running if future.done()]:
            task = self._running.pop(future)
            try:
                finished.append((task, cloudpickle.loads(future.result())))
            except KilledWorker:
                if task not in self._suspects:
                    self._suspects.append(task)
                    continue
                finished.append((task, lost("The fit crashed every Dask worker that ran it.")))
            if task in self._suspects:
                self._suspects.remove(task)
        return finished

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._running))
            self._client.unregister_worker_plugin(self._name)
        self._seceded.close()

    def _start(self, task: Task) -> None:
        # As bytes, so that Dask does not look for tasks of its own among the parameters.
        payload = cloudpickle.dumps(task)
        self._running[self._client.submit(_run_on_dask, self._name, payload, pure=False)] = task


def _run_on_dask(plugin: str, task: bytes) -> bytes:
    from distributed import get_worker

    carrier: Any = get_worker().plugins[plugin]
    return run_pickled(carrier.evaluator, task)
