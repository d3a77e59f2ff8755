"""The examples of the manual and the README run, and print what the pages show."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import attrs
import pandas as pd
import pytest

import fuzzyplug as fp

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.fixture
def files(tmp_path):
    """The demo's data as a user's files, with made-up ages."""
    data = fp.golub()
    matrix = data.expression.T
    matrix.insert(0, "symbol", data.symbols)
    matrix.to_csv(tmp_path / "expression.tsv", sep="\t", index_label="gene")
    sheet = data.samples.assign(age=[20 + 7 * i % 50 for i in range(38)])
    sheet.to_csv(tmp_path / "samples.tsv", sep="\t", index_label="sample")
    (tmp_path / "study.toml").write_text(blocks("studies.md", "toml")[0])


@pytest.fixture
def breast(shared, tmp_path):
    """The tutorial's two cohorts."""
    for name in ("vdx", "nki"):
        folder = shared / "transfer" / "breast_er_panel" / name
        matrix, sheet = (pd.read_table(folder / f) for f in ("expression.tsv.gz", "samples.tsv"))
        matrix.to_csv(tmp_path / f"{name}.csv", index=False)
        sheet[["sample", "class", "age", "grade"]].to_csv(
            tmp_path / f"{name}-samples.csv", index=False
        )


@pytest.fixture
def outcome_cohorts(shared, tmp_path):
    """The cohorts of the page on survival and continuous outcomes."""
    for name, path, columns in [
        ("nki", "survival/breast_panel_nki", {"time": "days"}),
        ("vdx", "survival/breast_panel_vdx", {"time": "days"}),
        ("brain", "regression/brain_age", {"target": "age"}),
    ]:
        matrix, sheet = (
            pd.read_table(shared / path / f) for f in ("expression.tsv.gz", "samples.tsv")
        )
        matrix.to_csv(tmp_path / f"{name}.csv", index=False)
        sheet.rename(columns=columns).to_csv(tmp_path / f"{name}-samples.csv", index=False)


def run_python(script, folder):
    (folder / "page.py").write_text(script)
    runner = ["-m", "pytest", "-q"] if "def test_" in script else []
    run = subprocess.run(
        [sys.executable, *runner, "page.py"], cwd=folder, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def run_commands(block, command):
    for step in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
        line, _, shown = step.partition("\n")
        run = command(*shlex.split(line.partition("fuzzyplug ")[2]))
        assert run.exit_code == shown.startswith("Error"), run.output
        assert_output_matches(shown, run.output)


def assert_output_matches(shown, output):
    # A figure may move with the libraries' versions; the words may not.
    shown, printed = (re.sub(r"\d+(\.\d+)?", "0", text) for text in (shown, output))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown or "...", printed, flags), output


@pytest.mark.parametrize(
    "page", sorted(page for page in PAGES if blocks(page, "(?:python|console)"))
)
def test_the_examples_run_and_print_what_is_shown(page, files, command, request, tmp_path):
    """A page's Python is one script, which runs where its last block stands."""
    if page == "tutorial.md":
        request.getfixturevalue("breast")
    if page == "survival.md":
        request.getfixturevalue("outcome_cohorts")
    script = blocks(page, "python")
    for language, block in blocks(page, "(python|console)"):
        if language == "console":
            run_commands(block, command)
        elif block == script[-1]:
            run_python("\n".join(script), tmp_path)
    for block in blocks(page, "r"):  # last, since a machine without R skips them
        if shown := re.findall(r"(?m)^#> (.*\n)", block):
            assert_output_matches("".join(shown), request.getfixturevalue("run_r")(block, tmp_path))


def test_every_public_name_and_setting_is_in_the_manual():
    assert [name for name in fp.__all__ if f".{name}" not in PAGES["api.md"]] == []
    assert [
        key for key in attrs.fields_dict(fp.Study) if f"`{key}`" not in PAGES["studies.md"]
    ] == []
