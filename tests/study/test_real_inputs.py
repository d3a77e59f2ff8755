"""Inputs on which release 0.1.0 gave an incorrect result under default settings."""

import attrs
import numpy as np
import pytest

import fuzzyplug as fp

QUICK_STUDY = fp.Study(baselines=False, validator={"name": "kfold", "n_repeats": 1})


@pytest.fixture
def read_case(shared):
    def read(name, matrix="train.tsv", sheet="samples.tsv"):
        return fp.read(
            shared / "cases" / name / matrix, shared / "cases" / name / sheet, "condition"
        )

    return read


def test_study_scores_chance_on_technical_replicates(read_case):
    estimate = QUICK_STUDY.run(read_case("technical_replicates")).estimate
    assert estimate.low < estimate.chance


def test_study_calls_samples_with_zeros_for_undetected_values(read_case):
    data = read_case("lfq_zero")
    result = QUICK_STUDY.run(data)
    assert result.estimate.value > 0.9
    assert result.estimate.uncalled < 0.05
    assert result.model.model_.scale != "counts"
    assert result.model.calls(data)["call"].tolist() == data.labels.tolist()


@pytest.mark.parametrize("name", ["duplicate_symbols_counts", "r_mangled_genes"])
def test_model_matches_differently_spelled_gene_ids(read_case, name):
    new = read_case(name, "new.tsv", "new_samples.tsv")
    assert QUICK_STUDY.run(read_case(name)).model.calls(new)["call"].tolist() == new.labels.tolist()


@pytest.fixture(scope="module")
def hapmap(real):
    return real("hapmap_rnaseq")


def test_leave_one_batch_out_scores_each_batch(hapmap):
    data = attrs.evolve(hapmap, groups=hapmap.samples["batch"])
    result = attrs.evolve(QUICK_STUDY, validator="loo").run(data)
    assert result.estimate.low > 0.9
    assert (result.cohorts["value"] > 0.95).tolist() == [True, True]


def test_failed_libraries_are_excluded_and_get_no_call(hapmap):
    X, rng = hapmap.expression.copy(), np.random.default_rng(0)
    for row, reads in enumerate([15, 1200, 0]):
        X.iloc[row] = rng.multinomial(reads, X.iloc[row] / X.iloc[row].sum())
    result = attrs.evolve(QUICK_STUDY, n_genes=5).run(fp.Dataset(X, hapmap.labels))
    assert result.samples.index.tolist() == X.index[3:].tolist()
    assert all(name in " ".join(result.notes) for name in X.index[:3])
    for matrix in (X, X[result.model.genes_ + result.model.reference_genes_]):
        assert result.model.calls(matrix)["call"].isna().tolist() == [True] * 3 + [False] * 126
    with pytest.raises(fp.DataError, match="another scale"):
        result.model.predict(40 - np.log2(X[3:] + 1))


def test_scale_outliers_get_no_call_and_mixed_scales_are_rejected(real):
    data = real("asthma")
    train, test = data.expression[::2], data.expression[1::2].copy()
    model = fp.SignatureClassifier(n_genes=20).fit(train, data.labels[::2])
    test.iloc[:15] *= np.log10(2)
    test.iloc[15:30] *= np.log(2)
    assert model.calls(test)["call"].isna().tolist() == [True] * 30 + [False] * 65
    raw = 2**train
    raw.iloc[:30] = train.iloc[:30]
    with pytest.raises(fp.DataError, match=str(train.index[0])):
        QUICK_STUDY.run(fp.Dataset(raw, data.labels))
