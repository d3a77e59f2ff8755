import numpy as np
import pytest
from scipy import stats
from sklearn.preprocessing import FunctionTransformer

import fuzzyplug as fp
from fuzzyplug.outcomes.classification.outcome import Classification
from fuzzyplug.results.panel import _average_replicates
from tests import factories


@pytest.mark.parametrize("sizes", [(7, 12), (5, 9, 6)])
def test_p_values_match_scipy(sizes):
    X, y = factories.simulate_matrix(sizes, effect_size=1.5)
    expected = stats.f_oneway(*(X[y == code] for code in range(len(sizes)))).pvalue
    np.testing.assert_allclose(Classification(np.unique(y)).compute_p_values(X, y), expected)


def test_p_value_is_one_for_constant_gene_and_zero_for_perfect_gene():
    y = np.repeat([0, 1], 3)
    assert list(
        Classification(np.unique(y)).compute_p_values(np.column_stack([np.full(6, 0.1), y]), y)
    ) == [1, 0]


def test_fdr_is_adjusted_over_all_genes():
    data = factories.simulate_dataset(effect_size=1.5)
    panel = factories.build_study(normalize="none").run(data).panel
    p = stats.ttest_ind(*(group for _, group in data.expression.groupby(data.labels))).pvalue
    columns = data.expression.columns.get_indexer(panel.index)
    np.testing.assert_allclose(panel.fdr, stats.false_discovery_control(p)[columns])
    assert panel.fold_change.isna().all()


def test_average_replicates_gives_one_row_per_patient_and_class():
    X = np.array([[1.0], [3.0], [10.0], [20.0]])
    values, y = _average_replicates(X, np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1]))
    assert (values.ravel().tolist(), y.tolist()) == ([2, 10, 20], [0, 1, 1])


@pytest.mark.parametrize("scale", ["counts", "intensity", "ct", "log"])
def test_fold_change_is_reported_for_known_log_base(scale):
    data = factories.simulate_dataset((60, 60), 120, effect_size=4, markers=1)
    logs = data.expression.assign(g1=data.expression.g1 + 6, g0=data.expression.g0 + 6)
    values = {"ct": 42 - logs, "log": logs}.get(scale, (2**logs).round())
    result = factories.build_study(normalize=scale, n_genes=2).run(fp.Dataset(values, data.labels))
    gene = result.panel.loc["g1"]
    assert (gene.direction, gene["class"]) == ("up", "tumour")
    assert gene.fold_change == pytest.approx(np.nan if scale == "log" else 4, 0.2, nan_ok=True)
    assert ("fold change" in str(result)) == (scale != "log")


def test_direction_is_correct_for_unreversed_ct_values():
    registry = fp.default_registry()
    identity = fp.Normalizer("as-is", FunctionTransformer, "Nothing")
    registry.register(factories.build_plugin("plain", normalizers=[identity]))
    data = factories.simulate_dataset(markers=1)
    cycles = fp.Dataset(36 - data.expression, data.labels, scale="ct")
    panel = factories.build_study(normalize="as-is").run(cycles, registry=registry).panel
    assert panel.loc["g1", ["direction", "class"]].tolist() == ["up", "tumour"]
    assert panel.fold_change.isna().all()
