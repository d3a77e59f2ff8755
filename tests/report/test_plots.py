import numpy as np
import pytest
from matplotlib.figure import Figure

import fuzzyplug as fp
from fuzzyplug.report.figures import render_figures
from tests import factories

OTHER_PLOT_NAMES = {"contributions", "kaplan_meier", "time_auc", "predicted", "residuals"}
RESULT_PLOT_NAMES = sorted(set(fp.plots.__all__) - OTHER_PLOT_NAMES - {"forest", "comparisons"})


def draw_plot(name, result, **kwargs):
    return getattr(fp.plots, name)(result, ax=Figure().add_subplot(), **kwargs)


@pytest.mark.parametrize("name", RESULT_PLOT_NAMES)
def test_plot_draws_on_given_axes(pooled_result, name):
    ax = Figure().add_subplot()
    assert getattr(fp.plots, name)(pooled_result, ax=ax) is ax
    assert ax.has_data()


@pytest.mark.parametrize("name", fp.plots.__all__)
def test_plot_rejects_model_and_names_expected_argument(pooled_result, name):
    with pytest.raises(fp.SettingError, match=r"Study\.run|fp\.assess|model\.explain"):
        getattr(fp.plots, name)(pooled_result.model)


def test_roc_matches_reported_auc_and_operating_point(clinical_result):
    _, curve, point = draw_plot("roc", clinical_result).lines
    metrics = clinical_result.metrics.value
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(metrics.auc, 1e-3)
    assert point.get_xydata()[0] == pytest.approx([1 - metrics.specificity, metrics.sensitivity])


def test_confusion_matches_reported_recall():
    data = factories.simulate_dataset((11, 14), effect_size=1)
    result = factories.build_study(validator="kfold").run(data)
    assert (result.estimate.confusion.round(6) % 1).any(axis=None)
    cells = [text.get_text().split() for text in draw_plot("confusion", result).texts]
    counts = np.reshape([float(cell[0]) for cell in cells], (2, 2))
    np.testing.assert_allclose(counts, result.estimate.confusion, atol=0.05)
    assert [cells[0][1], cells[3][1]] == [f"{recall:.0%}" for recall in result.estimate.recall]


def test_panel_sizes_marks_size_of_final_model():
    study = factories.build_study(n_genes=50, classifier="short-rules")
    result = study.run(factories.simulate_dataset(n_genes=120))
    ax, n_genes = draw_plot("panel_sizes", result), len(result.model.genes_)
    [marker] = [line for line in ax.lines if line.get_marker() == "o"]
    assert list(marker.get_xdata()) == [n_genes] != [50]
    assert f"selected ({n_genes} genes)" in [text.get_text() for text in ax.get_legend().texts]


def test_panel_sizes_draws_standard_error_bars(clinical_result):
    [bars] = draw_plot("panel_sizes", clinical_result).collections
    lower_bounds = [low for (_, low), _ in bars.get_segments()]
    scores = clinical_result.scores
    assert lower_bounds == pytest.approx(list(scores.balanced_accuracy - scores.standard_error))


def test_cohorts_draws_each_confidence_interval(pooled_result):
    bounds = np.array(draw_plot("cohorts", pooled_result).collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bounds, pooled_result.cohorts[["low", "high"]])


def test_gene_values_plots_values_by_class(clinical_result):
    gene = clinical_result.model.genes_[3]
    lines = draw_plot("gene_values", clinical_result, genes=gene).lines
    for points, label in zip(lines, clinical_result.model.classes_, strict=True):
        expected = clinical_result.panel_values[clinical_result.data.labels == label, 3]
        np.testing.assert_allclose(points.get_ydata(), expected)
    with pytest.raises(fp.SettingError, match="'unknown' is not in the panel"):
        draw_plot("gene_values", clinical_result, genes=["unknown"])


def test_render_figures_size_is_bounded_in_sample_count():
    def measure_svg_size(class_size):
        data = factories.simulate_dataset([class_size] * 9, 30, list("abcdefghi"), effect_size=1.5)
        result = factories.build_study(
            n_genes=18, filter="t", redundancy="none", use_groups=False
        ).run(data)
        return sum(len(figure.svg) for figure in render_figures(result, with_pdf=False).values())

    assert measure_svg_size(400) < 1.3 * measure_svg_size(100)
