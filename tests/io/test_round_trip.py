import csv
import gzip
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzyplug.io.dataset_reader import read

GENES = ["007", "NA", "1e5", "=A1", "TP53", "a,b", "x;y", 'say "x"', "5'UTR", "gène", "1053_at"]
SAMPLES = ["01", "2", "S 3", "null4", "a-5", "b,6", "Müller"]
VALUES = st.integers(-99_999, 99_999).map(lambda n: n / 16) | st.just(np.nan)


def build_subset_strategy(names):
    return st.lists(st.sampled_from(names), min_size=2, unique=True)


# An all-numeric header is rejected, because it could be a row of values.
GENE_LISTS = build_subset_strategy(GENES).filter(lambda genes: set(genes) != {"007", "1e5"})


@settings(max_examples=150)
@given(data=st.data(), genes=GENE_LISTS, samples=build_subset_strategy(SAMPLES))
def test_random_table_round_trips(tmp_path_factory, data, genes, samples):
    def draw_choice(*choices):
        return data.draw(st.sampled_from(choices))

    values = np.array([[data.draw(VALUES) for _ in genes] for _ in samples])
    labels = [draw_choice("tumour", "normal", "3") for _ in samples]
    separator, decimal = draw_choice(("\t", "."), (",", "."), (";", ","), ("\t", ","), (",", ","))
    missing = draw_choice("NA", "", "null", "NaN")
    cells = [
        [missing if np.isnan(x) else f"{x:.4f}".replace(".", decimal) for x in r] for r in values
    ]
    rows = [["id", *genes]] + [[name, *row] for name, row in zip(samples, cells, strict=True)]
    if draw_choice(True, False):
        rows = [list(row) for row in zip(*rows, strict=True)]
    directory = tmp_path_factory.mktemp("tables")

    def write_rows(rows, name):
        text = io.StringIO()
        writer = csv.writer(
            text,
            delimiter=separator,
            quoting=draw_choice(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
            lineterminator=draw_choice("\n", "\r\n"),
        )
        blank = draw_choice([], [""] * len(rows[0]))
        writer.writerows([*draw_choice([], [["A title"], blank]), *rows, *draw_choice([], [blank])])
        content = text.getvalue().encode(draw_choice("utf-8", "utf-8-sig", "utf-16", "cp1252"))
        (directory / name).write_bytes(draw_choice(bytes, gzip.compress)(content))
        return directory / name

    sheet = [["sample", "class"], *data.draw(st.permutations([*zip(samples, labels, strict=True)]))]
    result = read(write_rows(rows, "matrix"), write_rows(sheet, "sheet"), "class")
    assert list(result.expression.index) == samples
    assert list(result.expression.columns) == genes
    np.testing.assert_array_equal(result.expression, values)
    assert list(result.labels) == labels


@given(
    data=st.data(),
    samples=build_subset_strategy(["S1", "S10", "a-5", "WT 2", "x.y_3"]),
    measures=st.permutations(["raw_count", "TPM", "Detection Pval"]),
    template=st.sampled_from(["{0}.{1}", "{1} {0}", "{1}: {0}", "two rows"]),
)
def test_selected_measure_round_trips(tmp_path_factory, data, samples, measures, template):
    pairs = data.draw(st.permutations([(s, m) for s in samples for m in measures]))
    values = {
        pair: data.draw(st.lists(st.integers(0, 99), min_size=3, max_size=3)) for pair in pairs
    }
    header = (
        list(zip(*pairs, strict=True))
        if template == "two rows"
        else [[template.format(*p) for p in pairs]]
    )
    rows = [["gene", *row] for row in header]
    rows += [[gene, *cells] for gene, *cells in zip("ABC", *values.values(), strict=True)]
    path = tmp_path_factory.mktemp("measures") / "matrix"
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    for columns, measure in [(None, "raw_count"), ("tpm", "TPM")]:
        actual = read(path, columns=columns).expression.T.to_dict("list")
        assert actual == {sample: values[sample, measure] for sample in samples}
