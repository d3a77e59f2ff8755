"""File names for sample ids, which are valid and distinct on Linux, macOS and Windows."""

import ntpath
import re
import unicodedata
from collections.abc import Iterable

MAX_STEM_BYTES = 100


def build_file_names(sample_ids: Iterable[object], suffix: str) -> list[str]:
    """Replace unsafe characters by underscores, and number the names that would collide.

    An id that is already safe has priority for its name, so that no file bears another sample's id.
    """
    ids = list(map(str, sample_ids))
    stems, names, used = list(map(_build_stem, ids)), [""] * len(ids), set()
    for index in sorted(range(len(ids)), key=lambda index: stems[index] != ids[index]):
        stem, number = stems[index], 1
        while (key := stem.casefold()) in used:  # no stem has parentheses
            stem = f"{stems[index]}_({(number := number + 1)})"
        used.add(key)
        names[index] = stem + suffix
    return names


def _build_stem(sample_id: str) -> str:
    stem = re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", sample_id))
    stem = stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore").strip(".")
    return f"_{stem}" if not stem or stem[0] == "-" or ntpath.isreserved(stem) else stem
