"""Rejection of a continuous variable, such as age, as the class label."""

import pandas as pd

from fuzzyplug.errors import DataError, argument

MAX_CODE_COUNT = 5  # clinical scores, such as stage 0 to 4, have up to this many levels
MAX_SPARSE_CLASS_COUNT = 10  # above this, numeric classes need 3 samples each, or must be codes


def check_not_numeric(labels: pd.Series) -> None:
    """Raise DataError for numeric labels, unless they are few, replicated or serial codes."""
    sizes = labels.value_counts()
    numbers = pd.to_numeric(sizes.index.astype(str).str.replace(",", "."), errors="coerce")
    if len(sizes) <= MAX_CODE_COUNT or numbers.isna().any():
        return
    are_codes = (numbers % 1 == 0).all() and numbers.min() <= 1 and numbers.max() <= 2 * len(sizes)
    is_sparse = len(sizes) > MAX_SPARSE_CLASS_COUNT and sizes.min() < 3 and not are_codes
    if is_sparse or 2 * len(sizes) > sizes.sum():
        subject = "the label" if labels.name is None else f"the column {labels.name!r}"
        raise DataError(
            f"{subject} is numeric ({len(sizes):,} values from {numbers.min():g} "
            f"to {numbers.max():g}), but labels must be categorical. {describe_numeric_remedy()}"
        )


def describe_numeric_remedy() -> str:
    return (
        f"Pass a measurement to {argument('target')}, and a follow-up time to {argument('time')} "
        f"with its status in {argument('event')}. If the numbers are classes, list them with "
        f"{argument('classes')}."
    )
