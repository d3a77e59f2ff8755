"""Rank-based gene scores, computed from rank sums."""

import numpy as np

from fuzzyplug import Floats, Labels, in_turn
from fuzzyplug_builtin.univariate_scores import demote_constant_genes, divide_safely

BLOCK_VALUE_COUNT = 2**16  # values sorted at once, so that a block stays in the CPU cache


def compute_wilcoxon_z(X: Floats, y: Labels) -> Floats:
    """Return the absolute tie-corrected rank-sum z, with one-vs-rest rankings interleaved."""
    X = np.asarray(X)
    n = len(X)
    rank_sums, pair_counts, _, rank_squares = _compute_rank_sums(X, y)
    z = divide_safely(rank_sums, np.sqrt(pair_counts * rank_squares / (n * (n - 1))))
    return in_turn(demote_constant_genes(z, X))


def compute_kendall_tau(X: Floats, y: Labels) -> Floats:
    """Return each gene's largest absolute tau-b with a one-vs-rest class indicator."""
    X = np.asarray(X)
    rank_sums, pair_counts, untied_counts, _ = _compute_rank_sums(X, y)
    tau = divide_safely(rank_sums, np.sqrt(pair_counts * untied_counts))
    return demote_constant_genes(tau.max(axis=0), X)


def _compute_rank_sums(X: Floats, y: Labels) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the statistics of both scores. A rank is the count of lower minus higher values.

    They are the absolute rank sums (concordant minus discordant pairs; classes x genes), each
    class's one-vs-rest pair count, and each gene's untied pair count and sum of squared ranks.
    """
    n, n_genes = X.shape
    class_indicator = (np.unique(y)[:, None] == np.asarray(y)).astype(float)
    rank_sums = np.empty((len(class_indicator), n_genes))
    untied_counts, rank_squares = np.empty(n_genes), np.empty(n_genes)
    block_size = max(1, BLOCK_VALUE_COUNT // n)
    for start in range(0, n_genes, block_size):
        genes = slice(start, start + block_size)
        block = np.ascontiguousarray(X[:, genes].T)
        order = (block.argsort(axis=1) + n * np.arange(len(block))[:, None]).ravel()
        sorted_values = block.ravel()[order]
        is_run_start = np.append(True, sorted_values[1:] != sorted_values[:-1])
        is_run_start[::n] = True
        run_starts = np.flatnonzero(is_run_start)
        run_lengths = np.diff(run_starts, append=block.size)
        lower_counts = np.repeat(run_starts % n, run_lengths)
        ranks = np.empty(block.size)
        ranks[order] = 2 * lower_counts + np.repeat(run_lengths, run_lengths) - n
        gene_ranks = ranks.reshape(block.shape)
        rank_sums[:, genes] = np.abs(class_indicator @ gene_ranks.T)
        untied_counts[genes] = lower_counts.reshape(block.shape).sum(axis=1)
        rank_squares[genes] = np.einsum("ij,ij->i", gene_ranks, gene_ranks)
    class_sizes = class_indicator.sum(axis=1, keepdims=True)
    return rank_sums, class_sizes * (n - class_sizes), untied_counts, rank_squares
