"""Cross-cohort validation of the default study on public cohorts that share a label."""

from contextlib import suppress
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import fuzzyplug as fp
from fuzzyplug.estimators.preprocessing.normalizer import ScaleNormalizer
from tests.benchmarks.tables import DATA_DIRECTORY, format_percent, load_dataset

COHORT_DIRECTORY = DATA_DIRECTORY.parent / "transfer"
PEERS = ("glmnet_z", "glmnet_rank", "ktsp")
PEER_IMBALANCED_COLUMN = "lopsided"  # of peers.tsv
MIN_MAJORITY_CLASS_SIZE = 15
MAX_ACCURACY_LOSS = 0.12  # an unadapted model further below the adapted one counts as degraded
CONFIDENT_PROBABILITY = 0.9
LOCAL_FOLD_COUNT = 3
MULTICLASS_SETS = ("glioma", "khan", "su", "tomlins", "tox171")
FAILED_PROBE_FRACTION = 0.12
FAMILY_COLUMNS = {
    "whole": "Whole",
    "glmnet": "glmnet on z-scores",
    "imbalanced": "Imbalanced",
    "probability": "Mean probability",
    "accuracy": "Fraction correct",
}


@cache
def load_cohort(family, name):
    return load_dataset(f"../transfer/{family}/{name}")


def load_with_shared_genes(family, names):
    cohorts = [load_cohort(family, name) for name in names]
    genes = cohorts[0].expression.columns
    for cohort in cohorts:
        genes = genes.intersection(cohort.expression.columns)
    return [fp.Dataset(cohort.expression[genes], cohort.labels) for cohort in cohorts]


def find_large_classes(y):
    sizes = y.value_counts()
    return sorted(sizes.index[sizes >= MIN_MAJORITY_CLASS_SIZE])


def draw_imbalanced_cohorts(y):
    """Yield three subsamples per large class, in which it makes up 85% of the samples."""
    for label in find_large_classes(y):
        majority_rows, other_rows = np.flatnonzero(y == label), np.flatnonzero(y != label)
        minority_size = round(len(majority_rows) * 15 / 85)
        for seed in range(3):
            minority_rows = np.random.default_rng(seed).permutation(other_rows)[:minority_size]
            yield label, np.concatenate([majority_rows, minority_rows])


def predict_adapted(model, X):
    """Return the adapted model's calls and probabilities, or None if the cohort is rejected."""
    try:
        adapted = model.adapted(X)
    except fp.DataError:
        return None
    return adapted.calls(X)


def predict_singly(model, X):
    """Return the unadapted calls of samples that are given one at a time; NaN if rejected."""
    rows = []
    for index in range(len(X)):
        with suppress(fp.DataError):
            rows.append(model.calls(X.iloc[[index]]))
    empty = pd.DataFrame({"call": None, "probability": np.nan}, X.index)
    return pd.concat(rows).reindex(X.index) if rows else empty


def select_assay(model, X):
    return X[model.genes_ + model.reference_genes_]


def count_calls(calls, y):
    """Return the counts of samples, calls, wrong calls, confident calls and wrong ones of those."""
    is_called = calls.call.notna()
    is_wrong, is_confident = (
        is_called & (calls.call != y),
        calls.probability > CONFIDENT_PROBABILITY,
    )
    masks = [is_called, is_wrong, is_confident, is_wrong & is_confident]
    return np.array([len(y), *(mask.sum() for mask in masks)])


def count_single_class_calls(model, X, y):
    """Yield `count_calls` for each large class, adapted to on its own."""
    for label in find_large_classes(y):
        calls, labels = predict_adapted(model, X[y == label]), y[y == label]
        yield np.array([len(labels), 0, 0, 0, 0]) if calls is None else count_calls(calls, labels)


def score_cohort(calls, y):
    """Return the balanced accuracy. A rejected cohort scores at chance level."""
    return 1 / y.nunique() if calls is None else (calls.call == y).groupby(y).mean().mean()


def score_imbalanced_cohorts(model, X, y):
    for label, rows in draw_imbalanced_cohorts(y):
        calls, y_true = predict_adapted(model, X.iloc[rows]), y.iloc[rows]
        accuracy = (
            0.5 if calls is None else (calls.call == y_true).groupby(y_true == label).mean().mean()
        )
        yield accuracy, calls is None


def evaluate_pair(family, source, target):
    train, test = load_with_shared_genes(family, [source, target])
    X, y = test.expression, test.labels.astype(object)
    result = fp.Study(baselines=False).run(train)
    calls = predict_adapted(result.model, X)
    imbalanced, imbalanced_rejected = np.mean(
        list(score_imbalanced_cohorts(result.model, X, y)), axis=0
    )
    try:
        unadapted = score_cohort(result.model.calls(X), y)
    except fp.DataError:
        unadapted = np.nan
    assay = select_assay(result.model, X)
    assay_calls = predict_adapted(result.model, assay)
    single_class = np.array(list(count_single_class_calls(result.model, X, y)))
    return {
        "family": family,
        "target": target,
        "genes": len(result.panel),
        "whole": score_cohort(calls, y),
        "imbalanced": imbalanced,
        "whole_rejected": float(calls is None),
        "imbalanced_rejected": imbalanced_rejected,
        "single_class_rejected": np.mean(single_class[:, 1] == 0),
        "assay": score_cohort(assay_calls, y),
        "assay_rejected": float(assay_calls is None),
        "single_class_counts": single_class.sum(axis=0),
        "foreign_counts": count_calls(predict_singly(result.model, X), y),
        "foreign_assay_counts": count_calls(predict_singly(result.model, assay), y),
        "probability": np.nan if calls is None else calls.probability.mean(),
        "accuracy": np.nan if calls is None else (calls.call == y).mean(),
        "unadapted": unadapted,
    }


def evaluate_local(family, name):
    """Return `count_calls` for a held-out part of a cohort, from the matrix and from the assay."""
    data = load_cohort(family, name)
    ranks = data.labels.astype(str).rank(method="first")
    is_held_out = (ranks % LOCAL_FOLD_COUNT == 0).to_numpy()
    model = fp.Study(baselines=False).run(data.subset(~is_held_out)).model
    X, y = data.expression[is_held_out], data.labels[is_held_out].astype(object)
    return [count_calls(predict_singly(model, table), y) for table in (X, select_assay(model, X))]


def build_calibration_table(pairs, local_counts):
    totals = {
        "One local sample, whole matrix": local_counts[0],
        "One local sample, panel alone": local_counts[1],
        "One foreign sample, whole matrix": pairs.foreign_counts.sum(),
        "One foreign sample, panel alone": pairs.foreign_assay_counts.sum(),
        "Cohort of one class, adapted": pairs.single_class_counts.sum(),
    }
    return [
        {
            "Input": title,
            "Samples": f"{n_samples:,}",
            "Called": format_percent(n_called / n_samples),
            "Called wrongly": format_percent(n_wrong / n_samples),
            "Called wrongly above 0.9": format_percent(n_both / n_samples),
            "Error rate above 0.9": format_percent(n_both / n_confident),
        }
        for title, (n_samples, n_called, n_wrong, n_confident, n_both) in totals.items()
    ]


def evaluate_pool(family, sources, target):
    *cohorts, test = load_with_shared_genes(family, [*sources, target])
    result = fp.Study(baselines=False).run(fp.pool(dict(zip(sources, cohorts, strict=True))))
    calls = predict_adapted(result.model, test.expression)
    return {"family": family, "pooled": score_cohort(calls, test.labels.astype(object))}


def simulate_platform(X, rng):
    """Give each gene an offset, a scale and noise, of which a part is shared between genes."""
    n_samples, n_genes = X.shape
    correlation = rng.beta(8, 2, n_genes) * (rng.random(n_genes) > FAILED_PROBE_FRACTION)
    noise = 0.9 * rng.normal(size=X.shape)
    noise += rng.normal(size=(n_samples, 3)) @ rng.normal(0, 0.25, (3, n_genes))
    deviations = correlation * (X - X.mean()) + noise * np.sqrt(1 - correlation**2) * X.std().values
    offsets = X.std().median() * rng.normal(0, 2, n_genes)
    return X.mean() + offsets + rng.lognormal(-0.3, 0.3, n_genes) * deviations


def evaluate_artificial_platform(name, half):
    """Train on one half of a data set, and call the other half on a simulated platform."""
    data, rng = load_dataset(name), np.random.default_rng(half)
    X, y = data.expression.copy(), data.labels.astype(object)
    X[:] = ScaleNormalizer().fit_transform(X.to_numpy())
    is_training = (y.astype(str).rank(method="first") % 2 == half).to_numpy()
    model = fp.Study(baselines=False).run(fp.Dataset(X[is_training], y[is_training])).model
    X, y = X[~is_training], y[~is_training]
    adapted = predict_adapted(model, simulate_platform(X, rng))
    return {
        "family": name,
        "local": score_cohort(model.calls(X), y),
        "whole": score_cohort(adapted, y),
    }


def add_peer_scores(pairs, peers):
    """Add glmnet's mean on the whole cohorts of each pair's family."""
    means = peers[peers.peer == "glmnet_z"].groupby("family").whole.mean() / 100
    return pairs.assign(glmnet=pairs.family.map(means))


def aggregate_by_family(table, columns):
    """Return each family's means in percent, followed by the mean over the families."""
    means = table.groupby("family")[list(columns)].mean().rename(columns=columns)
    means.loc["**Mean**"] = means.mean()
    return means.map(format_percent).rename_axis("Family").reset_index()


def build_summary(pairs, peers, pools):
    def compute_family_mean(table, column):
        return table.groupby("family")[column].mean().mean()

    def format_best_peer(column):
        return format_percent(
            max(compute_family_mean(peers[peers.peer == peer], column) for peer in PEERS) / 100
        )

    def build_row(title, column, peer_column=None):
        best_peer = format_best_peer(peer_column) if peer_column else ""
        return title, format_percent(compute_family_mean(pairs, column)), best_peer

    single_cohort_mean = compute_family_mean(pairs[pairs.family.isin(pools.family)], "whole")
    gain = compute_family_mean(pools, "pooled") - single_cohort_mean
    degraded_count = (pairs.whole - pairs.unadapted > MAX_ACCURACY_LOSS).sum()
    rows = [
        build_row("Adapted, whole cohorts", "whole", "whole"),
        build_row("Adapted, imbalanced cohorts", "imbalanced", PEER_IMBALANCED_COLUMN),
        build_row("Adapted, whole cohorts on the panel alone", "assay"),
        build_row("Adapted, mean probability of the call", "probability"),
        build_row("Adapted, fraction of correct calls", "accuracy"),
        ("Pairs accepted without adapting", pairs.unadapted.count(), ""),
        ("Of those, over 12 points below adapted", degraded_count, ""),
        ("Pooled, points above the mean single cohort", format_percent(gain), ""),
        build_row("Whole cohorts that are rejected", "whole_rejected"),
        build_row("The same, on the panel alone", "assay_rejected"),
        build_row("Imbalanced cohorts that are rejected", "imbalanced_rejected"),
        build_row("Cohorts of one class that are rejected", "single_class_rejected"),
        ("Median panel size", f"{pairs.genes.median():.0f}", ""),
    ]
    return pd.DataFrame(rows, columns=["The default study", "fuzzyplug", "Best peer"])


def generate_tables(write):
    load_dataset("leukemia")
    peers = pd.read_csv(COHORT_DIRECTORY / "peers.tsv", sep="\t")
    families = peers.groupby("family").train.unique()
    pairs = pd.DataFrame(
        Parallel(-1)(
            delayed(evaluate_pair)(family, *pair)
            for family, names in families.items()
            for pair in permutations(names, 2)
        )
    )
    pools = pd.DataFrame(
        Parallel(-1)(
            delayed(evaluate_pool)(family, [name for name in names if name != target], target)
            for family, names in families.items()
            if len(names) > 2
            for target in names
        )
    )
    yield "transfer", build_summary(pairs, peers, pools)
    local_counts = Parallel(-1)(
        delayed(evaluate_local)(family, name)
        for family, names in families.items()
        for name in names
    )
    yield "transfer calibration", build_calibration_table(pairs, np.sum(local_counts, axis=0))

    yield "transfer by family", aggregate_by_family(add_peer_scores(pairs, peers), FAMILY_COLUMNS)
    single_cohort_means = pairs.groupby("family").whole.mean()
    compared = pools.assign(single=pools.family.map(single_cohort_means))
    yield (
        "pooling",
        aggregate_by_family(compared, {"single": "One cohort", "pooled": "All the others"}),
    )
    artificial = Parallel(-1)(
        delayed(evaluate_artificial_platform)(name, half)
        for name in MULTICLASS_SETS
        for half in range(2)
    )
    columns = {"local": "Same platform", "whole": "Simulated platform, adapted"}
    yield "transfer many classes", aggregate_by_family(pd.DataFrame(artificial), columns)
