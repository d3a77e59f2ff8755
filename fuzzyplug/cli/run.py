"""``fuzzyplug run`` and ``fuzzyplug demo``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.cli.cohorts import read_cohorts
from fuzzyplug.cli.study_options import add_study_options
from fuzzyplug.io.atomic import check_output_directory, create_unique_directory

DEFAULT_OUTPUT_DIRECTORY = Path("fuzzyplug-results")

_out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help=f"The output directory. By default a new directory, {DEFAULT_OUTPUT_DIRECTORY}.",
)


@click.command(cls=options.SectionedCommand, short_help="Select a gene panel and validate it.")
@click.argument("expression", nargs=-1, required=True)
@_out_option
@partial(options.add_read_options, multiple_sheets=True)
@add_study_options
@options.option(
    "Execution",
    "--jobs",
    type=int,
    default=1,
    metavar="N",
    help="Worker processes; -1 for all cores.",
)
@options.option("Execution", "--scheduler", metavar="ADDRESS", help="A Dask scheduler to run on.")
@options.json_option
def run(
    expression: tuple[str, ...],
    study: str | None,
    jobs: int,
    scheduler: str | None,
    out: Path | None,
    as_json: bool,
    **kwargs: Any,
) -> None:
    """Select a gene panel, fit rules on it, and estimate their performance.

    The outcome is a class (--label), a survival time (--time and --event) or a continuous value
    (--target).

    EXPRESSION is a file, a directory, or a GEO series such as GSE14520. Several inputs are pooled
    as cohorts, with either one --samples for all or one per input.
    """
    import attrs

    settings = {key: kwargs.pop(key) for key in attrs.fields_dict(fp.Study).keys() & kwargs.keys()}
    overrides = {key: value for key, value in settings.items() if value not in (None, [], {})}
    spec = attrs.evolve(fp.Study.load(study), **overrides) if study else fp.Study(**overrides)
    read_data = partial(_read_pooled, expression, **kwargs)
    _run_study(spec, read_data, out, as_json, jobs=jobs, scheduler=scheduler)


@click.command(short_help="Run an example study.")
@_out_option
@options.json_option
def demo(out: Path | None, as_json: bool) -> None:
    """Run the default study on the leukaemia data of Golub et al."""
    _run_study(fp.Study(), fp.golub, out, as_json)


def _read_pooled(sources: tuple[str, ...], **kwargs: Any) -> fp.Dataset:
    cohorts = read_cohorts(sources, **kwargs)
    return fp.pool(cohorts) if len(cohorts) > 1 else cohorts.popitem()[1]


def _run_study(
    study: fp.Study,
    read_data: Callable[[], fp.Dataset],
    out: Path | None,
    as_json: bool,
    **execution_options: Any,
) -> None:
    from tqdm import tqdm

    from fuzzyplug.io.model_file.persistence import find_save_error
    from fuzzyplug.report.output_directory import RESULT_FILES
    from fuzzyplug.study.executors import deduplicate_warnings

    check_output_directory(out or Path(), RESULT_FILES if out else ())
    click.get_current_context().with_resource(deduplicate_warnings())
    data = read_data()
    with tqdm(desc="Folds", leave=False, disable=not options.is_interactive()) as progress_bar:

        def update_progress(completed: int, total: int) -> None:
            progress_bar.total = total
            progress_bar.update(completed - progress_bar.n)

        result = study.run(data, progress=update_progress, **execution_options)

    # Write the results before printing, because printing can fail.
    command = options.get_command_line()
    try:
        directory = result.write(out or create_unique_directory(DEFAULT_OUTPUT_DIRECTORY), command)
    except fp.SettingError, OSError:  # a concurrent run wrote to the directory after the check
        directory = result.write(create_unique_directory(out or DEFAULT_OUTPUT_DIRECTORY), command)
    if as_json:
        options.print_json(result.to_dict())
    else:
        options.echo(f"{result}\n")
    if not (directory / "model.fzp").exists():
        options.echo(f"model.fzp was not written: {find_save_error(result.model)}", err=as_json)
    report = directory / "report.html"
    options.echo(f"Results were written to {directory}. Start with {report}.", err=as_json)
