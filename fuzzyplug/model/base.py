"""What the scikit-learn estimators of a complete pipeline share, for every outcome type."""

from collections.abc import Hashable
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fuzzyplug.arrays import Bools, Floats, Labels
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.estimators.base import check_number
from fuzzyplug.estimators.capabilities import Rules
from fuzzyplug.model.adaptation.adapt_model import adapt_model
from fuzzyplug.model.aligned_input import AlignedInput
from fuzzyplug.model.model import Model
from fuzzyplug.model.pipeline.gene_lists import GENE_LIST_SETTINGS
from fuzzyplug.model.pipeline.runner import Pipeline
from fuzzyplug.model.pipeline.spec import STAGES, PipelineSpec, StepFactory, parse_stage
from fuzzyplug.model.pipeline.training_set import TrainingSet
from fuzzyplug.model.prediction import predict_samples, preprocess_panel
from fuzzyplug.outcomes import get_outcome_type
from fuzzyplug.registry import Component


class BaseSignature(SelectorMixin):  # type: ignore[misc]
    """The base of `SignatureClassifier` and `SignatureRegressor`, which document its attributes."""

    model_: Model

    @classmethod
    def from_model(cls, model: Model, **parameters: Any) -> Self:
        """Wrap a fitted model, with the parameters that produced it."""
        estimator = cls(**parameters)
        estimator.model_ = model
        return estimator

    def _prepare(self, data: Dataset, kind: str) -> tuple[Pipeline, TrainingSet, list[Component]]:
        """Resolve the parameters. ``kind`` names the one that holds the last step."""
        check_number("n_genes", self.n_genes, "all", whole=True)
        choices = {stage: parse_stage(stage, getattr(self, stage)) for stage in STAGES[:-1]}
        estimator = parse_stage(kind, getattr(self, kind))
        spec = PipelineSpec(
            n_genes=self.n_genes, estimator=estimator, estimator_kind=kind, **choices
        )
        max_genes = data.expression.shape[1] if self.n_genes == "all" else int(self.n_genes)
        outcome_type = get_outcome_type(data)
        factory = StepFactory(self.registry, self.random_state, max_genes, outcome_type.name)
        pipeline = factory.build_pipeline(spec)
        gene_lists = {name: getattr(self, name) for name in GENE_LIST_SETTINGS}
        training = TrainingSet.from_dataset(data, [spec.normalize], **gene_lists)
        return pipeline, training, factory.components

    def adapted(self, cohort: Any, labels: Any = None, *, scale: str | None = None) -> Self:
        """Return a new model for the laboratory, platform or scale of ``cohort``.

        It estimates the cohort's class proportions, and each gene's offset and scale there. The new
        model calls later samples one at a time, and its rules are in the cohort's units. A gene
        that is absent or uninformative there gets a weight of 0: it stays in ``genes_``, but leaves
        the rules and need not be measured. ``adaptation_`` records every estimate.

        Parameters
        ----------
        cohort
            Samples of more than one class. A Dataset's own labels are never read.
        labels
            The classes of bridging samples, by sample id, or by position with None for the rest.
            `assess` leaves those samples out of its score.
        scale
            The scale of the values, if it is ambiguous: ``"ct"``, ``"log"`` and so on.
        """
        model = adapt_model(attrs.evolve(self._model, covariate_model=None), cohort, labels, scale)
        if stage := self.model_.covariate_model:  # its calibration is not for the genes' scores
            model = attrs.evolve(model, covariate_model=stage, calibration=self.model_.calibration)
        return self.from_model(model, **self.get_params(deep=False))

    def calls(self, X: Any) -> pd.DataFrame:
        """Return each sample's ``call``, its ``probability``, and its ``imputed`` gene count.

        A sample that cannot be called has neither, and the reason in ``no_call``.
        """
        return predict_samples(self._model, X).build_calls()

    def panel_values(self, X: Any) -> Floats:
        """Return the normalized and imputed values of the panel, in the units of the rules."""
        return preprocess_panel(self._model, AlignedInput.from_data(self._model, X))[0].values

    def align(self, X: Any) -> Floats:
        """Return ``X`` in the columns of the training matrix, with NaN in the unused ones."""
        data = AlignedInput.from_data(self._model, X)
        aligned = np.full((len(data.ids), self.n_features_in_), np.nan)
        aligned[:, data.columns] = data.values
        return aligned

    def transform(self, X: Any) -> Floats:
        """Return the panel's raw values, in the order of the training matrix."""
        return AlignedInput.from_data(self._model, X).take(np.sort(self._model.panel))

    def _get_support_mask(self) -> Bools:
        return np.isin(np.arange(self.n_features_in_), self._model.panel)

    @property
    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    # The fitted attributes are those of the model, and so cannot drift apart from it.
    gene_ids_ = property(lambda self: self.model_.genes)
    n_features_in_ = property(lambda self: len(self.model_.genes))
    genes_ = property(lambda self: self.model_.get_ids(self.model_.panel))
    gene_names_ = property(lambda self: self.model_.get_names(self.model_.panel))
    reference_genes_ = property(
        lambda self: self.model_.get_ids(self.model_.preprocessor.reference)
    )
    versions_ = property(lambda self: self.model_.versions)
    notes_ = property(lambda self: self.model_.notes)
    adaptation_ = property(lambda self: self.model_.adaptation)

    @property
    def substitutes_(self) -> dict[Hashable, list[Hashable]]:
        return dict(
            zip(self.genes_, map(self.model_.get_ids, self.model_.substitutes), strict=True)
        )

    @property
    def rules_(self) -> Rules:
        if self.model_.rules is None:
            raise AttributeError("The classifier has no rules.")
        return self.model_.rules

    @property
    def feature_names_in_(self) -> Labels:
        if self.model_.genes.inferred_type != "string":
            raise AttributeError("The training genes have no string ids.")
        return np.asarray(self.model_.genes, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
