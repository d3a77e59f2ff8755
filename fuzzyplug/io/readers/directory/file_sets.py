"""Group the files of a directory by tool and output type, and select the per-sample group."""

import re
from collections import Counter, defaultdict
from os.path import commonprefix
from pathlib import PurePosixPath

import attrs

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.readers.directory.archive import Member
from fuzzyplug.io.readers.directory.layouts import Layout
from fuzzyplug.io.readers.directory.sample_names import get_stem, get_suffix
from fuzzyplug.io.readers.instruments.export import Export
from fuzzyplug.io.readers.instruments.formats import FORMATS

# File name keywords that distinguish the output types of one sample.
_OUTPUT_KEYWORD = re.compile(
    r"(?<![a-z])(count|gene|isoform|transcript|exon|[fr]pkm|uq|tpm|cpm)s?(?![a-z])", re.IGNORECASE
)
_GENERIC_SUFFIXES = {suffix + gz for suffix in ("", ".txt", ".tsv", ".csv") for gz in ("", ".gz")}


@attrs.frozen
class CandidateFile:
    member: Member
    layout: Layout | None
    is_text: bool
    export: Export | None = None  # set for an instrument's format, in which case layout is None

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def keywords(self) -> frozenset[str]:
        return frozenset(_OUTPUT_KEYWORD.findall(PurePosixPath(self.name).name.casefold()))


def select_sample_files(files: list[CandidateFile]) -> list[CandidateFile]:
    """Return the group of per-sample files, or an empty list if there is none."""
    files_by_signature: dict[object, list[CandidateFile]] = defaultdict(list)
    sheet_names = _find_sample_sheets(files)
    for file in files:
        if file.layout and file.name not in sheet_names:
            files_by_signature[file.layout.signature].append(file)
    groups = [group for similar in files_by_signature.values() for group in _group_outputs(similar)]
    # A single file counts as a sample only if its format identifies the tool.
    groups = [
        group for group in groups if len(group) > 1 or _get_tool(group) not in (None, "HTSeq")
    ]
    groups = [group for group in groups if _get_tool(group)] or groups
    if not groups:
        return []
    best = max(groups, key=lambda group: (len(group), *_get_priority(group)))
    if conflicts := [g for g in groups if g is not best and not _is_secondary_output(g, best)]:
        raise _build_conflict_error([best, *conflicts])
    _check_corrupt_files(best, files)
    return best


def select_exports(files: list[CandidateFile]) -> list[CandidateFile]:
    """Return the files of one instrument format, or an empty list if there are none."""
    groups = [[f for f in files if f.export and f.export.format is item] for item in FORMATS]
    if not (recognized := [pair for pair in zip(FORMATS, groups, strict=True) if pair[1]]):
        return []
    (file_format, best), others = recognized[0], [file for file in files if file.layout]
    conflicts = [group for item, group in recognized if item.reader != file_format.reader]
    conflicts += [[file for file in others if file.layout and file.layout.is_tool_output]]
    if len(best) == 1:
        # One export beside a matrix may be a validation assay, and not the study's data.
        conflicts += [[file for file in others if file.layout and file.layout.is_mostly_numeric]]
    elif not file_format.is_multi_file:
        best, conflicts = best[:1], [best[1:]]
    if any(conflicts):
        raise _build_conflict_error([best, *filter(None, conflicts)])
    _check_corrupt_files(best, files)
    return best


def _build_conflict_error(groups: list[list[CandidateFile]]) -> DataError:
    summaries = [f"{len(group):,} like {group[0].name}" for group in groups]
    return DataError(
        f"it has files of several types ({format_list(summaries)}). Select the files to read, "
        f"as in {argument('layer', _build_glob(groups[0]))}, or move them to a separate directory."
    )


def _check_corrupt_files(selected: list[CandidateFile], files: list[CandidateFile]) -> None:
    """A file with the samples' suffix but no values is a corrupt sample, not an unrelated file."""
    suffixes = {get_suffix(file.name) for file in selected} - _GENERIC_SUFFIXES
    unreadable = [file.name for file in files if not (file.layout or file.export)]
    if corrupt_names := [name for name in unreadable if get_suffix(name) in suffixes]:
        raise DataError(
            f"{format_list(corrupt_names)}: empty or damaged, unlike {selected[0].name}. "
            "Regenerate or remove each such file."
        )


def _find_sample_sheets(files: list[CandidateFile]) -> set[str]:
    """Return the files whose row ids name other files, such as tables of labels or read depths."""
    path_parts = {part for f in files for part in (get_stem(f.name), *PurePosixPath(f.name).parts)}
    keys = {f.name: (f.layout.signature, tuple(f.layout.first_ids)) for f in files if f.layout}
    # Files with identical row ids are samples, even if samples and genes are numbered alike.
    key_counts = Counter(keys.values())
    return {
        name
        for name, (signature, ids) in keys.items()
        if key_counts[signature, ids] == 1 and 2 * len(path_parts.intersection(ids)) > len(ids)
    }


def _group_outputs(files: list[CandidateFile]) -> list[list[CandidateFile]]:
    """Separate ``a.counts`` from ``a.fpkm``, and ``quant.sf`` from ``quant.genes.sf``."""
    groups: dict[frozenset[str], list[CandidateFile]] = defaultdict(list)
    for file in files:
        groups[file.keywords].append(file)
    # a.txt and b.counts.txt are inconsistently named samples, not two output types.
    stripped_names = {re.sub(r"[\W_]", "", _OUTPUT_KEYWORD.sub("", file.name)) for file in files}
    if len(groups) == 2 and frozenset() in groups and len(stripped_names) == len(files):
        return [files]
    return list(groups.values())


def _get_tool(group: list[CandidateFile]) -> str | None:
    return group[0].layout.tool if group[0].layout else None


def _get_priority(group: list[CandidateFile]) -> tuple[bool, bool]:
    """Return a sort key that prefers genes to transcripts, then counts to derived measures."""
    return "gene" in group[0].keywords, "count" in group[0].keywords


def _is_secondary_output(group: list[CandidateFile], best: list[CandidateFile]) -> bool:
    """Return whether ``group`` has the tool and sample count of ``best``, at a lower priority."""
    is_same_run = len(group) == len(best) and _get_tool(group) == _get_tool(best)
    return is_same_run and _get_priority(group) < _get_priority(best)


def _build_glob(files: list[CandidateFile]) -> str:
    """Return a glob pattern from the common prefix and suffix of the file names."""
    names = [PurePosixPath(file.name).name for file in files]
    if len(set(names)) == 1:
        return names[0]
    prefix = commonprefix([file.name for file in files])  # noqa: RUF071
    suffix = commonprefix([f.name.removeprefix(prefix)[::-1] for f in files])[::-1]  # noqa: RUF071
    return f"{prefix}*{suffix}"
