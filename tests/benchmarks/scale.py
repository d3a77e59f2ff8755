"""Time and memory on large synthetic data, in CPU seconds on one thread."""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import fuzzyplug as fp
from fuzzyplug.data.patients.detection import Patients
from tests.benchmarks.synthetic import generate_matrix
from tests.evaluation.simulation import compute_estimate, make_predictions

# Samples, genes and classes.
GROWTH_SHAPES = [
    ((100, 20_000, 2), (1_000, 20_000, 2)),
    ((300, 5_000, 10), (3_000, 5_000, 10)),
    ((1_000, 5_000, 10), (1_000, 5_000, 100)),
]
LARGEST_SHAPE = (10_000, 20_000, 33)
POOLED_SHAPE, COHORT_COUNT = (1_000, 20_000, 2), 5
TRAINING_SHAPE, NEW_SAMPLE_COUNT = (300, 2_000, 2), 10_000
FOLD_COUNT = 10

STUDY = fp.Study(validator={"name": "kfold", "n_repeats": 1})


def measure_cpu_time(function, *arguments):
    """Return the result of ``function`` and the CPU seconds of this process and its children."""

    def get_cpu_time():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = get_cpu_time()
    result = function(*arguments)
    return result, get_cpu_time() - start


def run_study(X, y):
    return STUDY.run(fp.Dataset(X, y))


@cache
def measure_study(shape):
    """Return the CPU seconds and accuracy of a study on synthetic data of ``shape``."""
    result, seconds = measure_cpu_time(run_study, *generate_matrix(*shape))
    return seconds, result.estimate.value


def format_shape(shape):
    return {"Samples": f"{shape[0]:,}", "Genes": f"{shape[1]:,}", "Classes": shape[2]}


def measure_growth(small, large):
    before, after = measure_study(small)[0], measure_study(large)[0]
    return format_shape(small) | {
        "Tenfold increase in": "samples" if large[0] > small[0] else "classes",
        "Before (s)": f"{before:.3g}",
        "After (s)": f"{after:.3g}",
        "Growth": f"**{after / before:.1f}x**",
    }


def measure_memory(shape):
    """Run in a new process. Peak RSS includes the matrix, the libraries and the report."""
    X, y = generate_matrix(*shape)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as directory:
        result, seconds = measure_cpu_time(run_study, X, y)
        result.write(output_directory := Path(directory) / "out")
        report_size = (output_directory / "report.html").stat().st_size
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return format_shape(shape) | {
        "Study (s)": f"{seconds:.0f}",
        "Matrix (MB)": f"{X.nbytes / 1e6:,.0f}",
        "Peak (MB)": f"{peak_bytes / 1e6:,.0f}",
        "Peak / matrix": f"**{peak_bytes / X.nbytes:.1f}x**",
        "Report (MB)": f"{report_size / 1e6:.1f}",
    }


def generate_cohort(n_samples, n_genes, n_classes, seed):
    X, y = generate_matrix(n_samples, n_genes, n_classes, seed)
    return fp.Dataset(pd.DataFrame(X).add_prefix("g").add_prefix(f"s{seed}_", axis=0), y)


def measure_pooled_study():
    n_samples, *rest = POOLED_SHAPE
    data = fp.pool(
        {f"c{k}": generate_cohort(n_samples // COHORT_COUNT, *rest, k) for k in range(COHORT_COUNT)}
    )
    title = f"A study of {COHORT_COUNT} pooled cohorts, each left out in turn"
    return measure_task(title, data.expression, fp.Study().run, data)


def measure_task(title, values, function, *arguments):
    return {
        "Task": title,
        "Samples": f"{values.shape[0]:,}",
        "Genes": f"{values.shape[1]:,}",
        "Seconds": f"{measure_cpu_time(function, *arguments)[1]:.2g}",
    }


def measure_model_tasks(directory):
    """Yield timings of prediction, adaptation and assessment on many new samples."""
    model = STUDY.run(generate_cohort(*TRAINING_SHAPE, seed=0)).model
    new_data = generate_cohort(NEW_SAMPLE_COUNT, *TRAINING_SHAPE[1:], seed=1)
    all_genes = new_data.expression
    assay_genes = all_genes[model.genes_ + model.reference_genes_]
    yield measure_task("`predict`", all_genes, model.predict, all_genes)
    yield measure_task("`predict`, from the assay's genes", assay_genes, model.predict, assay_genes)
    yield measure_task("`adapted`", all_genes, model.adapted, all_genes)
    yield measure_task("`assess`", all_genes, fp.assess, model, new_data)
    yield measure_task(
        "Replicate detection, within `assess`", all_genes, Patients.from_dataset, new_data
    )
    scores = model.class_scores(all_genes)
    yield measure_task(
        "The estimate's interval, within `assess`",
        assay_genes,
        compute_interval,
        scores,
        new_data.labels.to_numpy(),
    )

    fp.save(model, model_path := directory / "model.fzp")
    for title, values in {"": all_genes, ", from the assay's genes": assay_genes}.items():
        values.T.round(3).to_csv(path := directory / "new.tsv", sep="\t", index_label="gene")
        command = [sys.executable, "-m", "fuzzyplug", "predict", model_path, path]
        yield measure_task(f"`fuzzyplug predict`{title}", values, subprocess.check_output, command)


def compute_interval(scores, y):
    return compute_estimate(make_predictions(y, scores))


def generate_tables(write):
    # This runs first, because on Linux a child process inherits its parent's peak RSS.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield "memory", [pool.submit(measure_memory, LARGEST_SHAPE).result()]
    with threadpool_limits(1), tempfile.TemporaryDirectory() as directory:
        run_study(*generate_matrix(30, 200, 2))  # warm up the imports
        yield "growth", [measure_growth(*shapes) for shapes in GROWTH_SHAPES]
        yield "uses", [measure_pooled_study(), *measure_model_tasks(Path(directory))]
