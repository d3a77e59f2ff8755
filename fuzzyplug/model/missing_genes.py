"""Handle panel and reference genes that a cohort does not have."""

from typing import NamedTuple

import numpy as np

from fuzzyplug.arrays import Bools
from fuzzyplug.errors import DataError, argument, format_count, format_list
from fuzzyplug.model.aligned_input import AlignedInput
from fuzzyplug.model.model import Model
from fuzzyplug.model.substitutes import Substitution

MAX_DROPPED_FRACTION = 1 / 4  # of the panel's genes, and of its margin


class MissingGenes(NamedTuple):
    """The substitutions to apply, the panel genes to drop, and notes on the cost."""

    substitutions: list[Substitution]
    is_dropped: Bools
    notes: list[str]


def resolve_missing_genes(model: Model, data: AlignedInput) -> MissingGenes:
    """Substitute or drop absent panel genes. Reject a cohort that lacks too many."""
    is_absent = ~data.has(model.panel) & model.is_active
    applied: dict[int, Substitution] = {}
    for substitution in model.substitutions:
        if is_absent[substitution.gene] and data.has(np.array([substitution.column]))[0]:
            applied.setdefault(substitution.gene, substitution)
    is_dropped = is_absent & ~np.isin(np.arange(len(is_absent)), list(applied))
    names, notes = np.array(model.get_names(model.panel), dtype=object), []
    if applied:
        pairs = (
            f"{model.get_names([item.column])[0]} for {names[gene]} (r = {item.correlation:.2f})"
            for gene, item in applied.items()
        )
        notes.append(
            f"Substitutes replace absent panel genes: {format_list(pairs)}. A correlation r under "
            "1 adds noise to that gene."
        )
    if is_dropped.any():
        loss = compute_margin_loss(model, is_dropped)
        if max(loss, is_dropped.sum() / model.is_active.sum()) > MAX_DROPPED_FRACTION:
            raise _build_missing_genes_error(model, data, is_dropped, loss)
        notes.append(
            f"{format_count(is_dropped.sum(), 'absent panel gene')} dropped from the rules: "
            f"{format_list(names[is_dropped])}. That loses {loss:.0%} of a typical sample's "
            "margin, so calls near the decision boundary are less certain."
        )
    return MissingGenes(list(applied.values()), is_dropped, notes)


def has_reference_genes(model: Model, data: AlignedInput) -> bool:
    """Return whether ``data`` has at least half of the model's reference genes."""
    is_present = data.has(model.preprocessor.reference)
    return bool(2 * is_present.sum() >= len(is_present))


def check_reference_genes(model: Model, data: AlignedInput) -> list[str]:
    """Return a note if a few reference genes are absent. Reject a cohort that lacks over half."""
    reference = model.preprocessor.reference
    if not len(absent := reference[~data.has(reference)]):
        return []
    names, n_present = format_list(model.get_names(absent)), len(reference) - len(absent)
    if not has_reference_genes(model, data):
        raise DataError(
            f"The model normalizes by {format_count(len(reference), 'reference gene')}, and these "
            f"data lack {len(absent):,}: {names}. Measure at least half of them, or train again "
            f"with {argument('candidates')} set to the genes that you have."
        )
    noise = np.sqrt(len(reference) / n_present) - 1  # the standard error of a mean of fewer genes
    return [
        f"{format_count(len(absent), 'absent reference gene')}: {names}. The other {n_present:,} "
        f"normalize each sample, with {noise:.0%} more noise."
    ]


def compute_margin_loss(model: Model, is_dropped: Bools) -> float:
    """Return the fraction of the class means' margin over the other classes that would be lost."""
    means = model.group_means
    scores = map(
        model.compute_group_scores, (means, np.where(is_dropped, model.neutral_values, means))
    )
    before, after = ((matrix.diagonal() - matrix.mean(axis=1)).sum() for matrix in scores)
    return float(np.clip(1 - after / before, 0, 1)) if before > 0 else float(is_dropped.mean())


def _build_missing_genes_error(
    model: Model, data: AlignedInput, is_dropped: Bools, loss: float
) -> DataError:
    genes = (
        f"{model.get_ids(model.panel)[index]} (substitutes: "
        f"{format_list(model.get_ids(model.substitutes[index])) or 'none'})"
        for index in np.flatnonzero(is_dropped)
    )
    return DataError(
        f"These data lack {is_dropped.sum():,} of the {len(is_dropped):,} panel genes, which carry "
        f"{loss:.0%} of the signal: {format_list(genes)}. That is too many to drop. Train again "
        f"with {argument('candidates')} set to this cohort's genes."
        + "".join(f" {note}" for note in data.notes)
    )
