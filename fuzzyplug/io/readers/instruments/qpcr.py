"""Assemble the wells of one or more qPCR plates into a matrix of mean Ct values."""

from collections.abc import Iterator
from itertools import combinations

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools
from fuzzyplug.errors import DataError, argument
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.matrix import measures
from fuzzyplug.io.matrix.controls import match_rows
from fuzzyplug.io.matrix.long_format import LongColumns, find_long_columns
from fuzzyplug.io.matrix.pivot import pivot_table
from fuzzyplug.io.parsing.cells import join_cells
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.vocabulary import NamePattern, normalize_name
from fuzzyplug.io.readers.directory.sample_names import get_stem
from fuzzyplug.io.readers.error_context import prefix_errors
from fuzzyplug.io.readers.instruments import biomark
from fuzzyplug.io.readers.instruments.export import (
    Export,
    Format,
    find_column,
    record_exclusion,
    record_housekeeping,
    record_scale,
)
from fuzzyplug.io.readers.instruments.wells import CT, SAMPLE, TARGET, find_signature, parse_plate

# Each rule is the names of some columns, and a regular expression for the cells that it marks.
type _Rule = tuple[NamePattern, str]

_CONTROL_RULES: list[_Rule] = [
    (
        NamePattern("task|content|(sample|assay)?type"),
        r"(ntc|nrt|nac|nrc|std|standard|blank|(blocked.)?ipc|non? .*control"
        r"|(neg|pos)[a-z]*[\W_]?(ctrl|control))\b.*",
    ),
    (SAMPLE[0] | SAMPLE[1] | SAMPLE[2], "ntc|no template control"),
]
_OMIT_RULES: list[_Rule] = [
    (NamePattern("omit(ted)?|excluded?|throughholeoutlier"), "true|1|yes|checked"),
    (NamePattern("include"), "false|0"),
]
_FAILED_RULES: list[_Rule] = [(NamePattern("ctcall"), "fail")]
_REFERENCE_RULES: list[_Rule] = [
    (NamePattern("task|(assay)?assaytype|targettype"), "endogenous control|endo|ref(erence)?")
]
# Two exports of one run agree to the two decimals that every instrument writes.
_CT_ROUNDING = 0.01


def _read_plates(exports: list[Export], hints: Hints) -> Content:
    wells, references, skipped_names = _concatenate_plates(exports)
    header = list(wells.columns)
    columns = _select_columns(wells, hints)
    sample, target, measure = header[columns.sample[0]], header[columns.gene], header[columns.value]
    is_control = _match_rules(wells, _CONTROL_RULES, hints)
    is_omitted = _match_rules(wells, _OMIT_RULES, hints) & ~is_control
    is_failed = _match_rules(wells, _FAILED_RULES, hints) & ~is_control & ~is_omitted
    references += wells[target][_match_rules(wells, _REFERENCE_RULES, hints)].tolist()
    if is_ct := measure in CT[0] | CT[1]:
        # A Ct is below 1,000, so its comma is a decimal mark.
        wells[measure] = wells[measure].mask(is_failed, "").str.replace(",", ".")
    controls = [name for name in wells[sample][is_control] if name]
    wells = wells[~is_control & ~is_omitted]
    if not ((wells[sample] != "") & (wells[target] != "")).any():
        raise DataError(
            f"none of its wells, other than controls, has both a {sample!r} and a {target!r}. "
            f"Name them in the plate setup and export it again, or pass {argument('long')}."
        )
    if not hints.long:
        _check_distinct_plates(wells, sample, target, measure)
    if is_ct and not measures.is_ct(measure):
        header[columns.value] = "Ct"
    lines = zip(wells.index, map(join_cells, wells.to_numpy().tolist()), strict=True)
    table = Table(header, lines, "\t" if is_ct else exports[0].separator)
    content = pivot_table(table, columns, hints)
    if "file" not in hints.metadata_columns:  # otherwise it could become the default label
        content.samples = content.samples.drop(columns="file", errors="ignore")
    if len(exports) > 1:
        content.notes.insert(0, f"Joined {len(exports) - len(skipped_names):,} exports by sample.")
    if is_omitted.any():
        content.notes.append(f"Excluded {is_omitted.sum():,} well(s) marked as omitted.")
    if is_failed.any():
        content.notes.append(f"Read {is_failed.sum():,} well(s) with the call 'Fail' as missing.")
    record_scale(content, content.scale, measure)
    record_exclusion(content, "file", skipped_names, "no Ct values")
    controls = [name for name in controls if name not in content.expression.index]
    record_exclusion(content, "control sample", controls, "standards and no-template controls")
    record_housekeeping(content, references, "the endogenous controls of the run")
    return content


def _concatenate_plates(exports: list[Export]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Return all wells with a column "file", the reference genes, and the skipped files."""
    frames: list[pd.DataFrame] = []
    references, skipped_names = [], []
    stems = [get_stem(export.name).removesuffix(".xlsx") for export in exports]
    names = stems if len(set(stems)) == len(stems) else [export.name for export in exports]
    for export, name in zip(exports, names, strict=True):
        with prefix_errors(export.name if len(exports) > 1 else None):
            rows = export.iter_rows()
            plate = parse_plate(
                biomark.merge_header_rows(rows) if export.format is BIOMARK else rows
            )
            # A run can be exported as one file per table, such as its amplification data.
            if plate.wells is None and (plate.has_sections or len(exports) == 1):
                raise _build_no_results_error()
        if plate.wells is None:
            skipped_names.append(export.name)
            continue
        frames.append(plate.wells if "file" in plate.wells else plate.wells.assign(file=name))
        references += plate.reference_genes
    if not frames:
        raise _build_no_results_error()
    return pd.concat(list(_unify_names(frames))).fillna(""), references, skipped_names


def _build_no_results_error() -> DataError:
    return DataError(
        "it is a qPCR export with no table of wells, samples and Ct values. Export the Results "
        "of a gene expression run; genotyping, melt curve and amplification data are not supported."
    )


def _unify_names(frames: list[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Give the sample, target and Ct columns the first plate's names, which vary by software."""
    first_names: dict[int, str] = {}
    for frame in frames:
        header = list(frame.columns)
        for role, patterns in enumerate((SAMPLE, TARGET, CT)):
            index = find_column(header, *patterns)
            if index is not None and first_names.setdefault(role, header[index]) not in header:
                header[index] = first_names[role]
        yield frame.set_axis(header, axis=1)


def _select_columns(wells: pd.DataFrame, hints: Hints) -> LongColumns:
    header = list(wells.columns)
    sample, target, value = (find_column(header, *names) for names in (SAMPLE, TARGET, CT))
    assert sample is not None and value is not None
    if not hints.long and (target is None or not wells[header[target]].any()):
        option = argument("long", f"{header[sample]},file,{header[value]}")
        raise DataError(
            "it has a row for each well, but names no target genes. If each file is one gene, "
            f"pass {option}; otherwise name the targets in the plate setup and export it again."
        )
    if hints.long or hints.columns:
        names = hints.long or (header[sample], header[target or 0], ",".join(hints.columns))
        declared = find_long_columns(Table(header, iter(())), attrs.evolve(hints, long=names))
        assert declared
        return declared
    assert target is not None
    return LongColumns((sample,), target, value)


def _match_rules(wells: pd.DataFrame, rules: list[_Rule], hints: Hints) -> Bools:
    wells = wells[[name for name in wells if normalize_name(name) not in hints.metadata_columns]]
    masks = [match_rows(wells, names, f"({pattern})$") for names, pattern in rules]
    return np.asarray(np.any(masks, axis=0))


def _check_distinct_plates(wells: pd.DataFrame, sample: str, target: str, measure: str) -> None:
    """Reject two plates with the same samples and targets: they may reuse names such as S1."""
    wells = wells[(wells[sample] != "") & (wells[target] != "")]
    values = pd.to_numeric(wells[measure], errors="coerce")
    plates = [
        (name, plate["value"].groupby([plate["sample"], plate["target"]]).mean())
        for name, plate in pd.DataFrame(
            {"sample": wells[sample].array, "target": wells[target].array, "value": values.array}
        ).groupby(wells["file"].to_numpy())
    ]
    for (first_name, first), (second_name, second) in combinations(plates, 2):
        if first.index.equals(second.index) and ((first - second).abs() > _CT_ROUNDING).any():
            raise DataError(
                f"the plates {first_name} and {second_name} have the same sample names and "
                "targets. If they hold different samples, pass "
                f"{argument('long', f'file+{sample},{target},{measure}')}; to average them as "
                f"replicates, pass {argument('long', f'{sample},{target},{measure}')}."
            )


BIOMARK = Format("Fluidigm Biomark", "biomark", biomark.find_signature, _read_plates, True)
WELLS = Format("qPCR wells", "quantstudio", find_signature, _read_plates, True)
