"""Atomic writes of files and directories, and checks that protect existing results."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from fuzzyplug.errors import SettingError, format_list, select_wording


def create_unique_directory(path: Path) -> Path:
    """Create and return the first of ``path``, ``path-2``, ``path-3``, ... that does not exist."""
    return _create_unique(path, lambda candidate: candidate.mkdir(parents=True))


def create_unique_file(path: Path) -> Path:
    """Like `create_unique_directory`, but create an empty file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return _create_unique(path, lambda candidate: candidate.touch(exist_ok=False))


def _create_unique(path: Path, create: Callable[[Path], None]) -> Path:
    numbered_paths = (path.with_stem(f"{path.stem}-{n}") for n in count(2))
    for candidate in chain([path], numbered_paths):
        with suppress(FileExistsError):
            create(candidate)
            break
    return candidate


def check_output_directory(
    directory: Path, file_names: Iterable[str], option: str = "--out"
) -> None:
    """Raise `SettingError` if ``directory`` is unwritable or contains any of ``file_names``."""
    remedy = select_wording(
        "Choose another path", f"Choose another path{option and f' with {option}'}"
    )
    try:
        ancestor = next(p for p in (directory, *directory.absolute().parents) if p.exists())
        if not ancestor.is_dir():
            raise SettingError(f"{ancestor} is a file, not a directory. {remedy}.")
        # Path.exists() is also False for an invalid name, so try creating the missing components.
        with TemporaryDirectory(dir=ancestor) as temporary_directory:
            relative_path = directory.absolute().relative_to(ancestor.absolute())
            missing_parts = (part for part in relative_path.parts if part != "..")
            Path(temporary_directory, *missing_parts).mkdir(parents=True, exist_ok=True)
            conflicts = [name for name in file_names if (directory / name).exists()]
    except OSError as error:
        cause = error.strerror or error
        raise SettingError(f"{directory} cannot be written ({cause}). {remedy}.") from error
    if conflicts:
        raise SettingError(
            f"{directory} already contains {format_list(conflicts, 3)}, which would be "
            f"overwritten. {remedy}, or move the existing results."
        )


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid4().hex}.part")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def stage_directory(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory, whose contents move to ``directory`` if the block succeeds."""
    existed = directory.is_dir()
    staging_directory = (directory if existed else directory.parent) / f".{uuid4().hex}.part"
    staging_directory.mkdir(parents=True)
    try:
        yield staging_directory
        files = sorted(staging_directory.iterdir())
        check_output_directory(directory, [file.name for file in files])
        if existed:
            for file in files:
                file.rename(directory / file.name)
        else:
            staging_directory.rename(directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
