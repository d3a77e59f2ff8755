"""Run folds in this process, in joblib's workers, or on a Dask cluster.

Every fold runs with one BLAS thread, so that no core is oversubscribed and the results do not
depend on the executor.
"""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from numbers import Integral
from typing import Any

import attrs
import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from fuzzyplug.arrays import Floats
from fuzzyplug.errors import SettingError
from fuzzyplug.model.pipeline.state import SampleMatrix
from fuzzyplug.study.cluster import run_on_cluster
from fuzzyplug.study.fold import FoldResult, run_fold
from fuzzyplug.study.pipelines import StudyPipelines
from fuzzyplug.study.splits import Fold

type Task = tuple[StudyPipelines, Fold]
type Output = tuple[FoldResult, list[tuple[str, type[Warning], str, int]]]  # with its warnings

WORKER_STARTUP_SECONDS = 4.0  # to start the processes and import scikit-learn


@attrs.frozen(eq=False)
class Executor:
    """The arguments of `Study.run` with these names."""

    jobs: int = 1
    scheduler: Any = None
    progress: Callable[[int, int], object] | None = None

    def run(self, matrix: SampleMatrix, tasks: Sequence[Task]) -> Generator[FoldResult]:
        """Yield the tasks' results in order."""
        if self.scheduler is None:
            results = _run_locally(matrix, tasks, self.jobs)
        else:
            versions = {c.provider: c.version for c in tasks[0][0].components if c.version}
            results = run_on_cluster(run_task, matrix, tasks, self.scheduler, versions)
        report_progress = self.progress or (lambda n_done, total: None)
        report_progress(0, len(tasks))
        with closing(results):
            for n_done, (result, raised) in enumerate(results, start=1):
                for warning in raised:
                    warnings.warn_explicit(*warning)
                report_progress(n_done, len(tasks))
                yield result


@contextmanager
def deduplicate_warnings() -> Iterator[None]:
    """Show each distinct warning once. Python forgets those shown whenever a filter changes."""
    show, shown = warnings.showwarning, set()

    def show_once(message: Any, category: Any, *location: Any) -> None:
        if (key := (str(message), category)) not in shown:
            shown.add(key)
            show(message, category, *location)

    with warnings.catch_warnings():
        warnings.showwarning = show_once  # type: ignore[assignment]
        yield


@cache
def get_thread_controller() -> ThreadpoolController:
    """Return the controller of this process's BLAS and OpenMP libraries, which is slow to build."""
    return ThreadpoolController()


def run_task(matrix: SampleMatrix, task: Task, buffer: Floats | None = None) -> Output:
    """Run one fold with one thread. Its warnings are returned, for the calling process to show."""
    with get_thread_controller().limit(limits=1), warnings.catch_warnings(record=True) as raised:
        result = run_fold(matrix, *task, buffer)
    return result, [(str(w.message), w.category, w.filename, w.lineno) for w in raised]


def _run_locally(matrix: SampleMatrix, tasks: Sequence[Task], jobs: int) -> Generator[Output]:
    """Start in this process, and switch to workers once they would repay their startup time."""
    if not isinstance(jobs, Integral) or jobs == 0:
        raise SettingError(f"jobs must be a number of processes, or -1 for all cores: {jobs!r}.")
    n_workers, min_seconds = min(joblib.effective_n_jobs(jobs), joblib.cpu_count()), float("inf")
    buffer = np.empty((max(len(fold.train) for _, fold in tasks), matrix.X.shape[1]))
    for n_done, task in enumerate(tasks, start=1):
        start = time.perf_counter()
        yield run_task(matrix, task, buffer)
        seconds = time.perf_counter() - start
        min_seconds = min(min_seconds, seconds)
        is_warm = n_done > 1 or seconds > 3 * WORKER_STARTUP_SECONDS  # the first also compiles
        saved_seconds = min_seconds * (len(tasks) - n_done) * (1 - 1 / n_workers)
        if is_warm and saved_seconds > WORKER_STARTUP_SECONDS:
            del buffer
            parallel = joblib.Parallel(n_workers, return_as="generator")
            yield from parallel(joblib.delayed(run_task)(matrix, task) for task in tasks[n_done:])
            return
