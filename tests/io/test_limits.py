import gzip
import tracemalloc
import zipfile

import pytest

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.parsing import limits


def test_limits_allow_pan_cancer_matrix():
    assert limits.MAX_VALUE_COUNT >= 11_000 * 60_000
    assert (
        min(limits.MAX_LINE_COUNT, limits.MAX_COLUMN_COUNT, limits.MAX_LINE_LENGTH // 25) > 60_000
    )


@pytest.mark.parametrize(
    ("chunk", "message"),
    [(b"1234", "characters on one line"), (b"G" + b"\t1.50000" * 500 + b"\n", "decompresses")],
    ids=["line", "rows"],
)
def test_read_rejects_gzip_bomb_in_bounded_memory(write_file, chunk, message):
    header = "gene" + "".join(f"\tS{i}" for i in range(500)) + "\n"
    member = gzip.compress(chunk * (4_000_000 // len(chunk)))
    path = write_file(gzip.compress(header.encode()) + member * 500, "bomb.gz")
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


def test_read_rejects_workbook_zip_bomb(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 40_000_000)
    with pytest.raises(DataError, match="decompresses"):
        read(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    "limit", ["MAX_VALUE_COUNT", "MAX_LINE_COUNT", "MAX_COLUMN_COUNT", "MAX_TEXT_CELL_COUNT"]
)
def test_read_enforces_limit(write_file, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataError, match=r"more than 2 .*limit"):
        read(write_file("gene,a,b\nA,1,2\nB,3,4\nC,5,6\n"))
