import numpy as np
import pandas as pd
import pytest

import fuzzyplug as fp
from fuzzyplug.data.quality_control.sample_qc import SampleQC, resolve_scale
from tests.estimators.preprocessing.simulation import (
    DATA_TYPES,
    convert_log_values,
    simulate_log_values,
)

LOGS, Y = simulate_log_values(60, 600, loading=0.1)
NEW_LOGS = simulate_log_values(20, 600, loading=0.1, seed=1)[0]
IDS = [f"s{i}" for i in range(60)]
SCALE_OUTLIER = "on another scale"


def fit_checker(train):
    """Fit, restrict and restore a SampleQC; return a function from samples to failure reasons."""
    columns, qc = SampleQC.fit(train, resolve_scale(train)).restrict(np.arange(30))
    qc = SampleQC.from_state(qc.get_state())

    def find_failures(X):
        failures = qc.find_failures(X[:, columns])
        assert failures == [qc.find_failures(x[None, columns])[0] for x in X]
        return set(failures)

    return find_failures


def mask_non_panel(X):
    return np.where(np.arange(X.shape[1]) < 30, X, np.nan)


def downsample_counts(counts, read_count):
    rng = np.random.default_rng(0)
    return rng.multinomial(read_count, counts / counts.sum(axis=1, keepdims=True)) * 1.0


@pytest.mark.parametrize("form", DATA_TYPES)
def test_qc_passes_valid_samples_and_flags_blank_ones(form):
    X = convert_log_values(form, np.vstack([LOGS, NEW_LOGS]))
    assert resolve_scale(X[:60]) == DATA_TYPES[form][0]
    find_failures = fit_checker(X[:60])
    assert find_failures(X[60:]) == find_failures(mask_non_panel(X[60:])) == {""}
    assert find_failures(np.full((1, 600), np.nan)) == {"blank"}
    assert find_failures(np.zeros((1, 600))) == {"blank"}


@pytest.mark.parametrize("form", ["logged", "counts", "tpm", "lfq", "ct"])
def test_qc_flags_failed_training_samples_without_changing_the_scale(form):
    scale, X = DATA_TYPES[form][0], convert_log_values(form, LOGS)
    X[3] = 0
    X[5] = 2 ** (X[5] / 2 + 4) if scale in ("log", "ct") else np.log2(X[5] + 1)
    assert resolve_scale(X) == scale
    assert np.flatnonzero(SampleQC.fit(X, scale).find_failures(X)).tolist() == [3, 5]


def test_qc_distinguishes_failed_from_low_depth_libraries():
    counts = convert_log_values("counts", NEW_LOGS + 4)
    find_failures = fit_checker(convert_log_values("counts", LOGS + 4))
    assert (
        find_failures(downsample_counts(counts, 15))
        == find_failures(downsample_counts(counts, 1200))
        == {"too few reads"}
    )
    assert find_failures(mask_non_panel(downsample_counts(counts, 1200))) == {"too few reads"}
    assert find_failures(downsample_counts(counts, 30_000)) == find_failures(counts / 1000) == {""}
    assert fit_checker(convert_log_values("counts", LOGS + 8))(downsample_counts(counts, 1200)) == {
        "too few reads"
    }
    assert find_failures(downsample_counts(counts, 100) * 1e4 / 3) == {
        "too many genes not detected"
    }


def test_qc_does_not_flag_low_depth_counts_as_scale_outliers():
    rng, means = np.random.default_rng(0), 2 ** (1.5 * LOGS)
    assert SCALE_OUTLIER not in fit_checker(rng.poisson(means) * 1.0)(
        rng.poisson(means / 3000) * 1.0
    )


@pytest.mark.parametrize("factor", [np.log(2), np.log10(2), 1 / np.log(2)])
def test_qc_distinguishes_log_base_from_loading(factor):
    find_failures = fit_checker(LOGS)
    assert (
        find_failures(NEW_LOGS * factor)
        == find_failures(mask_non_panel(NEW_LOGS * factor))
        == {SCALE_OUTLIER}
    )
    assert find_failures(NEW_LOGS + 8 * (factor - 1)) == {""}


def test_qc_detects_natural_log_by_location_when_spread_varies():
    X = 8 + (LOGS - 8) * np.exp(np.random.default_rng(0).normal(0, 0.1, (60, 1)))
    assert SampleQC.fit(X, "log").find_failures(X * np.log(2)).count(SCALE_OUTLIER) >= 54


def test_profile_scatter_covers_all_passing_samples():
    X = simulate_log_values(100, 600, loading=2)[0]
    [profile] = SampleQC.fit(X, "log").profiles
    assert profile.scatter[0] == pytest.approx(2 / 8, rel=0.25)


def test_qc_has_few_false_positives_with_a_small_training_set():
    X = np.random.default_rng(0).normal(8, 1, (300, 60))
    fitted_qcs = [SampleQC.fit(X[start : start + 4], "log") for start in range(0, 40, 4)]
    failures = np.array([qc.find_failures(X[40:] + 3.5) for qc in fitted_qcs])
    assert np.mean(failures == SCALE_OUTLIER) < 0.1


def test_qc_flags_raw_versus_log_values_as_scale_outliers():
    assert (
        fit_checker(LOGS)(2**NEW_LOGS)
        == fit_checker(LOGS)(mask_non_panel(2**NEW_LOGS))
        == {SCALE_OUTLIER}
    )
    assert (
        fit_checker(2**LOGS)(NEW_LOGS)
        == fit_checker(convert_log_values("counts", LOGS + 4))(36 - NEW_LOGS)
        == {SCALE_OUTLIER}
    )
    assert fit_checker(2**LOGS)(2**NEW_LOGS / 1000) == {""}


def test_qc_flags_raw_ratios_among_log_ratios_but_not_their_spread():
    find_failures = fit_checker(LOGS - LOGS.mean(axis=0))
    ratios = 2 * (NEW_LOGS - LOGS.mean(axis=0))
    assert find_failures(ratios) == find_failures(ratios / 8) == {""}
    assert find_failures(2**ratios) == {SCALE_OUTLIER}


@pytest.mark.parametrize("form", ["logged", "counts"])
def test_qc_passes_other_tissues_and_filtered_genes(form):
    find_failures, profile = fit_checker(convert_log_values(form, LOGS + 2)), LOGS.mean(axis=0)
    tissue = NEW_LOGS + 0.5 * (np.random.default_rng(0).permutation(profile) - profile)
    assert find_failures(convert_log_values(form, tissue + 2)) == {""}
    filtered = np.where(
        profile > np.quantile(profile, 0.3), convert_log_values(form, NEW_LOGS + 2), np.nan
    )
    assert find_failures(filtered) == {""}


def test_qc_passes_markers_undetected_in_a_small_class():
    counts = convert_log_values("counts", LOGS + 4)
    counts[:6, :25] = 0
    assert fit_checker(counts)(mask_non_panel(counts)) == {""}


@pytest.mark.parametrize("level", [0, 8])
@pytest.mark.parametrize("n_genes", [5, 30, 200])
def test_qc_passes_noise_with_strong_markers(level, n_genes):
    X = np.random.default_rng(0).normal(level, 1, (60, n_genes))
    X[Y == 1, : n_genes // 5] += 15
    assert not any(SampleQC.fit(X, resolve_scale(X)).find_failures(X))


@pytest.mark.parametrize("n_outliers", [12, 30])
@pytest.mark.parametrize("transform", [np.exp2, lambda X: X * np.log(2)], ids=["raw", "ln"])
def test_resolve_scale_rejects_mixed_scales_and_names_outliers(n_outliers, transform):
    X = np.vstack([transform(LOGS[:n_outliers]), LOGS[n_outliers:]])
    with pytest.raises(fp.DataError, match=f"{n_outliers} are scale outliers.*: s(0, s1|30, s31)"):
        resolve_scale(X, ids=IDS)


def test_resolve_scale_rejects_only_ambiguous_ct_values():
    X = LOGS + 16
    with pytest.raises(fp.DataError, match=r"scale='ct' or scale='log'"):
        resolve_scale(X, "auto")
    assert [resolve_scale(X, hint) for hint in ("ct", "log", "none")] == ["ct", "log", "log"]
    assert resolve_scale(np.hstack([X, X])) == "log"  # too many genes for qPCR
    assert resolve_scale(np.where(X < 21, np.nan, X)) == "log"
    assert resolve_scale(np.where(X > 27, np.nan, X)) == "ct"
    assert resolve_scale(np.where(X > 29, 999, X)) == "ct"
    assert resolve_scale(np.hstack([X, X]) + 8) == "log"  # although many values exceed 30


def test_resolve_scale_treats_zeros_in_protein_intensities_as_dropouts(shared):
    X = pd.read_csv(shared / "cases/lfq_zero/train.tsv", sep="\t", index_col=0).to_numpy().T
    assert (resolve_scale(X), resolve_scale(np.log2(X + 1))) == ("intensity", "log")
    for values in X, np.log2(X + 1):
        assert (np.isnan(fp.ScaleNormalizer().fit_transform(values)) == (X == 0)).all()


@pytest.mark.parametrize("name", ["asthma", "colon", "khan", "hapmap_rnaseq"])
def test_qc_passes_real_samples_and_flags_corrupted_copies(real, name):
    X = real(name).expression.to_numpy()
    scale = resolve_scale(X[::2])
    qc, new = SampleQC.fit(X[::2], scale), X[1::2]
    assert not any(qc.find_failures(new))
    if scale == "counts":
        assert all(qc.find_failures(downsample_counts(new, 1200)))
    else:
        failures = qc.find_failures(2**new if scale == "log" else np.log2(new))
        assert failures.count(SCALE_OUTLIER) >= 0.95 * len(new)
