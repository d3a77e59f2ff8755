"""Derive sample ids from the paths of per-sample files."""

import re
from pathlib import PurePosixPath

import pandas as pd

from fuzzyplug.io.content import Hints
from fuzzyplug.io.parsing.ids import find_sheet_matches

# A token that a tool appends to the sample id or uses as the entire file name.
_TOOL_SUFFIX = re.compile(
    r"(^|[._-])(gz|bz2|xz|zst|txt|tsv|csv|tab|tabular|rcc|sf|out|results|genes?|isoforms|counts?|quant"
    r"|abundance|htseq|featurecounts?|rsem|fpkm|uq|tpm|rna_seq|augmented|star|geneview)$"
    r"|[._-]?ReadsPerGene$",
    re.IGNORECASE,
)
_GEO_SAMPLE_ID = re.compile(r"GSM\d+")


def get_stem(file_name: str) -> str:
    """Strip all tool suffixes: ``a.genes.results.gz`` gives ``"a"``, ``quant.sf`` gives ``""``."""
    stem = PurePosixPath(file_name).name
    while (stripped := _TOOL_SUFFIX.sub("", stem)) != stem:
        stem = stripped
    return stem


def get_suffix(file_name: str) -> str:
    return PurePosixPath(file_name).name.removeprefix(get_stem(file_name))


def build_sample_metadata(files: list[str], column_names: list[str], hints: Hints) -> pd.DataFrame:
    """Return each sample's file and directory, indexed by the ids that best match the sheet."""
    paths = [PurePosixPath(file) for file in files]
    stems, directories = list(map(get_stem, files)), _strip_common_directories(paths)
    candidates = [  # in order of preference
        [match[0] if (match := _GEO_SAMPLE_ID.match(stem)) else "" for stem in stems],
        stems,
        directories,
        [path.name for path in paths],
        [f"{parent}/{stem}".strip("/") for parent, stem in zip(directories, stems, strict=True)],
        files,
        column_names,
    ]
    valid_candidates = [ids for ids in candidates if all(ids) and len(set(ids)) == len(files)]
    sample_ids = max(
        valid_candidates or [files], key=lambda ids: len(find_sheet_matches(ids, hints.sample_ids))
    )
    metadata = pd.DataFrame({"file": files}, index=sample_ids, dtype=object)
    # Directories such as tumour/ and normal/ can serve as class labels.
    if 1 < len(set(directories)) < len(files):
        metadata["folder"] = directories
    return metadata


def _strip_common_directories(paths: list[PurePosixPath]) -> list[str]:
    """Return each parent without the parts common to all: ``out/a/salmon/quant.sf`` gives ``a``."""
    if len(paths) == 1:
        return [paths[0].parent.name]
    common = set.intersection(*(set(path.parent.parts) for path in paths))
    return ["/".join(part for part in path.parent.parts if part not in common) for path in paths]
