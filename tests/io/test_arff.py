import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzyplug.errors import DataError
from fuzzyplug.io.dataset_reader import read

HEADER = r"""@relation 'a % b' % note
@attribute 'g\'1' numeric % note
@attribute "50% \"x\"" real
@attribute 5'UTR numeric
@attribute class {'Crohn\'s, mild', "a\\b", plain} % note, {x}
@data % note
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1,0,2,'Crohn\\'s, mild'\n3,4,?,\"a\\\\b\"\n",
        "1,0,2,'Crohn\\'s, mild' % it's a note, this\n3, 4, ?, 'a\\134b'%\n",
        "1,0,2,\"Crohn\\u0027s, mild\",{5}\n3,4,?,'a\\\\b', {0.5} % note\n",
        "1 0 2 'Crohn\\'s, mild' {5}\n3\t4\t?\t'a\\\\b'\n",
        "{0 1, 2 2}, {5} % note\n{0 3,1 4,2 ?,3 'a\\\\b'} {2}\n",
        "1,0,2,'Crohn\\'s, mild'\n{0 3,1 4,2 ?,3 'a\\\\b'}\n",
    ],
)
def test_arff_parses_escapes_comments_and_weights(write_file, rows):
    data = read(write_file(HEADER + rows))
    assert list(data.expression.columns) == ["g'1", '50% "x"', "5'UTR"]
    np.testing.assert_array_equal(data.expression, [[1, 0, 2], [3, 4, np.nan]])
    assert list(data.labels) == ["Crohn's, mild", "a\\b"]
    assert any("weights" in note for note in data.notes) == ("{5}" in rows)


@pytest.mark.parametrize(("row_count", "message"), [(100_000, "750,000,000"), (5000, "are zeros")])
def test_arff_checks_sparse_size_before_parsing_rows(write_file, row_count, message):
    attributes = "".join(f"@attribute g{index} real\n" for index in range(10_000))
    with pytest.raises(DataError, match=message):
        read(write_file(f"@relation x\n{attributes}@data\n{{0 invalid}}\n" + "{0 1}\n" * row_count))


@given(
    st.lists(st.text("ab'\"\\%,{} é", max_size=6), min_size=3, max_size=3, unique=True),
    st.sampled_from("'\""),
    st.sampled_from(["", ",{2}", " % it's"]),
    st.booleans(),
)
def test_arff_round_trips_random_names(tmp_path_factory, texts, quote, line_suffix, is_sparse):
    def quote_text(text):
        return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote

    gene, *labels = (f"{index}q{text}z" for index, text in enumerate(texts))
    row_template = "{{0 {}, 1 {}}}" if is_sparse else "{},{}"
    lines = [
        f"@relation x\n@attribute {quote_text(gene)} real",
        f"@attribute class {{{','.join(map(quote_text, labels))}}}\n@data",
        *(
            row_template.format(index, quote_text(label)) + line_suffix
            for index, label in enumerate(labels)
        ),
    ]
    path = tmp_path_factory.mktemp("arff") / "x.arff"
    path.write_text("\n".join(lines), "utf-8-sig")
    data = read(path)
    assert data.expression.to_dict("list") == {gene: [0, 1]}
    assert list(data.labels) == labels
