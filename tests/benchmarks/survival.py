"""The default study on public cohorts with survival and continuous outcomes."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, StratifiedKFold

import fuzzyplug as fp
from tests.benchmarks.tables import DATA_DIRECTORY, format_percent

SHARED_DIRECTORY = DATA_DIRECTORY.parent
PAIRED_FAMILIES = ("dlbcl", "breast_panel", "lung", "ovarian")
SEEDS = range(3)
SHUFFLE_COUNT = 10


@cache
def load_cohort(kind, name):
    directory = SHARED_DIRECTORY / kind / name
    outcome = {"time": "time", "event": "event"} if kind == "survival" else {"target": "target"}
    return fp.read(directory / "expression.tsv.gz", directory / "samples.tsv", **outcome)


def list_cohorts(kind):
    return sorted(path.name for path in (SHARED_DIRECTORY / kind).iterdir() if path.is_dir())


def compute_concordance(data, risk):
    """Harrell's C over all pairs. A sample without a call gets the median risk."""
    time, event = data.time.to_numpy(), data.event.to_numpy() > 0
    risk = risk.fillna(risk.median()).to_numpy(float)
    is_earlier = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    return (np.sign(risk[:, None] - risk)[is_earlier & event[:, None]].mean() + 1) / 2


def run_survival_repeat(name, seed):
    data, rows = load_cohort("survival", name), []
    ids = data.expression.index
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(ids, data.event):
        result, held_out = (
            fp.Study(baselines=False).run(data.subset(ids[train])),
            data.subset(ids[test]),
        )
        score = compute_concordance(held_out, result.model.calls(held_out)["risk"])
        rows.append((name, score, result.estimate.value, len(result.panel)))
    return pd.DataFrame(rows, columns=["set", "held_out", "estimate", "genes"])


def run_regression_repeat(name, seed):
    data, calls, rows = load_cohort("regression", name), [], []
    ids, y = data.expression.index, data.target
    for train, test in KFold(5, shuffle=True, random_state=seed).split(ids):
        result = fp.Study(baselines=False).run(data.subset(ids[train]))
        fold_calls = result.model.calls(data.subset(ids[test]))
        calls.append(fold_calls.fillna({"prediction": y.iloc[train].mean()}))
        rows.append((name, result.estimate.value, len(result.panel)))
    calls = pd.concat(calls).loc[ids]
    return pd.DataFrame(rows, columns=["set", "estimate", "genes"]).assign(
        held_out=r2_score(y, calls["prediction"]),
        coverage=y.between(calls["low"], calls["high"]).mean(),
    )


def run_pair(source, target):
    train, test = load_cohort("survival", source), load_cohort("survival", target)
    genes = train.expression.columns.intersection(test.expression.columns)
    training_data = fp.Dataset(train.expression[genes], time=train.time, event=train.event)
    model, X = fp.Study(baselines=False).run(training_data).model, test.expression[genes]
    return source, target, compute_concordance(test, model.adapted(X).calls(X)["risk"])


def run_shuffle(name, seed):
    data = load_cohort("survival", name)
    order = np.random.default_rng(seed).permutation(len(data.time))
    outcome = {"time": data.time.to_numpy()[order], "event": data.event.to_numpy()[order]}
    estimate = fp.Study(baselines=False).run(fp.Dataset(data.expression, **outcome)).estimate
    return estimate.value, estimate.low <= 0.5 <= estimate.high


def build_table(results, peers, columns):
    """Return a row per data set, and their mean."""
    table = results[list(columns)].rename(columns=columns).join(peers / 100)
    table.loc["**Mean**"] = table.mean()
    formatted = table.map(format_percent)
    if "Genes" in table:
        formatted["Genes"] = table["Genes"].map("{:.0f}".format)
    return formatted.rename_axis("Data set").reset_index()


def generate_tables(write):
    names = list_cohorts("survival")
    peers = pd.read_table(SHARED_DIRECTORY / "survival" / "peers.tsv")
    peers = peers.pivot(index=["train", "test"], columns="peer", values="concordance")
    columns = {"held_out": "fuzzyplug", "estimate": "Our estimate", "genes": "Genes"}
    folds = Parallel(-1)(delayed(run_survival_repeat)(n, s) for n in names for s in SEEDS)
    within = peers.loc[[(name, name) for name in names]].droplevel(1)
    yield "survival", build_table(pd.concat(folds).groupby("set").mean(), within, columns)

    families = ([name for name in names if name.startswith(f)] for f in PAIRED_FAMILIES)
    pairs = [pair for family in families for pair in permutations(family, 2)]
    labels = [" to ".join(pair) for pair in pairs]
    scores = [row[2] for row in Parallel(-1)(delayed(run_pair)(*pair) for pair in pairs)]
    other = pd.DataFrame({"held_out": scores}, labels), peers.loc[pairs].set_axis(labels)
    yield "survival transfer", build_table(*other, {"held_out": "fuzzyplug"})

    jobs = (delayed(run_shuffle)(name, s) for name in names for s in range(SHUFFLE_COUNT))
    values, covered = np.transpose(Parallel(-1)(jobs))
    row = {"Studies": len(values), "Mean C": format_percent(values.mean())}
    yield "survival shuffles", [row | {"Intervals that cover 50": int(covered.sum())}]

    names = list_cohorts("regression")
    peers = pd.read_table(SHARED_DIRECTORY / "regression" / "peers.tsv")
    peers = peers.pivot(index="set", columns="peer", values="r2")
    folds = Parallel(-1)(delayed(run_regression_repeat)(n, s) for n in names for s in SEEDS)
    results = pd.concat(folds).groupby("set").mean()
    yield "regression", build_table(results, peers, columns | {"coverage": "Interval coverage"})
