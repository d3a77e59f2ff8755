"""``fuzzyplug export``."""

from pathlib import Path

import click

import fuzzyplug as fp
from fuzzyplug.cli import options


@click.command(short_help="Export a model to R or to a workbook.")
@click.argument("model_file", metavar="MODEL")
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
def export(model_file: str, paths: tuple[Path, ...]) -> None:
    """Write a saved model as a script in base R (.R) or a workbook of formulas (.xlsx)."""
    from fuzzyplug.io.export.targets import check_export_path

    for path in paths:
        check_export_path(path)
        if path.exists():  # a workbook may already hold samples
            raise fp.SettingError(f"{path} already exists. Choose another name, or move that file.")
    model = fp.load(model_file)
    for path in paths:
        fp.export(model, path)
        options.echo(f"The model was exported to {path}.")
