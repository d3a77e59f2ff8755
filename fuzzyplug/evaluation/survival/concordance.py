"""Harrell's concordance index, in O(n log^2 n) time and O(n) memory."""

import numpy as np

from fuzzyplug.arrays import Bools, Floats, Ints


def count_concordant_pairs(
    time: Floats, event: Bools, risk: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the weight of each row's concordant pairs, and of all its comparable pairs.

    A pair is comparable if one row has an event before the other's time, or at its censoring
    time. It is concordant if that row has the higher risk; tied risks count half. The index is
    the ratio of the two sums.
    """
    order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank, event_weights = np.unique(risk, return_inverse=True)[1], weights * event
    later_lower, later = _sum_later_rows(order, rank, weights)
    earlier_higher, earlier = _sum_later_rows(order.max() - order, rank.max() - rank, event_weights)
    return (
        event_weights * later_lower + weights * earlier_higher,
        event_weights * later + weights * earlier,
    )


def _sum_later_rows(order: Ints, rank: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Sum the weights of the rows of greater ``order``: those of lower ``rank``, and all of them.

    Equal ranks count half. A lower rank first differs in a bit that it has unset, so the rows are
    grouped by their leading bits, once for each bit.
    """
    stride = order.max() + 1

    def sum_within(groups: Ints, included: Floats) -> Floats:
        keys = groups * stride + order
        sorter = np.argsort(keys)
        keys, cumulative = keys[sorter], np.append(0, included[sorter].cumsum())
        sums = np.empty(len(keys))
        ends = keys.searchsorted((keys // stride + 1) * stride)
        sums[sorter] = cumulative[ends] - cumulative[keys.searchsorted(keys, "right")]
        return sums

    lower = sum_within(rank, weights) / 2
    for bit in range(int(rank.max()).bit_length()):
        is_set = (rank >> bit) & 1
        lower += is_set * sum_within(rank >> (bit + 1), weights * (1 - is_set))
    return lower, sum_within(np.zeros_like(rank), weights)
