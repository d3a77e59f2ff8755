"""Single-threaded timings of fuzzyplug and the fastest peer library on the same tasks."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import fastcluster
import numpy as np
import pandas as pd
import quitefastmst
from scipy import stats
from scipy.cluster.hierarchy import linkage
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fuzzyplug as fp
from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from tests.benchmarks.glmnet import has_glmnet, run_glmnet
from tests.benchmarks.tables import DATA_DIRECTORY, load_dataset

load_component = fp.default_registry().load
is_close = partial(np.allclose, rtol=1e-7, atol=1e-12)


def measure_time(function):
    """Return the result and the best time of up to ten runs that start within three seconds."""
    times = []
    while len(times) < 10 and sum(times) < 3:
        start_time = time.perf_counter()
        output = function()
        times.append(time.perf_counter() - start_time)
    return output, min(times)


def measure_peak_memory(function):
    """Return the peak MB that Python and numpy allocated. C++ heaps are not traced."""
    tracemalloc.start()
    function()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak_bytes / 1e6:,.1f}"


def build_row(title, seconds, peer, peer_seconds, memory="", peer_memory=""):
    return {
        "Task": title,
        "Ours (s)": f"{seconds:.3g}",
        "Fastest peer": peer,
        "Peer (s)": f"{peer_seconds:.3g}",
        "Ratio": f"**{peer_seconds / seconds:.{1 if peer_seconds > seconds else 2}f}x**",
        "Our peak (MB)": memory,
        "Peer's peak (MB)": peer_memory,
    }


def compare_with_peers(title, implementation, peers, is_equivalent=is_close, trace_memory=True):
    implementation()  # warm up JIT compilation and imports
    output, seconds = measure_time(implementation)
    peer_results = {name: measure_time(peer) for name, peer in peers.items()}
    for name, (peer_output, _) in peer_results.items():
        assert is_equivalent(output, peer_output), f"{title}: {name} returns a different result"
    fastest = min(peer_results, key=lambda name: peer_results[name][1])
    memory = map(measure_peak_memory, [implementation, peers[fastest]] if trace_memory else [])
    return build_row(title, seconds, fastest, peer_results[fastest][1], *memory)


def benchmark_closure(name):
    G = fp.fuzzify(load_dataset(name).expression)
    unit_vectors = np.ascontiguousarray((G / np.linalg.norm(G, axis=0)).T)
    quitefastmst.omp_set_num_threads(1)
    peers = {
        "quitefastmst": lambda: quitefastmst.mst_euclid(unit_vectors)[0],
        "fastcluster": lambda: fastcluster.linkage_vector(unit_vectors, "single")[:, 2],
        "scipy": lambda: linkage(unit_vectors, "single")[:, 2],
    }
    return compare_with_peers(
        f"`equivalence`, {name}",
        lambda: fp.equivalence(G).levels,
        peers,
        lambda levels, lengths: np.allclose(levels, 1 - lengths**2 / 2, rtol=0, atol=1e-13),
    )


def benchmark_panel_sweep(X, y):
    folds, sizes = StratifiedKFold(10, shuffle=True, random_state=0), range(1, 51)
    study = fp.Study(
        normalize="none",
        redundancy="none",
        filter="bw",
        n_genes=sizes,
        classifier={"name": "fuzzy-svm", "rules_per_class": None, "width": 5, "class_weight": None},
        validator=folds,
        use_groups=False,  # like the peer, which does not group replicates
        baselines=False,
    )
    search = GridSearchCV(
        make_pipeline(SelectKBest(), StandardScaler(), SVC(gamma=1 / 25, C=3)),
        {"selectkbest__k": sizes},
        scoring=lambda model, X, y: (model.predict(X) == y).sum(),
        cv=folds,
    )
    return compare_with_peers(
        "50 panel sizes x 10 folds",
        lambda: study.run(fp.Dataset(X, y)).scores["accuracy"],
        {"GridSearchCV": lambda: search.fit(X, y).cv_results_["mean_test_score"] * 10 / len(y)},
    )


def benchmark_scorers(X, y):
    def compute_snr():
        a, b = (stats.describe(X[y == code]) for code in (0, 1))
        return abs(a.mean - b.mean) / (a.variance**0.5 + b.variance**0.5)

    def compute_z():
        return stats.norm.isf(stats.mannwhitneyu(X[y == 0], X[y == 1], False).pvalue / 2)

    peers = {
        "kendall": ("kendalltau", lambda: abs(stats.kendalltau(X, y[:, None], axis=0)[0])),
        "bw": ("f_classif", lambda: f_classif(X, y)[0] / (len(y) - 2)),
        "t": ("ttest_ind", lambda: abs(stats.ttest_ind(X[y == 0], X[y == 1], equal_var=False)[0])),
        "wilcoxon": ("mannwhitneyu", compute_z),
        "snr": ("describe", compute_snr),
    }
    for name, (title, peer) in peers.items():
        implementation = partial(
            load_component("criterion" if name == "kendall" else "filter", name), X, y
        )
        yield compare_with_peers(f"`{name}`", implementation, {title: peer})
    yield compare_with_peers(
        "`svm-rfe`, one gene at a time",
        lambda: np.argsort(-load_component("filter", "svm-rfe")(X, y))[:50],
        {
            "RFE": lambda: (
                RFE(SVC(kernel="linear"), n_features_to_select=1)
                .fit(scale(X), y)
                .ranking_.argsort()[:50]
            )
        },
        np.array_equal,
    )


def benchmark_default_study(X, y):
    """glmnet receives normalised values; R's startup and the normalisation are not timed."""
    result, seconds = measure_time(lambda: fp.Study().run(fp.Dataset(X, y)))
    peer_seconds, accuracy = run_glmnet("glmnet.R", ScaleNormalizer().fit_transform(X), y)
    assert result.estimate.low <= accuracy <= result.estimate.high
    memory = measure_peak_memory(lambda: fp.Study().run(fp.Dataset(X, y)))
    return build_row(
        "The default study", seconds, "3 x 10 folds of cv.glmnet", peer_seconds, memory
    )


def benchmark_read(directory, title, values):
    table = pd.DataFrame(values).add_prefix("GSM").add_prefix("ENSG", axis=0)
    table.to_csv(path := directory / "matrix.tsv", sep="\t", index_label="gene")
    return compare_with_peers(
        f"`fp.read`, {len(values):,} x {values.shape[1]} {title}",
        lambda: fp.read(path).expression,
        {"read_csv": lambda: pd.read_csv(path, sep="\t", index_col=0).T},
    )


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).returncode


def benchmark_startup(title, implementation):
    peers = {"import sklearn.svm": partial(run_python, "-c", "import sklearn.svm")}
    return compare_with_peers(title, implementation, peers, trace_memory=False)


def run_cold_study():
    """Run the CLI in a new process: imports, reading, the study and the report."""
    matrix, sheet = (
        DATA_DIRECTORY / "leukemia" / name for name in ("expression.tsv.gz", "samples.tsv")
    )
    with tempfile.TemporaryDirectory() as directory:
        options = ["--samples", sheet, "--label", "class", "--out", Path(directory) / "out"]
        return run_cli("run", matrix, *options)


def run_cli(*arguments):
    return run_python("-m", "fuzzyplug", *arguments)


def generate_tables(write):
    X = np.ascontiguousarray(load_dataset("leukemia").expression)
    y = np.unique(load_dataset("leukemia").labels, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    mean_counts = rng.lognormal(4, 2, (18_000, 1)) * rng.lognormal(0, 0.4, (18_000, 800))
    with threadpool_limits(1), tempfile.TemporaryDirectory() as directory:
        yield (
            "speed",
            [
                benchmark_closure("leukemia"),
                benchmark_closure("prostate"),
                benchmark_closure("shipp"),
                benchmark_panel_sweep(X, y),
                *benchmark_scorers(X, y),
                *([benchmark_default_study(X, y)] if has_glmnet() else []),
                benchmark_read(
                    Path(directory), "log values", rng.normal(8, 2, (20_000, 500)).round(4)
                ),
                benchmark_read(Path(directory), "counts", rng.poisson(mean_counts)),
                benchmark_startup("`fuzzyplug --help`", partial(run_cli, "--help")),
                benchmark_startup("`fuzzyplug plugins`", partial(run_cli, "plugins")),
                benchmark_startup("`fuzzyplug run`, cold", run_cold_study),
            ],
        )
