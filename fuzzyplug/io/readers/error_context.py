"""Name the file that an error concerns, when several files are read together."""

from collections.abc import Iterator
from contextlib import contextmanager

from fuzzyplug.errors import DataError


@contextmanager
def prefix_errors(file_name: str | None) -> Iterator[None]:
    """Prefix the message of any DataError with ``file_name``, unless that is None."""
    try:
        yield
    except DataError as error:
        if file_name is None:
            raise
        raise DataError(f"{file_name}: {error}") from error.__cause__
