"""A component's warning is shown once, however many folds raise it."""

import os
import warnings

import pytest

from fuzzyplug.study import executors
from tests import factories

PLUGIN_SOURCE = """
import warnings
import fuzzyplug as fp

def score(X, y):
    with warnings.catch_warnings():  # resets Python's record of warnings shown, as libraries do
        warnings.warn("uncalibrated filter")
    return X.var(axis=0)

@fp.hookimpl
def fuzzyplug_filters():
    yield fp.Filter("noisy", score, "Warns")
"""


def test_run_prints_plugin_warning_once(process, tmp_path):
    factories.install_plugin(tmp_path, "noisy_plugin", PLUGIN_SOURCE)
    inputs = factories.write_files(tmp_path, factories.simulate_dataset())
    run = process("run", *inputs, "--filter", "noisy")
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("UserWarning: uncalibrated filter") == 1


def test_worker_warning_is_shown_once_in_calling_process(monkeypatch, capfd):
    parent_id = os.getpid()

    def score(X, y):
        if os.getpid() != parent_id:
            warnings.warn("raised in a worker", stacklevel=1)
        return X.var(axis=0)

    monkeypatch.setattr(executors, "WORKER_STARTUP_SECONDS", 0)
    with pytest.warns(UserWarning) as shown, executors.deduplicate_warnings():
        factories.build_study(filter=score).run(factories.simulate_dataset(), jobs=2)
    assert [str(warning.message) for warning in shown] == ["raised in a worker"]
    assert "raised in a worker" not in capfd.readouterr().err
