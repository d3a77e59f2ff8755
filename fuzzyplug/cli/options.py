"""Options and output functions shared by the subcommands."""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fuzzyplug.errors import remove_control_sequences

type Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")

ADAPTATION = "Adaptation to another laboratory, platform or scale"

_READ_OPTIONS = {
    "--samples": ("FILE", "A sample sheet, joined by sample id, or a CLS file."),
    "--label": ("COLUMN", "The column of class labels."),
    "--time": ("COLUMN[,COLUMN]", "The follow-up time, or the event and last contact times."),
    "--event": ("COLUMN", "The column that marks each time as an event or as censored."),
    "--target": ("COLUMN", "The column of a continuous outcome, such as age."),
    "--event-values": ("A,B", "The codes of --event that denote the event; others are censored."),
    "--start-date": ("COLUMN", "The date at which follow-up starts, if --time has dates."),
    "--time-unit": ("UNIT", "days, weeks, months or years, if the header does not state it."),
    "--group": ("COLUMN", "The column of patient ids; a patient's samples stay in one fold."),
    "--cohort": ("COLUMN", "The column of cohorts, sites or batches."),
    "--group-pattern": ("REGEX", "The patient id within the sample id, or within --group."),
    "--classes": ("A,B", "Keep only these classes."),
    "--scale": ("NAME", "intensity, counts, tpm, log or ct, if the values do not determine it."),
    "--annotation": ("FILE", "GPL96, a GPL table, or gene ids and symbols in two columns."),
    "--samples-in": ("rows|columns", "The orientation of the matrix, if it is ambiguous."),
    "--columns": ("MEASURE|A,B", "The value columns: a measure, or column names or patterns."),
    "--long": ("SAMPLE,GENE,VALUE", "The columns of a long-format table (one row per value)."),
    "--format": ("READER", "The reader to use. By default it is detected from the content."),
    "--layer": ("NAME", "A layer, an R object or assay, or a file pattern for a directory."),
    "--sheet": ("NAME", "The worksheet of an .xlsx file."),
    "--platform": ("GPL", "The platform of a GEO series that has several."),
}
_COMMON_FLAGS = ("--samples", "--label", "--time", "--event", "--target")


class _SectionedOption(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class SectionedCommand(click.Command):
    """A command whose help lists the common options first, and the others in titled sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def option(section: str, *names: str, **kwargs: Any) -> Callable[[Command], Command]:
    """Like `click.option`, but list the option under ``section`` in the help."""
    return click.option(*names, cls=_SectionedOption, section=section, **kwargs)


bridge_option = option(
    ADAPTATION,
    "--bridge",
    metavar="COLUMN",
    help="A column with the labels of a few bridging samples, empty for all other samples.",
)


def add_read_options(command: Command, multiple_sheets: bool = False) -> Command:
    """Add the keywords of `fuzzyplug.read`. With ``multiple_sheets``, --samples is repeatable."""
    for flag, (metavar, text) in reversed(_READ_OPTIONS.items()):
        section = "Options" if flag in _COMMON_FLAGS else "Input"
        multiple = multiple_sheets and flag == "--samples"
        command = option(section, flag, metavar=metavar, multiple=multiple, help=text)(command)
    return command


def is_interactive() -> bool:
    """Return whether stderr is a terminal, on which a progress bar can be shown."""
    return sys.stderr is not None and sys.stderr.isatty()


def echo(text: str, err: bool = False) -> None:
    """Print ``text`` without terminal control sequences."""
    click.echo(remove_control_sequences(text), err=err)


def get_command_line() -> str:
    """Return the command line of this process, quoted for a shell."""
    return shlex.join([Path(sys.argv[0]).stem.replace("__main__", "fuzzyplug"), *sys.argv[1:]])


def print_json(content: Any) -> None:
    click.echo(json.dumps(content, indent=2, default=str))
