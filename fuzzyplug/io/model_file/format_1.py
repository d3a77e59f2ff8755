"""The migration from model format 1, which release 0.1.0 wrote, to format 2.

The scores and probabilities stay exactly as they were. Such a model normalizes a sample
by all its genes, and stores too little about its training cohort to be adapted.
"""

from typing import Any

import numpy as np

from fuzzyplug.arrays import Floats, Ints

State = dict[str, Any]

QC_GENE_COUNT = 300
SCATTER = 0.05  # of the logs of a sample's mean and deviation, which format 1 did not keep
RULE_ARRAYS = ("bias", "centres", "owners", "weights", "coverage", "widths", "middle", "deviation")


def migrate(old: State, arrays: dict[str, Any]) -> State:
    """Return the format 2 document. In ``old``, an array is the name of one of ``arrays``."""
    n_genes = old["genes"] if isinstance(old["genes"], int) else len(old["genes"])
    ids = range(n_genes) if isinstance(old["genes"], int) else old["genes"]
    column_by_gene = {gene: column for column, gene in enumerate(ids)}
    panel, cohort = arrays[old["panel"]], old["cohort"]
    rules = {key: arrays[old["rules"][key]] for key in RULE_ARRAYS}
    is_checked = cohort["resemblance"] is not None
    normalizer = _resolve_arrays(old["preparation"]["normalizer"], arrays)
    preprocessor = _build_preprocessor(
        normalizer, _resolve_arrays(old["preparation"]["imputer"], arrays), panel, is_checked
    )
    qc_columns, qc = _build_qc(normalizer, cohort["scale"], panel, rules)
    return {
        "format": 2,
        "versions": old["versions"],
        "settings": old["settings"],
        "notes": [],
        "genes": old["genes"],
        "symbols": [
            [column, name.removesuffix(f" [{ids[column]}]")]
            for column, name in zip(panel.tolist(), old["rules"]["names"], strict=True)
            if name != str(ids[column])
        ],
        "classes": old["rules"]["classes"],
        "scale": cohort["scale"] if is_checked else None,
        "view": preprocessor,
        "rescaling": None,
        "landmark_rescaling": None,
        "classifier": {
            "name": "fuzzy-svm",
            "state": {"reference": old["rules"]["kernel"], "classes": old["rules"]["classes"]}
            | rules,
        },
        "decision": {"temperature": old["temperature"]}
        | dict.fromkeys(["positive", "prevalence", "threshold"]),
        "metric": "balanced_accuracy",
        "class_means": _compute_class_means(rules),
        "substitutes": [[column_by_gene[gene] for gene in genes] for genes in old["substitutes"]],
        "bridges": [],
        "context": None,
        "screen": qc if is_checked else None,
        "screened": qc_columns,
        "trained_on": {
            "columns": arrays[cohort["marked_genes"]],
            "values": cohort["value_digests"],
            "ids": cohort["id_digests"],
        },
        "bridged_on": None,
        "record": None,
    }


def _resolve_arrays(record: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(record, dict):
        return {key: _resolve_arrays(value, arrays) for key, value in record.items()}
    return arrays.get(record, record) if isinstance(record, str) else record


def _build_preprocessor(normalizer: State, imputer: State, panel: Ints, is_checked: bool) -> State:
    """Its inputs are the panel, then any neighbours that impute it, then the reference genes."""
    imputed = np.isin(imputer["gaps"], panel)
    neighbours, level = imputer["neighbours"][imputed], normalizer.get("level")
    reads = normalizer.get("kept", level["weights"] > 0 if level else [])
    filled = np.append(panel, np.setdiff1d(neighbours, panel))
    inputs = np.append(filled, np.setdiff1d(np.flatnonzero(reads), filled))
    position = np.zeros(len(imputer["fill"]), dtype=np.intp)
    position[inputs] = np.arange(len(inputs))

    if normalizer["kind"] == "Dudoit":
        name, state = "dudoit", {"kept": normalizer["kept"][inputs]}
    else:
        name, columns = "auto" if is_checked else "none", np.flatnonzero(reads)
        state = {
            "n_genes": len(inputs),
            "scale": normalizer.get("scale", "log"),
            "gain": normalizer.get("gain", 1.0),
            "floor": normalizer.get("floor", 1.0),
            "level": level
            and {"columns": position[columns]} | {key: level[key][columns] for key in level},
        }
    filling = {
        "fill": imputer["fill"][filled],
        "informative": np.zeros(len(filled), dtype=bool),
        "gaps": position[imputer["gaps"][imputed]],
        "neighbours": position[neighbours],
    }
    return {
        "inputs": inputs,
        "steps": [
            {"kind": "normalizer", "name": name, "width": len(filled), "state": state},
            {"kind": "imputer", "name": "mean", "width": len(panel), "state": filling},
        ],
    }


def _build_qc(
    normalizer: State, scale: str, panel: Ints, rules: State
) -> tuple[Ints, State | None]:
    """Derive quality control from the mean profile, or else from the rules' panel statistics."""
    level, is_logged = normalizer.get("level"), normalizer["kind"] == "Logged"
    if level:
        columns = np.flatnonzero(level["weights"] > 0)
        if not is_logged:  # the upper half, which every passing sample has
            columns = columns[level["profile"][columns] >= np.median(level["profile"][columns])]
        spread = 1 / level["weights"][columns]  # when logged: a variance plus the mean of them
        subsample = slice(None, None, len(columns) // QC_GENE_COUNT + 1)
        columns, mean = columns[subsample], level["profile"][columns[subsample]]
        variance = np.maximum(spread - spread.mean() / 2, spread.min() / 100)[subsample]
        if not is_logged:
            mean, variance = np.log2(mean), np.full(len(mean), SCATTER)
    elif normalizer["kind"] == "Dudoit":
        return panel, None
    else:
        columns, mean, variance = panel, rules["middle"], rules["deviation"] ** 2
    profile = {
        "scale": normalizer.get("scale", "log" if is_logged else scale),
        "absent": 0.0,
        "columns": np.arange(len(columns)),
        "mean": mean,
        "variance": variance,
        "scatter": np.full(2, SCATTER if level else 3 * SCATTER),
    }
    return columns, {"yardsticks": [profile]}


def _compute_class_means(rules: State) -> Floats:
    """Approximate each class's mean by the mean centre of its rules."""
    is_owner = rules["owners"] == np.arange(len(rules["bias"]))[:, None]
    weights = is_owner * (rules["coverage"] + 1)
    total = weights.sum(axis=1, keepdims=True)
    means: Floats = weights @ rules["centres"] / np.maximum(total, 1)
    return np.asarray(np.where(total > 0, means, rules["middle"]))
