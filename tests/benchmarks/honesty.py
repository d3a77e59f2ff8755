"""Estimate bias, interval coverage, and the calibration of thresholds and probabilities."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import fuzzyplug as fp
from tests.benchmarks.tables import format_percent, load_dataset

PERMUTATION_COUNT, SUBSAMPLE_COUNT, REPLICATE_STUDY_COUNT = 40, 6, 10
SYNTHETIC_STUDY_COUNT, COVARIATE_STUDY_COUNT = 40, 20
SUBSAMPLED_DATASETS = [
    "leukemia",
    "colon",
    "prostate",
    "lymphoma",
    "khan",
    "shipp",
    "tox171",
    "asthma",
]
BINARY_DATASETS = [
    *["asthma", "colon", "hapmap_rnaseq", "leukemia", "lymphoma"],
    *["pomeroy", "prostate", "shipp", "vantveer", "west"],
]
MULTICLASS_DATASETS = ["glioma", "khan", "tomlins", "tox171"]
PATIENT_COUNT, SYNTHETIC_GENE_COUNT, MARKERS_PER_CLASS = 30, 500, 10


def run_study(data, **settings):
    return fp.Study(baselines=False, **settings).run(data)


def run_with_seeds(function, seed_count, *arguments):
    return pd.DataFrame(
        Parallel(-1)(delayed(function)(*arguments, seed) for seed in range(seed_count))
    )


def is_covered(interval, true_value):
    return bool(interval.low <= true_value <= interval.high)


def format_tally(flags):
    return f"{flags.sum()} of {len(flags)}"


def compute_accuracy(model, data):
    return balanced_accuracy_score(data.labels, model.predict(data.expression))


def compute_auc(model, data):
    p = model.predict_proba(data.expression)
    return np.mean([roc_auc_score(data.labels == c, p[:, k]) for k, c in enumerate(model.classes_)])


def generate_dataset(n_classes, per_class, effect, rng):
    """Return log-scale data in which each class but the first has ten markers of ``effect`` std."""
    y = np.repeat(np.arange(n_classes), per_class)
    marker_class = np.arange(SYNTHETIC_GENE_COUNT) // MARKERS_PER_CLASS + 1
    X = 8 + rng.normal(size=(len(y), SYNTHETIC_GENE_COUNT)) + effect * (marker_class == y[:, None])
    return fp.Dataset(pd.DataFrame(X).add_prefix("g"), np.char.add("class ", y.astype(str)))


def split_outer_fold(name, fold):
    X, y = load_dataset(name).expression, load_dataset(name).labels
    split = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))[fold]
    return [fp.Dataset(X.iloc[rows], y.iloc[rows]) for rows in split]


# Labels with no signal


def run_permuted_study(name, seed):
    data = load_dataset(name)
    labels = np.random.default_rng(seed).permutation(data.labels.to_numpy())
    result = run_study(fp.Dataset(data.expression, labels))
    estimate = result.estimate
    best_score = result.scores[estimate.metric].max()
    return {
        "chance": estimate.chance,
        "estimate": estimate.value,
        "best_score": best_score,
        "covers": is_covered(estimate, estimate.chance),
    }


def build_permutation_row(name):
    runs = run_with_seeds(run_permuted_study, PERMUTATION_COUNT, name)
    return {
        "Data set": name,
        "Chance": format_percent(runs.chance.mean()),
        "Mean estimate": format_percent(runs.estimate.mean()),
        "Mean best uncorrected score": format_percent(runs.best_score.mean()),
        "Intervals that cover chance": format_tally(runs.covers),
    }


def generate_noisy_replicates(replicate_count, noise, rng):
    X = load_dataset("asthma").expression.sample(PATIENT_COUNT, random_state=rng)
    values = X.to_numpy().repeat(replicate_count, axis=0)
    return pd.DataFrame(rng.normal(values, noise * X.std()), columns=X.columns)


def generate_lane_replicates(replicate_count, rng):
    X = load_dataset("hapmap_rnaseq").expression.sample(PATIENT_COUNT, random_state=rng)
    X = X.loc[:, X.any()]
    split = rng.multinomial(X.to_numpy(int), np.full(replicate_count, 1 / replicate_count))
    return pd.DataFrame(split.transpose(0, 2, 1).reshape(-1, X.shape[1]), columns=X.columns)


def run_replicate_study(replicate_count, noise, column, seed):
    """Run a study of replicates in random order, with a random label for each patient."""
    rng = np.random.default_rng(seed)
    X = (
        generate_lane_replicates(replicate_count, rng)
        if noise is None
        else generate_noisy_replicates(replicate_count, noise, rng)
    )
    order = rng.permutation(len(X))
    patient, ids = order // replicate_count, [f"s{i}" for i in range(len(X))]
    labels = rng.permutation(np.resize(["heads", "tails"], PATIENT_COUNT))[patient]
    sheet = pd.DataFrame({column: [f"k{p}" for p in patient]}, ids) if column else None
    estimate = run_study(fp.Dataset(X.iloc[order].set_axis(ids), labels, samples=sheet)).estimate
    return {"estimate": estimate.value, "covers": is_covered(estimate, estimate.chance)}


def build_replicate_row(replicate_count, noise, column=None):
    runs = run_with_seeds(
        run_replicate_study, REPLICATE_STUDY_COUNT, replicate_count, noise, column
    )
    return {
        "Samples per patient": replicate_count,
        "Replicate noise": "lane" if noise is None else f"{noise} deviations",
        "Patient column": column or "none",
        "Mean estimate": format_percent(runs.estimate.mean()),
        "Intervals that cover chance": format_tally(runs.covers),
    }


def run_covariate_study(years, seed):
    rng, data = np.random.default_rng(seed), load_dataset("colon")
    labels = rng.permutation(data.labels.to_numpy())
    age = rng.normal(60 + years * (labels == labels[0]), 10)
    sheet = pd.DataFrame({"age": age}, data.expression.index)
    result = run_study(fp.Dataset(data.expression, labels, samples=sheet), covariates=["age"])
    age_only, combined = (
        result.comparisons.loc[row] for row in ("covariates", "genes and covariates")
    )
    return {
        "age_only": age_only.value,
        "combined": combined.value,
        "adds_value": result.added_value.low > 0,
    }


def build_covariate_row(years):
    runs = run_with_seeds(run_covariate_study, COVARIATE_STUDY_COUNT, years)
    return {
        "Age difference between the classes": years,
        "Age alone": format_percent(runs.age_only.mean()),
        "Genes and age": format_percent(runs.combined.mean()),
        "Studies with added value": format_tally(runs.adds_value),
    }


# Intervals against the score on other samples


def run_subsampled_study(name, per_class, seed):
    X, y = load_dataset(name).expression, load_dataset(name).labels
    train_ids = y.groupby(y).sample(per_class, random_state=seed).index
    result, test_data = run_study(fp.Dataset(X.loc[train_ids], y)), fp.Dataset(X.drop(train_ids), y)
    estimate, held_out = result.estimate, compute_accuracy(result.model, test_data)
    ungrouped, grouped = (
        compute_accuracy(
            fp.SignatureClassifier(redundancy=r, n_genes=20).fit(X.loc[train_ids], y[train_ids]),
            test_data,
        )
        for r in ("none", "residual")
    )
    return {
        "estimate": estimate.value,
        "held_out": held_out,
        "covers": is_covered(estimate, held_out),
        "width": estimate.high - estimate.low,
        "grouping": grouped - ungrouped,
    }


def build_coverage_row(per_class):
    runs = pd.concat(
        run_with_seeds(run_subsampled_study, SUBSAMPLE_COUNT, name, per_class)
        for name in SUBSAMPLED_DATASETS
    )
    return {
        "Samples per class": per_class,
        "Mean estimate": format_percent(runs.estimate.mean()),
        "Mean held-out score": format_percent(runs.held_out.mean()),
        "Intervals that cover it": format_tally(runs.covers),
        "Narrowest interval": format_percent(runs.width.min()),
        "Gain from grouping, at 20 genes": format_percent(runs.grouping.mean()),
    }


def run_signature_study(per_class, effect, seed):
    rng, genes = np.random.default_rng(seed), [f"g{i}" for i in range(6, 14)]  # half are markers
    data = generate_dataset(2, per_class, effect, rng)
    test_data = generate_dataset(2, 1000, effect, rng)
    result = run_study(data, signatures={"signature": genes})
    signature_model = run_study(data, candidates=genes, n_genes=len(genes), redundancy="none").model
    true_auc = compute_auc(result.model, test_data)
    accuracy = compute_accuracy(result.model, test_data)
    difference = accuracy - compute_accuracy(signature_model, test_data)
    return {
        "estimate": result.metrics.value["auc"],
        "auc": true_auc,
        "covers_auc": is_covered(result.metrics.loc["auc"], true_auc),
        "covers_difference": is_covered(result.comparisons.loc["signature"], difference),
    }


def build_interval_row(per_class, effect):
    runs = run_with_seeds(run_signature_study, SYNTHETIC_STUDY_COUNT, per_class, effect)
    return {
        "Samples per class": per_class,
        "Marker effect size": effect,
        "Mean estimated AUC": format_percent(runs.estimate.mean()),
        "Mean true AUC": format_percent(runs.auc.mean()),
        "Intervals that cover the AUC": format_tally(runs.covers_auc),
        "Intervals that cover the paired difference": format_tally(runs.covers_difference),
    }


# The threshold and the probabilities on held-out samples


def evaluate_target_sensitivity(name, fold):
    """Evaluate a target sensitivity of 90% on one fold, with the minority class as positive."""
    train, test = split_outer_fold(name, fold)
    positive = load_dataset(name).labels.value_counts().idxmin()
    result = run_study(train, positive=positive, sensitivity=0.9)
    case = (test.labels == positive).to_numpy()
    is_correct = (result.model.predict(test.expression) == positive) == case
    counts = {
        "cases": case,
        "true_positives": is_correct & case,
        "controls": ~case,
        "true_negatives": is_correct & ~case,
    }
    estimated = result.metrics.value[["sensitivity", "specificity"]].to_dict()
    return estimated | {key: flags.sum() for key, flags in counts.items()}


def build_sensitivity_rows():
    means = pd.DataFrame(
        {
            name: run_with_seeds(evaluate_target_sensitivity, 5, name).mean()
            for name in BINARY_DATASETS
        }
    ).T
    table = pd.DataFrame(
        {
            "Estimated sensitivity": means.sensitivity,
            "Held-out sensitivity": means.true_positives / means.cases,
            "Estimated specificity": means.specificity,
            "Held-out specificity": means.true_negatives / means.controls,
        }
    )
    table.loc["**Mean**"] = table.mean()
    return table.map(format_percent).rename_axis("Data set").reset_index().to_dict("records")


def evaluate_calibration(source, seed):
    """``source`` is a data set name, or the class count and effect size of synthetic data."""
    if isinstance(source, str):
        train, test = split_outer_fold(source, seed)
    else:
        (n_classes, effect), rng = source, np.random.default_rng(seed)
        train, test = (
            generate_dataset(n_classes, n // n_classes, effect, rng) for n in (200, 2000)
        )
    model = run_study(train).model
    is_correct = model.predict(test.expression) == test.labels
    return {
        "confidence": model.predict_proba(test.expression).max(axis=1).mean(),
        "accuracy": is_correct.mean(),
    }


def build_calibration_row(source):
    runs = run_with_seeds(evaluate_calibration, 5, source)
    return {
        "Data": source
        if isinstance(source, str)
        else "{} synthetic classes, effect {}".format(*source),
        "Mean probability of the call": format_percent(runs.confidence.mean()),
        "Fraction correct": format_percent(runs.accuracy.mean()),
    }


def generate_tables(write):
    yield "shuffles", [build_permutation_row(name) for name in ("colon", "khan")]
    replicates = [(2, 0.1), (2, 0.4), (3, 0.25), (4, 0.1), (4, 0.4), (2, None), (4, None)]
    replicates += [(3, 0.8, "cell_line"), (2, 1.0, "tube")]
    yield "replicates", [build_replicate_row(*case) for case in replicates]
    yield "coverage", [build_coverage_row(n) for n in (5, 8)]
    yield "intervals", [build_interval_row(*case) for case in [(20, 0.6), (20, 1.0), (50, 0.6)]]
    yield "sensitivity", build_sensitivity_rows()
    yield "covariates", [build_covariate_row(years) for years in (0, 10)]
    sources = ["asthma", "colon", "prostate", *MULTICLASS_DATASETS, (2, 0.6), (25, 1.3), (25, 1.8)]
    yield "calibration", [build_calibration_row(source) for source in sources]
