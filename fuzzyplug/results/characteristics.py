"""The table of baseline characteristics of a cohort."""

from collections.abc import Iterator

import pandas as pd

from fuzzyplug.evaluation.covariates import ColumnEncoder

MAX_LEVEL_COUNT = 8  # a column with more distinct values is a measurement, or else free text
MAX_COLUMN_COUNT = 30


def build_characteristics_table(sheet: pd.DataFrame, groups: pd.Series | None) -> pd.DataFrame:
    """Summarize each column of ``sheet``, in all its rows and in each of the ``groups``.

    A measurement gives its median and quartiles, and a category its counts. Columns of ids or of
    free text are skipped.
    """
    subsets = {"All": sheet}
    if groups is not None:
        subsets |= {
            str(name): sheet.loc[ids] for name, ids in groups.groupby(groups).groups.items()
        }
    rows = {("Patients", ""): [f"{len(subset):,}" for subset in subsets.values()]}
    for name, column in list(sheet.items())[:MAX_COLUMN_COUNT]:
        columns = [subset[name] for subset in subsets.values()]
        rows |= {(str(name), level): cells for level, cells in _summarize(column, columns)}
    index = pd.MultiIndex.from_tuples(list(rows), names=["characteristic", "level"])
    return pd.DataFrame(list(rows.values()), index, list(subsets))


def _summarize(column: pd.Series, subsets: list[pd.Series]) -> Iterator[tuple[str, list[str]]]:
    def format_count(mask: pd.Series) -> str:
        return f"{mask.sum():,} ({mask.mean():.0%})"

    if 0 < column.nunique() <= MAX_LEVEL_COUNT and column.nunique() < column.count():
        for level in sorted(column.dropna().unique(), key=str):
            name = f"{level:g}" if isinstance(level, float) else str(level)
            yield name, [format_count(subset == level) for subset in subsets]
    elif column.count() and ColumnEncoder.fit(column).levels is None:
        quartiles = (pd.to_numeric(s, errors="coerce").quantile([0.5, 0.25, 0.75]) for s in subsets)
        yield "median (quartiles)", ["{:.4g} ({:.4g} to {:.4g})".format(*q) for q in quartiles]
    else:
        return
    if column.isna().any():
        yield "missing", [format_count(subset.isna()) for subset in subsets]
