"""Independent jobs on every core, with progress, and no worker left behind by Ctrl-C."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

from radiofix.core.progress import Progress

Result = TypeVar("Result")
_MAX_WORKERS = 8  # each holds a survey and a model of its own


def run_jobs(
    jobs: Sequence[tuple[str, Callable[[], Result]]], progress: Progress, workers: int | None = None
) -> list[Result]:
    """Return the result of each (stage, job), in order. A job gets one thread, so that times compare."""
    if not jobs:
        return []
    workers = min(workers or min(joblib.cpu_count(), _MAX_WORKERS), len(jobs))
    progress(jobs[0][0], 0.0)
    calls = (joblib.delayed(_numbered)(n, job) for n, (_, job) in enumerate(jobs))
    results: dict[int, Result] = {}
    with joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", module="joblib")  # on giving up unfinished jobs
        with _starting_workers():
            running = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)
        try:
            for n, result in running:
                results[n] = result
                progress(jobs[min(len(results), len(jobs) - 1)][0], len(results) / len(jobs))
        finally:
            running.close()
    return [results[n] for n in range(len(jobs))]


def _numbered(n: int, job: Callable[[], Result]) -> tuple[int, Result]:
    with threadpool_limits(1):
        return n, job()


@contextmanager
def _starting_workers() -> Iterator[None]:
    """Set what the workers inherit, for the moment that it takes to start them."""
    with ExitStack() as undo:
        # They ignore Ctrl-C, so that they print no traceback. This process ends them.
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        # They start as `python -m`, which would import a user's own signal.py from the current folder.
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH")
        yield
