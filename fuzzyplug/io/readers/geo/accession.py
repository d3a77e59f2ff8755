"""Read the expression values, sample metadata and gene symbols of a GEO accession."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import attrs
import pandas as pd

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.content import Content
from fuzzyplug.io.parsing.text import read_lines
from fuzzyplug.io.readers import delimited
from fuzzyplug.io.readers.geo import files, soft
from fuzzyplug.io.readers.geo.download import NotFoundError
from fuzzyplug.io.source import Source
from fuzzyplug.io.symbols import read_symbols


@attrs.frozen
class Header:
    """The metadata that precedes the table of a series matrix or DataSet."""

    platforms: list[str]
    supplementary_urls: list[str]
    has_values: bool


def fetch_geo_file(accession: str, platform: str | None, progress: bool) -> Path:
    """Return the cached file of a series, DataSet or platform, downloading it if necessary."""
    name, _, suffix = accession.upper().partition("-")
    if name.startswith("GPL"):
        return files.fetch_platform_table(name, progress)
    requested = platform.upper() if platform else suffix
    if suffix not in ("", requested):
        raise DataError(f"its suffix conflicts with {argument('platform', platform)}. Omit one.")
    if name.startswith("GDS"):
        path = files.fetch_dataset(name, progress)
    else:
        path = files.fetch_series_matrix(name, requested, progress)
    # The file name of a single-platform series omits the platform, so check the header.
    if requested and (actual := _read_header(path).platforms) and requested not in actual:
        raise DataError(
            f"its platform is {format_list(actual)}, not {requested}. Pass {name} only."
        )
    return path


def read_accession(
    accession: str,
    platform: str | None,
    read_file: Callable[[Path], Content],
    *,
    with_symbols: bool,
    progress: bool,
) -> Content:
    """Read a series or DataSet. A series without values falls back to NCBI's RNA-seq counts."""
    path = fetch_geo_file(accession, platform, progress)
    header = _read_header(path)
    if header.has_values or not accession.upper().startswith("GSE"):
        content = read_file(path)
        if with_symbols and header.platforms:
            name = header.platforms[0]
            _add_symbols(content, name, lambda: files.fetch_platform_table(name, progress))
        return content
    series = accession.upper().partition("-")[0]
    remedy = _format_remedy(f"{series}-{platform.upper()}" if platform else accession, header)
    cause = "it contains no expression values, and"
    try:
        links = files.fetch_count_links(series)
        paths = [files.fetch_count_file(link, progress) for link in links if "raw_counts" in link]
    except NotFoundError as error:
        raise DataError(f"{cause} NCBI has no counts for it. {remedy}") from error
    except DataError as error:
        raise DataError(
            f"{cause} the download of NCBI's counts failed: {error} {remedy}"
        ) from error
    samples = soft.read(Source(path)).samples
    # A multi-species series has one count file per species.
    contents = {file.name: _select_samples(read_file(file), samples, file.name) for file in paths}
    file_name, content = max(contents.items(), key=lambda item: len(item[1].samples))
    if content.samples.empty:
        raise DataError(f"{cause} NCBI's counts cover none of its samples. {remedy}")
    genome = file_name.partition("raw_counts_")[2].partition("_")[0]
    if with_symbols and (annotation_links := [link for link in links if "annot" in link]):
        link = max(annotation_links, key=lambda link: genome in link)
        _add_symbols(content, "NCBI's gene table", lambda: files.fetch_count_file(link, progress))
    return content


def _read_header(path: Path) -> Header:
    fields: dict[str, list[str]] = defaultdict(list)
    lines = (line for _, line in read_lines(path))
    for line in lines:
        if "_table_begin" in line[:40].lower():
            break
        key, *cells = re.split(r'"?\t"?| = ', line.rstrip('"'))
        fields[key.lower().rstrip("_0123456789")] += cells
    # The line after the column names is either the first gene or the end marker.
    has_values = any(not line.startswith("!") for line in islice(lines, 1, 2))
    # The series field lists all platforms; the sample field identifies the one in this file.
    platforms = (
        fields["!sample_platform_id"]
        or fields["!dataset_platform"]
        or fields["!series_platform_id"]
    )
    urls = fields["!series_supplementary_file"] or fields["!sample_supplementary_file"]
    return Header(
        [name for name in dict.fromkeys(platforms) if re.fullmatch(r"GPL\d+", name)],
        [re.sub("^ftp:", "https:", url) for url in urls if url not in ("", "NONE")],
        has_values,
    )


def _format_remedy(accession: str, header: Header) -> str:
    if not header.supplementary_urls:
        return "It has no supplementary files."
    return (
        f"Its supplementary files are {format_list(header.supplementary_urls, 20)} . Download the "
        f"values, and read them with {argument('samples', accession)} for the labels."
    )


def _select_samples(counts: Content, samples: pd.DataFrame, file_name: str) -> Content:
    """Subset ``counts`` to ``samples``. NCBI's file covers all platforms but omits failed runs."""
    has_counts = samples.index.isin(counts.expression.index)
    notes = [f"The series has no table, so NCBI's precomputed counts were read: {file_name}."]
    if len(missing := samples.index[~has_counts]):
        notes.append(f"NCBI has no counts for {len(missing):,} sample(s): {format_list(missing)}.")
    samples = samples[has_counts]
    return Content(counts.expression.loc[samples.index], samples, notes=notes, scale="counts")


def _add_symbols(content: Content, origin: str, fetch_table: Callable[[], Path]) -> None:
    """Add gene symbols to ``content``. They are optional, so a failure only adds a note."""
    genes = content.expression.columns.unique()
    try:
        source = Source(fetch_table())
        symbols = read_symbols((soft if soft.claims(source) else delimited).read(source), genes)
    except DataError as error:
        content.notes.append(f"Continued without the symbols of {origin}: {error}")
        return
    content.notes.append(
        f"Read symbols for {len(symbols):,} of {len(genes):,} genes from {origin}."
    )
    content.symbols = symbols if content.symbols is None else symbols.combine_first(content.symbols)
