import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage

import fuzzyplug as fp
from fuzzyplug.estimators.redundancy import spanning_tree
from fuzzyplug.testing import check_equivalence, expression_matrices, tolerance_relations
from tests import naive


@given(st.floats(0, 1))
def test_fuzzify_matches_mamdani_inference(position):
    level = fp.fuzzify([[0], [position], [1]])[1, 0]
    assert level == pytest.approx(naive.compute_fuzzy_level(position), abs=1e-6)


def test_fuzzify_supports_gene_and_global_ranges():
    X = [[0, 0, 7], [1, 10, 7]]
    assert fp.fuzzify(X)[1].tolist() == pytest.approx([5 / 6, 5 / 6, 0.5])
    assert fp.fuzzify(X, "global")[1, 0] == pytest.approx(naive.compute_fuzzy_level(0.1), abs=1e-6)


@given(expression_matrices(max_genes=14), st.booleans())
def test_equivalence_matches_repeated_max_min_composition(X, use_fuzzy_levels):
    G = fp.fuzzify(X) if use_fuzzy_levels else X
    relation = fp.equivalence(G)
    check_equivalence(relation)
    np.testing.assert_allclose(
        relation.matrix(), naive.compute_closure(naive.compute_cosines(G)), atol=1e-12
    )


@given(
    st.integers(0, 2**32), st.integers(2, 12), st.lists(st.integers(5, 12), min_size=3, max_size=5)
)
def test_equivalence_is_exact_when_neighbour_lists_are_exhausted(seed, n_samples, sizes):
    """Each cluster is larger than a neighbour list, so no initial list has an outgoing edge."""
    assert min(sizes) > spanning_tree.NEIGHBOUR_COUNT + 1
    rng = np.random.default_rng(seed)
    noise_scales = np.repeat(10 ** rng.uniform(-4, -0.5, len(sizes)), sizes)
    G = rng.random((n_samples, len(sizes))).repeat(sizes, axis=1)
    G = rng.permutation(G + noise_scales * rng.random(G.shape), axis=1)
    np.testing.assert_allclose(
        fp.equivalence(G).matrix(),
        naive.compute_closure(naive.compute_cosines(G)),
        rtol=0,
        atol=1e-12,
    )


@given(tolerance_relations())
def test_closure_matches_repeated_max_min_composition(R):
    np.testing.assert_array_equal(fp.closure(R).matrix(), naive.compute_closure(R))


@given(expression_matrices(max_genes=14), st.floats(0, 1), st.floats(0, 1))
def test_alpha_cuts_are_nested_partitions(X, a, b):
    relation = fp.equivalence(fp.fuzzify(X))
    coarse, fine = (np.equal.outer(*[relation.cut(alpha)] * 2) for alpha in sorted([a, b]))
    assert (coarse >= fine).all()
    np.testing.assert_array_equal(fine, relation.matrix() >= max(a, b))


@pytest.mark.parametrize("kind", ["uniform", "nearly parallel", "clusters", "ties", "low rank"])
def test_equivalence_levels_match_float64_linkage_across_tiles(kind):
    rng = np.random.default_rng(0)
    noise = rng.random((9, 1400))
    G = {
        "uniform": noise,
        "nearly parallel": 1 + 1e-4 * noise,
        "clusters": rng.random((9, 40)).repeat(35, axis=1) + 1e-5 * noise,
        "low rank": rng.random((9, 2)) @ noise[:2] + 1e-3 * noise,
        "ties": 1 + noise.round(),
    }[kind]
    expected = 1 - linkage(G.T, "single", metric="cosine")[:, 2]
    np.testing.assert_allclose(fp.equivalence(G).levels, expected, rtol=0, atol=1e-14)


def test_jump_selects_alpha_after_largest_merge_step():
    R = np.full((7, 7), 0.1)
    R[:2, :2], R[2:, 2:] = 0.99, 0.6
    np.fill_diagonal(R, 1)
    relation = fp.closure(R)
    assert relation.cut(relation.jump()).tolist() == [0, 0, 1, 1, 1, 1, 1]
    assert len(set(relation.cut_into(6))) == 6


def test_equivalence_rejects_missing_values():
    with pytest.raises(fp.DataError, match="Impute"):
        fp.equivalence([[1, np.nan], [2, 3]])
