"""Survival and continuous outcomes in clinical tables."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fuzzyplug as fp
from fuzzyplug.io.inputs import InputLoader
from fuzzyplug.registry import default_registry

# Each table's unit, where its header states one.
STATED_UNITS = {
    "biotab_skcm.txt": "days",
    "cbioportal_paad.txt": "months",
    "firehose_kirc_picked.txt": "days",
    "gdc_2025_lihc_clinical.tsv": "days",
    "r_jasa_dates.csv": "days",
    "r_lung_status_1_2.csv": None,
    "r_melanoma_status_1_2_3.csv": None,
    "tcga_cdr_luad_skcm.xlsx": None,
    "xena_luad_survival.tsv": None,
}
TIMES = [30, 0, 410, 75, 1200, 260, 18, 95]
EVENTS = [1, 0, 1, 0, 0, 1, 1, 0]


@pytest.fixture(scope="module")
def write_matrix(tmp_path_factory):
    path = tmp_path_factory.mktemp("clinical") / "expression.tsv"

    def write_matrix(ids):
        values = np.random.default_rng(0).normal(7, 1, (4, len(ids))).round(2)
        genes = pd.Index(["TP53", "EGFR", "ACTB", "MYC"], name="gene")
        pd.DataFrame(values, genes, ids).to_csv(path, sep="\t")
        return path

    return write_matrix


@pytest.fixture(scope="module")
def read_columns(write_matrix):
    """Return a function that reads a sheet of ``columns`` for the samples s0, s1 and so on."""

    def read_columns(columns, ids=None, **options):
        sheet = pd.DataFrame(columns, dtype=object)
        if "patient" not in sheet:
            sheet.insert(0, "sample", ids or [f"s{index}" for index in range(len(sheet))])
        matrix = write_matrix(ids or sheet["sample"].tolist())
        sheet.to_csv(path := matrix.with_name("clinical.tsv"), sep="\t", index=False)
        return fp.read(matrix, path, **options)

    return read_columns


def encode(events, event_code, censored_code):
    return [event_code if event else censored_code for event in events]


def get_resolution(data, fact):
    [resolution] = [item for item in data.resolutions if item.fact == fact]
    return resolution


def load_table(shared, name):
    """Return the path of a real table, its expected values, and its sample ids."""
    path = shared / "clinical" / name
    expected = json.loads(path.with_name("expected.json").read_text())[name]
    cells = InputLoader(default_registry(), None, False).load_sheet(path).metadata
    ids = cells.get(expected["id_column"], cells.columns[1:].str.upper())
    return path, expected, [i for i in ids.unique() if i.startswith("TCGA") or i.isdigit()]


@pytest.mark.parametrize("name", STATED_UNITS)
def test_real_table_gives_expected_counts(shared, write_matrix, name):
    path, expected, ids = load_table(shared, name)
    data = fp.read(write_matrix(ids), path, **expected["options"])
    outcome = pd.DataFrame({"time": data.time, "event": data.event}).dropna()
    if data.groups is not None:
        outcome = outcome.groupby(data.groups).first()
    assert len(outcome) == expected["usable_count"]
    assert outcome.event.sum() == expected["event_count"]
    assert outcome.time.median() == pytest.approx(expected["median_time"])
    assert data.time_unit == STATED_UNITS[name]
    assert data.labels is None
    assert data.time.isna().equals(data.event.isna())


@pytest.mark.parametrize("name", STATED_UNITS)
def test_inspect_suggests_the_columns_of_a_real_table(shared, write_matrix, command, name):
    path, expected, ids = load_table(shared, name)
    output = command("inspect", write_matrix(ids), "--samples", path, "--json").stdout
    time = {"r_jasa_dates.csv": "futime"}.get(name, expected["options"]["time"])
    suggestion = {"time": np.atleast_1d(time).tolist(), "event": expected["options"]["event"]}
    assert suggestion in json.loads(output)["survival_columns"]


@pytest.mark.parametrize(
    ("event_code", "censored_code"),
    [
        (1, 0),
        (2, 1),
        ("1.0", "0.0"),
        (True, False),
        ("TRUE", "FALSE"),
        ("Yes", "no"),
        ("Dead", "Alive"),
        ("1:DECEASED", "0:LIVING"),
        ("0:Dead", "1:Alive"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("relapse", "no relapse"),
        ("recurrence", "norecurrence"),
        ("event", "censored"),
        ("uncensored", "censored"),
        ("non-survivor", "survivor"),
    ],
)
def test_status_coding_is_the_same_in_read_and_dataset(read_columns, event_code, censored_code):
    status = encode(EVENTS, event_code, censored_code)
    from_file = read_columns({"t": TIMES, "status": status}, time="t", event="status")
    for data in (from_file, fp.Dataset(from_file.expression, time=TIMES, event=status)):
        assert (data.time.tolist(), data.event.tolist()) == (TIMES, EVENTS)
        assert (data.time.dtype, data.event.dtype) == (float, float)
        coding = get_resolution(data, "event coding")
        assert coding.value == f"event = {event_code}; censored = {censored_code}"
    assert (from_file.time.name, from_file.event.name) == ("t", "status")


@pytest.mark.parametrize(
    "name", ["censor", "Censored", "OS_censor", "CNSR", "os.cens", "alive", "survival (1=yes)"]
)
@pytest.mark.parametrize("codes", [(0, 1), ("no", "yes"), ("FALSE", "TRUE")])
def test_censoring_flag_needs_event_values(read_columns, name, codes):
    columns = {"time": TIMES, name: encode(EVENTS, *codes)}
    with pytest.raises(fp.DataError, match=r"ambiguous.*event_values=.* or event_values="):
        read_columns(columns, time="time", event=name)
    data = read_columns(columns, time="time", event=name, event_values=[codes[0]])
    assert data.event.tolist() == EVENTS
    assert get_resolution(data, "event coding").source == "declared"
    assert data.subset(data.event == 1).event.tolist() == [1] * 4


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("status (0=dead, 1=alive)", (0, 1)),
        ("censor (1 = censored)", (0, 1)),
        ("os: death=0; alive=1", (0, 1)),
        ("dead (0), alive (1)", (0, 1)),
        ("death (0=no, 1=yes)", (1, 0)),
        ("relapse (1: yes; 2: no)", (1, 2)),
        ("rfs (no relapse=1, relapse=0)", (0, 1)),
    ],
)
def test_header_legend_states_the_coding(read_columns, name, codes):
    data = read_columns({"t": TIMES, name: encode(EVENTS, *codes)}, time="t", event=name)
    assert data.event.tolist() == EVENTS


@pytest.mark.parametrize(
    "codes", [(1, 2, 3), (2, 0, 1), ("Died of Disease", "Living", "Died, other cause")]
)
def test_third_code_needs_event_values_and_is_censored(read_columns, codes):
    columns = {"t": TIMES[:6], "status": codes * 2}
    with pytest.raises(fp.DataError, match="event_values="):
        read_columns(columns, time="t", event="status")
    data = read_columns(columns, time="t", event="status", event_values=codes[0])
    assert data.event.tolist() == [1, 0, 0] * 2
    assert "Other events are censored" in " ".join(data.notes)
    with pytest.raises(fp.DataError, match="no code 7"):
        read_columns(columns, time="t", event="status", event_values=[7])


@pytest.mark.parametrize("codes", [(0, 9), ("A", "B"), ("dead of disease", "dead of other")])
def test_unknown_pair_of_codes_is_rejected(read_columns, codes):
    with pytest.raises(fp.DataError, match="event_values="):
        read_columns({"t": TIMES, "status": encode(EVENTS, *codes)}, time="t", event="status")


@given(
    rows=st.lists(st.tuples(st.integers(0, 5000), st.booleans(), st.booleans()), min_size=2),
    marker=st.sampled_from(["", "NA", "'--", "[Not Applicable]"]),
    names=st.permutations(["days_to_death", "days_to_last_followup"]),
)
def test_two_time_columns_are_combined_by_status(read_columns, rows, marker, names):
    rows = [*rows, (9, False, False)]
    columns = {
        "days_to_death": [time if is_dead else marker for time, is_dead, _ in rows],
        "days_to_last_followup": [
            (time // 2 if has_visit else marker) if is_dead else time
            for time, is_dead, has_visit in rows
        ],
        "vital_status": encode([row[1] for row in rows], "Dead", "Alive"),
    }
    data = read_columns(columns, time=names, event="vital_status")
    assert list(zip(data.time, data.event, strict=True)) == [row[:2] for row in rows]
    assert data.time_unit == "days"


def test_competing_event_is_censored_at_its_event_time(read_columns):
    columns = {
        "death": [10, 20, "", "", 50, 60],
        "follow_up": ["", "", 30, 40, "", 55],
        "status": ["cancer", "cancer", "alive", "alive", "other", "other"],
    }
    data = read_columns(columns, time="death,follow_up", event="status", event_values="cancer")
    assert data.time.tolist() == [10, 20, 30, 40, 50, 60]
    assert data.event.tolist() == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("recorded_status", [0, 1])
def test_time_recorded_for_one_status_is_rejected(read_columns, recorded_status):
    times = [
        t if event == recorded_status else "NA" for t, event in zip(TIMES, EVENTS, strict=True)
    ]
    with pytest.raises(fp.DataError, match=r"4 of the 4 .* no time.*last follow-up"):
        read_columns({"t": times, "status": EVENTS}, time="t", event="status")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ((40, 50, "Alive"), "censored but have an event time"),
        (("", -5, "Alive"), r"negative: s8 \(-5\)"),
        (("[Not Available]", "", "Dead"), "time is missing"),
        (("", ">60", "Alive"), r"not a number: s8 \(>60\)"),
        ((40, "", "[Not Available]"), "'status' is missing"),
    ],
)
def test_invalid_row_is_excluded_counted_and_named(read_columns, row, reason):
    rows = [(t, "", "Dead") if e else ("", t, "Alive") for t, e in zip(TIMES, EVENTS, strict=True)]
    columns = pd.DataFrame([*rows, row], columns=["death", "contact", "status"])
    data = read_columns(columns, time=["death", "contact"], event="status")
    assert data.time.dropna().tolist() == TIMES
    assert data.event.dropna().tolist() == EVENTS
    notes = pd.Series(data.notes)
    [note] = notes[notes.str.contains(reason)]
    assert note.startswith("1 sample(s) have no outcome")
    assert "s8" in note


@pytest.mark.parametrize(
    ("patient", "tumour", "normal"),
    [
        ("TCGA-AB-000{}", "-01A", "-11A"),
        ("P0{}", "_T", "_N"),
        ("case{}x", "-tumor", "-normal"),
    ],
)
def test_normal_sample_gets_no_outcome_from_a_patient_sheet(read_columns, patient, tumour, normal):
    patients = [patient.format(index) for index in range(8)]
    ids = [name + tumour for name in patients] + [name + normal for name in patients[:3]]
    columns = {"patient": patients, "time": TIMES, "status": EVENTS}
    if not patient.startswith("TCGA"):
        columns = {"time": TIMES + TIMES[:3], "status": EVENTS + EVENTS[:3]}
    data = read_columns(columns, ids, time="time", event="status")
    assert data.time.dropna().to_dict() == dict(zip(ids, TIMES, strict=False))
    assert "3 sample(s)" in next(note for note in data.notes if "normal tissue" in note)


def test_tissue_column_states_the_normal_samples(read_columns):
    columns = {"t": TIMES, "e": EVENTS, "tissue": ["Tumor"] * 6 + ["adjacent non-tumor"] * 2}
    assert read_columns(columns, time="t", event="e").time.dropna().tolist() == TIMES[:6]
    columns["tissue"] = ["normal liver"] * 8
    assert read_columns(columns, time="t", event="e").time.tolist() == TIMES


@pytest.mark.parametrize(
    ("time", "event", "codes"),
    [
        ("time", "event", (1, 0)),
        ("time", "status", (2, 1)),
        ("OS_MONTHS", "OS_STATUS", ("1:DECEASED", "0:LIVING")),
        ("OS.time", "OS", (1, 0)),
        ("t_dmfs", "e_dmfs", (1, 0)),
        ("survival (years)", "vital status", ("Dead", "Alive")),
        ("futime", "fustat", (1, 0)),
    ],
)
def test_label_rejects_the_columns_of_a_survival_outcome(read_columns, time, event, codes):
    columns = {time: [*range(1, 9)] * 3, event: encode(EVENTS * 3, *codes)}
    for name in columns:
        with pytest.raises(fp.DataError, match=r"time=.*event=.*classes="):
            read_columns(columns, label=name)
    assert read_columns(columns, label=event, classes=codes).labels.count() == 24
    assert read_columns({event: columns[event]}, label=event).labels.count() == 24


@pytest.mark.parametrize(
    "columns",
    [
        {"status": encode(EVENTS, "tumour", "normal"), "time": TIMES},
        {"status": EVENTS, "time": [0, 24] * 4},
        {"status": EVENTS, "age_years": TIMES},
        {"er_status": EVENTS, "os_months": TIMES},
        {"metastasis": EVENTS, "os_months": TIMES},
    ],
)
def test_label_accepts_a_class_that_is_not_a_survival_status(read_columns, columns):
    assert read_columns(columns, label=next(iter(columns))).labels.count() == 8


def test_status_beside_a_time_is_not_the_default_label(read_columns):
    assert read_columns({"time": TIMES, "event": EVENTS}).labels is None


@pytest.mark.parametrize("ages", [[31.5, 45, 52, 53, 60, 67, 71], [*range(1, 19)] * 3])
def test_label_on_a_measurement_names_target(read_columns, ages):
    with pytest.raises(fp.DataError, match="target="):
        read_columns({"age": ages}, label="age")
    data = read_columns({"age": ages}, target="age")
    assert (data.target.tolist(), data.target.name, data.labels) == (ages, "age", None)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,5", "3", "1,250"], [12.5, 3, 1.25]),
        (["1.234,5", "3,25", "7"], [1234.5, 3.25, 7]),
        (["1,234.5", "3.25", "1,000"], [1234.5, 3.25, 1000]),
        (["12.5", "4,5", "7"], [12.5, 4.5, 7]),
        (["1,234", "987", "2,050"], [1234, 987, 2050]),
        (["\uff11\uff12\uff0e\uff15", "1.250", "7"], [12.5, 1.25, 7]),
        (["1 234", "1.5e2", "0"], [1234, 150, 0]),
        (["34 years", "1 year", "2.5"], [34, 1, 2.5]),
    ],
)
def test_number_notations(read_columns, cells, expected):
    columns = {"x": cells, "e": [1, 0, 1]}
    assert read_columns(columns, target="x").target.tolist() == expected
    assert read_columns(columns, time="x", event="e").time.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "9", "2,050"], "decimals or thousands"),
        (["1.234", "987", "2.050"], "decimals or thousands"),
        (["low", "high", "3"], "not numbers.*label="),
        (["3 months", "2 years", "4 years"], "several units"),
        (["NA", "", "Unknown"], "empty for every sample"),
    ],
)
def test_invalid_target_is_rejected(read_columns, cells, message):
    with pytest.raises(fp.DataError, match=message):
        read_columns({"x": cells, "other": "a"}, target="x")


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("OS_MONTHS", "months"),
        ("days_to_death", "days"),
        ("survivalYears", "years"),
        ("follow-up, (wks)", "weeks"),
        ("os (mo)", "months"),
        ("OS.time", None),
        ("os_5_year_time", None),
    ],
)
def test_unit_is_declared_or_stated_by_the_header(read_columns, name, unit):
    columns = {name: TIMES, "e": EVENTS}
    assert read_columns(columns, time=name, event="e").time_unit == unit
    data = read_columns(columns, time=name, event="e", time_unit="Year")
    assert (data.time_unit, data.time.tolist()) == ("years", TIMES)


def test_columns_in_different_units_are_converted(read_columns):
    columns = {"death_days": [10, ""], "contact_weeks": ["", 3], "e": [1, 0]}
    data = read_columns(columns, time=["death_days", "contact_weeks"], event="e")
    assert (data.time.tolist(), data.time_unit) == ([10, 21], "days")


@given(
    intervals=st.lists(
        st.tuples(
            st.dates(datetime.date(1960, 1, 1), datetime.date(2015, 1, 1)), st.integers(0, 3000)
        ),
        min_size=1,
    ),
    date_format=st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%m/%d/%y",
            "%d-%b-%y",
            "%d%b%Y",
            "%B %d, %Y",
            "%A, %d %B %Y",
            "%Y-%m-%dT08:30:00Z",
            "%m/%d/%Y 1:05 PM",
            "%Y年%m月%d日",
        ]
    ),
)
def test_dates_give_days_in_any_spelling(read_columns, intervals, date_format):
    intervals = [*intervals, (datetime.date(2001, 3, 25), 7)]
    columns = {
        "start": [start.strftime(date_format) for start, _ in intervals],
        "end": [(s + datetime.timedelta(days)).strftime(date_format) for s, days in intervals],
        "e": 1,
    }
    data = read_columns(columns, time="end", start_date="start", event="e")
    assert (data.time.tolist(), data.time_unit) == ([days for _, days in intervals], "days")


@pytest.mark.parametrize(
    ("ends", "options", "message"),
    [
        (["03/04/2021", "05/06/2021"], {"start_date": "start"}, "day and month.*ambiguous"),
        (["13/04/2021", "04/13/2021"], {"start_date": "start"}, "mix day-first"),
        (["2021-04-03", "2021-06-05"], {}, "has dates.*start_date="),
        (["2021-04-03", "2021-06-05"], {"start_date": "age"}, "not dates"),
    ],
)
def test_invalid_dates_are_rejected(read_columns, ends, options, message):
    columns = {"start": ["01/02/2020", "02/02/2020"], "age": [61, 70], "end": ends, "e": [1, 0]}
    with pytest.raises(fp.DataError, match=message):
        read_columns(columns, time="end", event="e", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "t"}, "needs both"),
        ({"event": "e"}, "needs both"),
        ({"time": "t", "event": "e", "label": "e"}, "one outcome"),
        ({"time": "t", "event": "e", "target": "t"}, "one outcome"),
        ({"target": "t", "event_values": [1]}, "applies to a survival outcome"),
        ({"time": "e", "event": "e"}, "given twice"),
        ({"time": "e", "event": "t"}, "has the codes"),
        ({"time": "t", "event": "e", "time_unit": "hours"}, "Choose from: days"),
    ],
)
def test_inconsistent_options_are_rejected(read_columns, options, message):
    with pytest.raises(fp.FuzzyplugError, match=message):
        read_columns({"t": TIMES, "e": EVENTS}, **options)


def test_outcome_columns_in_the_matrix_are_not_genes(write_file):
    rows = [f"s{i},{t},{e},7.{i},5.{i}" for i, (t, e) in enumerate(zip(TIMES, EVENTS, strict=True))]
    path = write_file("\n".join(["sample,fu,died,TP53,EGFR", *rows]))
    data = fp.read(path, time="fu", event="died")
    assert (data.expression.columns.tolist(), data.time.tolist()) == (["TP53", "EGFR"], TIMES)
