"""Weighted survival statistics, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzyplug.evaluation.survival.concordance import count_concordant_pairs
from fuzzyplug.evaluation.survival.kaplan_meier import KaplanMeier, compute_censoring_weights

ROW = st.tuples(st.integers(0, 6), st.booleans(), st.integers(-9, 9), st.integers(1, 3))
ROWS = st.lists(ROW, min_size=1, max_size=25).map(
    lambda r: list(map(np.array, zip(*r, strict=True)))
)


@given(ROWS)
def test_count_concordant_pairs_equals_the_sum_over_all_pairs(rows):
    time, event, risk, weights = rows
    is_earlier = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    comparable = (is_earlier & event[:, None]) * np.outer(weights, weights)
    concordant = comparable * (np.sign(risk[:, None] - risk) + 1) / 2
    expected = [pairs.sum(axis=0) + pairs.sum(axis=1) for pairs in (concordant, comparable)]
    assert np.allclose(count_concordant_pairs(time, event, risk, weights), expected)


@given(ROWS, st.integers(0, 6))
def test_censoring_weights_reproduce_the_kaplan_meier_estimate(rows, horizon):
    time, event, _, weights = (np.append(column, 7).astype(column.dtype) for column in rows)
    weighted = weights * compute_censoring_weights(time, event, weights, horizon) / weights.sum()
    assert weighted.sum() == pytest.approx(1)
    survival = KaplanMeier.fit(time, event, weights).evaluate(horizon)
    assert weighted[time > horizon].sum() == pytest.approx(survival)
