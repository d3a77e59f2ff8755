"""The default study's variation over seeds, and quality control on every public cohort."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import fuzzyplug as fp
from fuzzyplug.study.cohort import prepare_cohort
from fuzzyplug.study.settings import resolve_settings
from tests.benchmarks.survival import SHARED_DIRECTORY, load_cohort
from tests.benchmarks.tables import load_dataset

SEED_COUNT = 8
SMALL_SAMPLE_COUNT = 40
COLLECTIONS = ("data", "transfer", "survival", "regression")
# Small sets and low scores vary most. Each entry is a collection, a name and a subset size.
SEED_SETS = (
    ("data", "asthma", SMALL_SAMPLE_COUNT),
    ("data", "colon", SMALL_SAMPLE_COUNT),
    ("survival", "mcl_rosenwald", SMALL_SAMPLE_COUNT),
    ("regression", "breast_protein", SMALL_SAMPLE_COUNT),
    ("data", "colon", None),
    ("survival", "mcl_rosenwald", None),
    ("regression", "brain_age", None),
    ("data", "brain", None),
    ("data", "pomeroy", None),
)


def load_collection_member(collection, name):
    if collection in ("survival", "regression"):
        return load_cohort(collection, name)
    return load_dataset(f"../{collection}/{name}")


def measure_seed_variation(collection, name, n_samples):
    """Return a table row for a data set, or for a random subset of ``n_samples``."""
    data = load_collection_member(collection, name)
    if n_samples:
        data = data.subset(data.expression.sample(n_samples, random_state=0).index)
    results = [fp.Study(baselines=False, seed=seed).run(data) for seed in range(SEED_COUNT)]
    values = [result.estimate.value for result in results]
    return {
        "Data set": name,
        "Samples": len(data.expression),
        "Metric": results[0].estimate.metric,
        "Mean estimate": f"{np.mean(values):.3f}",
        "Standard deviation": f"{np.std(values, ddof=1):.4f}",
        "Mean folds": f"{np.mean([result.n_folds for result in results]):.0f}",
    }


def count_exclusions(collection, name):
    data = load_collection_member(collection, name)
    cohort = prepare_cohort(data, resolve_settings(fp.Study(), data))
    n_passed, n_patients = len(cohort.data.expression), cohort.patients.codes.max() + 1
    return {
        "Collection": collection,
        "Cohorts": 1,
        "Samples": len(data.expression),
        "Excluded": len(data.expression) - n_passed,
        "Merged into patients": n_passed - n_patients,
        "Further merged into split groups": n_patients - cohort.patients.split_groups.max() - 1,
    }


def list_members(collection):
    directory = SHARED_DIRECTORY / collection
    return sorted(str(p.parent.relative_to(directory)) for p in directory.rglob("samples.tsv"))


def generate_tables(write):
    load_dataset("leukemia")
    rows = Parallel(-1)(
        delayed(count_exclusions)(collection, name)
        for collection in COLLECTIONS
        for name in list_members(collection)
    )
    totals = pd.DataFrame(rows).groupby("Collection", sort=False).sum()
    yield "quality control", totals.map("{:,}".format).reset_index()
    yield "seeds", Parallel(-1)(delayed(measure_seed_variation)(*entry) for entry in SEED_SETS)
