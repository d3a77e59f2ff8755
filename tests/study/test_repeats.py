"""The default k-fold is repeated until the estimate hardly depends on the seed."""

import pytest

import fuzzyplug as fp
from tests import factories

NOISY_DATA = factories.simulate_dataset((20, 20), 100, effect_size=0.9, markers=4)


def run_study(data, **settings):
    return fp.Study(n_genes=4, baselines=False, **settings).run(data)


def test_added_repeats_equal_explicit_repeats():
    reports = []
    result = fp.Study(n_genes=4, baselines=False).run(
        NOISY_DATA, progress=lambda *counts: reports.append(counts)
    )
    assert result.n_folds > 30
    assert [n_done for n_done, _ in reports] == list(range(result.n_folds + 1))
    explicit = run_study(NOISY_DATA, validator={"name": "kfold", "n_repeats": result.n_folds // 10})
    assert explicit.estimate == result.estimate


@pytest.mark.parametrize("n_repeats", [1, 3])
def test_explicit_repeat_count_is_kept(n_repeats):
    result = run_study(NOISY_DATA, validator={"name": "kfold", "n_repeats": n_repeats})
    assert result.n_folds == 10 * n_repeats
