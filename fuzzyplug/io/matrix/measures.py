"""Measure names (counts, TPM, Ct), and the scale and non-detect codes that each implies."""

import re

import numpy as np

from fuzzyplug.arrays import Floats
from fuzzyplug.data.annotation_columns import get_integer_mask
from fuzzyplug.io.parsing.vocabulary import NamePattern

_PREFIX = r"(log\d*)?(norm(ali[sz]ed)?|scaled)?"
_CT = NamePattern(r"c[tqp\u0442](values?|drn?)?|crt")
_MEAN_CT = NamePattern(r"(mean|avg|average)c[tqp]|c[tqp]mean")
_COUNTS = NamePattern(r"(raw|read|expected|est)?counts?|(num)?reads")
_NPX = NamePattern(r"npx")
# Mass spectrometry measures, in which 0 means that the protein was not detected.
_LABEL_FREE = NamePattern(rf"{_PREFIX}(pg)?(max)?lfq(intensity)?")
_PROTEIN = NamePattern(rf"{_PREFIX}(intensity|ibaq|pgquantity|reporterintensity(corrected)?)")
_OTHERS = NamePattern(
    rf"""{_PREFIX}(counts?|tpm|cpm|fpkm|rpkm|rpm|(avg)?signal|abundances?|expr(ession)?|values?)
    (normali[sz]ed)? | readspermillion.* | scaledestimate | normali[sz]ed"""
)
# In order of preference. "CT" also names control samples, so it is a measure only in a long table.
LONG = (_CT, _MEAN_CT, _LABEL_FREE, _NPX, _COUNTS, _PROTEIN, _OTHERS)
ANY = _LABEL_FREE | _NPX | _COUNTS | _PROTEIN | _OTHERS
# Bounds on the largest value of an intensity matrix, raw and log-transformed.
_MIN_RAW_PEAK, _MIN_LOG_PEAK, _MAX_LOG_PEAK = 1000, 15, 45
# For no amplification, a qPCR instrument writes text, one of these codes, or the run's cycle count.
_NON_DETECT_CTS = (-1, 0, 999, 40, 45, 50)
# Like Ct, delta Ct falls as expression rises. 0 and -1 are ordinary values, and 2^-dCt is linear.
DELTA_CT = re.compile(
    r"(?i)^(?!.*2\W*\^)(.*?[ _.(])??(?P<minus>-|(neg|minus)[ _.]?)?"
    r"((?-i:d|DD)|\u0394|\u2206|delta[ _.]?){1,2}c[tq](?![a-z])"
)


def is_ct(name: str) -> bool:
    matches = name.rpartition(".")[2] in _CT or name in _CT or name in _MEAN_CT
    return matches and name != "CP"  # the gene for ceruloplasmin


def rank_measure(name: str) -> int:
    return next(rank for rank, pattern in enumerate(LONG) if name in pattern)


def interpret_measure(values: Floats, measure: str, notes: list[str]) -> tuple[Floats, str | None]:
    """Return ``values`` with non-detect codes as NaN, and the scale that ``measure`` implies.

    Transformed tables often keep their column names, so the values must agree with the name.
    """
    if not values.size:
        return values, None
    if is_ct(measure):
        return _mask_non_detects(values, _NON_DETECT_CTS, notes), "ct"
    if match := DELTA_CT.search(measure):
        return values, "log" if match["minus"] else "ct"
    if measure in _LABEL_FREE | _PROTEIN:
        peak = np.fmax.reduce(values, axis=None)
        is_log = _MIN_LOG_PEAK < peak < _MAX_LOG_PEAK
        scale = "intensity" if peak > _MIN_RAW_PEAK else "log" if is_log else None
        return _mask_non_detects(values, (0,), notes), scale
    if measure in _COUNTS and get_integer_mask(values).all() and not (values < 0).any():
        return values, "counts"
    return values, "log" if measure in _NPX else None


def _mask_non_detects(values: Floats, codes: tuple[float, ...], notes: list[str]) -> Floats:
    mask = np.isin(values, codes)
    if not mask.any():
        return values
    listing = " or ".join(f"{code:g}" for code in np.unique(values[mask]))
    notes.append(f"Read {mask.sum():,} value(s) of {listing} as not detected (missing).")
    return np.where(mask, np.nan, values)
