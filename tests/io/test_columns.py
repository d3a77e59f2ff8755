"""Wide tables with columns other than samples."""

import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp

RNG = np.random.default_rng(0)
GENES = pd.Index([f"ENSG{n:011}" for n in range(120)], name="gene_id")
IDS = ["WT_1", "WT_2", "WT_3", "KO_1", "KO_2", "KO_3"]
LEVELS = RNG.lognormal(5, 1.5, (120, 1)) * RNG.lognormal(0, 0.2, (120, 6))
COUNTS = pd.DataFrame(RNG.poisson(LEVELS), GENES, IDS)
NOISE = pd.DataFrame(RNG.uniform(size=(120, 6)), GENES, IDS).round(4)
SHEET = pd.DataFrame({"sample": IDS, "class": [name[:2] for name in IDS]})


@pytest.fixture
def write_frames(write_file):
    return lambda *frames, **options: write_file(
        pd.concat(frames, axis=1).to_csv(sep="\t", **options)
    )


def format_columns(frame, template):
    return frame.rename(columns=template.format)


def assert_values(data, expected=COUNTS, ids=IDS):
    assert list(data.expression.index) == list(ids)
    assert list(data.expression.columns) == list(expected.index)
    np.testing.assert_allclose(data.expression, expected.T)


@pytest.mark.parametrize("sheet", [None, SHEET], ids=["without_sheet", "with_sheet"])
@pytest.mark.parametrize(
    ("preferred", "other"),
    [
        ("{}_count", "{}_tpm"),
        ("{}_count", "{}_norm_count"),
        ("FPKM.{}", "cov.{}"),
        ("{}.AVG_Signal", "{}.MIN_Signal"),
        ("AVG_Signal-{}", "Detection-{}"),
        ("{} expected_count", "{} anything else"),
    ],
)
def test_read_selects_one_of_several_measures(write_frames, preferred, other, sheet):
    path = write_frames(format_columns(NOISE, other), format_columns(COUNTS, preferred))
    assert_values(fp.read(path, sheet))
    assert_values(fp.read(path, sheet, columns=other.format("").strip("_.- ")), NOISE)


def test_sample_sheet_selects_known_measure(write_frames):
    path = write_frames(format_columns(COUNTS, "{}_count"), format_columns(NOISE, "{}_tpm"))
    ids = [f"{name}_tpm" for name in IDS]
    assert_values(fp.read(path, SHEET.assign(sample=ids)), NOISE, ids)


@pytest.mark.parametrize("sheet", [None, SHEET], ids=["without_sheet", "with_sheet"])
def test_unknown_measures_error_suggests_valid_options(
    write_frames, read_with_suggested_option, sheet
):
    path = write_frames(format_columns(COUNTS, "{}.foo"), format_columns(NOISE, "{}.bar"))
    assert_values(read_with_suggested_option(path, "several measures", sheet))
    assert (
        len(read_with_suggested_option(path, "several measures", option_index=1).expression) == 12
    )


def test_sample_sheet_selects_unknown_measure(write_frames):
    path = write_frames(format_columns(NOISE, "{}.bar"), format_columns(COUNTS, "{}.foo"))
    ids = [f"{name}.foo" for name in IDS]
    assert_values(fp.read(path, SHEET.assign(sample=ids)), COUNTS, ids)


@pytest.mark.parametrize(
    "ids",
    [
        "P1_pre P2_pre P3_pre P1_post P2_post P3_post",
        "CT_1 CT_2 CT_3 SD_1 SD_2 SD_3",
        "P1_norm P2_norm P3_norm P1_tum P2_tum P3_tum",
        "S1 S2 S3 S4 pool S5_redo",
        "liver lung heart brain skin Max",
    ],
)
def test_read_keeps_samples_named_like_measures_or_statistics(write_frames, ids):
    assert_values(fp.read(write_frames(COUNTS.set_axis(ids.split(), axis=1))), ids=ids.split())


NON_SAMPLE_COLUMNS = {
    "laenge": RNG.integers(300, 9000, 120),
    "enrichment": RNG.normal(size=120),
    "wt": COUNTS.iloc[:, :3].sum(axis=1),
    "threshold": 100,
    "noise2": RNG.uniform(size=120),
    "Median WT": COUNTS.iloc[:, :3].median(axis=1),
}


@pytest.mark.parametrize("sheet", [None, SHEET], ids=["without_sheet", "with_sheet"])
@pytest.mark.parametrize("name", NON_SAMPLE_COLUMNS)
def test_read_excludes_and_reports_non_sample_column(write_frames, name, sheet):
    path = write_frames(COUNTS.assign(**{name: NON_SAMPLE_COLUMNS[name]}))
    data = fp.read(path, sheet)
    assert_values(data)
    assert name in " ".join(data.notes)
    assert len(fp.read(path, columns="*").expression) == 7


def test_sample_missing_from_sheet_is_kept_unlabelled(write_frames):
    data = fp.read(write_frames(COUNTS.assign(Pool=COUNTS["WT_1"] + 1)), SHEET[1:], "class")
    assert_values(data)
    assert data.labels.isna().tolist() == [True] + [False] * 5


def test_read_excludes_non_sample_row(write_frames):
    assert_values(fp.read(write_frames(COUNTS.assign(limit=NON_SAMPLE_COLUMNS["noise2"]).T)))


def test_columns_option_accepts_names_and_patterns(write_frames):
    path = write_frames(COUNTS)
    ids = ["WT_1", "KO_1", "KO_2", "KO_3"]
    assert_values(fp.read(path, columns="WT_1,ko_*"), COUNTS[ids], ids)
    with pytest.raises(fp.DataError, match="Did you mean 'WT_1'"):
        fp.read(path, columns=["WT1"])


def test_read_finds_ids_in_last_column(write_frames):
    assert_values(fp.read(write_frames(COUNTS.assign(Acc=GENES), index=False), SHEET))
    table = COUNTS.set_axis(list("abcdef"), axis=1).assign(gene=GENES)[:9]
    assert_values(fp.read(write_frames(table, index=False)), COUNTS[:9], "abcdef")


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("samples_first", [False, True])
def test_read_merges_two_row_header(write_file, samples_first, merged):
    table = pd.concat({"raw_count": COUNTS, "scaled": NOISE}, axis=1)
    if samples_first:
        table = table.swaplevel(axis=1)[IDS]
    upper, lower = zip(*table.columns, strict=True)
    upper = ["" if merged and name in upper[:i] else name for i, name in enumerate(upper)]
    header = "\t".join(["", *upper]) + "\n" + "\t".join(["gene", *lower]) + "\n"
    path = write_file(header + table.to_csv(sep="\t", header=False))
    data = fp.read(path)
    assert_values(data)
    assert data.labels is None
    assert_values(fp.read(path, columns="scaled"), NOISE)


def test_read_uses_row_of_unique_names_as_header(write_file):
    data = fp.read(write_file("class,x,x,y,y\ngene,a,b,c,d\nTP53,1,2,3,4\nMYC,5,6,7,8\n"))
    assert data.labels.to_dict() == {"a": "x", "b": "x", "c": "y", "d": "y"}


def test_read_drops_protein_decoys_and_masks_zeros(write_file):
    text = (
        "Protein IDs,Peptides A1,Peptides A2,Intensity,LFQ intensity A1,LFQ intensity A2,Reverse\n"
        "P1,2,0,9,5e6,0,\nP2,1,1,9,7e6,8e6,\nCON__P3,1,1,9,1e6,1e6,\nP4,1,1,9,1e6,1e6,+\n"
    )
    data = fp.read(write_file(text))
    np.testing.assert_array_equal(data.expression, [[5e6, 7e6], [np.nan, 8e6]])
    assert (list(data.expression.index), data.scale) == (["A1", "A2"], "intensity")


def test_read_drops_control_probes_and_marks_housekeeping_genes(write_file):
    text = "Code Class,Name,s1,s2\nPositive,a,9,9\nHousekeeping,B2M,5,6\nEndogenous,IL6,1,2\n"
    data = fp.read(write_file(text + "Negative,b,0,1\nEndogenous,TNF,3,4\n"))
    assert list(data.expression) == ["B2M", "IL6", "TNF"]
    assert (data.housekeeping, data.scale) == (("B2M",), "counts")


def test_undetermined_value_implies_ct_scale(write_file):
    data = fp.read(write_file("gene,s1,s2\nIL6,31.5,Undetermined\nB2M,20.25,21\n"))
    assert (data.scale, data.expression["IL6"].count()) == ("ct", 1)


def test_single_sample_error_suggests_valid_option(write_file, read_with_suggested_option):
    path = write_file("gene\tTPM\tNumReads\nT1\t1.5\t7\nT2\t2.5\t8\n")
    assert (
        read_with_suggested_option(path, "measures of one sample", format="table")
        .expression.to_numpy()
        .sum()
        == 15
    )


def test_read_moves_clinical_columns_to_sample_sheet(write_file):
    table = pd.concat([COUNTS.T] * 5).set_axis([f"S{n}" for n in range(30)])
    table = table.assign(days_to_death=range(100, 3100, 100), zz=[1, 2] * 15, kind=["a", "b"] * 15)
    path = write_file(table.to_csv())
    data = fp.read(path, label="kind")
    assert list(data.expression) == list(GENES)
    assert data.samples.loc["S1"].to_dict() == {"kind": "b", "days_to_death": "200", "zz": "2"}
    assert "zz (its id is not a gene's" in data.notes[-1]
    assert "days_to_death" in fp.read(path, genes=["days_to_death"]).expression


def test_read_excludes_total_of_single_measure(write_frames):
    counts = format_columns(COUNTS.assign(all=COUNTS.sum(axis=1)), "{}_count")
    assert_values(fp.read(write_frames(counts, format_columns(NOISE, "{}_tpm"))))


@pytest.mark.parametrize("template", ["{}_tpm", "{}.1", "{}", "norm {}"])
@pytest.mark.parametrize("sheet", [None, SHEET], ids=["without_sheet", "with_sheet"])
def test_read_excludes_rescaled_second_block(write_frames, template, sheet):
    assert_values(fp.read(write_frames(COUNTS, format_columns(COUNTS / 7, template)), sheet))


def test_read_keeps_shifted_second_block_as_replicates(write_frames):
    assert len(fp.read(write_frames(COUNTS, format_columns(COUNTS + 1, "{}.1"))).expression) == 12


def test_read_excludes_statistics_of_two_measures(write_frames):
    extremes = pd.DataFrame({"Min": COUNTS.min(axis=1) / 7, "Max": COUNTS.max(axis=1) / 7})
    assert_values(
        fp.read(
            write_frames(
                format_columns(extremes, "{} Count"), format_columns(extremes, "{} Value"), COUNTS
            )
        )
    )


def test_read_keeps_blank_sample_with_atypical_name(write_frames):
    assert "water" in fp.read(write_frames(COUNTS.assign(water=0))).expression.index


@pytest.mark.parametrize("template", ["norm.{}", "{}(scaled to depth)"])
def test_read_excludes_rounded_rescaled_copies(write_frames, template):
    assert_values(fp.read(write_frames(COUNTS, format_columns((COUNTS * 1.1).round(), template))))


def test_read_keeps_normal_samples_paired_with_tumours(write_frames):
    normal = format_columns(COUNTS.iloc[:, 3:].set_axis(IDS[:3], axis=1), "{}_norm")
    assert_values(fp.read(write_frames(COUNTS.iloc[:, :3], normal)), ids=[*IDS[:3], *normal])


def test_read_selects_parenthesized_measure(write_frames):
    path = write_frames(
        format_columns(COUNTS, "{} (raw)"), format_columns(NOISE, "{} (normalized)")
    )
    assert_values(fp.read(path), NOISE)
    assert_values(fp.read(path, columns="raw"))


def test_read_excludes_columns_named_as_measures(write_frames):
    summaries = {"Max Count": COUNTS.max(axis=1), "ReferenceIntensity": COUNTS.median(axis=1)}
    assert_values(fp.read(write_frames(pd.DataFrame(summaries), COUNTS)))
