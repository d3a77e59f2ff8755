import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.data.label_normalization import unify_spellings

colorize = "\x1b[31m{}\x1b[0m\x07".format


def test_dataset_strips_control_characters():
    ids = [colorize("a"), "b\nc"]
    data = fp.Dataset(
        pd.DataFrame([[1.0], [2.0]], ids, [colorize("g")]),
        pd.Series([colorize("x"), "\x1b]0;title\x07y"], ids, name=colorize("class")),
        groups=[colorize("p"), "\u202eq"],
        samples=pd.DataFrame({colorize("site"): [colorize("s"), None], "age": [1, 2]}, ids),
        symbols={colorize("g"): colorize("G")},
        notes=[colorize("note")],
    )
    assert data.expression.to_dict() == {"g": {"a": 1, "b c": 2}}
    assert (data.labels.name, data.labels.to_dict()) == ("class", {"a": "x", "b c": "y"})
    assert (data.groups.tolist(), data.samples.loc["a"].to_dict()) == (
        ["p", "q"],
        {"site": "s", "age": 1},
    )
    assert (data.symbols.to_dict(), data.notes) == ({"g": "G"}, ("note",))


@pytest.mark.parametrize(
    ("rows", "scale", "expected"),
    [
        ([[120, 7, 0], [300, 0, 0]], None, [120, 300]),
        ([[120, 7, np.nan], [300, 9, 20]], "counts", [120, 320]),
        ([[5.5, 7.25, 6.5], [3, 4.5, np.nan]], None, [6, 3]),
    ],
)
def test_dataset_sums_duplicate_counts_and_averages_other_scales(rows, scale, expected):
    data = fp.Dataset(pd.DataFrame(rows, columns=["A", "B", "A"]), scale=scale)
    assert list(data.expression) == ["A", "B"]
    assert data.expression["A"].tolist() == expected


@pytest.mark.parametrize("missing_id", ["", "NA", np.nan])
def test_dataset_keeps_unnamed_genes_separate(missing_id):
    data = fp.Dataset(pd.DataFrame([[1.0, 2, 3]], columns=[missing_id, "A", missing_id]))
    assert data.expression.iloc[0].to_dict() == {"row1": 1, "A": 2, "row3": 3}


@pytest.mark.parametrize(
    ("cells", "n_classes"),
    [
        (["TT", "Tt", "tt"], 3),
        (["AaBb", "aabb", "B/b", "b/b"], 4),
        (["P1 12", "P11 2"], 2),
        (["WT", "wt", "II", "ii", "M", "m"], 3),
    ],
)
def test_unify_spellings_keeps_meaningful_differences(cells, n_classes):
    assert unify_spellings(pd.Series(cells)).nunique() == n_classes
