"""``fuzzyplug threshold``."""

from pathlib import Path
from typing import Any

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.io.atomic import check_output_directory


@click.command(short_help="Change the decision threshold of a model.")
@click.argument("model_file", metavar="MODEL")
@click.argument("out", metavar="NEW_MODEL", type=click.Path(path_type=Path))
@click.option("--positive", metavar="CLASS", help="The positive class. By default the model's.")
@click.option("--sensitivity", type=float, metavar="FRACTION", help="The target sensitivity.")
@click.option("--specificity", type=float, metavar="FRACTION", help="The target specificity.")
@click.option("--prevalence", type=float, metavar="FRACTION", help="The positive class's prior.")
def threshold(model_file: str, out: Path, **settings: Any) -> None:
    """Save a two-class model with another sensitivity, specificity or prevalence."""
    check_output_directory(out.parent, [out.name])
    if not isinstance(model := fp.load(model_file), fp.SignatureClassifier):
        raise fp.SettingError(f"{model_file} is not a classifier, so it has no threshold.")
    reset = model.with_threshold(**settings)
    fp.save(reset, out)
    options.echo("\n".join([*reset.notes_[len(model.notes_) :], f"The model was saved to {out}."]))
