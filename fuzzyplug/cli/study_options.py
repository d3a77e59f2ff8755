"""The study settings as options of ``fuzzyplug run``."""

import re
import tomllib
from pathlib import Path
from typing import Any

from click import BadParameter, Context, Parameter

from fuzzyplug.cli.options import Command, option

STAGES = "Pipeline stages (each accepts several names, as in --classifier 'knn(n_neighbors=3),svm')"
GENES = "Genes (GENES is a file, or comma-separated ids)"
OBJECTIVE, VALIDATION = "Objective", "Validation"


def _parse_choices(ctx: Context, param: Parameter, values: tuple[str, ...]) -> list[Any]:
    """Parse component specifications such as ``knn(n_neighbors=3),svm``."""
    parsed: list[Any] = []
    for text in values:
        if not re.fullmatch(r"(\s*[^,()\s]+\s*(\([^()]*\))?\s*(,|$))+", text):
            raise BadParameter(f"expected names as in 'knn(n_neighbors=3),svm', got {text!r}")
        for name, arguments in re.findall(r"([^,()\s]+)\s*(?:\(([^()]*)\))?", text):
            items = re.split(r",(?=\s*\w+\s*=)", arguments)
            pairs = (item.partition("=") for item in items if item)
            settings = {key.strip(): _parse_value(value.strip()) for key, _, value in pairs}
            parsed.append({"name": name} | settings)
    return parsed


def _parse_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError, RecursionError:
        return {"None": None, "True": True, "False": False}.get(text, text)


def _parse_sizes(ctx: Context, param: Parameter, values: tuple[str, ...]) -> list[Any]:
    """Parse ``5,10,20``, ``1-30``, ``all`` and ``auto``."""
    parsed: list[Any] = []
    for part in " ".join(values).replace(",", " ").lower().split():
        match = re.fullmatch(r"(\d{1,6})(?:-(\d{1,3}))?", part)
        sizes = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not sizes and part not in ("all", "auto"):
            raise BadParameter(f"expected sizes as in 5,10,20 or 1-30 or all, got {part!r}")
        parsed += sizes or [part]
    return parsed


def parse_names(ctx: Context, param: Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in values for name in text.split(",") if name.strip()]


def _parse_signatures(ctx: Context, param: Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Parse ``NAME=GENES``. Without ``NAME=``, the name is the file's stem."""
    parts = (text.rpartition("=") for text in values)
    return {name or Path(genes).stem: genes for name, _, genes in parts}


def _build_stage_option(name: str, text: str, section: str = STAGES) -> Any:
    flag = f"--{name}"
    return option(section, flag, metavar="NAME", multiple=True, callback=_parse_choices, help=text)


def _build_fraction_option(name: str, text: str) -> Any:
    return option(OBJECTIVE, f"--{name}", type=float, metavar="FRACTION", help=text)


def _build_genes_option(name: str, text: str) -> Any:
    return option(GENES, f"--{name}", metavar="GENES", help=text)


COVARIATES_OPTION = option(
    OBJECTIVE,
    "--covariates",
    metavar="A,B",
    multiple=True,
    callback=parse_names,
    help="Clinical covariates to compare and combine with the genes.",
)
SIGNATURES_OPTION = option(
    OBJECTIVE,
    "--signatures",
    metavar="NAME=GENES",
    multiple=True,
    callback=_parse_signatures,
    help="A published signature to compare with. If its file has weights, it is scored without "
    "refitting. Can be repeated.",
)
_OPTIONS = [
    option(OBJECTIVE, "--positive", metavar="CLASS", help="The positive class."),
    _build_fraction_option(
        "sensitivity", "The target sensitivity that sets the threshold, such as 0.95."
    ),
    _build_fraction_option("specificity", "The target specificity, instead of --sensitivity."),
    _build_fraction_option(
        "prevalence", "The prevalence of the positive class in the target population."
    ),
    option(
        OBJECTIVE,
        "--metric",
        metavar="NAME",
        help="The primary metric. Classes: balanced_accuracy, accuracy or auc. Survival: "
        "concordance or auc. Continuous: r2 or correlation.",
    ),
    option(
        OBJECTIVE,
        "--horizon",
        type=float,
        metavar="TIME",
        help="The time at which survival is predicted, in the unit of --time.",
    ),
    COVARIATES_OPTION,
    SIGNATURES_OPTION,
    option(
        GENES,
        "--genes",
        "n_genes",
        metavar="5,10,20",
        multiple=True,
        callback=_parse_sizes,
        help="The panel sizes to compare: a list, a range such as 1-30, or all.",
    ),
    _build_genes_option(
        "candidates", "Use only these genes. The file may be another cohort's matrix."
    ),
    _build_genes_option("exclude", "Genes to exclude from all models."),
    _build_genes_option("force", "Genes to include in every panel."),
    _build_genes_option("reference-genes", "Reference genes that normalise for sample loading."),
    _build_stage_option(
        "normalize", "auto, panel, none, dudoit, or a scale: intensity, counts, tpm, log, ct."
    ),
    _build_stage_option("impute", "auto, mean, floor (missing means not detected) or knn."),
    _build_stage_option("redundancy", "residual, cosine (as published) or none."),
    _build_stage_option("criterion", "The score that selects a redundancy group's representative."),
    _build_stage_option("filter", "The gene ranking method."),
    _build_stage_option("classifier", "The classifier to fit on the panel."),
    _build_stage_option("regressor", "The regressor for a survival or continuous outcome."),
    _build_stage_option("validator", "The validation scheme that splits the samples.", VALIDATION),
    option(
        VALIDATION,
        "--baselines/--no-baselines",
        default=None,
        help="Also evaluate the baselines: a linear model, random panels and short rules.",
    ),
    option(
        VALIDATION,
        "--no-groups",
        "use_groups",
        flag_value=False,
        default=None,
        help="Allow a patient's samples to be in different folds.",
    ),
    option(
        VALIDATION,
        "--permutations",
        type=int,
        metavar="N",
        help="The number of outcome permutations for a p-value.",
    ),
    option(VALIDATION, "--seed", type=int, metavar="N", help="The random seed."),
    option(
        "Execution",
        "--study",
        metavar="NAME|FILE",
        help="A built-in study or a TOML file. Other options override its settings.",
    ),
]


def add_study_options(command: Command) -> Command:
    """Add the keywords of `fuzzyplug.Study`, and --study."""
    for decorator in reversed(_OPTIONS):
        command = decorator(command)
    return command
