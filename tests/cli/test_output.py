"""Results survive output failures, and the output directory is validated before the study."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fuzzyplug as fp
from fuzzyplug.io.atomic import create_unique_directory
from tests import factories

FAST_OPTIONS = ["--genes", "3", "--validator", "kfold(n_splits=3, n_repeats=1)", "--no-baselines"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_run_writes_results_when_stdout_fails(tmp_path):
    input_args = factories.write_files(tmp_path, factories.simulate_dataset())
    args = [sys.executable, "-m", "fuzzyplug", "run", *input_args, *FAST_OPTIONS]
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(args, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, check=False)
    assert (tmp_path / "fuzzyplug-results" / "model.fzp").exists()
    assert b"Traceback" not in run.stderr


def test_create_unique_directory_is_unique_across_threads(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(create_unique_directory, [tmp_path / "results"] * 24))) == 24


def test_run_uses_new_directory_after_concurrent_write(command, tmp_path, monkeypatch):
    original_run = fp.Study.run

    def run_with_concurrent_write(*args, **kwargs):
        Path("out").mkdir()
        Path("out/result.json").write_text("concurrent result")
        return original_run(*args, **kwargs)

    monkeypatch.setattr(fp.Study, "run", run_with_concurrent_write)
    stdout = command(
        "run",
        *factories.write_files(tmp_path, factories.simulate_dataset()),
        *FAST_OPTIONS,
        "--out",
        "out",
    ).stdout
    assert ("out-2" in stdout, Path("out-2/model.fzp").exists()) == (True, True)
    assert Path("out/result.json").read_text() == "concurrent result"


@pytest.mark.parametrize(
    "out", ["/proc/results", "expression.tsv/results", "x" * 300, f"new/{'x' * 300}/results"]
)
def test_run_rejects_unwritable_output_directory(command, tmp_path, monkeypatch, out):
    monkeypatch.setattr(fp.Study, "run", pytest.fail)
    assert (
        "--out"
        in command(
            "run", *factories.write_files(tmp_path, factories.simulate_dataset()), "--out", out
        ).stderr
    )


def test_run_strips_control_sequences_from_names(process, tmp_path):
    data = factories.simulate_dataset()
    args = factories.write_files(tmp_path, data)
    args[2].write_text(args[2].read_text().replace("tumour", "\x1b[31mtumour"))
    completed = process("run", *args, *FAST_OPTIONS)
    assert "tumour" in completed.stdout
    assert "\x1b" not in completed.stdout + completed.stderr
