"""GEO downloads, tested against a local HTTP server with GEO's directory layout."""

import gzip
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.readers.geo import download

MATRIX_PATH = "/geo/series/GSE12nnn/GSE12345/matrix/GSE12345_series_matrix.txt.gz"
ANNOTATION_PATH = "/geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz"
SUBMITTER_TABLE_PATH = "/geo/query/acc.cgi?targ=self&acc=GPL96&form=text&view=full"
DOWNLOAD_PAGE_PATH = "/geo/download/?acc=GSE9"
COUNTS_PATH = "/geo/download/?type=rnaseq_counts&acc=GSE9&format=file&file=GSE9_raw_counts_GRCh38.p13_NCBI.tsv.gz"  # noqa: E501
GENE_TABLE_PATH = "/geo/download/?format=file&type=rnaseq_counts&file=Human.GRCh38.p13.annot.tsv.gz"
ERROR_PAGE = b"<html><body>Try later</body></html>"
CAPTCHA_PAGE = b'<!doctype html><html><div class="g-recaptcha"></div></html>'
DATASET = (
    "^DATASET = GDS507\n!dataset_platform = GPL96\n!dataset_table_begin\n"
    "ID_REF\tIDENTIFIER\tGSM1\np1\told\t507\np2\tMYC\t1\n!dataset_table_end\n"
)


def compress_text(text):
    return gzip.compress(text.encode(), mtime=0)


def build_series_matrix(platform, rows, samples=("GSM1",)):
    def format_line(name, cells):
        return "\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n"

    return compress_text(
        format_line("!Series_title", "x")
        + format_line("!Series_supplementary_file", ["ftp://example.invalid/suppl/fpkm.csv.gz"])
        + format_line("!Sample_title", [f"title of {name}" for name in samples])
        + format_line("!Sample_platform_id", [platform] * len(samples))
        + "!series_matrix_table_begin\n"
        + format_line('"ID_REF"', samples)
        + f"{rows}!series_matrix_table_end\n"
    )


def build_platform_table(symbol):
    table = f"ID\tGene symbol\tnote\np1\t{symbol}\tx\n"
    return f"^PLATFORM = GPL96\n!platform_table_begin\n{table}!platform_table_end\n"


def build_page(*links):
    anchors = "".join(f'<a href="{link.replace("&", "&amp;")}">x</a>' for link in links)
    return f"<html>{anchors}</html>".encode()


class GeoHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        body = self.server.files.get(self.path)
        status, headers = (404 if body is None else 200), {"Content-Length": len(body or b"")}
        if faults := self.server.faults[self.path]:
            fault = faults.pop(0)
            if fault == "disconnect":
                return
            if fault == "truncate":
                body = body[:20]
            elif isinstance(fault, bytes):
                body, headers = fault, {"Content-Length": len(fault)}
            else:
                status, headers = fault if isinstance(fault, tuple) else (fault, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def geo_server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), GeoHandler) as server:
        server.requested_paths, server.sleep_durations, server.faults = [], [], defaultdict(list)
        server.files = {
            ANNOTATION_PATH: compress_text(build_platform_table("TP53")),
            SUBMITTER_TABLE_PATH: build_platform_table("EGFR").encode(),
            "/geo/datasets/GDSnnn/GDS507/soft/GDS507.soft.gz": compress_text(DATASET),
            DOWNLOAD_PAGE_PATH: build_page(
                COUNTS_PATH.replace("raw_counts", "norm_counts_TPM"), COUNTS_PATH, GENE_TABLE_PATH
            ),
            COUNTS_PATH: compress_text(
                "GeneID\tGSM8\tGSM2\tGSM1\n7157\t80\t20\t10\n4609\t8\t2\t1\n"
            ),
            GENE_TABLE_PATH: compress_text(
                'GeneID\tSymbol\tDescription\n7157\tTP53\ta 5" end\n4609\tMYC\tx\n'
            ),
        }
        for directory, files in {
            "GSE12nnn/GSE12345": {"": build_series_matrix("GPL96", "p1\t1\n")},
            "GSEnnn/GSE77": {
                f"-GPL{n}": build_series_matrix(f"GPL{n}", f"p1\t{n}\n") for n in (96, 97)
            },
            "GSEnnn/GSE9": {"": build_series_matrix("GPL11154", "", ["GSM1", "GSM2", "GSM3"])},
        }.items():
            names = [f"{directory.split('/')[1]}{suffix}_series_matrix.txt.gz" for suffix in files]
            server.files[f"/geo/series/{directory}/matrix/"] = build_page(*names)
            for name, body in zip(names, files.values(), strict=True):
                server.files[f"/geo/series/{directory}/matrix/{name}"] = body
        server.url = f"http://127.0.0.1:{server.server_port}"
        send = requests.Session.send

        def send_to_test_server(session, request, **options):
            assert request.url.startswith(f"{server.url}/")
            return send(session, request, **options)

        monkeypatch.setattr(requests.Session, "send", send_to_test_server)
        monkeypatch.setattr("urllib3.util.retry.time.sleep", server.sleep_durations.append)
        monkeypatch.setenv("FUZZYPLUG_GEO_URL", f"{server.url}/geo")
        monkeypatch.delenv("FUZZYPLUG_GEO_QUERY_URL", raising=False)
        monkeypatch.setenv("FUZZYPLUG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def read_first_value(*args, **options):
    return read(*args, **options).expression.iloc[0, 0]


def list_cached_files(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


@pytest.mark.parametrize("accession", ["gse12345", "GDS507", "GSE9"])
def test_cached_accession_needs_no_request(geo_server, accession):
    first = read(accession, progress=True)
    geo_server.requested_paths.clear()
    second = read(accession)
    assert not geo_server.requested_paths
    assert second.expression.equals(first.expression)
    assert second.symbols.iloc[0] == "TP53"


def test_unreachable_server_raises_data_error(geo_server):
    geo_server.shutdown()
    geo_server.server_close()
    with pytest.raises(DataError, match="GSE77: it could not be downloaded"):
        read("GSE77")


def test_multi_platform_series_requires_platform(geo_server):
    assert read_first_value("GSE77", platform="gpl97") == 97
    assert read_first_value("GSE77-GPL96") == 96
    for invalid_platform in (None, "GPL1"):
        with pytest.raises(DataError, match="platform=: GPL96, GPL97"):
            read("GSE77", platform=invalid_platform)
    with pytest.raises(DataError, match="conflicts with platform="):
        read("GSE77-GPL96", platform="GPL97")


def test_series_rejects_mismatched_platform(geo_server, write_file):
    assert read_first_value("GSE12345-GPL96") == 1
    with pytest.raises(DataError, match="its platform is GPL96, not GPL570"):
        read("GSE12345-GPL570")
    with pytest.raises(DataError, match="its platform is GPL96, not GPL570"):
        read(write_file("gene,GSM1\nA,1\n"), "GSE12345-GPL570")


def test_series_accession_serves_as_sample_sheet(geo_server, write_file):
    data = read(write_file("gene,GSM1\nA,1\n"), "GSE12345", "title")
    assert list(data.labels) == ["title of GSM1"]
    assert ANNOTATION_PATH not in geo_server.requested_paths


def test_unknown_series_fails_without_retry(geo_server):
    with pytest.raises(DataError, match=r"GSE5: .*404.*Check the accession"):
        read("GSE5")
    assert len(geo_server.requested_paths) == 1


def test_dataset_symbols_fill_in_missing_platform_symbols(geo_server):
    data = read("GDS507")
    assert data.expression.iloc[0, 0] == 507
    assert data.symbols.to_dict() == {"p1": "TP53", "p2": "MYC"}


def test_platform_falls_back_to_submitter_table(geo_server):
    del geo_server.files[ANNOTATION_PATH]
    assert read("GSE12345").symbols["p1"] == "EGFR"
    geo_server.requested_paths.clear()
    assert read("GSE12345").symbols["p1"] == "EGFR"
    assert not geo_server.requested_paths


@pytest.mark.parametrize("fault", [404, 503, "disconnect", ERROR_PAGE])
def test_annotation_failure_only_adds_note(geo_server, fault):
    geo_server.faults[ANNOTATION_PATH], geo_server.faults[SUBMITTER_TABLE_PATH] = (
        [fault] * 9,
        [fault] * 9,
    )
    data = read("GSE12345")
    assert data.symbols is None
    assert any("without the symbols of GPL96" in note for note in data.notes)


def test_annotation_accepts_platform_accession(geo_server, write_file):
    assert read(write_file("gene,GSM1\np1,1\n"), annotation="GPL96").symbols["p1"] == "TP53"


def test_explicit_annotation_skips_platform_download(geo_server, write_file):
    assert read("GSE12345", annotation=write_file("p1\tKRAS\np2\tMYC\n")).symbols["p1"] == "KRAS"
    assert ANNOTATION_PATH not in geo_server.requested_paths


def test_platform_accession_is_rejected_as_matrix(geo_server):
    with pytest.raises(DataError, match="annotation"):
        read("GPL96")


def test_local_path_takes_precedence_over_accession(geo_server, write_file, tmp_path):
    write_file(build_series_matrix("GPL96", "p1\t5\n"), "GSE12345")
    write_file("p1\tKRAS\np2\tMYC\n", "GPL96")
    assert read_first_value("GSE12345") == 5
    assert read("GSE12345", annotation="GPL96").symbols["p1"] == "KRAS"
    with pytest.raises(DataError, match="supplementary"):
        read(
            write_file(geo_server.files["/geo/series/GSEnnn/GSE9/matrix/GSE9_series_matrix.txt.gz"])
        )
    (tmp_path / "GSE77").mkdir()
    write_file("A\t3\nB\t4\n", "GSE77/GSM1.txt")
    write_file("A\t5\nB\t6\n", "GSE77/GSM2.txt")
    assert read_first_value("GSE77") == 3
    assert not geo_server.requested_paths


def test_directory_without_samples_does_not_shadow_accession(geo_server, write_file, tmp_path):
    (tmp_path / "GSE12345").mkdir()
    write_file("gene\trank\tscore\nA\t1\t2\nB\t2\t1\n", "GSE12345/panel.tsv")
    assert read_first_value("GSE12345") == 1


def test_series_without_table_uses_ncbi_counts(geo_server):
    data = read("GSE9", label="title")
    assert data.expression.to_dict("index") == {
        "GSM1": {"7157": 10, "4609": 1},
        "GSM2": {"7157": 20, "4609": 2},
    }
    assert list(data.labels) == ["title of GSM1", "title of GSM2"]
    assert (data.scale, list(data.symbols)) == ("counts", ["TP53", "MYC"])
    assert "NCBI has no counts for 1 sample(s): GSM3." in data.notes


def test_count_links_resolve_to_mirror(geo_server):
    geo_server.files[DOWNLOAD_PAGE_PATH] = build_page(f"https://example.invalid{COUNTS_PATH}")
    assert read_first_value("GSE9") == 10


def test_query_url_accepts_separate_mirror(geo_server, monkeypatch):
    monkeypatch.setenv("FUZZYPLUG_GEO_QUERY_URL", f"{geo_server.url}/other/")
    for path in (DOWNLOAD_PAGE_PATH, COUNTS_PATH):
        geo_server.files[path.replace("/geo/", "/other/")] = geo_server.files.pop(path)
    assert read_first_value("GSE9") == 10


@pytest.mark.parametrize("fault", [CAPTCHA_PAGE, 404, 403, build_page(GENE_TABLE_PATH)])
def test_counts_are_requested_by_address_if_page_lists_none(geo_server, fault):
    geo_server.faults[DOWNLOAD_PAGE_PATH] = [fault] * 5
    data = read("GSE9")
    assert (data.expression.iloc[0, 0], list(data.symbols)) == (10, ["TP53", "MYC"])
    geo_server.requested_paths.clear()
    assert (read_first_value("GSE9"), geo_server.requested_paths) == (10, [])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(404, "has no counts"), (503, "HTTP 503"), (CAPTCHA_PAGE, "HTML page (a CAPTCHA)")],
)
def test_missing_counts_error_lists_supplementary_files(geo_server, write_file, fault, cause):
    geo_server.faults[DOWNLOAD_PAGE_PATH] = [CAPTCHA_PAGE]
    geo_server.faults[COUNTS_PATH] = [fault] * 5
    with pytest.raises(DataError, match=r"https://example.invalid/suppl/fpkm.csv.gz") as exc_info:
        read("GSE9")
    assert cause in str(exc_info.value)
    suggested_accession = re.search(r"samples='(\w+)'", str(exc_info.value))[1]
    data = read(write_file("gene,GSM2,GSM1\nA,1,2\n"), suggested_accession, "title")
    assert list(data.labels) == ["title of GSM2", "title of GSM1"]
    geo_server.faults.clear()
    assert read_first_value("GSE9") == 10


COMPLETE_BODY = build_series_matrix("GPL96", "p1\t1\n")
INCOMPLETE_RESPONSES = {
    "page": ERROR_PAGE,
    "gzipped page": gzip.compress(ERROR_PAGE),
    "empty": b"",
    "truncated gzip": COMPLETE_BODY[:-6],
    "truncated text": gzip.compress(gzip.decompress(COMPLETE_BODY)[:-25]),
    "interrupted": "truncate",
}


@pytest.mark.parametrize("case", INCOMPLETE_RESPONSES)
def test_incomplete_download_is_not_cached(geo_server, tmp_path, case):
    geo_server.faults[MATRIX_PATH] = [INCOMPLETE_RESPONSES[case]] * (download.RETRY.total + 2)
    with pytest.raises(DataError, match="an HTML page" if "page" in case else "incomplete file"):
        read("GSE12345")
    assert list_cached_files(tmp_path) == ["index.html"]
    assert read_first_value("GSE12345") == 1


def test_corrupt_cache_entry_is_replaced(geo_server, tmp_path):
    (tmp_path / "cache" / "GSE12345").mkdir(parents=True)
    for name in ("index.html", "GSE12345_series_matrix.txt.gz"):
        (tmp_path / "cache" / "GSE12345" / name).write_bytes(ERROR_PAGE)
    assert read_first_value("GSE12345") == 1


def test_invalid_listing_is_not_cached(geo_server):
    directory = "/geo/series/GSEnnn/GSE77/matrix/"
    geo_server.faults[directory] = [ERROR_PAGE, geo_server.files[directory].partition(b"</a>")[0]]
    with pytest.raises(DataError, match="lists no series matrix"):
        read("GSE77")
    with pytest.raises(DataError, match="several platforms"):
        read("GSE77")


def test_gzip_file_ignores_content_encoding(geo_server):
    geo_server.faults[MATRIX_PATH] = [(200, {"Content-Encoding": "gzip"})] * 9
    assert read_first_value("GSE12345") == 1


@pytest.mark.parametrize("fault", [403, 429, 500, 502, 503, 504, "disconnect", "truncate"])
def test_transient_failures_retry_with_exponential_backoff(geo_server, fault):
    geo_server.faults[MATRIX_PATH] = [fault] * 4
    assert read_first_value("GSE12345") == 1
    assert geo_server.sleep_durations == [0.5, 1, 2]


@pytest.mark.parametrize("status", [403, 429, 503])
def test_retry_after_is_capped_at_60_seconds(geo_server, status):
    geo_server.faults[MATRIX_PATH] = [(status, {"Retry-After": seconds}) for seconds in (7, 86_400)]
    assert read_first_value("GSE12345") == 1
    assert geo_server.sleep_durations == [7, 60]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (403, "Try again later"),
        (429, "Try again later"),
        (503, "Try again later"),
        ("disconnect", "Check the connection"),
    ],
)
def test_persistent_failure_is_not_reported_as_invalid_accession(geo_server, fault, remedy):
    geo_server.faults[MATRIX_PATH] = [fault] * 9
    with pytest.raises(DataError, match=remedy) as exc_info:
        read("GSE12345")
    assert "accession" not in str(exc_info.value)


def test_unwritable_cache_error_names_environment_variable(geo_server, write_file, monkeypatch):
    monkeypatch.setenv("FUZZYPLUG_CACHE", str(write_file("a file")))
    with pytest.raises(DataError, match="Set FUZZYPLUG_CACHE"):
        read("GSE12345")
