"""Save and load a model. Its file holds data and no code."""

from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import attrs
import numpy as np
from sklearn.utils.validation import check_is_fitted

from fuzzyplug.choices import to_plain_data
from fuzzyplug.errors import DataError, FuzzyplugError, SettingError
from fuzzyplug.io.model_file import format_1, format_2
from fuzzyplug.io.model_file.archive import read_arrays, read_document, write_document
from fuzzyplug.io.model_file.document import FORMAT, build_document, restore_model
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.estimator_types import wrap_model
from fuzzyplug.model.model import Model
from fuzzyplug.model.prediction import predict_samples
from fuzzyplug.registry import Registry, default_registry


def save(model: BaseSignature, path: str | PathLike[str]) -> None:
    """Write a fitted model whose steps can all give their state as data."""
    try:
        write_document(_build_document(model), Path(path))
    except (SettingError, TypeError) as error:
        raise SettingError(f"The model cannot be saved: {error}") from error


def find_save_error(model: BaseSignature) -> str | None:
    """Return why `save` would reject ``model``, or None."""
    try:
        _build_document(model)
    except SettingError as error:
        return str(error)
    return None


def load(path: str | PathLike[str], registry: Registry | None = None) -> Any:
    """Read a model file of any release. The plugins that it names must be in the registry."""
    if not Path(path).is_file():
        cause = "it is a directory" if Path(path).is_dir() else "there is no such file"
        raise DataError(f"{path}: {cause}. Give the model.fzp that a run wrote.")
    try:
        with ZipFile(path) as archive:
            document = read_document(archive)
            if document["format"] == 1:
                document = format_1.migrate(document, read_arrays(archive))
        if document["format"] == 2:
            document = format_2.migrate(document)
        if document["format"] != FORMAT:
            raise DataError(
                f"{path} is a model of format {int(document['format'])}, and this fuzzyplug reads "
                f"formats 1 to {FORMAT}. Install a newer fuzzyplug."
            )
        model = restore_model(document, registry or default_registry())
        _check_consistency(model)
        return wrap_model(model, **document["settings"], registry=registry)
    except FuzzyplugError:
        raise
    except Exception as error:
        raise DataError(
            f"{path} is damaged, or is not a fuzzyplug model ({type(error).__name__}: {error}). "
            "Copy the file again, or repeat the run that wrote it."
        ) from error


def _build_document(estimator: Any) -> dict[str, Any]:
    if not isinstance(estimator, BaseSignature):
        raise SettingError(
            "only a SignatureClassifier or SignatureRegressor can be, such as result.model."
        )
    check_is_fitted(estimator)
    model, parameters = estimator.model_, estimator.get_params(deep=False)
    registry = parameters.pop("registry") or default_registry()
    document = build_document(model, registry)
    # A subclass is saved under the name of its registered ancestor, if that scores as it does.
    means = model.group_means
    probe = np.vstack([means, means + np.random.default_rng(0).normal(size=means.shape)])
    if not np.allclose(
        restore_model(document, registry).compute_scores(probe),
        model.compute_scores(probe),
    ):
        raise SettingError(
            f"its estimator {type(model.estimator).__name__} would score differently once loaded. "
            "Register it as a plugin whose get_state holds all that it needs."
        )
    settings = {
        name: to_plain_data(value) for name, value in parameters.items() if value is not None
    }
    return document | {"settings": settings}


def _check_consistency(model: Model) -> None:
    """Run one sample through every part, so that an inconsistent file fails on loading."""
    with np.errstate(all="ignore"):
        predict_samples(
            attrs.evolve(model, covariate_model=None), np.full((1, len(model.genes)), np.nan)
        )
        model.compute_scores(model.group_means)
        if reference := model.cohort_reference:
            reference.transform(np.ones((1, len(reference.preprocessor.inputs))))
