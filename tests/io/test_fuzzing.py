"""Truncated and mutated files are read or rejected with a DataError, in bounded time and memory."""

import faulthandler
import gzip
import io
import shutil
import time
import tracemalloc
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from tests.io.instruments import examples
from tests.io.test_r_files import R_FILES

TIMEOUT_SECONDS = 300  # ends a run that hangs
MAX_CPU_SECONDS = 20  # a read takes milliseconds, but the first one imports libraries
MAX_PEAK_BYTES = 200_000_000  # the decoding buffers and the gene table need about 60 MB
ROWS = "".join(f"G{n},{n * n % 17}.5,{n * 7 % 23},{n},{n % 5}\n" for n in range(24))
SHEET = "sample,class,months,status\nS1,a,50,Dead\nS2,b,NA,Alive\nS3,a,6.5,Alive\n"
MATRICES = examples.ALL | {
    "mean": f"gene,S1,S2,S3,mean\n{ROWS}",
    "measures": f"gene,S1_a,S2_a,S1_b,S2_b\n{ROWS}",
    "statistics": f"gene,S1,AveExpr,P.Value,S2\n{ROWS}",
    "r_table": '# title\n"S1" "S2"\n"TP53" 1 2\n"1-Mar" NA 4\n',
    "sample_rows": "id;TP53;MYC;WBC;class\nS1;1,5;2;7;a\nS2;3;4,25;8;b\n",
    "two_headers": "\tS1\tS1\tS2\tS2\ngene\tcount\ttpm\tcount\ttpm\nA\t1\t2\t3\t4\nB\t5\t6\t7\t8\n",
    "long": "sample,gene,value\nS1,A,1\nS1,B,2\nS2,A,3\nS2,B,4\n",
    "orange": "g1\tg2\tkind\nc\tc\td\n\t\tclass\n1\t2\ta\n3\t4\tb\n",
    "gct_1_2": "#1.2\n2\t2\nName\tDescription\tS1\tS2\nA\tx\t1\t2\nB\ty\t3\t4\n",
    "gct_1_3": "#1.3\n2\t2\t1\t1\nid\tname\ta\tb\narm\t\tx\ty\nIL6\tn\t1\t2\nB2M\tn\t3\t4\n",
    "res": "Description\tAccession\ta\t\tb\n\t\tx\t\ty\n1\nd\tIL6\t1\tP\t2\tA\n",
    "arff": "@relation r\n@attribute IL6 real\n@attribute class {x,y}\n@data\n1,x\n{0 2,1 y}\n",
    "series": '!Series_title\t"t"\n!Sample_geo_accession\t"GSM1"\n!Sample_characteristics_ch1\t'
    '"arm: x"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\nIL6\t1\n!series_matrix_table_end\n',
    "geo_dataset": "^DATABASE = Geo\n^DATASET = GDS1\n^SUBSET = GDS1_1\n!subset_description = x\n"
    "!subset_sample_id = GSM1\n!subset_type = arm\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\n"
    "1_at\tIL6\t1\n!dataset_table_end\n",
    "salmon": "Name\tLength\tEffectiveLength\tTPM\tNumReads\nt1\t9\t8\t1.5\t3\nt2\t9\t8\t2.5\t4\n",
    "star": "N_unmapped\t1\t1\t1\nN_noFeature\t1\t1\t1\nENSG01\t9\t8\t1\nENSG02\t5\t5\t0\n",
}
# The argument that takes each file, its text, and the other options.
METADATA = {
    "sheet": ("samples", SHEET, {"label": "class"}),
    "clinical_table": ("samples", SHEET, {"time": "months", "event": "status"}),
    "cls": ("samples", "3 2 1\n# x y\n0 1 0\n", {}),
    "annotation": ("annotation", "id,symbol\nG1,TP53\nG2,A /// B\n", {}),
    "platform": (
        "annotation",
        "^Annotation\n!platform_table_begin\nID\tGene symbol\nG1\tTP53\n!platform_table_end\n",
        {},
    ),
}
OPTIONS = [{}, {}, {"label": "class"}, {"samples_in": "rows"}, {"columns": "S*"}]
TEXT_TOKENS = [*"\t\n\r ,;|\"'#.-0<\0\N{SUPERSCRIPT TWO}", "", "NA", "inf", "1e999", "9" * 30]
TEXT_TOKENS += ["S1", "gene", "Total", "[A]"]


@st.composite
def mutate_text(draw, text):
    """Truncate ``text``, replace a span with a token, or delete or duplicate a line."""
    for _ in range(draw(st.integers(1, 3))):
        index, lines = draw(st.integers(0, len(text))), text.splitlines(keepends=True)
        line_index = index % max(len(lines), 1)
        replacement = draw(st.sampled_from(TEXT_TOKENS)) + text[index + draw(st.integers(0, 12)) :]
        mutants = [
            text[:index] + replacement,
            text[:index],
            "".join(lines[:line_index] + lines[line_index + 1 :]),
            "".join(lines[: line_index + 1] + lines[line_index:]),
        ]
        text = mutants[draw(st.integers(0, len(mutants) - 1))]
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8", "utf-16"])))
    if draw(st.integers(0, 9)) == 9:
        content = gzip.compress(content, mtime=0)[: draw(st.integers(0, len(content)))]
    return content


@st.composite
def mutate_bytes(draw, content):
    index = draw(st.integers(0, len(content) - 1))
    changed = content[:index] + draw(st.binary(min_size=1, max_size=1)) + content[index + 1 :]
    return draw(st.sampled_from([changed, content[:index]]))


def assert_read_or_rejected(path, **options):
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=2)
    tracemalloc.start()
    start_time = time.process_time()
    try:
        with suppress(fp.DataError):
            fp.read(path, **options)
        assert tracemalloc.get_traced_memory()[1] < MAX_PEAK_BYTES
        assert time.process_time() - start_time < MAX_CPU_SECONDS
    finally:
        tracemalloc.stop()
        faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("name", MATRICES)
@settings(max_examples=15)
@given(data=st.data())
def test_damaged_matrix_raises_only_data_error(tmp_path_factory, name, data):
    directory = tmp_path_factory.mktemp("fuzz")
    (directory / "a.txt").write_bytes(data.draw(mutate_text(MATRICES[name])))
    (directory / "b.txt").write_bytes(MATRICES[name].encode())
    assert_read_or_rejected(directory / "a.txt", **data.draw(st.sampled_from(OPTIONS)))
    assert_read_or_rejected(directory)


@pytest.mark.parametrize("name", METADATA)
@given(data=st.data())
def test_damaged_metadata_raises_only_data_error(tmp_path_factory, name, data):
    directory = tmp_path_factory.mktemp("fuzz")
    argument, text, options = METADATA[name]
    (directory / "a.txt").write_bytes(data.draw(mutate_text(text)))
    (directory / "b.txt").write_text(MATRICES["mean"])
    assert_read_or_rejected(directory / "b.txt", **{argument: directory / "a.txt"}, **options)


@pytest.fixture(scope="module", params=["xlsx", "zip", "tar", "rds"])
def binary_file(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("binary")
    path = directory / f"data.{request.param}"
    if request.param == "xlsx":
        pd.read_csv(io.StringIO(MATRICES["mean"])).to_excel(path, index=False)
    elif request.param == "rds":
        path.write_bytes(gzip.decompress((R_FILES / "summarized.rds").read_bytes()))
    else:
        (directory / "files").mkdir()
        for name in "ab":
            (directory / "files" / f"{name}.sf").write_text(MATRICES["salmon"])
        shutil.make_archive(directory / "data", request.param, directory / "files")
    return path


@given(data=st.data())
def test_damaged_binary_file_raises_only_data_error(binary_file, data):
    path = binary_file.with_stem("damaged")
    path.write_bytes(data.draw(mutate_bytes(binary_file.read_bytes())))
    assert_read_or_rejected(path)
