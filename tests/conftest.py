import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import fuzzyplug as fp
from fuzzyplug.cli import main

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def skip_or_fail():
    """Return the function that skips a test whose requirement is missing; in CI it fails."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def shared(skip_or_fail):
    """The directory of real data sets and files."""
    directory = Path(os.environ.get("FUZZYPLUG_SHARED", Path(__file__).parents[2] / "shared"))
    if not directory.is_dir():
        skip_or_fail(f"{directory} is absent; set FUZZYPLUG_SHARED to the directory of real data")
    return directory.resolve()


@pytest.fixture(scope="session")
def real(shared):
    """Read a real data set by name."""

    @cache
    def read(name):
        directory = shared / "data" / name
        return fp.read(directory / "expression.tsv.gz", directory / "samples.tsv", "class")

    return read


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command in this process, in an empty directory. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        main, list(map(str, arguments)), catch_exceptions=False
    )


@pytest.fixture
def process(tmp_path):
    """Run the command in a new process, which finds what is installed in ``tmp_path``."""
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "fuzzyplug", *map(str, arguments)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture(scope="session")
def run_r(skip_or_fail):
    """Return a function that runs an R script in a directory, and returns its standard output."""
    if not shutil.which("Rscript"):
        skip_or_fail("Rscript is not installed")

    def run(script, directory):
        command = ["Rscript", "--vanilla", "-e", script]
        return subprocess.check_output(command, cwd=directory, text=True)

    return run
