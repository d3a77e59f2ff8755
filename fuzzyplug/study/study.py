"""The public `Study` class."""

from collections.abc import Callable
from typing import Any

import attrs

from fuzzyplug.data.dataset import Dataset
from fuzzyplug.registry import Registry, default_registry
from fuzzyplug.study.executors import Executor
from fuzzyplug.study.result import Result
from fuzzyplug.study.run import run_study
from fuzzyplug.study.settings import Settings


@attrs.frozen(kw_only=True)
class Study(Settings):
    """Pipelines to compare on the same folds. Every stage is fitted inside each fold.

    A stage takes one choice or a list, and all combinations run. A choice is a name, a dict such
    as ``{"name": "knn", "n_neighbors": 3}``, or what a plugin would supply: a transformer, a
    scoring function, a classifier or a splitter.

    Parameters
    ----------
    normalize, criterion, filter, classifier, regressor, validator
        Components; ``fuzzyplug plugins`` lists them. A study has one validator. The default
        criterion and filter depend on the outcome type.
    impute
        ``"auto"``, ``"mean"``, ``"floor"`` or ``"knn"``.
    redundancy
        ``"residual"``, ``"cosine"`` or ``"none"``, with the settings of `RedundancyReducer`.
    n_genes
        Panel sizes, or ``"all"``. ``"auto"`` tries 2 to 120 genes, and more for many classes.
    candidates, exclude, force, reference_genes
        The only genes that a model may read; genes that it may not; genes for every panel; and
        the genes that normalize a sample. Each is a list of ids or symbols, a file of
        them, or another cohort as a `Dataset` or a file.
    metric
        For classes, ``"balanced_accuracy"``, ``"accuracy"`` or ``"auc"``; for survival,
        ``"concordance"`` or ``"auc"``; for a target, ``"r2"`` or ``"correlation"``. The first of
        each is the default.
    horizon
        The time for survival probabilities and the AUC, in the unit of the data. By default it is
        the longest of 1, 2, 3 and 5 years at which a quarter of the patients are still at risk.
    positive
        The positive one of two classes.
    sensitivity, specificity
        One of them, as a fraction, sets the model's threshold.
    prevalence
        The prevalence in the target population, for probabilities and predictive values.
    baselines
        Whether to score a linear model on many genes, random panels and short rules as well.
    covariates
        Columns of the sample sheet to compare with the genes, alone and together with them.
    signatures
        Published signatures to compare with, by name. A list of genes is refitted. A dict or a
        two-column file of weights or directions is a fixed score, which is higher for the
        positive class, a higher risk or a higher target.
    permutations
        How many times to repeat the whole study on permuted labels, for a p-value.
    use_groups
        ``False`` lets a patient's samples fall on both sides of a split, as the papers did.
    seed
        The random seed.
    """

    def run(
        self,
        data: Dataset,
        *,
        jobs: int = 1,
        scheduler: Any = None,
        registry: Registry | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Result:
        """Score every pipeline, and refit the best.

        ``jobs`` is the number of processes (-1 for one per core), and ``scheduler`` the address of
        a Dask scheduler or a ``Client``; neither changes the result. ``progress`` is called with
        the number of folds done and their total.
        """
        executor = Executor(jobs, scheduler, progress)
        return run_study(self, data, registry or default_registry(), executor)
