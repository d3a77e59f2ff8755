"""``fuzzyplug assess``."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.cli.cohorts import get_bridging_labels, read_cohorts
from fuzzyplug.cli.study_options import COVARIATES_OPTION, OBJECTIVE, SIGNATURES_OPTION, parse_names
from fuzzyplug.io.atomic import check_output_directory, create_unique_directory

DEFAULT_OUTPUT_DIRECTORY = Path("fuzzyplug-validation")


@click.command(cls=options.SectionedCommand, short_help="Validate a saved model in other cohorts.")
@click.argument("model_file", metavar="MODEL")
@click.argument("expression", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help=f"The output directory. By default a new directory, {DEFAULT_OUTPUT_DIRECTORY}.",
)
@partial(options.add_read_options, multiple_sheets=True)
@options.option(
    options.ADAPTATION,
    "--adapt/--no-adapt",
    default=True,
    help="Score the adapted model beside the locked one (the default), or only the locked one.",
)
@options.bridge_option
@COVARIATES_OPTION
@SIGNATURES_OPTION
@options.option(
    OBJECTIVE,
    "--subgroups",
    metavar="A,B",
    multiple=True,
    callback=parse_names,
    help="Columns of the sample sheet by which to report performance.",
)
@options.option(
    OBJECTIVE,
    "--prevalence",
    type=float,
    metavar="FRACTION",
    help="The prevalence of the positive class in the target population.",
)
@options.option(OBJECTIVE, "--positive", metavar="CLASS", help="The positive class.")
@click.option("--no-groups", is_flag=True, help="Treat each sample as a separate patient.")
@options.json_option
def assess(
    model_file: str,
    expression: tuple[str, ...],
    out: Path | None,
    bridge: str | None,
    no_groups: bool,
    as_json: bool,
    **kwargs: Any,
) -> None:
    """Validate a saved model in one or more cohorts whose outcomes are known.

    It reports the locked model and the model adapted to each cohort, and writes metrics, figures
    and a report. Give either one --samples for all cohorts or one per cohort.
    """
    import pandas as pd

    from fuzzyplug.outcomes import get_outcome_column
    from fuzzyplug.report.assessment.output_directory import ASSESSMENT_FILES
    from fuzzyplug.report.views import VIEWS

    check_output_directory(out or Path(), ASSESSMENT_FILES if out else ())
    names = ("adapt", "covariates", "signatures", "subgroups", "prevalence", "positive")
    settings, model = {name: kwargs.pop(name) for name in names}, fp.load(model_file)
    cohorts = read_cohorts(expression, **kwargs, genes=model.gene_ids_)
    if any(get_outcome_column(data) is None for data in cohorts.values()):
        raise fp.DataError(
            "A validation needs each cohort's outcomes. Give a sample sheet with --samples, and "
            f"{VIEWS[model.model_.outcome.name].outcome_options}. For calls alone, use "
            "fuzzyplug predict."
        )
    labels = (
        pd.concat(get_bridging_labels(data, bridge) for data in cohorts.values())
        if bridge
        else None
    )
    assessment = fp.assess(model, cohorts, not no_groups, bridge=labels, **settings)
    directory = out or create_unique_directory(DEFAULT_OUTPUT_DIRECTORY)
    assessment.write(directory, options.get_command_line())
    if as_json:
        options.print_json(assessment.to_dict())
    else:
        options.echo(f"{assessment}\n")
    report = directory / "report.html"
    options.echo(f"Results were written to {directory}. Start with {report}.", err=as_json)
