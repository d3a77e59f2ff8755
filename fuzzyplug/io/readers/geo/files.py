"""Locate and fetch the files of a GEO accession. The URLs are those that GEOquery uses."""

import html
import os
import re
from contextlib import suppress
from pathlib import Path

from fuzzyplug.errors import DataError, argument, format_list
from fuzzyplug.io.readers.geo.download import NotFoundError, fetch_file, fetch_links, is_cached

_FILES_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
_QUERY_URL = "https://www.ncbi.nlm.nih.gov/geo"
_HUMAN_GENOME = "GRCh38.p13"
_SOFT_HEAD = rb"\W*(database|dataset|platform|annotation|series_|sample_)"
_SOFT_TAIL = rb"_table_end"


def fetch_series_matrix(series: str, platform: str | None, progress: bool) -> Path:
    url = f"{_build_directory_url('series', series)}/matrix/"
    regex = rf"{series}(?:-GPL\d+)?_series_matrix\.txt\.gz"
    # The directory listing is cached too, so that the file can be selected offline.
    names = fetch_links(url, f"{series}/index.html", regex)
    if not names:
        raise DataError(
            f"the page at {url} lists no series matrix. Open it in a browser: if it is not GEO's "
            "directory listing, try again later."
        )
    name = _select_platform_file(names, platform)
    return fetch_file(url + name, f"{series}/{name}", _SOFT_HEAD, _SOFT_TAIL, progress)


def fetch_dataset(accession: str, progress: bool) -> Path:
    name = f"{accession}.soft.gz"
    url = f"{_build_directory_url('datasets', accession)}/soft/{name}"
    return fetch_file(url, f"{accession}/{name}", _SOFT_HEAD, _SOFT_TAIL, progress)


def fetch_platform_table(platform: str, progress: bool) -> Path:
    """Fetch NCBI's curated annotation, which few platforms have, or else the submitter's table."""
    name = f"{platform}.annot.gz"
    url = f"{_build_directory_url('platforms', platform)}/annot/{name}"
    query_url = f"{_get_query_url()}/query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
    # Sequencing platforms have no table.
    tail_regex = _SOFT_TAIL + rb"|!platform_data_row_count = 0\s*$"
    submitter_cache_key = f"{platform}/{platform}.soft"
    if not is_cached(submitter_cache_key):
        with suppress(NotFoundError):
            return fetch_file(url, f"{platform}/{name}", _SOFT_HEAD, _SOFT_TAIL, progress)
    return fetch_file(query_url, submitter_cache_key, _SOFT_HEAD, tail_regex, progress)


def fetch_count_links(series: str) -> list[str]:
    """Return the query strings of NCBI's RNA-seq count and annotation files for ``series``.

    NCBI may answer its download page with a CAPTCHA, but serves the files themselves. If the page
    lists no counts, the result is the fixed address of the human counts, which may not exist.
    """
    url = f"{_get_query_url()}/download/?acc={series}"
    regex = r"""\?[^"'\s<>]*file=[\w.-]*(?:raw_counts|annot\.tsv)[^"'\s<>]*"""
    page_key, file_name = (
        f"{series}/counts.html",
        f"{series}_raw_counts_{_HUMAN_GENOME}_NCBI.tsv.gz",
    )
    links = []
    if is_cached(page_key) or not is_cached(f"counts/{file_name}"):
        with suppress(DataError):
            links = fetch_links(url, page_key, regex, required="raw_counts")
    return list(map(html.unescape, links)) or [
        f"?type=rnaseq_counts&acc={series}&format=file&file={file_name}",
        f"?format=file&type=rnaseq_counts&file=Human.{_HUMAN_GENOME}.annot.tsv.gz",
    ]


def fetch_count_file(query: str, progress: bool) -> Path:
    """Fetch ``query`` from the configured host, so that a mirrored page resolves to the mirror."""
    name = re.findall(r"file=([\w.-]+)", query)[0]
    url = f"{_get_query_url()}/download/{query}"
    return fetch_file(url, f"counts/{name}", rb'"?GeneID', rb"", progress)


def _build_directory_url(category: str, accession: str) -> str:
    """GSE14520 is in series/GSE14nnn, and GPL96 in platforms/GPLnnn."""
    base_url = (os.environ.get("FUZZYPLUG_GEO_URL") or _FILES_URL).rstrip("/")
    return f"{base_url}/{category}/{re.sub(r'[0-9]{1,3}$', 'nnn', accession)}/{accession}"


def _get_query_url() -> str:
    mirror_url = os.environ.get("FUZZYPLUG_GEO_QUERY_URL") or os.environ.get("FUZZYPLUG_GEO_URL")
    return (mirror_url or _QUERY_URL).rstrip("/")


def _select_platform_file(names: list[str], platform: str | None) -> str:
    name_by_platform = {match[0]: name for name in names if (match := re.search(r"GPL\d+", name))}
    if not name_by_platform or (len(names) == 1 and not platform):
        return names[0]
    if platform not in name_by_platform:
        cause = f"it has no platform {platform}" if platform else "it has several platforms"
        choices = format_list(name_by_platform, 20)
        raise DataError(f"{cause}. Select one with {argument('platform')}: {choices}.")
    return name_by_platform[platform]
