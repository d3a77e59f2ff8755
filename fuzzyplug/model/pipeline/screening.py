"""Resolve each cohort's scale, and run quality control on its training samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.quality_control.reference_profile import SCALE_OUTLIER
from fuzzyplug.data.quality_control.sample_qc import (
    SampleQC,
    build_ambiguity_error,
    check_single_scale,
    select_scale,
)
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.data.scale import MAX_ASSAY_COUNT, SCALES
from fuzzyplug.errors import format_list

# The conventional endogenous controls of mRNA and microRNA assays.
QPCR_REFERENCE_PATTERN = (
    r"(?i)GAPDH|ACTB|B2M|HPRT1?|TBP|GUSB|PPIA|RPLP0|RPL13A|UBC|YWHAZ|PGK1|SDHA|HMBS|TFRC"
    r"|(RNA?)?18S.*|U6.*|RNU\d.*"
)
SCALE_SETTINGS = ("scale", "normalize")  # of `read` or `Dataset`, and of a study or an estimator
CT_RESOLUTION = 0.01  # instruments export Ct values with at least two decimals


class Screening(NamedTuple):
    """Each cohort's scale and quality control, and each sample's reason for failing, or "".

    ``qc`` is empty if the user has taken charge of the scale, with no normalizer or an object.
    """

    scales: tuple[str | None, ...]
    qc: tuple[SampleQC, ...]
    failures: Labels
    resolutions: tuple[Resolution, ...]


def screen_samples(
    X: Floats, data: Dataset, cohorts: Ints, groups: Ints, normalize: Sequence[Choice]
) -> Screening:
    """``X`` has the samples of ``data``, and ``groups`` are from `Outcome.get_group_codes`."""
    names = [
        str(choice.settings.get("scale") or choice.name)
        for choice in normalize
        if isinstance(choice.name, str) and choice.name != "none"
    ]
    failures = np.full(len(X), "", dtype=object)
    # Even without a normalizer, a gene's direction depends on whether the values are Ct values.
    scales: list[str | None] = ["ct" if data.scale == "ct" else None] * (cohorts.max() + 1)
    qc: list[SampleQC] = []
    resolutions: list[Resolution] = []
    for cohort in range(len(scales)) if names else ():
        rows = cohorts == cohort
        values = X if rows.all() else X[rows]
        resolutions.append(_resolve_scale(values, data, rows, names))
        scales[cohort] = scale = resolutions[-1].value
        qc.append(SampleQC.fit(values, scale, groups[rows]))
        failures[rows] = qc[-1].find_failures(values)
        check_single_scale(failures[rows].tolist(), data.expression.index[rows], groups[rows])
    for code in np.unique(groups):  # what most of a class has in common is not a failure
        is_failed = (failures != "") & (failures != SCALE_OUTLIER)
        if is_failed[groups == code].mean() > 1 / 2 and not is_failed.all():
            failures[is_failed & (groups == code)] = ""
    recorded = {(r.fact, r.value) for r in data.resolutions}
    unique = dict.fromkeys(r for r in resolutions if (r.fact, r.value) not in recorded)
    return Screening(tuple(scales), tuple(qc), failures, tuple(unique))


def _resolve_scale(X: Floats, data: Dataset, rows: Bools, names: list[str]) -> Resolution:
    """Use the scale that a normalizer in ``names`` or else ``data`` gives; failing both, ``X``."""
    if declared := next((name for name in names if name in SCALES), None):
        return Resolution("scale", declared, "declared", "normalize")
    by_cohort = data.samples["scale"][rows].dropna() if "scale" in data.samples else ()
    for stated in (data.scale, *(by_cohort if data.cohorts is not None else ())):
        if stated in SCALES:
            return Resolution("scale", str(stated), "stated", "scale")
    scale = select_scale(X, names[0], SCALE_SETTINGS)
    if scale == "log" and names[0] in ("auto", "panel"):
        _check_not_delta_ct(X, data.expression.columns)
    evidence = f"the values are {SCALES[scale]}"
    if scale == "log" and X.shape[1] <= MAX_ASSAY_COUNT:
        evidence += ", in which higher means more expression (unlike in delta Ct values)"
    return Resolution("scale", scale, "verified", "scale", evidence)


def _check_not_delta_ct(X: Floats, ids: pd.Index) -> None:
    """Reject a qPCR-sized panel whose reference genes were subtracted: its sign is ambiguous."""
    if X.shape[1] > MAX_ASSAY_COUNT:
        return
    is_reference = np.asarray(ids.astype(str).str.fullmatch(QPCR_REFERENCE_PATTERN), dtype=bool)
    if not is_reference.any():
        return
    references = X[:, is_reference]
    with_mean = np.column_stack([references, references.mean(axis=1)])
    if (np.fmax.reduce(np.abs(with_mean)) <= CT_RESOLUTION).any():
        names = format_list(ids[is_reference])
        raise build_ambiguity_error(
            f"values relative to {names} could be delta Ct values", SCALE_SETTINGS
        )
