"""Clusters whose workers join and leave. The workers are threads, which start quickly."""

import subprocess
import sys
import time
from importlib import metadata

import cloudpickle
import dask
import numpy as np
import pytest
from distributed import LocalCluster, get_worker

import fuzzyplug as fp
from fuzzyplug.study import cluster as cluster_module
from fuzzyplug.study.cluster import run_on_cluster

X = np.arange(24.0).reshape(12, 2)
ROWS, SUMS = range(12), X.sum(axis=1).tolist()


def compute_row_sum(X, row):
    time.sleep(0.05)
    return X[row].sum(), get_worker().address


def start_cluster(n_workers):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
    )


def replace_workers(cluster):
    """Close all workers, discarding their data, before a new one starts."""
    cluster.scale(0)
    cluster.sync(lambda: cluster)
    cluster.scale(1)


def test_adaptive_cluster_starts_without_workers():
    with start_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=20)
        assert [total for total, _ in run_on_cluster(compute_row_sum, X, ROWS, cluster, {})] == SUMS


@pytest.mark.parametrize("allowed_failures", [0, 3])
def test_cluster_survives_replacement_of_all_workers(allowed_failures):
    with start_cluster(1) as cluster:
        cluster.scheduler.allowed_failures = allowed_failures
        results = run_on_cluster(compute_row_sum, X, ROWS, cluster, {})
        first = next(results)
        # As at a job time limit: the worker is removed without transferring its data.
        cluster.sync(cluster.scheduler.remove_worker, first[1], stimulus_id="time-limit")
        replace_workers(cluster)
        totals, workers = zip(first, *results, strict=True)
    assert list(totals) == SUMS
    assert workers[0] != workers[-1]


def test_cluster_checks_versions_on_late_workers(tmp_path, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (record := tmp_path / "lab-1.dist-info" / "METADATA").write_text("Name: lab\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    with start_cluster(1) as cluster:
        results = run_on_cluster(
            compute_row_sum, X, ROWS, cluster, {"lab": metadata.version("lab")}
        )
        next(results)
        replace_workers(cluster)
        record.write_text("Name: lab\nVersion: 2\n")
        with pytest.raises(fp.ClusterError, match=r"has lab 2\. Install lab 1 on"):
            list(results)


def test_cluster_warns_and_times_out_without_workers(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with (
        dask.config.set({"distributed.scheduler.no-workers-timeout": "100ms"}),
        start_cluster(0) as cluster,
        pytest.warns(cluster_module.FuzzyplugWarning, match="no workers yet"),
        pytest.raises(fp.ClusterError, match="No worker joined"),
    ):
        list(run_on_cluster(compute_row_sum, X, ROWS, cluster, {}))


def test_task_function_unpickles_without_fuzzyplug():
    load = "import pickle, sys; sys.modules['fuzzyplug'] = None; pickle.load(sys.stdin.buffer)"
    check = cloudpickle.dumps(cluster_module._build_task_function({"fuzzyplug": "1"}))
    assert subprocess.run([sys.executable, "-c", load], input=check, check=False).returncode == 0
