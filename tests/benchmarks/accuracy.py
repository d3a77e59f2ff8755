"""The default study on 16 public data sets, on the same folds as the peer methods."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import fuzzyplug as fp
from tests.benchmarks.tables import DATA_DIRECTORY, format_percent, load_dataset

PEERS = {"glmnet": "glmnet", "linear_svm": "Linear SVM", "mrmr20_svm": "mRMR + SVM", "pamr": "pamr"}
FIXED_MODELS = {"ten": {"n_genes": 10}, "short": {"classifier": "short-rules"}}
TEN_GENE_PEERS = {"lasso10": "Lasso, ten genes", "abess10": "abess, ten genes"}
RULE_PEERS = {"anova50_figs": "FIGS", "anova20_cart": "CART"}


def count_misassigned_rules(model, X, y):
    """Count the rules whose mean firing strength on ``X`` is highest in another class."""
    firing = pd.DataFrame(model.rules_.firing(model.panel_values(X)))
    top_class = firing.groupby(y.to_numpy()).mean().idxmax().to_numpy()
    return int((top_class != model.classes_[model.rules_.owners]).sum())


def run_repeat(name, seed):
    X, y = load_dataset(name).expression, load_dataset(name).labels
    predictions, rows = {kind: y.copy() for kind in ("study", *FIXED_MODELS)}, []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        training_data = X.iloc[train], y.iloc[train]
        result = fp.Study(baselines=False).run(fp.Dataset(*training_data))
        models = {
            kind: fp.SignatureClassifier(**FIXED_MODELS[kind]).fit(*training_data)
            for kind in FIXED_MODELS
        }
        for kind, model in {"study": result.model, **models}.items():
            best = model.class_scores(X.iloc[test]).argmax(axis=1)  # even without a call
            predictions[kind].iloc[test] = model.classes_[best]
            rows.append(
                {
                    "kind": kind,
                    "genes": len(model.genes_),
                    "conditions": model.rules_.n_conditions,
                    "rules": len(model.rules_),
                    "misassigned": count_misassigned_rules(model, *training_data),
                    "misassigned_held_out": count_misassigned_rules(
                        model, X.iloc[test], y.iloc[test]
                    ),
                    "no_call_count": model.calls(X.iloc[test])["call"].isna().sum(),
                    "test_count": len(test),
                    "estimate": result.estimate.value,
                }
            )
    table = pd.DataFrame(rows).assign(set=name)
    return table.assign(
        held_out=table.kind.map(lambda k: balanced_accuracy_score(y, predictions[k]))
    )


def aggregate_by_dataset(folds):
    aggregations = {
        "held_out": "mean",
        "estimate": "mean",
        "genes": "median",
        "conditions": "median",
    }
    return folds.groupby("set").agg(aggregations)


def build_dataset_rows(results, peers):
    for title, datasets in [
        *((name, [name]) for name in results.index),
        ("**All**", results.index),
    ]:
        yield {
            "Data set": title,
            "fuzzyplug": format_percent(results.held_out[datasets].mean()),
            **{
                peer_title: f"{peers.loc[peer].balanced_accuracy[datasets].mean():.1f}"
                for peer, peer_title in PEERS.items()
            },
            "Our estimate": format_percent(results.estimate[datasets].mean()),
            "Our genes": f"{results.genes[datasets].median():g}",
            "glmnet's genes": f"{peers.loc['glmnet'].genes[datasets].median():.0f}",
        }


def build_model_rows(folds, peers):
    def build_row(title, kind):
        datasets = aggregate_by_dataset(folds[folds.kind == kind])
        medians = (f"{datasets[column].median():g}" for column in ("genes", "conditions"))
        return [title, format_percent(datasets.held_out.mean()), *medians]

    def build_peer_rows(names):
        for peer, title in names.items():
            peer_scores = peers.loc[peer]
            yield [
                title,
                f"{peer_scores.balanced_accuracy.mean():.1f}",
                f"{peer_scores.genes.median():.0f}",
                "",
            ]

    rows = [build_row("**The default study**", "study"), *build_peer_rows(PEERS)]
    rows += [build_row("**Ten genes**", "ten"), *build_peer_rows(TEN_GENE_PEERS)]
    rows += [build_row("**`short-rules`**", "short"), *build_peer_rows(RULE_PEERS)]
    return pd.DataFrame(rows, columns=["Model", "Balanced accuracy", "Genes", "Conditions"])


def build_check_rows(folds):
    total = folds[folds.kind == "study"].sum(numeric_only=True)
    counts = {
        "Rules that fire most in another class of their training samples": ("misassigned", "rules"),
        "The same, on the held-out samples": ("misassigned_held_out", "rules"),
        "Held-out samples without a call": ("no_call_count", "test_count"),
    }
    return [
        {
            "The default study": title,
            "Count": f"{total[count_column]:,.0f}",
            "Total": f"{total[total_column]:,.0f}",
        }
        for title, (count_column, total_column) in counts.items()
    ]


def generate_tables(write):
    load_dataset("leukemia")
    peers = (
        pd.read_csv(DATA_DIRECTORY / "peers.tsv", sep="\t").set_index(["peer", "set"]).sort_index()
    )
    names = np.unique(peers.loc["glmnet"].index)
    folds = pd.concat(Parallel(-1)(delayed(run_repeat)(n, s) for n in names for s in range(3)))
    yield "models", build_model_rows(folds, peers)
    yield (
        "accuracy",
        list(build_dataset_rows(aggregate_by_dataset(folds[folds.kind == "study"]), peers)),
    )
    yield "checks", build_check_rows(folds)
