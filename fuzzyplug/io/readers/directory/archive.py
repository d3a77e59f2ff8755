"""List and read the members of a directory, zip or tar, without extraction to disk."""

import io
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from xopen import xopen

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.text import Line, read_stream_lines, translate_read_errors
from fuzzyplug.io.source import Source

type _Entry = tuple[str, Callable[[], Any]]  # a member's name and the function that opens it

_BLOCK_BYTES = 1 << 22
_TAR_MAGIC_RANGE = slice(257, 262)
# Office and LibreOffice documents are zip files whose first member has one of these names.
_OFFICE_MEMBERS = (b"[Content_Types].xml", b"_rels/", b"mimetype", b"docProps/", b"xl/")


@attrs.define
class SizeLimiter:
    """Enforces the decompression limits on the total size of all members."""

    compressed_bytes: int = 0
    decompressed_bytes: int = 0

    def add_bytes(self, byte_count: int) -> None:
        self.decompressed_bytes += byte_count
        limits.check_compression_ratio(self.decompressed_bytes, self.compressed_bytes)
        limits.check_size(
            self.decompressed_bytes, limits.MAX_DECOMPRESSED_BYTES, "bytes when decompressed"
        )


@attrs.frozen(eq=False)
class Member:
    """A file in a directory or archive. It is decompressed on reading if it is compressed."""

    name: str  # relative POSIX path
    open: Callable[[], Any]
    limiter: SizeLimiter

    def read_head(self, byte_count: int) -> bytes:
        with translate_read_errors(), self.open() as file, xopen(file, "rb", threads=0) as stream:
            return bytes(stream.read(byte_count))

    def read_lines(self) -> Iterator[Line]:
        with translate_read_errors(), self.open() as file:
            for line in read_stream_lines(file):
                self.limiter.add_bytes(len(line[1]))
                yield line

    def read_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with translate_read_errors(), self.open() as file, xopen(file, "rb", threads=0) as stream:
            while block := stream.read(_BLOCK_BYTES):
                self.limiter.add_bytes(buffer.write(block))
                limits.check_size(
                    buffer.tell(), limits.MAX_SAMPLE_FILE_BYTES, "bytes for one sample"
                )
        return buffer.getvalue()


class MemberSource(Source):
    """One text member of a directory or archive, as a `Source` for the reader of its format."""

    def __init__(self, container: Source, name: str) -> None:
        # For an archive this path does not exist on disk; only its suffix is used.
        super().__init__(container.path / name, attrs.evolve(container.hints, layer=None))
        self.member_name, self.name = name, f"{container.path.absolute().name}/{name}"
        self.for_values = container.for_values
        self._container_path = container.path

    def _open_lines(self) -> Iterator[Line]:
        with open_members(self._container_path) as members:
            yield from next(m for m in members if m.name == self.member_name).read_lines()


def is_archive(source: Source) -> bool:
    if source.magic.startswith(b"PK\3\4"):
        return not source.magic[30:].startswith(_OFFICE_MEMBERS)
    return source.magic[_TAR_MAGIC_RANGE] == b"ustar"


@contextmanager
def open_members(path: Path) -> Iterator[list[Member]]:
    """Yield the members in storage order, the only efficient order for a compressed tar."""
    limiter, members = SizeLimiter(), []
    with ExitStack() as stack:
        with translate_read_errors():
            if path.is_dir():
                entries = _list_directory(path, limiter)
            else:
                limiter.compressed_bytes = path.stat().st_size
                entries = _list_archive(path, stack)
            for name, opener in entries:
                members.append(Member(name.replace("\\", "/").removeprefix("./"), opener, limiter))
                limits.check_size(len(members), limits.MAX_FILE_COUNT, "files")
        yield members


def _list_directory(root: Path, limiter: SizeLimiter) -> Iterator[_Entry]:
    """Follow symlinks, because workflow managers publish their results as symlinks."""
    visited = set()
    for parent, subdirectories, files in os.walk(root, followlinks=True, onerror=_raise_error):
        if (real_path := Path(parent).resolve()) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files)):
            # Skip pipes, which would block. Keep broken symlinks, which may be missing samples.
            if path.is_file() or not path.exists():
                limiter.compressed_bytes += path.stat().st_size if path.exists() else 0
                yield path.relative_to(root).as_posix(), partial(path.open, "rb")


def _raise_error(error: OSError) -> None:
    raise error


def _list_archive(path: Path, stack: ExitStack) -> Iterator[_Entry]:
    """Check the declared member sizes against the limits before any member is read."""
    limiter = SizeLimiter(path.stat().st_size)
    file = stack.enter_context(xopen(path, "rb", threads=0))
    is_tar = file.read(_TAR_MAGIC_RANGE.stop)[_TAR_MAGIC_RANGE] == b"ustar"
    file.seek(0)
    if is_tar:
        tar = stack.enter_context(tarfile.open(fileobj=file, mode="r:"))  # noqa: SIM115
        for entry in tar:
            limiter.add_bytes(entry.size + tarfile.BLOCKSIZE)
            if entry.isfile() or entry.islnk():
                yield entry.name, partial(tar.extractfile, entry)
        # tarfile accepts truncation between two members; a complete tar ends with a zero block.
        if file.tell() != tar.offset + tarfile.BLOCKSIZE:
            raise DataError("it is truncated. Download or copy it again.")
    else:
        archive = stack.enter_context(zipfile.ZipFile(path))
        for info in archive.infolist():
            limiter.add_bytes(info.file_size)
            if not info.is_dir():
                yield info.filename, partial(archive.open, info)
