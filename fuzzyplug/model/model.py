"""The immutable record of a fitted model."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.data.quality_control.sample_qc import SampleQC
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.estimators.capabilities import Rules, get_rules
from fuzzyplug.model.adaptation.record import AdaptationRecord
from fuzzyplug.model.adaptation.reference import CohortReference
from fuzzyplug.model.applicability import ApplicabilityDomain
from fuzzyplug.model.covariate_model import CovariateModel
from fuzzyplug.model.fingerprints import SampleFingerprints
from fuzzyplug.model.pipeline.preprocessor import Preprocessor, Rescaling
from fuzzyplug.model.platforms import Platform
from fuzzyplug.model.substitutes import Substitution
from fuzzyplug.model.training_summary import TrainingSummary
from fuzzyplug.outcomes.classification.operating_point import OutOfFoldMargins
from fuzzyplug.outcomes.protocol import Outcome


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Model:
    """A column is an index into ``genes``, the ids of the training matrix.

    Attributes
    ----------
    symbols
        The symbols of the columns that the model reads, where they have any.
    preprocessor, rescaling, estimator, calibration
        The path from a sample to its prediction. The preprocessor gives the units of the rules.
        Only an adapted model has a rescaling, from those to the estimator's units.
    substitute_rescaling
        In an adapted model, the map from substitutes' values to those of the genes they replace.
    adaptation
        In an adapted model, what was estimated. Model format 2 does not store it.
    group_means
        Groups (classes) x panel genes, in the estimator's units.
    substitutes, substitutions
        For each panel gene the columns that could replace it, and the fits of the closest ones.
    cohort_reference, qc
        The checks of a cohort and of a single sample. ``qc`` reads ``qc_columns``.
    domain
        The test of whether a single sample resembles those that the model was fitted on.
    other_platforms
        In a pooled model, how the training cohorts other than the anchor are read.
    training_samples, bridging_samples
        The samples whose outcomes the model has seen, in training and in an adaptation.
    rule_usage
        For each rule, the number of samples that it decides out of fold, and of correct ones.
    training
        A summary of the training cohort, and a study's estimate. Older formats have none.
    covariate_model
        In a model of genes and covariates, the stage between the estimator and the calibration.
    margins
        With two classes, the study's out-of-fold scores, from which the threshold can be reset.
    """

    genes: pd.Index
    symbols: dict[int, str]
    outcome: Outcome
    scale: str | None
    preprocessor: Preprocessor
    rescaling: Rescaling | None = None
    substitute_rescaling: Rescaling | None = None
    adaptation: AdaptationRecord | None = None
    estimator: Any
    estimator_name: str
    calibration: Any
    group_means: Floats
    substitutes: list[Ints]
    substitutions: tuple[Substitution, ...]
    cohort_reference: CohortReference | None
    qc: SampleQC | None
    qc_columns: Ints
    domain: ApplicabilityDomain | None = None
    other_platforms: tuple[Platform, ...] = ()
    training_samples: SampleFingerprints
    bridging_samples: SampleFingerprints | None = None
    rule_usage: tuple[Ints, Ints] | None = None
    training: TrainingSummary | None = None
    covariate_model: CovariateModel | None = None
    margins: OutOfFoldMargins | None = None
    versions: dict[str, str]
    notes: tuple[str, ...] = ()
    resolutions: tuple[Resolution, ...] = ()

    @property
    def classes(self) -> Labels:
        """A classifier's classes; empty for other outcome types."""
        return np.asarray(getattr(self.outcome, "classes", ()))

    @property
    def panel(self) -> Ints:
        """The panel's columns, best first."""
        return self.preprocessor.genes

    @cached_property
    def columns(self) -> Ints:
        """Every column that the model can read, sorted. Most of them are optional."""
        parts = [self.preprocessor.inputs, self.qc_columns]
        parts += [seen.columns for seen in (self.training_samples, self.bridging_samples) if seen]
        parts += [self.cohort_reference.preprocessor.inputs] if self.cohort_reference else []
        parts += [platform.columns for platform in self.other_platforms]
        return np.unique(np.concatenate(parts))

    @property
    def platform_models(self) -> list[Model]:
        """The model itself, and then its variant for each of the `other_platforms`."""
        return [self, *map(self.with_platform, self.other_platforms)]

    def with_platform(self, platform: Platform) -> Model:
        """Return the model for the raw values of ``platform``."""
        assert self.cohort_reference is not None
        fields = attrs.asdict(platform, recurse=False)
        preprocessor = fields.pop("reference_preprocessor")
        reference = attrs.evolve(self.cohort_reference, preprocessor=preprocessor)
        return attrs.evolve(self, cohort_reference=reference, other_platforms=(), **fields)

    @property
    def units(self) -> str:
        """A description of the units of the rules."""
        return str(self.preprocessor.normalizer.units_)

    def get_ids(self, columns: Any) -> list[Hashable]:
        return list(self.genes[np.asarray(columns, dtype=np.intp)].tolist())

    def get_names(self, columns: Any) -> tuple[str, ...]:
        """Return symbols where there are any. A duplicated symbol is followed by its id."""
        genes = self.get_ids(columns)
        names = [self.symbols.get(k) or str(gene) for k, gene in zip(columns, genes, strict=True)]
        duplicated = pd.Index(names).duplicated(keep=False)
        return tuple(
            f"{name} [{gene}]" if is_duplicated else name
            for gene, name, is_duplicated in zip(genes, names, duplicated, strict=True)
        )

    @property
    def is_active(self) -> Bools:
        """The panel genes that an adaptation has not dropped."""
        if self.rescaling is None:
            return np.ones(len(self.panel), dtype=bool)
        return np.asarray(self.rescaling.factor != 0)

    @property
    def neutral_values(self) -> Floats:
        """For each panel gene, the value in the estimator's units that favours no group."""
        return np.asarray(self.group_means.mean(axis=0))

    @property
    def reference_to_estimator(self) -> Rescaling:
        """The map of the panel from the cohort reference's units to the estimator's."""
        n_genes = len(self.panel)
        return self.substitute_rescaling or Rescaling(np.zeros(n_genes), np.ones(n_genes))

    def to_rule_units(self, values: Floats) -> Floats:
        """Invert `to_estimator_units` for the active genes."""
        if self.rescaling is None:
            return values
        return (values - self.rescaling.offset) / np.where(self.is_active, self.rescaling.factor, 1)

    def to_estimator_units(self, values: Floats) -> Floats:
        """Map the preprocessor's output to the estimator's input."""
        return values if self.rescaling is None else self.rescaling.transform_checked(values)

    def compute_scores(self, values: Floats) -> Floats:
        """Return samples x score columns, from panel values in the estimator's units."""
        return self.outcome.compute_scores(self.estimator, values)

    def compute_group_scores(self, values: Floats) -> Floats:
        """Return samples x groups, highest for the group that a sample resembles."""
        scores = self.compute_scores(values)
        if scores.shape[1] > 1:
            return scores
        return (scores - self.compute_scores(self.neutral_values[None])) * [-0.5, 0.5]

    @cached_property
    def rules(self) -> Rules | None:
        """The estimator's rules, with gene names and in the preprocessor's units."""
        if (rules := get_rules(self.estimator)) is None or self.covariate_model:
            return None
        rules = self.outcome.adjust_rules(rules, self.calibration)
        if self.rescaling is not None:
            rules = rules.rescaled(self.rescaling.offset, self.rescaling.factor)
        rules = rules.named(self.get_ids(self.panel), self.get_names(self.panel), self.units)
        return rules.with_record(*self.rule_usage) if self.rule_usage else rules
