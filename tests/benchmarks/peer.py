"""The default study beside cv.glmnet on simulated data: run time, and accuracy on weak markers."""

import sys
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

import fuzzyplug as fp
from tests.benchmarks.glmnet import has_glmnet, run_glmnet
from tests.benchmarks.scale import FOLD_COUNT, STUDY, format_shape, measure_cpu_time
from tests.benchmarks.synthetic import generate_outcome, generate_weak_markers
from tests.benchmarks.tables import format_percent

SHAPES = [(150, 25_000, 2), (800, 18_000, 2), (3_000, 20_000, 2)]  # samples, genes and classes
TIMED_CASES = [(kind, shape) for kind in ("log values", "counts", "survival") for shape in SHAPES]
TIMED_CASES += [("log values", (300, 5_000, 10))]
# Classes, samples per class and the markers' shift. No constant was chosen on these shapes.
WEAK_MARKER_SHAPES = [(2, 120, 0.7), (4, 90, 0.8), (5, 110, 0.65), (6, 80, 0.9)]
TEST_SAMPLE_COUNT = 1200


def run_study(X, y):
    outcome = {"time": y[:, 0], "event": y[:, 1]} if y.ndim == 2 else {"labels": y}
    return STUDY.run(fp.Dataset(X, **outcome))


def compare_time(kind, shape):
    """glmnet is fitted for one of the ten folds, so its score is that of one fold."""
    X, normalized, y = generate_outcome(kind, *shape)
    result, seconds = measure_cpu_time(run_study, X, y)
    tracemalloc.start()
    run_study(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    fit_seconds, peer_score, _ = run_glmnet("glmnet_once.R", normalized, y)
    return {
        "Data": kind,
        **format_shape(shape),
        "Ours (s)": f"{seconds:.3g}",
        "glmnet (s)": f"{FOLD_COUNT * fit_seconds:,.1f}",
        "Ratio": f"**{FOLD_COUNT * fit_seconds / seconds:.1f}x**",
        "Peak / matrix": f"{1 + peak_bytes / X.nbytes:.1f}",
        "Our score": format_percent(result.estimate.value),
        "glmnet's score": format_percent(peer_score),
    }


def compare_accuracy(n_classes, class_size, shift):
    X, y = generate_weak_markers(n_classes, class_size, shift, TEST_SAMPLE_COUNT, seed=n_classes)
    n_train = len(y) - TEST_SAMPLE_COUNT
    result = fp.Study(baselines=False).run(fp.Dataset(X[:n_train], y[:n_train]))
    calls = result.model.calls(X[n_train:])["call"]
    _, peer_accuracy, peer_gene_count = run_glmnet("glmnet_once.R", X, y, n_train)
    return {
        "Classes": n_classes,
        "Samples per class": class_size,
        "Shift": shift,
        "fuzzyplug": format_percent(np.mean(calls == y[n_train:])),
        "glmnet": format_percent(peer_accuracy),
        "Our estimate": format_percent(result.estimate.value),
        "Our genes": len(result.panel),
        "glmnet's genes": round(peer_gene_count),
    }


def generate_tables(write):
    if not has_glmnet():
        sys.exit("This benchmark needs Rscript with the package glmnet.")
    with threadpool_limits(1):
        yield "weak markers", [compare_accuracy(*shape) for shape in WEAK_MARKER_SHAPES]
        for kind in ("log values", "counts", "survival"):  # warm up the imports
            run_study(*generate_outcome(kind, 60, 500, 2)[::2])
        yield "scale", [compare_time(*case) for case in TIMED_CASES]
