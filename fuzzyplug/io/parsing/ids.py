"""Normalize, match and deduplicate sample ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice, takewhile
from string import digits

from fuzzyplug.io.parsing.vocabulary import TCGA_PATIENT

_FILE_NAME = re.compile(
    r"(?:.*[/\\])?(.+?)(?:[._]?aligned.*|[._]sort(?:ed)?)?"
    r"\.(?:bam|sam|cel|fastq|fq|txt|raw|mzml)(?:\.gz)?"
)
_TOKEN = re.compile(r"\d+|[^\W\d]+")
_MAX_TOKEN_COUNT = 24
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_PUNCTUATION = re.compile(r"[\W_]")


def normalize_id(name: str, keep_zeros: bool = False) -> str:
    """Return an id without case, directory, file extension and the edits of R's ``make.names``.

    Unless ``keep_zeros`` is set, numbers lose their leading zeros, as they do in a spreadsheet.
    """
    name = unicodedata.normalize("NFC", name).casefold()  # macOS decomposes accents in file names
    if match := _FILE_NAME.fullmatch(name):
        name = match[1]
    name = _PUNCTUATION.sub(".", name[1:] if name[:1] == "x" and name[1:2].isdigit() else name)
    return name if keep_zeros else _LEADING_ZEROS.sub("", name)


def get_id_variants(name: str) -> list[str]:
    """Return the normalized id and, for a TCGA barcode, its vial, sample and patient prefixes."""
    lengths = (None, 16, 15, 12) if re.match(TCGA_PATIENT, name) else (None,)
    return [normalize_id(name[:length]) for length in lengths]


def _get_prefix_length(names: Iterable[Iterable[str]]) -> int:
    return len(list(takewhile(lambda chars: len(set(chars)) == 1, zip(*names, strict=False))))


def strip_common_affixes(keys: Sequence[str]) -> list[str]:
    """Remove the leading and trailing tokens that all the normalized ids ``keys`` have."""
    if len(set(keys)) < 2:
        return list(keys)
    prefix_length, suffix_length = _get_prefix_length(keys), _get_prefix_length(map(reversed, keys))
    start = keys[0].rfind(".", 0, prefix_length) + 1
    suffix = keys[0][len(keys[0]) - suffix_length :].lstrip(digits)
    return [key[start:].removesuffix(suffix) or key for key in keys]


def find_embedded_ids(
    names: Sequence[str], sheet_ids: Collection[str], allow_numeric: bool = False
) -> dict[str, str]:
    """Map each name to the sheet id that it contains as whole tokens: ``S1`` in ``S1_counts``.

    ``sheet_ids`` are normalized. The result is empty unless the mapping is one-to-one. A numeric
    id matches only if ``allow_numeric`` is set and the remainder is the same in all names.
    """
    keys = {name: normalize_id(name) for name in names}
    prefix_length = _get_prefix_length(keys.values())
    suffix_length = _get_prefix_length(map(reversed, keys.values()))
    matches = {}
    for name, key in keys.items():
        tokens = list(_TOKEN.finditer(key))[:_MAX_TOKEN_COUNT]
        ends = {token.end() for token in tokens}
        suffix_start = len(key) - suffix_length
        if len(keys) > 1 and key[suffix_start:][:1].isalpha():
            ends.add(suffix_start)  # ctrlAligned, caseAligned
        candidates = {
            substring
            for start in (token.start() for token in tokens)
            for end in ends
            if (substring := key[start:end]) and substring in sheet_ids
            # S1 and V1 may be positional column names, so they do not match the id 1.
            if not substring.isdigit()
            or (allow_numeric and start != 1 and start <= prefix_length and end >= suffix_start)
        }
        longest = [match for match in candidates if len(match) == max(map(len, candidates))]
        if len(longest) == 1:
            matches[name] = longest[0]
    return matches if len(set(matches.values())) == len(matches) else {}


def find_sheet_matches(names: Sequence[str], sheet_ids: Collection[str]) -> set[str]:
    """Return the ``names`` that match one of the normalized ``sheet_ids``."""
    if not sheet_ids:
        return set()
    matches = {name for name in names if any(key in sheet_ids for key in get_id_variants(name))}
    return matches or set(find_embedded_ids(names, sheet_ids))


def build_serial_ids(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def is_row_numbering(cells: Sequence[str]) -> bool:
    """Return whether ``cells`` count from 0 (pandas) or 1 (R). Sorting a table reorders them."""
    numbers = map(str, range(int("0" not in cells), len(cells) + 1))
    return set(cells).issuperset(islice(numbers, len(cells)))


def make_unique(names: Iterable[str]) -> list[str]:
    """Return ``names`` with ``#2``, ``#3`` and so on appended to duplicates."""
    counts: Counter[str] = Counter()
    result = []
    for name in names:
        counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name}#{counts[name]}")
    return result
