"""Run tasks on a dask.distributed cluster whose workers may come and go."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from importlib import metadata
from typing import Any

from fuzzyplug.errors import ClusterError, FuzzyplugWarning

CONNECT_TIMEOUT_SECONDS = 5  # for the scheduler, and for a first worker before a warning


def run_on_cluster[Shared, Task, Output](
    work: Callable[[Shared, Task], Output],
    shared: Shared,
    tasks: Sequence[Task],
    scheduler: Any,
    versions: Mapping[str, str],
) -> Generator[Output]:
    """Yield ``work(shared, task)`` for each task in order, from a scheduler's workers.

    ``scheduler`` is an address, a cluster or a client. ``versions`` has the version of each
    distribution, besides fuzzyplug, that a worker must have. Arrays in ``shared`` are read-only.
    """
    try:
        import distributed
        from distributed.scheduler import NoWorkerError
    except ImportError as error:
        raise ClusterError("A scheduler needs fuzzyplug's extra 'dask'. Install it.") from error
    dask: Any = distributed
    run = _build_task_function({"fuzzyplug": metadata.version("fuzzyplug"), **versions})
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(scheduler, dask.Client):
                client = dask.Client(
                    scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
                )
                stack.callback(client.close)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise ClusterError(
                f"No Dask scheduler responds at {scheduler} ({error}). "
                "Check the address, and that the scheduler is running."
            ) from error
        n_done = 0
        while n_done < len(tasks):
            n_done_before = n_done
            futures = _submit_tasks(client, run, (work, shared), tasks[n_done:])
            stack.callback(client.cancel, futures)
            _warn_if_no_workers(client)
            try:
                while futures:
                    error_message, output = futures[0].result()
                    if error_message:
                        raise ClusterError(error_message)
                    futures.popleft()  # or Dask would compute it again if its worker died
                    n_done += 1
                    yield output
            except NoWorkerError as error:
                raise ClusterError(
                    "No worker joined within the scheduler's no-workers-timeout. Start some."
                ) from error
            except (dask.KilledWorker, dask.CancelledError) as error:
                # Dask gives up on a task after a few deaths, even of workers where it only queued.
                if n_done == n_done_before or isinstance(error, dask.CancelledError):
                    raise ClusterError(
                        f"The cluster lost the study's work ({error}). Check that the scheduler is "
                        "running, and that the workers have memory for five times the matrix."
                    ) from error
                client.cancel(futures)


def _submit_tasks(client: Any, run: Any, shared: object, tasks: Sequence[object]) -> deque[Any]:
    """Return the tasks' futures. Waiting tasks are what makes an adaptive cluster start workers.

    What they share is the result of a task of its own, which the scheduler can run again.
    Scattered data would be lost with the last worker that held it.
    """
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []  # the arrays, which a task then loads without a copy
    header = cloudpickle.dumps(shared, protocol=5, buffer_callback=buffers.append)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        frames = client.submit(
            tuple, [header, *(bytes(buffer.raw()) for buffer in buffers)], pure=False
        )
        return deque(
            client.submit(run, frames, cloudpickle.dumps(task), pure=False, priority=-number)
            for number, task in enumerate(tasks)
        )


def _warn_if_no_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except TimeoutError:
        warnings.warn(
            "The scheduler has no workers yet. The study waits for them.",
            FuzzyplugWarning,
            stacklevel=2,
        )


def _build_task_function(
    versions: Mapping[str, str],
) -> Callable[[Sequence[bytes], bytes], tuple[str, Any]]:
    """Return the function that gives an error message about its worker, or the task's output.

    Every task checks its worker, so those that join late are checked too. The function is nested,
    and gets only bytes, so that it is pickled by value and runs on a worker without fuzzyplug.
    """

    def fuzzyplug_task(frames: Sequence[bytes], pickled: bytes) -> tuple[str, Any]:
        import distributed

        worker = f"The worker {distributed.get_worker().address}"
        for provider, version in versions.items():
            remedy = f"Install {provider} {version} on every worker."
            try:
                if (installed := metadata.version(provider)) != version:
                    return f"{worker} has {provider} {installed}. {remedy}", None
            except metadata.PackageNotFoundError:
                return f"{worker} lacks {provider}. {remedy}", None
        try:
            work, shared = pickle.loads(frames[0], buffers=frames[1:])
            task = pickle.loads(pickled)
        except Exception as error:
            remedy = "Install the same plugins and modules on every worker."
            return f"{worker} cannot load the study's components ({error}). {remedy}", None
        return "", work(shared, task)

    return fuzzyplug_task
