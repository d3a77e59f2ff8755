"""What the outcome says about a grouping: individuals, or batches and subtypes."""

from typing import Self

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Ints
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.data.patients.neighbors import MAX_GROUP_SIZE, MAX_SMALL_GROUP_SIZE
from fuzzyplug.data.patients.partitions import compute_mean_size, get_shared_mask, is_few_and_large

MIN_GROUPS_PER_CLASS = 3  # the smallest class that a study accepts; fewer groups are subtypes


@attrs.frozen(eq=False)
class Outcomes:
    """Each sample's class code (-1 without one), and its outcome as numeric columns.

    ``strata`` are the classes, or for a time or a target the thirds of its range of ranks.
    """

    classes: Ints
    strata: Ints
    features: pd.DataFrame

    @classmethod
    def from_dataset(cls, data: Dataset, order: Ints) -> Self:
        """Encode the outcomes of the rows ``order``."""
        if data.labels is not None:
            classes = pd.factorize(data.labels.iloc[order])[0]
            indicators = pd.get_dummies(classes, dtype=float).drop(columns=-1, errors="ignore")
            return cls(classes, classes, indicators.where(pd.Series(classes >= 0), axis=0))
        values = data.target if data.time is None else data.time
        ranks = np.full(len(order), np.nan) if values is None else values.rank().to_numpy()[order]
        strata = np.nan_to_num(3 * (ranks - 1) // len(order), nan=-1).astype(np.intp)
        return cls(np.full(len(order), -1), strata, pd.DataFrame(ranks))

    def is_explained_by(self, codes: Ints) -> bool:
        """Return whether the outcome varies more between groups than within them.

        That is an intraclass correlation above 1/2. It is 1 for an outcome per individual, and
        about 0 for a batch that crosses the outcome.
        """
        features = self.features[get_shared_mask(codes)].dropna()
        groups = features.groupby(codes[features.index])
        within = ((features - groups.transform("mean")) ** 2).to_numpy().sum()
        total_variance = np.nansum(self.features.var())
        return bool(2 * within <= total_variance * (len(features) - groups.ngroups) + 1e-9)

    def has_many_groups(self, codes: Ints, mask: Bools) -> bool:
        """Return whether the samples ``mask`` have `MIN_GROUPS_PER_CLASS` groups on average."""
        n_classes = max(len(set(self.classes[mask]) - {-1}), 2)
        return len(set(codes[mask])) >= MIN_GROUPS_PER_CLASS * n_classes

    def may_be_individuals(self, codes: Ints, mask: Bools) -> bool:
        """Return whether the groups in ``mask`` are many, and small or of one outcome each."""
        size = compute_mean_size(codes)
        if size == 1 or not self.has_many_groups(codes, mask):
            return False
        is_too_large = size > MAX_GROUP_SIZE and is_few_and_large(codes)
        return size <= MAX_SMALL_GROUP_SIZE or (not is_too_large and self.is_explained_by(codes))
