"""Read the cohorts that a command is given."""

from pathlib import Path
from typing import Any

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.errors import format_suggestion


def read_cohorts(
    sources: tuple[str, ...], samples: tuple[str, ...], **kwargs: Any
) -> dict[str, fp.Dataset]:
    """Return the cohorts by name. ``samples`` has one sample sheet for all, or one for each."""
    samples = samples[-1:] if len(sources) == 1 else samples  # like other options, use the last
    if len(samples) not in (0, 1, len(sources)):
        raise fp.SettingError("Pass --samples once, or once per matrix in the same order.")
    sheets = samples if len(samples) > 1 else (samples or (None,)) * len(sources)
    return {
        name: fp.read(source, sheet, **kwargs, progress=options.is_interactive())
        for name, source, sheet in zip(_derive_cohort_names(sources), sources, sheets, strict=True)
    }


def get_bridging_labels(data: fp.Dataset, column: str | None) -> Any:
    if column is not None and column not in data.samples:
        hint = format_suggestion(column, data.samples)
        raise fp.SettingError(f"The sample sheet has no column {column!r} for --bridge. {hint}")
    return None if column is None else data.samples[column]


def _derive_cohort_names(sources: tuple[str, ...]) -> list[str]:
    """Return unique names: the file stems, or else the directory names, or else the full paths."""
    paths = [Path(source).absolute() for source in sources]
    stems, parents = [p.name.partition(".")[0] for p in paths], [p.parent.name for p in paths]
    for names in (stems, parents, list(map(str, paths))):
        if len(set(names)) == len(names):
            return names
    raise fp.SettingError("The same matrix is given twice. Pass each cohort once.")
