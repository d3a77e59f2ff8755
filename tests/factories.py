"""Factories of small simulated inputs."""

import types

import numpy as np
import pandas as pd

import fuzzyplug as fp

ONE_ROUND = {"name": "kfold", "n_splits": 3, "n_repeats": 1}


def simulate_matrix(sizes=(12, 12), n_genes=30, effect_size=3.0, markers=2, seed=0):
    """Return log values in which each class is ``effect_size`` SD higher in ``markers`` genes."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(99).uniform(5, 12, n_genes)
    X = X + np.random.default_rng(seed).normal(0, 0.5, (len(y), n_genes))
    return X + 0.5 * effect_size * (y[:, None] == np.arange(n_genes) // markers), y


def simulate_dataset(
    sizes=(12, 12), n_genes=30, names=("normal", "tumour", "x", "y", "z"), **settings
):
    X, y = simulate_matrix(sizes, n_genes, **settings)
    frame = pd.DataFrame(X, [f"s{i}" for i in range(len(y))], [f"g{k}" for k in range(n_genes)])
    return fp.Dataset(frame, np.array(names)[y])


def build_study(**settings):
    """Return a study that runs quickly."""
    return fp.Study(**{"n_genes": [2, 5], "validator": ONE_ROUND, "baselines": False} | settings)


def write_files(directory, data):
    """Write a data set, and return the arguments with which a command reads it."""
    directory.mkdir(exist_ok=True)
    data.expression.T.to_csv(directory / "expression.tsv", sep="\t", index_label="gene")
    data.samples.assign(kind=data.labels).to_csv(directory / "samples.csv", index_label="sample")
    return [directory / "expression.tsv", "--samples", directory / "samples.csv", "--label", "kind"]


def build_plugin(name, **hooks):
    """A module whose hooks yield the given records."""
    module = types.ModuleType(name)
    for hook, records in hooks.items():
        setattr(module, f"fuzzyplug_{hook}", fp.hookimpl(_build_hook(records)))
    return module


def _build_hook(records):
    return lambda: records


def install_plugin(directory, name, source, entry_point=None):
    """Put a one-module distribution with a real entry point into a directory for ``PYTHONPATH``."""
    (directory / f"{name}.py").write_text(source)
    info = directory / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[fuzzyplug.v1]\n{entry_point or name} = {name}\n")
