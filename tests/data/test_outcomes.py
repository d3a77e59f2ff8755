"""The cleaning of outcomes in `Dataset`, and its agreement with `read`."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyplug as fp

LABELS = ["Tumour", "Tumour ", " tumour", "TUMOUR.", "normal", "Normal", "TT", "Tt", "+", "-"]
LABELS += ["Unknown", "NA", "", "[Pending]", "null", "WT", "None", "not reported"]


def build_matrix(sample_count):
    ids = [f"s{index}" for index in range(sample_count)]
    values = np.random.default_rng(0).normal(7, 1, (sample_count, 3))
    return pd.DataFrame(values, ids, ["TP53", "EGFR", "MYC"])


@pytest.fixture(scope="module")
def read_sheet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("outcomes")

    def read_sheet(columns, **options):
        sheet = pd.DataFrame(columns, dtype=object)
        X = build_matrix(len(sheet))
        X.T.to_csv(directory / "expression.csv", index_label="gene")
        sheet.set_axis(X.index).to_csv(directory / "samples.csv", index_label="sample")
        return fp.read(directory / "expression.csv", directory / "samples.csv", **options)

    return read_sheet


@given(st.lists(st.sampled_from(LABELS), min_size=1), st.sampled_from([object, "str", "category"]))
def test_dataset_cleans_labels_as_read_does(read_sheet, cells, dtype):
    cells = ["Tumour", *cells]
    expected = read_sheet({"k": cells}, label="k")
    data = fp.Dataset(expected.expression, pd.Series(cells, expected.expression.index, dtype))
    for result in (data, attrs.evolve(data, scale="log")):
        assert result.labels.dropna().to_dict() == expected.labels.dropna().to_dict()
        assert result.notes == data.notes
    reversed_data = fp.Dataset(expected.expression[::-1], cells[::-1])
    assert reversed_data.labels.dropna().to_dict() == expected.labels.dropna().to_dict()


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 3, 12.5, "7", "4,5", -1, "[Not Available]"]),
            st.sampled_from(["Dead", "dead ", "Alive", "ALIVE", "Unknown", ""]),
        ),
        max_size=6,
    )
)
def test_dataset_cleans_survival_and_target_as_read_does(read_sheet, rows):
    times, statuses = zip(*[(5, "Dead"), (6, "Alive")] * 6, *rows, strict=True)
    columns = {"t": times, "e": statuses}
    expected = read_sheet(columns, time="t", event="e")
    data = fp.Dataset(expected.expression, time=list(times), event=list(statuses))
    for result in (data, attrs.evolve(data, scale="log")):
        np.testing.assert_array_equal([result.time, result.event], [expected.time, expected.event])
        assert (result.notes, result.resolutions) == (data.notes, data.resolutions)
    target = fp.Dataset(expected.expression, target=list(times)).target
    np.testing.assert_array_equal(target, read_sheet(columns, target="t").target)


@pytest.mark.parametrize("labels", [[3, 7, 3], [True, False, True], [0.5, -1.0, 0.5]])
def test_numeric_and_boolean_labels_keep_their_type(labels):
    assert fp.Dataset(build_matrix(3), labels).labels.dtype == np.array(labels).dtype
    mixed = fp.Dataset(build_matrix(4), [*labels, "Unknown"]).labels.dropna()
    assert [(type(label), label) for label in mixed] == [(type(label), label) for label in labels]


def test_declared_marker_and_negative_stain_remain_classes():
    data = fp.Dataset(build_matrix(3), ["EU", "NA", "Unknown"], classes=["EU", "NA"])
    assert attrs.evolve(data, scale="log").labels.dropna().tolist() == ["EU", "NA"]
    stains = fp.Dataset(build_matrix(3), ["+", "-", "-"])
    assert stains.subset(["s2", "s1"]).labels.tolist() == ["-", "-"]


def test_subset_and_repr_of_survival_and_target():
    data = fp.Dataset(build_matrix(4), time=[4, -1, 0, 9], event=[2, 1, 1, 1], time_unit="months")
    assert "survival of 3 samples, 1 event, median time 4 months" in repr(data)
    subset = data.subset(["s3", "s2"])
    assert (subset.time.tolist(), subset.event.tolist()) == ([9, 0], [0, 0])
    data = fp.Dataset(build_matrix(3), target=[2, np.inf, 5])
    assert "target of 2 samples, from 2 to 5" in repr(data)
    assert data.subset(data.target > 3).target.to_dict() == {"s2": 5}


def test_timedelta_is_read_as_days():
    data = fp.Dataset(build_matrix(2), time=pd.to_timedelta([36, 48], "h"), event=[True, False])
    assert (data.time.tolist(), data.time_unit) == ([1.5, 2], "days")


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ({"time": [1, 2]}, "needs both"),
        ({"labels": ["a", "b"], "target": [1, 2]}, "one outcome"),
        ({"time": [1, 2], "event": [0, 1], "target": [1, 2]}, "one outcome"),
        ({"time": [1, 2], "event": [0, 3]}, "event_values="),
        ({"time": ["a", "b"], "event": [0, 1]}, "not numbers"),
        ({"target": ["a", "b"]}, "not numbers"),
    ],
)
def test_dataset_rejects_invalid_outcome(outcome, message):
    with pytest.raises(fp.DataError, match=message):
        fp.Dataset(build_matrix(2), **outcome)


def test_declared_scale_is_a_resolution(read_sheet):
    data = read_sheet({"k": ["a", "b"]}, scale="ct")
    [resolution] = [item for item in data.resolutions if item.fact == "scale"]
    assert (data.scale, resolution.value, resolution.source) == ("ct", "ct", "declared")
    with pytest.raises(fp.SettingError, match="Did you mean 'counts'"):
        read_sheet({"k": ["a", "b"]}, scale="count")


def test_pool_keeps_a_declared_event_coding_and_class(read_sheet):
    columns = {"days": [5, 9, 7], "censor": [0, 1, 0], "k": ["EU", "NA", "EU"]}
    data = read_sheet(columns, time="days", event="censor", event_values=0)
    assert fp.pool({"a": data, "b": data}).event.tolist() == [1, 0, 1] * 2
    data = read_sheet(columns, label="k", classes=["EU", "NA"])
    assert fp.pool({"a": data, "b": data}).labels.tolist() == columns["k"] * 2
