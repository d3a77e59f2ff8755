"""Run the bundled studies of both papers on their data sets, next to the published results."""

from functools import cache
from itertools import chain, product

import attrs
import numpy as np
from matplotlib.figure import Figure

import fuzzyplug as fp
from tests.benchmarks.published import FIGURES, GROUP_COUNTS, TABLE_2, TABLE_3, TABLE_4
from tests.benchmarks.tables import DOCS_DIRECTORY, format_percent, load_dataset

HAJILOO_DATASETS = ("leukemia", "prostate", "colon")
BONILLA_DATASETS = ("leukemia", "colon", "lymphoma")
FILTERS = ("bw", "t", "wilcoxon")


def run_study(study, name, dudoit=False):
    # functools.cache treats an omitted default and an explicit one as different keys.
    return run_cached_study(study, name, dudoit)


@cache
def run_cached_study(study, name, dudoit):
    changes = {"normalize": "dudoit", "redundancy": "none"} if dudoit else {}
    return attrs.evolve(fp.Study.load(study), **changes).run(load_dataset(name), jobs=-1)


def summarize_pipelines(result, **choices):
    """Return the peak, mean and corrected accuracy of the pipelines that match ``choices``."""
    rows = np.ones(len(result.scores), dtype=bool)
    for stage, choice in choices.items():
        rows &= result.scores[stage].astype(str).str.split("(").str[0] == choice
    scores = result.scores["accuracy"][rows]
    return (
        format_percent(scores.max()),
        format_percent(scores.mean()),
        format_percent(result.estimate_among(rows).value),
    )


def build_dataset_rows(title, cell_functions):
    """Build one row per item of ``cell_functions``, whose values map a data set name to a cell."""
    return [
        {title: row} | {name: format_cell(name) for name in HAJILOO_DATASETS}
        for row, format_cell in cell_functions.items()
    ]


def generate_hajiloo_tables():
    def build_peak_cell(number, **choices):
        return lambda name: summarize_pipelines(run_study(f"hajiloo-{number}", name), **choices)[0]

    def build_summary_cell(number, **choices):
        return lambda name: " / ".join(
            summarize_pipelines(run_study(f"hajiloo-{number}", name), **choices)
        )

    def build_cost_cell(row):
        return lambda name: format_percent(run_study("hajiloo-5", name).scores["accuracy"][row])

    def build_range_cell(filter):
        def format_cell(name):
            scores = run_study("hajiloo-6", name).scores.set_index("filter")["accuracy"][filter]
            summary = build_summary_cell(6, filter=filter)(name)
            return f"{summary}; lowest {format_percent(scores.min())}"

        return format_cell

    classifiers = [choice.name for choice in fp.Study.load("hajiloo-1").classifier]
    yield (
        "hajiloo-1",
        build_dataset_rows(
            "Classifier", {c: build_peak_cell(1, classifier=c) for c in classifiers}
        ),
    )
    yield (
        "hajiloo-2",
        build_dataset_rows(
            "Classifier", {c: build_summary_cell(2, classifier=c) for c in classifiers}
        ),
    )
    selections = {"none": build_peak_cell(3, filter="snr", n_genes="all")} | {
        f"{f}, {number} genes": build_peak_cell(3, filter=f, n_genes=number)
        for f, number in product(("snr", "svm-rfe"), ("3", "30", "150"))
    }
    yield "hajiloo-3", build_dataset_rows("Selection", selections)
    rule_base = {
        "Accuracy": build_peak_cell(4),
        "Rules": lambda name: len(run_study("hajiloo-4", name).rules),
        "Genes": lambda name: ", ".join(run_study("hajiloo-4", name).model.genes_),
    }
    yield "hajiloo-4", build_dataset_rows("On three genes", rule_base)
    yield (
        "hajiloo-5",
        build_dataset_rows("C", {f"{10**row:,}": build_cost_cell(row) for row in range(5)}),
    )
    yield (
        "hajiloo-6",
        build_dataset_rows("Filter", {f: build_range_cell(f) for f in ("snr", "svm-rfe")}),
    )


def build_filter_rows(study, published):
    """The paper's reference models use Dudoit's pre-processing, except on log-scale lymphoma."""
    for name, filter in product(BONILLA_DATASETS, FILTERS):
        filter_only, combined = published[name][filter]
        models = {"alone": ("none", False, filter_only)}
        if name != "lymphoma":
            models = {
                "alone": ("none", False, ("", "")),
                "alone, Dudoit": ("none", True, filter_only),
            }
        models["grouped"] = ("cosine", False, combined)
        for model, (redundancy, dudoit, paper) in models.items():
            summary = summarize_pipelines(
                run_study(study, name, dudoit), filter=filter, redundancy=redundancy
            )
            yield {
                "Data set": name,
                "Model": f"{filter}, {model}",
                **dict(zip(["Paper's peak", "Paper's mean"], paper, strict=True)),
                **dict(zip(["Peak", "Mean", "Corrected"], summary, strict=True)),
            }


def generate_bonilla_tables():
    def build_group_row(name):
        result = run_study("bonilla-table1", name)
        sizes = np.bincount(result.grouping.labels)
        return {
            "Data set": name,
            "Genes": f"{sizes.sum():,}",
            "Paper's groups": f"{GROUP_COUNTS[name]:,}",
            "Groups": f"{len(sizes):,}",
            "Largest group": f"{sizes.max():,}",
            "Alpha": f"{result.grouping.alpha:.3f}",
        }

    def format_comparison(criterion, filter, name, classifier):
        choices = {"criterion": criterion, "filter": filter, "classifier": classifier}
        peak, mean, corrected = summarize_pipelines(run_study("bonilla-table4", name), **choices)
        paper = TABLE_4[criterion, filter][name][classifier]
        return f"{paper}: {peak} / {mean} / {corrected}"

    yield "bonilla-table1", map(build_group_row, BONILLA_DATASETS)
    yield "bonilla-figures", build_filter_rows("bonilla-figures", FIGURES)
    yield "bonilla-table2", build_filter_rows("bonilla-table2", TABLE_2)
    result = run_study("bonilla-table3", "leukemia")
    table_3 = {
        "Genes shared with Table 3": f"{np.isin(result.model.model_.panel, TABLE_3).sum()} of 30",
        "Paper's accuracy": 100,
        "Accuracy": format_percent(result.estimate.value),
    }
    yield "bonilla-table3", [table_3]
    table_4 = (
        {"Data set": name, "Model": f"{criterion} + {filter}"}
        | {c: format_comparison(criterion, filter, name, c) for c in ("knn", "lvq", "svm")}
        for name, (criterion, filter) in product(BONILLA_DATASETS, TABLE_4)
    )
    yield "bonilla-table4", table_4


def plot_panel_sizes(study, names):
    figure = Figure((8, 2.6 * len(names)), layout="constrained")
    for ax, name in zip(figure.subplots(len(names)), names, strict=True):
        fp.plots.panel_sizes(run_study(study, name), ax)
        ax.set_title(name, loc="left")
    figure.savefig(DOCS_DIRECTORY / "images" / f"{study}.png", dpi=90)


def plot_memberships():
    result = run_study("hajiloo-4", "leukemia")
    figure = Figure((8, 2.4), layout="constrained")
    for ax, gene in zip(figure.subplots(1, 3), result.model.genes_, strict=True):
        fp.plots.memberships(result, gene, ax)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(DOCS_DIRECTORY / "images" / "hajiloo-4.png", dpi=90)


def generate_tables(write):
    for title, rows in chain(generate_hajiloo_tables(), generate_bonilla_tables()):
        yield title, list(rows)
    if write:
        plot_panel_sizes("hajiloo-6", HAJILOO_DATASETS)
        plot_panel_sizes("bonilla-figures", BONILLA_DATASETS)
        plot_memberships()
