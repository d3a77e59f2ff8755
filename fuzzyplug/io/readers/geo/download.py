"""HTTP downloads into a cache of validated files. No other module uses the network."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from platformdirs import user_cache_path
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import HTTPError as TransferError
from xopen import xopen

from fuzzyplug.errors import DataError
from fuzzyplug.io.parsing import limits
from fuzzyplug.io.parsing.text import translate_read_errors

# NCBI returns 403 as well as 429 under load.
_RETRY_STATUS_CODES = (403, 429, *range(500, 600))
# Five attempts, with backoffs of 0, 0.5, 1 and 2 seconds, or Retry-After capped at 60 seconds.
RETRY = Retry(4, status_forcelist=_RETRY_STATUS_CODES, backoff_factor=0.25, retry_after_max=60)
_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS = 10, 60
_BLOCK_BYTES = 1 << 16


class NotFoundError(DataError):
    """The server returned HTTP 404 or 410."""


def is_cached(cache_key: str) -> bool:
    with _open_cache() as cache:
        return (cache / cache_key).is_file()


def fetch_file(
    url: str, cache_key: str, head_regex: bytes, tail_regex: bytes, progress: bool
) -> Path:
    """Return the cached file. Download it unless its decompressed head and tail both match."""

    def is_complete(path: Path) -> bool:
        head, tail = _read_head_and_tail(path)
        return bool(re.match(head_regex, head, re.I) and re.search(tail_regex, tail, re.I))

    with _open_cache() as cache:
        path = cache / cache_key
        if not (path.is_file() and is_complete(path)):
            with _create_temporary_path(path) as temporary_path:
                _download_with_retries(url, temporary_path, is_complete, progress)
                temporary_path.replace(path)
        return path


def fetch_links(url: str, cache_key: str, regex: str, required: str = "") -> list[str]:
    """Return a page's ``regex`` matches. If none contains ``required``, return [], uncached."""

    def is_complete(path: Path) -> bool:
        page = path.read_bytes().lower()
        return b"</html" in page or b"<html" not in page

    def find_links(path: Path) -> list[str]:
        links = sorted(set(re.findall(regex, path.read_text("latin-1"))))
        return links if any(required in link for link in links) else []

    with _open_cache() as cache:
        path = cache / cache_key
        if path.is_file() and is_complete(path) and (links := find_links(path)):
            return links
        with _create_temporary_path(path) as temporary_path:
            _download_with_retries(url, temporary_path, is_complete, progress=False)
            if links := find_links(temporary_path):
                temporary_path.replace(path)
        return links


@contextmanager
def _open_cache() -> Iterator[Path]:
    directory = os.environ.get("FUZZYPLUG_CACHE") or user_cache_path("fuzzyplug")
    try:
        yield Path(directory).expanduser()
    except OSError as error:
        raise DataError(
            f"it cannot be cached ({error}). Set FUZZYPLUG_CACHE to a writable directory."
        ) from error


@contextmanager
def _create_temporary_path(path: Path) -> Iterator[Path]:
    """Yield a path on the same file system as ``path``, so that the final rename is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".part", dir=path.parent) as directory:
        yield Path(directory, path.name)


def _read_head_and_tail(path: Path) -> tuple[bytes, bytes]:
    """Return the first and last decompressed bytes, both empty if decompression fails."""
    compressed_size = path.stat().st_size
    try:
        with translate_read_errors(), xopen(path, "rb", threads=0) as file:
            head = tail = file.read(_BLOCK_BYTES)
            decompressed_size = len(head)
            while block := file.read(_BLOCK_BYTES):
                tail = tail[-_BLOCK_BYTES:] + block
                decompressed_size += len(block)
                limits.check_compression_ratio(decompressed_size, compressed_size)
    except DataError:
        return b"", b""
    return head, tail


def _download_with_retries(
    url: str, path: Path, is_complete: Callable[[Path], bool], progress: bool
) -> None:
    """Apply `RETRY` to invalid response bodies; urllib3 applies it only up to the headers."""
    retry = RETRY
    while not (_download_once(url, path, progress) and is_complete(path)):
        if not retry.total:
            raise DataError(
                f"{url} repeatedly returned {_describe_response(path)}. Nothing was cached. Try "
                "again later, or download the file in a browser and pass its path."
            )
        retry = retry.increment()
        retry.sleep()


def _describe_response(path: Path) -> str:
    with path.open("rb") as file:
        head = (_read_head_and_tail(path)[0] or file.read(_BLOCK_BYTES)).lower()
    if not re.match(rb"\s*<(!doctype|html|head|body|\?xml)", head):
        return "an incomplete file"
    page = "a CAPTCHA" if b"captcha" in head else "such as a proxy's or a sign-in page"
    return f"an HTML page ({page}) instead of the data"


def _download_once(url: str, path: Path, progress: bool) -> bool:
    """Write the response body to ``path``. Return False if the transfer was interrupted."""
    is_gzip = path.suffix == ".gz"
    with requests.Session() as session, _send_request(session, url, is_gzip) as response:
        length = response.raw.length_remaining
        bar = tqdm(desc=path.name, total=length, unit="B", unit_scale=True, disable=not progress)
        with bar, path.open("wb") as file:
            try:
                # Some servers report the compression of a .gz file as its Content-Encoding.
                for block in response.raw.stream(_BLOCK_BYTES, decode_content=not is_gzip):
                    file.write(block)
                    bar.update(len(block))
                    limits.check_size(file.tell(), limits.MAX_DECOMPRESSED_BYTES, "bytes")
            except TransferError:
                return False
    return True


def _send_request(session: requests.Session, url: str, is_gzip: bool) -> requests.Response:
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY.new(raise_on_status=False)))
    headers = {"User-Agent": "fuzzyplug", "Accept-Encoding": "identity" if is_gzip else "gzip"}
    timeout = (_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS)
    try:
        response = session.get(url, headers=headers, stream=True, timeout=timeout)
    except requests.RequestException as error:
        raise DataError(
            f"it could not be downloaded from {url} ({type(error).__name__}). Check the "
            "connection, or download the file manually and pass its path."
        ) from error
    if response.ok:
        return response
    response.close()
    status = f"{url} returned HTTP {response.status_code}"
    if response.status_code in (404, 410):
        raise NotFoundError(
            f"it is not in GEO ({status}). Check the accession, and that it is public."
        )
    raise DataError(f"the server is overloaded or rejects requests ({status}). Try again later.")
