"""Find the columns of an expression matrix that are sample metadata, not genes."""

import re
from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.genes.normalization import is_unnamed, normalize_gene_id, split_composite_id
from fuzzyplug.data.genes.table import load_human_genes
from fuzzyplug.data.scale import subsample_indices

# `read` records this fact after it has examined the gene ids, so a study does not repeat that.
GENES_FACT = "genes"

_BLOCK_ROW_COUNT = 8  # rows that fit in the CPU cache
_MAX_SCREENING_SAMPLE_COUNT = 64  # all columns are screened on these; candidates, on all samples
_MAX_RARE_FRACTION = 1 / 3  # an id feature is atypical below this frequency
_MIN_TEMPLATE_FRACTION = 0.05  # an id template such as g0 is typical from this frequency
_MAX_EXCEPTION_FRACTION = 0.02  # a property of more columns than this is normal for the data
_MAX_LEVEL_COUNT = 5  # of a categorical code such as stage or grade
_MAX_RANGE_RATIO = 3  # relative to the widest range of a reference column
_MIN_VALUE_COUNT = 6  # with fewer, any value type can occur by chance
# With fewer samples, one of 60,000 low counts or rounded values may match the label by chance.
_MIN_SAMPLE_COUNT = {"counts": 24, "decimals": 8}
MAGNITUDE_REASON = "its values differ in magnitude"

_NUMBER = re.compile(r"\d+")
_ACCESSION = re.compile(r"^ENS[A-Z]*\d{6}|[-_](at|st)$|^(ILMN|A_\d\d)_|^\d+$")
_JOINED_WORDS = re.compile(r"[A-Za-z]{2}[_ .][A-Za-z]{2}")
_ID_FEATURES = [_JOINED_WORDS, *map(re.compile, (r"^[a-z]", r"[a-z]{3}", r"^\D*$"))]
# U6, EBER1 and IFN-gamma have the form of a symbol, and WBC and NormScale_20 do not.
_SYMBOL_FORM = re.compile(r"(?!.*[a-z]{4}).*\d|[^\W_]+[-.@][^\W_]*$|[A-Z]+_[A-Z]+$")
_GENE_LIKE = re.compile(
    r"(?<![a-z])gene(?!tic|ral)|marker|probe|protein|signal|feature|[\dA-Z]orf|rna|^sno|mir-?\d"
    r"|let-?7|^affx|^ercc|^metazoa|[-_](at|st)$|(?<!\d[_.])\d{3}|fp$|tomato|cherry|^mt[-_.]"
    r"|^(up|down)$",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*")
_CLINICAL = re.compile(
    r"(age|sex|gender|bmi|stage|grade|batch|class|label|group|outcome|response|status|subtype"
    r"|patient|subject|sample|donor|survival|death|day|month|year|time|event|score|purity|ploidy"
    r"|followup|tmb|size|weight|height|smoker|smoking|diagnosis|treatment|qc|os|pfs|dfs|rfs"
    r"|level|pct|percent|percentage|fraction|dose|duration|rin|dv200|pmi|ecog|gleason"
    r"|[wr]bc|hgb|plt)s?"
)
_CLINICAL_HOMONYMS = ("eGFR",)  # kidney function, which differs from a symbol only in case


def get_integer_mask(X: Floats) -> Bools:
    """Return which columns of ``X`` contain only integers, ignoring NaN."""
    is_integer = ~(np.floor(X[:2]) < X[:2]).any(axis=0)  # this settles most columns of decimals
    for start in range(2, len(X), _BLOCK_ROW_COUNT) if is_integer.any() else ():
        block = X[start : start + _BLOCK_ROW_COUNT]
        is_integer &= ~(np.floor(block) < block).any(axis=0)
    return np.asarray(is_integer)


def get_variable_mask(X: Floats) -> Bools:
    """Return which columns of ``X`` contain more than one value, ignoring NaN."""
    low, high = _compute_bounds(X)
    return low < high


def _compute_bounds(X: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)


def find_annotation_columns(data: Dataset, axis: str | None = None) -> dict[Hashable, str]:
    """Map each column of ``data.expression`` that is not a gene to the reason.

    The evidence is an id that is not a gene's among ids that are, an atypical id with atypical
    values, categorical codes, or a copy of the outcome. Association with the outcome is not used,
    so strong markers are retained. ``axis`` is the axis of the samples in the file, if any.
    With "columns" each row is stated to be a gene, and an id counts only if it is a clinical term.
    """
    X, ids = data.expression.to_numpy(), data.expression.columns
    codes = data.labels if data.event is None else data.event
    # This comes first, so that its subsample is freed before the next one is taken.
    label_copies = {} if codes is None else _find_label_copies(X, pd.factorize(codes)[0])
    rows = subsample_indices(len(X), _MAX_SCREENING_SAMPLE_COUNT)
    subsample = _take_rows(X, rows)
    reasons = _find_code_columns(X, subsample)
    if ids.dtype.kind == "O" and all(
        resolution.fact != GENES_FACT for resolution in data.resolutions
    ):
        reasons |= _find_non_gene_ids(list(map(str, ids.tolist())), subsample, axis)
    reasons |= label_copies
    for outcome in (data.time, data.target):
        if outcome is not None and outcome.iloc[rows].nunique() >= _MIN_VALUE_COUNT:
            expected = outcome.to_numpy()[rows, None]
            is_copy = ((subsample == expected) | np.isnan(expected)).all(axis=0)
            reasons |= dict.fromkeys(
                np.flatnonzero(is_copy).tolist(), "it is a copy of the outcome"
            )
    return {} if len(reasons) == len(ids) else {ids[i]: reasons[i] for i in sorted(reasons)}


def _take_rows(X: Floats, rows: Ints) -> Floats:
    """Return ``X[rows]`` for sorted ``rows``, without a copy if they are all."""
    if len(rows) == len(X):
        return X
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X[rows]


def _find_non_gene_ids(ids: list[str], X: Floats, axis: str | None) -> dict[int, str]:
    has_stated_genes = axis == "columns"
    subset = sorted(ids)[:: len(ids) // 1000 + 1]

    def is_common(predicate: Callable[[str], object], fraction: float = _MAX_RARE_FRACTION) -> bool:
        return sum(bool(predicate(name)) for name in subset) > fraction * len(subset)

    counts = Counter(_NUMBER.sub("0", name) for name in subset)
    min_count = max(3, _MIN_TEMPLATE_FRACTION * len(subset))
    is_numbered = max(counts.values()) > (1 - _MAX_RARE_FRACTION) * len(subset)
    rare_features = [feature for feature in _ID_FEATURES if not is_common(feature.search)]
    unusual = {
        index: name
        for index, name in enumerate(ids)
        if not (has_stated_genes and name[-3:].isdigit())  # fast path for accessions
        if counts[_NUMBER.sub("0", name)] < min_count
        if (not has_stated_genes or _is_clinical(name)) and not _GENE_LIKE.search(name)
        if not is_unnamed(name)
    }
    if not unusual:
        return {}
    # The gene table lacks some retired symbols. If these ids show that, one in capitals may be one.
    is_incomplete = axis != "rows" and is_common(
        lambda name: _SYMBOL_FORM.match(name) and not _is_gene(name), 0
    )
    has_gene_ids = is_common(_is_gene, 0.5)
    is_title_case = is_common(lambda name: name[:2].istitle() and name[:2].isalpha(), 0.5)
    reasons, candidates = {}, np.zeros(len(ids), dtype=bool)
    for index, name in unusual.items():
        is_symbol = normalize_gene_id(name) in load_human_genes().symbols
        if is_symbol and name not in _CLINICAL_HOMONYMS:
            continue
        is_atypical = is_numbered or any(feature.search(name) for feature in rare_features)
        if is_title_case:
            may_be_gene = bool(_SYMBOL_FORM.match(name)) or name == name.capitalize()
        else:  # HbA1c has a digit, but not the case of the symbols
            may_be_gene = bool(_SYMBOL_FORM.match(name)) and not name[1:2].islower()
        if _is_clinical(name) and (is_atypical or has_gene_ids):
            reasons[index] = "its id is a clinical term, unlike the gene ids"
        elif has_stated_genes:
            continue
        elif (
            not may_be_gene
            and not _is_gene(name)
            and (
                (has_gene_ids and not (is_incomplete and name.isupper()))
                or (is_numbered and _JOINED_WORDS.search(name))
            )
        ):
            reasons[index] = "its id is not a gene's, unlike the other ids"
        else:
            candidates[index] = is_atypical
    is_reference = ~candidates & ~np.isin(np.arange(len(ids)), list(reasons))
    for index, difference in describe_differences(X, candidates, is_reference).items():
        # Genes differ in abundance, so magnitude alone does not exclude a plausible gene id.
        is_plausible = not is_numbered or _SYMBOL_FORM.match(ids[index])
        if difference and not (difference == MAGNITUDE_REASON and is_plausible):
            reasons[index] = f"its id is unlike the gene ids, and {difference}"
    return reasons


def _is_clinical(name: str) -> bool:
    words = map(str.lower, _WORD.findall(name))
    return name in _CLINICAL_HOMONYMS or any(map(_CLINICAL.fullmatch, words))


def _is_gene(name: str) -> bool:
    if _ACCESSION.search(name):
        return True
    genes, keys = load_human_genes(), (normalize_gene_id(name), *split_composite_id(name))
    return any(key in genes.symbols or key in genes.entrez_by_alias for key in keys)


def _find_code_columns(X: Floats, subsample: Floats) -> dict[int, str]:
    """Find categorical codes and sample numbers among genes with non-integer values."""
    candidates, min_count = get_integer_mask(subsample), _MIN_SAMPLE_COUNT["decimals"]
    if len(X) < min_count or candidates.all():
        return {}
    if not _is_rare(candidates := candidates & get_variable_mask(subsample)):
        return {}
    min_minority_count = max(_MAX_RARE_FRACTION * len(X), min_count)
    reasons = {}
    for index in np.flatnonzero(candidates).tolist():
        levels, counts = np.unique(X[~np.isnan(X[:, index]), index], return_counts=True)
        if len(levels) == len(X) and (np.diff(levels) == 1).all():
            reasons[index] = "it numbers the samples"
        # A rarely detected gene also has few levels, but one of them predominates.
        elif len(levels) <= _MAX_LEVEL_COUNT and counts.sum() - counts.max() >= min_minority_count:
            reasons[index] = f"it has {len(levels)} integer codes, and the genes have decimals"
    return reasons


def _find_label_copies(X: Floats, y: Ints) -> dict[int, str]:
    """Find the columns that have one integer value per class. ``y`` is -1 for no label."""
    rows = np.flatnonzero(y >= 0)
    subset = rows[subsample_indices(len(rows), _MAX_SCREENING_SAMPLE_COUNT)]
    minority_count = len(rows) - np.bincount(y[rows], minlength=1).max()
    subsample = _take_rows(X, subset)
    min_count = _MIN_SAMPLE_COUNT["counts" if _is_count_matrix(subsample) else "decimals"]
    if len(rows) - y.max(initial=0) <= min_count - 2 or 4 * minority_count < min_count:
        return {}
    is_copy = _is_constant_per_class(subsample, y[subset])
    candidates = np.flatnonzero(is_copy)
    values = X[np.ix_(rows, candidates)]
    is_code = get_variable_mask(values) & get_integer_mask(values)
    is_code &= (~np.isnan(values)).sum(axis=0) >= min_count
    is_copy[candidates] = is_code & _is_constant_per_class(values, y[rows])
    indices = np.flatnonzero(is_copy).tolist() if _is_rare(is_copy) else []
    return dict.fromkeys(indices, "it is a copy of the label")


def _is_constant_per_class(X: Floats, y: Ints) -> Bools:
    return np.asarray(~np.any([get_variable_mask(X[y == code]) for code in np.unique(y)], axis=0))


def _is_count_matrix(X: Floats) -> bool:
    return bool(2 * get_integer_mask(X).sum() > X.shape[1])


def _is_rare(mask: Bools) -> bool:
    max_count = max(_MAX_EXCEPTION_FRACTION * len(mask), min(3, _MAX_RARE_FRACTION * len(mask)))
    return bool(mask.sum() <= max_count)


def describe_differences(X: Floats, candidates: Bools, reference: Bools) -> dict[int, str]:
    """Map each candidate's index to how its values differ from the reference's, or to ``""``."""
    indices = np.flatnonzero(candidates).tolist()
    if not indices or len(X) < _MIN_VALUE_COUNT:
        return dict.fromkeys(indices, "")
    X = np.where(np.isfinite(X), X, np.nan)
    if not (reference := reference & get_variable_mask(X)).any():
        return dict.fromkeys(indices, "")
    low, high = _compute_bounds(X)
    # 0 may mean "not detected" and lie far below all measured values.
    nonzero_low, nonzero_high = _compute_bounds(np.where(X == 0, np.nan, X))
    is_integer = get_integer_mask(X)
    masks = {
        "only its values are integers": is_integer,
        "only its values have decimals": ~is_integer,
        "only its values lie between 0 and 1": (low >= 0) & (high <= 1),
    }
    masks = {
        reason: mask
        for reason, mask in masks.items()
        if mask[reference].mean() <= _MAX_EXCEPTION_FRACTION
    }
    is_negative = 5 * (X < 0).sum(axis=0) > len(X)  # in a fifth of the rows, not in one outlier
    masks["only its values are negative"] = is_negative & (low[reference].min() >= 0)
    is_disjoint = (low > high[reference].max()) | (high < low[reference].min())
    is_wide = nonzero_high - nonzero_low > _MAX_RANGE_RATIO * (high - low)[reference].max()
    masks[MAGNITUDE_REASON] = is_disjoint | is_wide
    # A nearly constant column, such as an undetected gene, does not reveal its value type.
    is_informative = 5 * (low < X).sum(axis=0) >= len(X)
    return {
        i: next((reason for reason, mask in masks.items() if mask[i] and is_informative[i]), "")
        for i in indices
    }
