"""The parts of the manual that cog writes from the code."""

import inspect
from pathlib import Path

import pandas as pd

import fuzzyplug as fp
from tests.benchmarks.tables import format_markdown

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"
HEADINGS = {
    "reader": "Readers",
    "normalizer": "Normalisers",
    "reference": "Reference functions",
    "criterion": "Criteria",
    "filter": "Filters",
    "classifier": "Classifiers",
    "regressor": "Regressors",
    "validator": "Validators",
}
# The parameters that a study supplies to a component.
SUPPLIED_PARAMETERS = (
    *("random_state", "samples", "cohorts", "scale", "candidates", "association_test"),
    *("n_genes", "moments", "columns"),
)


def format_example(name):
    """Return a code block with a file of the example plugin, which has tests of its own."""
    language = {".py": "py", ".toml": "toml"}[Path(name).suffix]
    return f"```{language}\n# {name}\n{(EXAMPLE / name).read_text()}```\n"


def format_component_tables():
    """Return a table of the built-in components of each kind, without its empty columns."""
    text = ""
    for kind, heading in HEADINGS.items():
        components = fp.default_registry().components(kind)
        table = pd.DataFrame(describe_component(c) for c in components if c.provider == "fuzzyplug")
        text += f"\n## {heading}\n\n{format_markdown(table.loc[:, (table != '').any()])}"
    return text + "\n"


def describe_component(component):
    record = component.record
    return {
        "Name": f"`{record.name}`",
        "Description": record.summary.replace("|", r"\|"),
        "Outcomes": ", ".join(getattr(record, "outcomes", ())),
        "Settings": format_settings(component),
        "Source": "".join((record.citation or "").partition(")")[:2]),
    }


def format_settings(component):
    parameters = inspect.signature(component.load()).parameters.values()
    return ", ".join(
        "any of scikit-learn's"
        if p.kind is p.VAR_KEYWORD
        else f"`{p.name}={format_default(p.default)}`"
        for p in parameters
        if p.kind is p.VAR_KEYWORD
        or (p.default is not p.empty and p.name not in SUPPLIED_PARAMETERS)
    )


def format_default(value):
    return repr(round(value, 3) if isinstance(value, float) else value)
