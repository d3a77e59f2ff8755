import os
import signal
import socket
import subprocess
import sys
import time

import attrs
import numpy as np
import pytest
from distributed import Client, LocalCluster

import fuzzyplug as fp
from fuzzyplug.study import executors as executors
from tests import factories

DATA = factories.simulate_dataset(n_genes=200, effect_size=1.5)
SLOW_PLUGIN_SOURCE = """
import os, pathlib, time
import fuzzyplug as fp

def slow(X, y):
    pathlib.Path(f"pid-{os.getpid()}").touch()
    time.sleep(1)
    return X.std(axis=0)

@fp.hookimpl
def fuzzyplug_filters():
    yield fp.Filter("slow", slow, "Takes a second")
"""


def build_pid_logging_study(directory):
    """Return a study whose filter creates a file named after the id of its process."""

    def log_pid(X, y, random_state):
        (directory / str(os.getpid())).touch()
        time.sleep(0.05)
        return np.random.default_rng(random_state).random(X.shape[1])

    return factories.build_study(filter=["lda-rfe", log_pid], permutations=4, baselines=True)


def get_worker_pids(directory):
    return {int(file.name) for file in directory.iterdir()} - {os.getpid()}


def assert_results_equal(a, b):
    np.testing.assert_array_equal(a.out_of_fold.scores, b.out_of_fold.scores)
    assert a.null_scores == b.null_scores
    assert a.to_dict() == b.to_dict()


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_small_study_starts_no_worker_process(tmp_path):
    attrs.evolve(build_pid_logging_study(tmp_path), permutations=0).run(DATA, jobs=2)
    assert not get_worker_pids(tmp_path)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_two_jobs_give_same_result_as_one(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "WORKER_STARTUP_SECONDS", 0)
    study = build_pid_logging_study(tmp_path)
    assert_results_equal(study.run(DATA, jobs=2), study.run(DATA))
    assert get_worker_pids(tmp_path)


def test_cluster_runs_folds_and_gives_same_result(client, tmp_path):
    study = build_pid_logging_study(tmp_path)
    assert_results_equal(study.run(DATA, scheduler=client.scheduler.address), study.run(DATA))
    assert get_worker_pids(tmp_path) == set(client.run(os.getpid).values())


@pytest.mark.parametrize(
    ("provider", "version", "message"),
    [("lab", "1.0", "lacks lab"), ("numpy", "0.1", "has numpy 2")],
)
def test_cluster_rejects_worker_with_missing_or_different_plugin(
    client, provider, version, message
):
    registry = fp.default_registry()
    registry.register(
        factories.build_plugin("lab", filters=[fp.Filter("own", pytest.fail, "")]),
        provider,
        version,
    )
    with pytest.raises(fp.ClusterError, match=message):
        factories.build_study(filter="own").run(DATA, scheduler=client, registry=registry)


def test_cluster_result_survives_killed_worker(client, tmp_path):
    study, worker_pid = build_pid_logging_study(tmp_path), min(client.run(os.getpid).values())

    def kill_worker(done, total):
        if done == 2:
            os.kill(worker_pid, signal.SIGKILL)

    assert_results_equal(study.run(DATA, scheduler=client, progress=kill_worker), study.run(DATA))


def test_unreachable_scheduler_raises_cluster_error():
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))  # bound but not listening
        with pytest.raises(fp.ClusterError, match="No Dask scheduler responds"):
            factories.build_study().run(
                DATA, scheduler=f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
            )


@pytest.mark.skipif(os.cpu_count() < 2 or sys.platform != "linux", reason="needs Linux, two cores")
def test_sigint_stops_workers_and_leaves_no_output(tmp_path):
    factories.install_plugin(tmp_path, "slow", SLOW_PLUGIN_SOURCE)
    arguments = [
        "run",
        *factories.write_files(tmp_path / "data", DATA),
        "--filter",
        "slow",
        "--jobs",
        "2",
        "--permutations",
        "99",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "fuzzyplug", *arguments, "--out", "out"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        while len(pids := list(tmp_path.glob("pid-*"))) < 3 and run.poll() is None:
            time.sleep(0.1)
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=60)[1]
    assert errors.strip() == "Aborted!"
    assert not any(os.path.exists(f"/proc/{file.name[4:]}") for file in pids)  # noqa: PTH110
    assert not [*tmp_path.glob("out"), *tmp_path.glob(".*.part")]
