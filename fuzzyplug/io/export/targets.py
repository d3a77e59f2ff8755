"""Write a model in the format that a file name selects."""

from os import PathLike
from pathlib import Path

from sklearn.utils.validation import check_is_fitted

from fuzzyplug.errors import SettingError
from fuzzyplug.io.atomic import check_output_directory, write_atomically
from fuzzyplug.io.export.description import Description
from fuzzyplug.io.export.model_expression import build_program
from fuzzyplug.io.export.r_script import write_r_script
from fuzzyplug.io.export.workbook import write_workbook
from fuzzyplug.model.base import BaseSignature

WRITERS = {".r": write_r_script, ".xlsx": write_workbook}


def export(model: BaseSignature, path: str | PathLike[str]) -> None:
    """Write a fitted model as a script in base R (``.R``) or a workbook of formulas (``.xlsx``).

    Either one computes ``model.calls`` from the panel and reference genes, without fuzzyplug.
    Raise `SettingError`, which names the step, if the model cannot be written as formulas.
    """
    check_export_path(path := Path(path))
    if not isinstance(model, BaseSignature):
        raise SettingError(
            "Export a SignatureClassifier or SignatureRegressor, such as result.model."
        )
    check_is_fitted(model)
    write = WRITERS[path.suffix.lower()]
    program = build_program(model.model_)
    with write_atomically(path) as temporary_path:
        write(program, Description.from_model(model.model_), temporary_path)


def check_export_path(path: Path) -> None:
    """Raise `SettingError` unless ``path`` selects a target, in a directory that is writable."""
    if path.suffix.lower() not in WRITERS:
        raise SettingError(f"The name of an export must end in .R or .xlsx, and {path} does not.")
    check_output_directory(path.parent, [], option="")
