"""Reader for a directory, tar or zip that contains either per-sample files or a single table."""

import io
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content, Hints
from fuzzyplug.io.dispatch import read_source
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.cells import find_separator, parse_rows, skip_leading_comments
from fuzzyplug.io.parsing.table import Table
from fuzzyplug.io.parsing.text import Line, peek_lines, read_stream_lines, translate_read_errors
from fuzzyplug.io.readers import mtx
from fuzzyplug.io.readers.directory import sample_file
from fuzzyplug.io.readers.directory.archive import Member, MemberSource, is_archive, open_members
from fuzzyplug.io.readers.directory.file_sets import (
    CandidateFile,
    select_exports,
    select_sample_files,
)
from fuzzyplug.io.readers.directory.layouts import detect_layout
from fuzzyplug.io.readers.error_context import prefix_errors
from fuzzyplug.io.readers.instruments import formats
from fuzzyplug.io.source import Source, is_workbook
from fuzzyplug.registry import default_registry

# Hidden files, macOS zip metadata, and the documentation, logs and raw data stored with results.
_IGNORED_FILE = re.compile(
    r"(^|/)(\.[^/]|__MACOSX/|(readme|licen[sc]e|manifest|md5sums?)[^/]*$|Log\.[^/]*out$)"
    r"|\.(log|summary|json|md|html|md5|parcel|bam|bai|cram|fastq|fq|cel|idat|h5|pdf|png)(\.gz)?$",
    re.IGNORECASE,
)
# Quotes, CRLF line endings, UTF-16 and blank rows indicate a file that was saved by an editor.
_EDIT_MARKERS = (b'"', b"\r", b"\0", b"\n\t", b"\n ")
_HEAD_BYTES = 1 << 16


def claims(source: Source) -> bool:
    if source.path.is_dir():
        with translate_read_errors():
            return any(source.path.iterdir())
    return is_archive(source) and not is_workbook(source.path)


def read(source: Source) -> Content | Table:
    hints = source.hints
    with open_members(source.path) as members:
        files = [_inspect_member(m, source.path) for m in _filter_members(members, hints.layer)]
        selected = select_exports(files) if source.for_values else []
        exports = sorted((file.export for file in selected if file.export), key=lambda e: e.name)
        if source.for_values and not hints.long and not exports:
            selected = select_sample_files(files)
        if not selected and any(re.search(r"\.mtx(\.gz)?$", member.name) for member in members):
            mtx.read(source)
        selected = selected or [_select_table(files, members, source.for_values)]
        selected_members = {file.member for file in selected}
        notes = []
        if skipped := [member.name for member in members if member not in selected_members]:
            notes.append(f"Skipped {len(skipped):,} other file(s): {format_list(skipped)}.")
        if exports:
            with prefix_errors(exports[0].name if len(exports) == 1 else None):
                content = formats.read_exports(exports, hints)
            content.notes += notes
            return content
        if len(selected) > 1:
            return sample_file.merge_samples(_read_samples(selected, hints), hints, notes)
    member_source = MemberSource(source, selected[0].name)
    member_source.notes += [f"Read {selected[0].name}.", *notes]
    with prefix_errors(selected[0].name):
        return read_source(member_source, default_registry())


def has_sample_files(directory: Path) -> bool:
    """Return whether ``directory`` has per-sample files, including invalid ones."""
    try:
        with open_members(directory) as members:
            files = [_inspect_member(m, directory) for m in _filter_members(members, None)]
            return bool(select_exports(files) or select_sample_files(files))
    except DataError:
        return True


def _filter_members(members: list[Member], pattern: str | None) -> list[Member]:
    if pattern is None:
        # gunzip -k leaves a compressed duplicate of each file.
        duplicates = {f"{member.name}.gz" for member in members}
        return [m for m in members if not (_IGNORED_FILE.search(m.name) or m.name in duplicates)]
    matches = [m for m in members if pattern == m.name or fnmatchcase(f"/{m.name}", f"*/{pattern}")]
    if not matches:
        raise DataError(
            f"none of its files ({format_list(member.name for member in members)}) matches "
            f"{argument('layer', pattern)}. Pass a file name or a glob pattern."
        )
    return [member for member in matches if not _IGNORED_FILE.search(member.name)] or matches


def _parse_rows(lines: Iterator[Line]) -> Iterator[Line]:
    head, lines = peek_lines(skip_leading_comments(lines), 20)
    return parse_rows(lines, find_separator(head))


def _inspect_member(member: Member, container: Path) -> CandidateFile:
    """Detect the layout. An unreadable file raises `DataError`, because it may be a sample."""
    # Excel's lock files start with "~$".
    if (
        container.is_dir()
        and is_workbook(path := container / member.name)
        and "~$" not in path.name
    ):
        with prefix_errors(member.name):
            sheets = formats.detect_sheets(member.name, path)
        return CandidateFile(member, None, False, sheets[0] if len(sheets) == 1 else None)
    with prefix_errors(member.name):
        head = member.read_head(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES and b"\n" in head:
        # Keep complete lines only. In UTF-16-LE a newline has a second byte.
        head = head[: head.rfind(b"\n") + 1 + head.startswith(b"\xff\xfe")]
    try:
        first_lines, lines = peek_lines(read_stream_lines(io.BytesIO(head)))
        text = [line for _, line in first_lines]
        if export := formats.detect_export(member.name, text, member.read_lines):
            return CandidateFile(member, None, True, export)
        return CandidateFile(member, detect_layout(_parse_rows(lines)), is_text=bool(head.strip()))
    except DataError:
        return CandidateFile(member, None, is_text=False)


def _read_samples(files: list[CandidateFile], hints: Hints) -> list[sample_file.Sample]:
    samples: list[sample_file.Sample] = []
    for file in files:
        assert file.layout
        with prefix_errors(file.name):
            data = file.member.read_bytes()
            body = data.split(b"\n", file.layout.first_data_line - 1)[-1]
            # Fast path: unedited tool output is parsed directly, all else is normalized by line.
            is_ascii_tsv = body.isascii() and b"\t" in body
            if not is_ascii_tsv or any(marker in body for marker in _EDIT_MARKERS):
                body = sample_file.extract_body(
                    _parse_rows(read_stream_lines(io.BytesIO(data))), file.layout
                )
            previous = samples[-1] if samples else None
            samples.append(sample_file.parse_sample(file.name, file.layout, body, hints, previous))
        limits.check_size(len(files) * len(samples[-1].genes), limits.MAX_VALUE_COUNT, "values")
    return sorted(samples, key=lambda sample: sample.file_name)


def _select_table(
    files: list[CandidateFile], members: list[Member], for_values: bool
) -> CandidateFile:
    files = [file for file in files if file.is_text]
    if len(files) > 1 and for_values:
        # An expression matrix is mostly numeric, unlike a sample sheet stored with it.
        files = [file for file in files if file.layout and file.layout.is_mostly_numeric] or files
    if not files:
        contents = format_list(member.name for member in members) or "no files"
        raise DataError(
            f"it contains no text table or per-sample file (found {contents}). Extract a workbook, "
            "an R file or an .h5ad file from its archive and pass its path."
        )
    if len(files) > 1:
        remedy = f"Select one, as in {argument('layer', files[0].name)}"
        raise DataError(
            f"it contains several tables ({format_list(file.name for file in files)}), which are "
            f"not per-sample files. {remedy if for_values else 'Pass the path of one'}."
        )
    return files[0]
