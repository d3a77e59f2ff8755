"""Read a text file, compressed or not, as numbered lines."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from fuzzyplug.errors import DataError, argument
from fuzzyplug.io.parsing import limits

type Line = tuple[int, str]  # the 1-based line number and the text

# Large, because an ASCII prefix does not distinguish UTF-8 from Windows-1252.
_DETECTION_BYTES = 1 << 24
_BLOCK_LENGTH = 1 << 16
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@contextmanager
def translate_read_errors() -> Iterator[None]:
    """Convert the exceptions of decompression and parsing libraries to DataError."""
    try:
        yield
    except DataError, MemoryError:
        raise
    except UnicodeDecodeError as error:
        raise DataError(
            f"it has bytes that are invalid in its encoding ({error.reason}). Save it as UTF-8."
        ) from error
    except EOFError as error:
        raise DataError(f"it is truncated ({error}). Download or copy it again.") from error
    except Exception as error:
        raise DataError(f"it cannot be read ({error}). If it is damaged, replace it.") from error


def read_lines(path: Path) -> Iterator[Line]:
    """Yield the non-blank lines of ``path``, without line terminators."""
    with translate_read_errors(), path.open("rb") as file:
        yield from read_stream_lines(file)


def read_stream_lines(file: BinaryIO) -> Iterator[Line]:
    """Yield the non-blank lines of an open binary ``file``, such as an archive member."""
    char_count, line_count, skipped_count = 0, 0, 0
    with (
        translate_read_errors(),
        xopen(file, "rb", threads=0) as raw,
        _decode_stream(raw) as stream,
    ):
        while block := stream.read(_BLOCK_LENGTH) + stream.readline(limits.MAX_LINE_LENGTH + 1):
            char_count += len(block)
            lines = block.removesuffix("\n").split("\n")
            limits.check_size(len(lines[-1]), limits.MAX_LINE_LENGTH, "characters on one line")
            if char_count > limits.MAX_UNCHECKED_BYTES and file.seekable():
                limits.check_compression_ratio(char_count, file.tell())
            non_blank = [line for line in enumerate(lines, line_count + 1) if line[1].strip()]
            line_count += len(lines)
            skipped_count += len(lines) - len(non_blank) + ("#" in block and block.count("\n#"))
            limits.check_size(skipped_count, limits.MAX_LINE_COUNT, "blank lines and comments")
            limits.check_size(line_count, limits.MAX_LONG_LINE_COUNT, "lines")
            yield from non_blank


def _decode_stream(raw: Any) -> io.TextIOWrapper:
    import chardet  # slow to import

    stream = io.BufferedReader(raw, _DETECTION_BYTES)
    result = chardet.detect(stream.peek(), max_bytes=_DETECTION_BYTES, include_encodings=_ENCODINGS)
    if result["encoding"] is None:
        raise DataError(
            "it is not text. Save it as TSV, CSV, .xlsx, .h5ad or .rds, or select the reader for "
            f"its format with {argument('format')}."
        )
    # Text that starts as ASCII may continue as its superset UTF-8, which is decoded strictly.
    return io.TextIOWrapper(stream, result["encoding"].replace("ascii", "utf-8"))


def peek_lines(lines: Iterator[Line], max_count: int = 200) -> tuple[list[Line], Iterator[Line]]:
    """Return the first ``max_count`` lines (fewer if long) and an iterator over all lines."""
    head: list[Line] = []
    char_count = 0
    for line in lines:
        head.append(line)
        char_count += len(line[1])
        if len(head) >= max_count or (char_count > 100_000 and len(head) >= 12):
            break
    return head, chain(head, lines)
