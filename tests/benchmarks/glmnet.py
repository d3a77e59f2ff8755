"""Run R's glmnet, the peer method for a complete study."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def has_glmnet():
    command = ["Rscript", "-e", "library(glmnet)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def run_glmnet(script, X, y, *arguments):
    """Return the numbers that ``script`` prints. Its seconds exclude R's startup and input."""
    with tempfile.NamedTemporaryFile() as file:
        np.column_stack([y, X]).tofile(file.name)
        command = ["Rscript", Path(__file__).with_name(script), file.name, str(len(y))]
        output = subprocess.check_output([*command, *map(str, [np.ndim(y), *arguments])])
    return tuple(map(float, output.split()))
