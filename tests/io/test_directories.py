"""Per-sample files: in a directory, in an archive, or as a single file."""

import gzip
import io
import json
import re
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read
from fuzzyplug.io.parsing import limits

GENES = ["g1", "g2", "g3"]
ENSEMBL_IDS = [f"ENSG{n:011d}" for n in range(200)]
COUNTS = {"a": [10, 0, 300], "b": [20, 5, 600]}
STAR_SUMMARY_ROWS = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
# Templates for the file name, the header, one gene row and the footer.
TOOL_TEMPLATES = {
    "htseq": ("{s}.htseq.counts", "", "{g}\t{n}", "__no_feature\t99\n__ambiguous\t9\n"),
    "old htseq": ("{s}.txt", "", "{g}\t{n}", "no_feature\t99\nnot_aligned\t9\n"),
    "named htseq": ("{s}_counts.tsv", "", "{g}\tSYM\t{n}", "__no_feature\t\t99\n"),
    "star": (
        "{s}_ReadsPerGene.out.tab",
        "".join(f"{name}\t9\t9\t9\n" for name in STAR_SUMMARY_ROWS),
        "{g}\t{n}\t4\t5",
        "",
    ),
    "gdc": (
        "{s}.rna_seq.augmented_star_gene_counts.tsv",
        "# gene-model: v1\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
        "stranded_second\ttpm_unstranded\n"
        + "".join(f"{name}\t\t\t9\t9\t9\t\n" for name in STAR_SUMMARY_ROWS),
        "{g}\tSYM\tlncRNA\t{n}\t0\t7\t1.5",
        "",
    ),
    "salmon": (
        "{s}/quant.sf",
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\n",
        "{g}\t900\t750.5\t1.5\t{n}",
        "",
    ),
    "kallisto": (
        "{s}/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{g}\t900\t750.5\t{n}\t1.5",
        "",
    ),
    "rsem": (
        "{s}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{g}\tt1,t2\t900\t750.5\t{n}\t1.5\t2.5",
        "",
    ),
    "featurecounts": (
        "{s}.featureCounts.txt",
        '# Program:featureCounts; Command:"x"\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{s}.bam\n',
        "{g}\t1\t5\t904\t+\t900\t{n}",
        "",
    ),
    "two columns": ("{s}.csv", "gene,{s}\n", "{g},{n}", ""),
    "other tool": ("{s}.txt", "id\tread_count\trpm\tmapped\n", "{g}\t{n}\t1.5\tN", ""),
}
UNRELATED_FILES = {
    "MANIFEST.txt": "id\tfilename\tsize\nu1\ta\t5\nu2\tb\t6\n",
    "samples.tsv": "sample\tcondition\tage\na\tx\t50\nb\ty\t60\n",
    "depths.txt": "a\t310\nb\t625\n",
    "a_Log.final.out": "  Started job on |\tJan 1\n  Number of input reads |\t5\n",
    "a_SJ.out.tab": "chr1\t1\t9\t1\t1\t0\t3\t0\t30\n" * 2,
    "a.txt.summary": "Status\ta.bam\nAssigned\t5\n",
    "b.txt.summary": "Status\tb.bam\nAssigned\t5\n",
    "__MACOSX/._a.txt": b"\0\5\x16\7",
    "a/aux_info/bias.gz": gzip.compress(bytes(range(256))),
    "empty.txt": "",
}


def build_tool_files(tool, counts=COUNTS, genes=GENES):
    name, header, line, footer = TOOL_TEMPLATES[tool]
    return {
        name.format(s=sample): header.format(s=sample)
        + "".join(line.format(g=g, n=n) + "\n" for g, n in zip(genes, values, strict=True))
        + footer
        for sample, values in counts.items()
    }


def write_container(parent, files, container_type="directory"):
    files = {f"run/{n}": c if isinstance(c, bytes) else c.encode() for n, c in files.items()}
    if container_type == "directory":
        for name, content in files.items():
            (parent / name).parent.mkdir(parents=True, exist_ok=True)
            (parent / name).write_bytes(content)
        return parent / "run"
    path = parent / f"run.{container_type}"
    if container_type == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, f"w:{container_type[4:]}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def assert_counts_equal(data, counts=COUNTS):
    assert list(data.expression.columns) == GENES
    assert {name: list(row) for name, row in data.expression.iterrows()} == counts


def parse_suggested_option(exc_info, option):
    return {option: re.search(rf"{option}='(.+?)'", str(exc_info.value))[1]}


@pytest.mark.parametrize("container_type", ["directory", "zip", "tar", "tar.gz"])
@pytest.mark.parametrize("tool", TOOL_TEMPLATES)
def test_directory_reader_skips_unrelated_files(tmp_path, tool, container_type):
    path = write_container(tmp_path, build_tool_files(tool) | UNRELATED_FILES, container_type)
    paths_before = set(tmp_path.rglob("*"))
    data = read(path)
    assert_counts_equal(data)
    assert data.scale == (None if tool == "two columns" else "counts")
    assert any(note.startswith(f"Skipped {len(UNRELATED_FILES)} other") for note in data.notes)
    assert set(tmp_path.rglob("*")) == paths_before


@pytest.mark.parametrize("tool", list(TOOL_TEMPLATES)[:8])
def test_single_file_is_read_as_one_sample(tmp_path, tool):
    files = build_tool_files(tool, {"a": COUNTS["a"]})
    directory = write_container(tmp_path, files)
    for path in (directory, directory / next(iter(files)), write_container(tmp_path, files, "zip")):
        assert_counts_equal(read(path), {"a": COUNTS["a"]})


def test_headerless_two_column_file_serves_as_sample_sheet(tmp_path, write_file):
    data = read(
        write_container(tmp_path, build_tool_files("salmon")), write_file("b\t1\na\t0\n"), "column2"
    )
    assert list(data.labels) == ["0", "1"]


@pytest.mark.parametrize("tool", ["salmon", "kallisto", "rsem", "gdc"])
def test_columns_selects_value_column(tmp_path, tool):
    directory = write_container(tmp_path, build_tool_files(tool))
    data = read(directory, columns="TPM")
    assert_counts_equal(data, {name: [1.5] * 3 for name in COUNTS})
    assert data.scale == "tpm"
    with pytest.raises(DataError, match=r"(?i)Choose from: .*tpm"):
        read(directory, columns="RPKM")


def write_star_files(tmp_path, **lines):
    header = TOOL_TEMPLATES["star"][1]
    return write_container(
        tmp_path, {f"{s}.tab": f"{header}g1\t{line}\n" for s, line in lines.items()}
    )


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("100\t4\t97", "200\t9\t193", [97, 193]),
        ("100\t97\t4", "200\t193\t9", [97, 193]),
        ("100\t52\t49", "200\t99\t103", [100, 200]),
        ("100\t4\t97", "200\t99\t103", [100, 200]),
        ("100\t4\t97", "200\t193\t9", [100, 200]),
    ],
)
def test_star_uses_strand_dominant_in_every_sample(tmp_path, a, b, expected):
    directory = write_star_files(tmp_path, a=a, b=b)
    assert list(read(directory).expression["g1"]) == expected
    assert list(read(directory, columns="unstranded").expression["g1"]) == [100, 200]
    assert read(directory, columns="reverse").expression.iloc[0, 0] == int(a.split()[2])


def test_gdc_sample_sheet_joins_to_files(tmp_path, write_file):
    files = build_tool_files("gdc")
    directory = write_container(
        tmp_path, {f"id-{name[0]}/f{name}": text for name, text in files.items()}
    )
    rows = [f"id-{name[0]}\tf{name}\tP-{name[0]}\t{name[0] == 'a'}\n" for name in reversed(files)]
    sheet = write_file("File ID\tFile Name\tCase ID\tSample Type\n" + "".join(rows))
    data = read(directory, sheet, "Sample Type")
    assert list(data.labels) == ["True", "False"]
    assert list(data.expression["g1"]) == [10, 20]
    assert data.symbols["g1"] == "SYM"


def test_sample_sheet_matches_directories_without_common_suffix(tmp_path, write_file):
    a, b = build_tool_files("htseq").values()
    directory = write_container(tmp_path, {"SRR11_output/u1.txt": a, "SRR12_output/u2.txt": b})
    data = read(directory, write_file("run,class\nSRR12,y\nSRR11,x\n"), "class")
    assert list(data.labels) == ["x", "y"]


def test_sample_ids_are_derived_from_paths(tmp_path):
    a, b = build_tool_files("htseq").values()
    for index, (first, second, ids) in enumerate(
        [
            ("GSM11_liver.txt", "GSM12_lung.txt", ["GSM11", "GSM12"]),
            ("x/out/counts.txt", "y/out/counts.txt", ["x", "y"]),
            ("s.1.txt", "s.2.counts.txt", ["s.1", "s.2"]),
        ]
    ):
        assert (
            list(
                read(write_container(tmp_path / str(index), {first: a, second: b})).expression.index
            )
            == ids
        )
    data = read(
        write_container(tmp_path, {"n/1.txt": a, "n/2.txt": a, "t/1.txt": b}), label="folder"
    )
    assert data.labels.to_dict() == {"n/1": "n", "n/2": "n", "t/1": "t"}


def test_numeric_sample_ids_may_equal_gene_ids(tmp_path):
    files = {f"{n}.txt": f"1\t{n}\n2\t9\n3\t9\n" for n in (1, 2, 3)}
    assert list(read(write_container(tmp_path, files)).expression["1"]) == [1, 2, 3]


def test_compressed_duplicate_is_skipped(tmp_path):
    files = build_tool_files("htseq")
    copies = {f"{name}.gz": gzip.compress(text.encode()) for name, text in files.items()}
    assert_counts_equal(read(write_container(tmp_path, files | copies)))


@pytest.mark.parametrize("header", ["probe_id\t101", "Ensembl\t101", "s101"])
def test_single_sample_table_uses_column_name_as_id(write_file, header):
    data = read(write_file(f"{header}\ng1\t10\ng2\t0\ng3\t300\n"), samples_in="columns")
    assert_counts_equal(data, {header.split()[-1]: COUNTS["a"]})


def rename_files(files, old, new):
    return {name.replace(old, new): text for name, text in files.items()}


ONES = {name: [1, 1, 1] for name in COUNTS}


@pytest.mark.parametrize(
    ("tool", "preferred", "secondary"),
    [
        ("htseq", "htseq.counts", "FPKM-UQ.txt"),
        ("rsem", "genes.results", "isoforms.results"),
        ("salmon", "quant.genes.sf", "quant.sf"),
    ],
)
def test_secondary_outputs_are_read_only_with_layer(tmp_path, tool, preferred, secondary):
    suffix = secondary if tool == "salmon" else preferred
    files = rename_files(build_tool_files(tool), suffix, preferred) | rename_files(
        build_tool_files(tool, ONES), suffix, secondary
    )
    directory = write_container(tmp_path, files)
    assert_counts_equal(read(directory))
    assert_counts_equal(read(directory, layer=f"*{secondary}"), ONES)


def test_files_from_two_tools_require_layer(tmp_path):
    directory = write_container(tmp_path, build_tool_files("salmon") | build_tool_files("star"))
    with pytest.raises(DataError, match="several types") as exc_info:
        read(directory)
    assert_counts_equal(read(directory, **parse_suggested_option(exc_info, "layer")))
    with pytest.raises(DataError, match="none of its files"):
        read(directory, layer="*.csv")


def test_unknown_value_columns_require_columns(tmp_path):
    directory = write_container(tmp_path, build_tool_files("other tool"))
    for file in directory.iterdir():
        file.write_text(file.read_text().replace("read_count", "signal"))
    with pytest.raises(DataError, match=r"several numeric columns \(signal, rpm\).*columns="):
        read(directory)
    assert_counts_equal(read(directory, columns="signal"))


def test_genes_are_aligned_by_id(tmp_path):
    files = {"a.txt": "g1\t1\ng2\t2\ng2\t2\ng3\t3\n", "b.txt": "g3\t6\ng4\t7\ng1\t4\n"}
    data = read(write_container(tmp_path, files))
    assert list(data.expression.loc["b", ["g1", "g3", "g4"]]) == [4, 6, 7]
    assert data.expression.isna().stack().loc[lambda s: s].index.tolist() == [
        ("a", "g4"),
        ("b", "g2"),
    ]
    assert any("lack genes" in note for note in data.notes)


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: "".join(text.splitlines(True)[:3]), "b/quant.sf is truncated"),
        (lambda text: text[:-12], "b/quant.sf: a value is missing or not numeric"),
        (lambda text: text.replace("600", "six"), "b/quant.sf: a value is missing or not numeric"),
        (lambda text: text.replace("\ng", "\nt"), "b/quant.sf has different genes"),
        (lambda text: gzip.compress(text.encode())[:-9], "b/quant.sf: it is truncated"),
        (lambda text: "", "b/quant.sf"),
        (lambda text: text[:12], "b/quant.sf"),
    ],
)
def test_corrupt_sample_error_names_file(tmp_path, corrupt_text, message):
    files = build_tool_files("salmon", COUNTS | {"c": [1, 2, 3]})
    files["b/quant.sf"] = corrupt_text(files["b/quant.sf"])
    with pytest.raises(DataError, match=message):
        read(write_container(tmp_path, files))


def test_edited_files_are_normalized_or_rejected(tmp_path):
    files = build_tool_files("salmon")
    files["a/quant.sf"] = files["a/quant.sf"].replace("\ng1", "\n-\tbp\tbp\t-\t-\n  \n g1 ")
    assert_counts_equal(read(write_container(tmp_path / "spaces", files)))
    files_with_na = {"a.txt": "g1\tNA\ng2\t1\ng3\t2\n", "b.txt": "g1\t3\ng2\t4\ng3\t5\n"}
    values = read(write_container(tmp_path / "na", files_with_na)).expression
    np.testing.assert_array_equal(values, [[np.nan, 1, 2], [3, 4, 5]])
    blank = build_tool_files(
        "htseq", {"a": ["", 1, 2], "b": [1, 2, 3], "c": [1, 2, 3]}, ENSEMBL_IDS[:3]
    )
    with pytest.raises(DataError, match=r"a\.htseq\.counts"):
        read(write_container(tmp_path / "blank", blank))
    with pytest.raises(DataError, match="thousands separator"):
        read(write_star_files(tmp_path, a="1.200\t3\t1.190", b="5\t1\t4"))


def test_predict_accepts_single_sample_file(tmp_path, command):
    rng = np.random.default_rng(0)
    means = rng.uniform(50, 500, 200)
    fold_changes = np.where(np.arange(200) < 10, 8, 1)
    counts = {f"s{n:02d}": rng.poisson(means * fold_changes ** (n % 2)) for n in range(13)}
    files = build_tool_files("htseq", counts, ENSEMBL_IDS)
    (tmp_path / "new.htseq.counts").write_text(files.pop("s11.htseq.counts"))
    sheet = "".join(f"s{n:02d},{'high' if n % 2 else 'low'}\n" for n in range(13))
    (tmp_path / "sheet.csv").write_text(f"sample,class\n{sheet}")
    directory = write_container(tmp_path, files, "tar.gz")
    study = fp.Study(n_genes=[5]).run(read(directory, tmp_path / "sheet.csv"))
    fp.save(study.model, tmp_path / "model.fzp")
    result = command("predict", "model.fzp", "new.htseq.counts")
    assert re.search(r"new\s+high", result.output), result.output


def test_symlinks_are_followed_without_cycles(tmp_path):
    directory = write_container(tmp_path, build_tool_files("salmon"))
    (directory / "b").rename(tmp_path / "elsewhere")
    (directory / "b").symlink_to(tmp_path / "elsewhere")
    (directory / "a" / "loop").symlink_to(directory)
    assert_counts_equal(read(directory))


MATRIX = "gene\ta\tb\ng1\t10\t20\ng2\t0\t5\ng3\t300\t600\n"
GCT = "#1.2\n3\t2\nName\tDescription\ta\tb\ng1\tx\t10\t20\ng2\tx\t0\t5\ng3\tx\t300\t600\n"


@pytest.mark.parametrize("container_type", ["zip", "tar.xz"])
@pytest.mark.parametrize("table", [MATRIX, GCT, gzip.compress(MATRIX.encode(), mtime=0)])
def test_archive_with_one_table_is_read_as_table(tmp_path, container_type, table):
    assert_counts_equal(
        read(
            write_container(
                tmp_path, {"m": table, "README": "Hello", "__MACOSX/._m": "x"}, container_type
            )
        )
    )


def test_archive_with_several_matrices_requires_layer(tmp_path, write_file):
    sheet = {"samples.tsv": UNRELATED_FILES["samples.tsv"]}
    assert_counts_equal(read(write_container(tmp_path, {"m.tsv": MATRIX} | sheet, "zip")))
    assert list(
        read(write_file(MATRIX), write_container(tmp_path, sheet, "zip"), "condition").labels
    ) == ["x", "y"]
    path = write_container(
        tmp_path, {"counts.tsv": MATRIX, "tpm.tsv": MATRIX.replace("0", "1")}, "zip"
    )
    with pytest.raises(DataError, match="several tables") as exc_info:
        read(path)
    assert_counts_equal(read(path, **parse_suggested_option(exc_info, "layer")))


@pytest.mark.parametrize("container_type", ["directory", "zip", "tar.gz"])
def test_single_cell_matrix_is_rejected(tmp_path, container_type):
    tenx_files = {
        "x/matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n",
        "x/barcodes.tsv": "AAAC-1\nAAAG-1\n",
        "x/features.tsv": "g1\tA\tGene Expression\ng2\tB\tGene Expression\n",
    }
    with pytest.raises(DataError, match="single cells"):
        read(write_container(tmp_path, tenx_files, container_type))


def test_directory_without_table_is_rejected(tmp_path):
    with pytest.raises(DataError, match=r"no text table .*found a\.CEL\.gz"):
        read(write_container(tmp_path, {"a.CEL.gz": b"\0\1"}))


@pytest.mark.parametrize("container_type", ["zip", "tar", "tar.gz"])
def test_truncated_archive_is_rejected(tmp_path, container_type):
    path = write_container(tmp_path, build_tool_files("htseq"), container_type)
    path.write_bytes(path.read_bytes()[: 1024 if container_type == "tar" else -30])
    with pytest.raises(DataError, match="truncated"):
        read(path)


@pytest.mark.parametrize(
    ("container_type", "encode"), [("zip", bytes), ("tar.xz", bytes), ("directory", gzip.compress)]
)
def test_expansion_limit_applies_to_total_size(tmp_path, monkeypatch, container_type, encode):
    monkeypatch.setattr(limits, "MAX_UNCHECKED_BYTES", 1_000_000)
    content = encode(b"g1\t1\ng2\t2\n" + b"\n" * 400_000)
    assert (
        len(
            read(
                write_container(tmp_path, {f"{n}.txt": content for n in "ab"}, container_type)
            ).expression
        )
        == 2
    )
    with pytest.raises(DataError, match="200 times"):
        read(write_container(tmp_path, {f"{n}.txt": content for n in "abc"}, container_type))


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_VALUE_COUNT", "5 values"), ("MAX_FILE_COUNT", "1 files")]
)
def test_size_limit_is_checked_before_parsing_later_files(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, int(message[0]))
    files = build_tool_files("salmon")
    files["b/quant.sf"] += "invalid\n"
    with pytest.raises(DataError, match=f"more than {message}"):
        read(write_container(tmp_path, files))


@pytest.mark.parametrize("name", ["gdc_htseq_folder", "gdc_star_one_sample", "salmon_folder"])
def test_real_export_matches_expected_values(shared, name):
    directory = shared / "formats" / "exports"
    expected = json.loads((directory / "expected.json").read_text())[name]
    values = read(directory / expected["expression"]).expression
    assert values.shape == (expected["n_samples"], expected["n_genes"])
    assert values.to_numpy().sum() == pytest.approx(expected["sum_of_values"])


@settings(max_examples=100)
@given(
    tool=st.sampled_from(list(TOOL_TEMPLATES)),
    genes=st.lists(
        st.sampled_from(["007", "NA", "X", "TP53", "5'UTR", "gène"]), min_size=3, unique=True
    ),
    samples=st.lists(st.sampled_from(["01", "2", "S 3", "a-5", "Müller"]), min_size=2, unique=True),
    data=st.data(),
)
def test_directory_reader_round_trips_random_files(tmp_path_factory, tool, genes, samples, data):
    def draw_choice(*choices):
        return data.draw(st.sampled_from(choices))

    counts = {name: [data.draw(st.integers(0, 10**9)) for _ in genes] for name in sorted(samples)}
    files = {
        name: draw_choice(bytes, gzip.compress)(
            text.replace("\n", draw_choice("\n", "\r\n")).encode(
                draw_choice("utf-8", "utf-8-sig", "utf-16")
            )
        )
        for name, text in build_tool_files(tool, counts, genes).items()
    }
    path = write_container(
        tmp_path_factory.mktemp("files"), files, draw_choice("directory", "zip", "tar", "tar.bz2")
    )
    sheet = pd.DataFrame({"sample": samples, "class": [f"of {name}" for name in samples]})
    actual = read(path, sheet, "class")
    assert (list(actual.expression.index), list(actual.expression.columns)) == (list(counts), genes)
    np.testing.assert_array_equal(actual.expression, list(counts.values()))
    assert list(actual.labels) == [f"of {name}" for name in counts]
