"""A complete pipeline as a scikit-learn classifier."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.utils import check_X_y
from sklearn.utils.multiclass import check_classification_targets

from fuzzyplug.arrays import Floats, Labels
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, FuzzyplugWarning, SettingError, argument, format_list
from fuzzyplug.estimators.base import ScoringClassifier
from fuzzyplug.estimators.explanation import Explanation
from fuzzyplug.estimators.fuzzy_svm.classifier import TEMPERATURE
from fuzzyplug.model.aligned_input import as_table
from fuzzyplug.model.base import BaseSignature
from fuzzyplug.model.build import build_model
from fuzzyplug.model.explanation import explain_output
from fuzzyplug.model.pipeline.gene_lists import GeneIds
from fuzzyplug.model.pipeline.runner import fit_pipelines
from fuzzyplug.model.prediction import predict_all_samples, predict_samples
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.labels import find_positive_class
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.outcomes.classification.operating_point import reset_decision
from fuzzyplug.registry import Registry


class SignatureClassifier(BaseSignature, ScoringClassifier):
    """A pipeline from raw expression values to a call.

    It normalises, imputes, groups redundant genes, ranks the rest and classifies on the best.
    The genes of a DataFrame, an AnnData or a `Dataset` are matched by id, and an array's by
    position. As a selector, it keeps the panel's columns.

    Parameters
    ----------
    normalize, impute, redundancy, criterion, filter, classifier
        One choice for each stage, written as in a `Study`.
    n_genes
        The size of the panel, or ``"all"``.
    random_state
        The seed for every component that takes one.
    registry
        Where names are looked up. By default, among the installed plugins.
    candidates, exclude, force, reference_genes
        Lists of gene ids, as in a `Study`.

    Attributes
    ----------
    genes_ : list
        The panel's gene ids, best first. ``gene_names_`` has their symbols.
    reference_genes_ : list
        The genes that normalize a sample. With ``genes_``, all that a sample must have.
    substitutes_ : dict
        For each panel gene, the genes of its redundancy group that could replace it.
    rules_
        The rules, if the classifier has any.
    classifier_
        The fitted classifier. It sees the preprocessed values of the panel.
    decision_
        The ``temperature`` of the probabilities, and any ``threshold`` and ``prevalence``. Only
        a study fits them, out of fold.
    notes_ : tuple of str
        What was excluded in training, or what an adaptation estimated.
    adaptation_ : AdaptationRecord or None
        In an adapted model, each panel gene's weight and the other estimates.
    feature_names_in_ : ndarray of str
        The training gene ids, if they are text.

    Examples
    --------
    >>> import fuzzyplug as fp
    >>> data = fp.golub()
    >>> model = SignatureClassifier(n_genes=5).fit(data.expression, data.labels)
    >>> assay = data.expression[model.genes_ + model.reference_genes_]
    >>> assay.shape, model.predict(assay)[:2].tolist()
    ((38, 15), ['ALL', 'ALL'])
    """

    def __init__(
        self,
        normalize: Any = "auto",
        impute: str = "auto",
        redundancy: Any = "residual",
        criterion: Any = "mi",
        filter: Any = "lda-rfe",
        n_genes: int | str = 50,
        classifier: Any = "fuzzy-svm",
        random_state: int | None = 0,
        registry: Registry | None = None,
        candidates: GeneIds = None,
        exclude: GeneIds = None,
        force: GeneIds = None,
        reference_genes: GeneIds = None,
    ) -> None:
        self.normalize = normalize
        self.impute = impute
        self.redundancy = redundancy
        self.criterion = criterion
        self.filter = filter
        self.n_genes = n_genes
        self.classifier = classifier
        self.random_state = random_state
        self.registry = registry
        self.candidates = candidates
        self.exclude = exclude
        self.force = force
        self.reference_genes = reference_genes

    def fit(self, X: Any, y: Any, symbols: Mapping[Hashable, str] | None = None) -> Self:
        """Fit every stage on ``X`` (samples x genes). The rules show genes by their ``symbols``."""
        pipeline, training, components = self._prepare(_build_dataset(X, y, symbols), "classifier")
        [(_, state)] = fit_pipelines([pipeline], training.build_state())
        self.model_ = build_model(training, state, Decision(TEMPERATURE), components)
        return self

    def with_threshold(
        self,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        prevalence: float | None = None,
        positive: Any = None,
    ) -> Self:
        """Return a two-class model with another operating point, which its ``notes_`` record.

        The parameters are those of a `Study`. The threshold comes from the study's out-of-fold
        scores, which the model stores. ``positive`` is by default the model's positive class.
        """
        model, decision = self._model, self.decision_
        if all(value is None for value in (sensitivity, specificity, prevalence, positive)):
            names = (argument(name) for name in ("sensitivity", "specificity", "prevalence"))
            raise SettingError(f"Give one of {format_list(names)}.")
        code = find_positive_class(model.classes, positive)
        if positive is None and decision.positive is not None:
            code = decision.positive
        objective = Objective(model.outcome.metric, code, sensitivity, specificity, prevalence)
        objective.check_class_count(len(model.classes))
        decision, notes = reset_decision(decision, model.margins, objective, model.classes)
        model = attrs.evolve(
            model, calibration=decision, notes=(*model.notes, *notes), rule_usage=None
        )
        return self.from_model(model, **self.get_params(deep=False))

    def class_scores(self, X: Any) -> Floats:
        """Return each class's score. It warns of the samples that `calls` would not call."""
        output = predict_samples(self._model, X)
        if message := " ".join([*output.warnings, output.describe_failures()]).strip():
            warnings.warn(message, FuzzyplugWarning, stacklevel=2)
        return output.scores

    def predict(self, X: Any) -> Labels:
        """Return each sample's class: the most probable, unless the study set a threshold.

        Raise `DataError` if `calls` leaves a sample without a call.
        """
        scores = predict_all_samples(self._model, X).shrunken_scores
        return np.asarray(self.classes_[self.decision_.predict(scores)])

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, at the study's prevalence or for equal priors.

        Raise `DataError` if `calls` leaves a sample without a call.
        """
        scores = predict_all_samples(self._model, X).shrunken_scores
        return self.decision_.compute_probabilities(scores)

    def explain(self, X: Any) -> Explanation:
        """Return each sample's call, with the genes and any rules behind it."""
        if (explanation := explain_output(predict_samples(self._model, X))) is None:
            raise SettingError(
                "The classifier cannot explain itself. Use calls(), or a classifier that "
                "can, such as 'fuzzy-svm', 'short-rules', 'dlda' or 'linear-svm'."
            )
        return explanation

    classes_ = property(lambda self: self.model_.classes)
    classifier_ = property(lambda self: self.model_.estimator)
    temperature_ = property(lambda self: self.model_.calibration.temperature)

    @property
    def decision_(self) -> Decision:
        decision: Decision = self.model_.calibration
        return decision


def _build_dataset(X: Any, y: Any, symbols: Mapping[Hashable, str] | None) -> Dataset:
    table = as_table(X)
    is_frame = isinstance(table, pd.DataFrame)
    values, y = check_X_y(
        table.to_numpy() if is_frame else table, y, dtype=np.float64, ensure_all_finite="allow-nan"
    )
    check_classification_targets(y)
    if (y == y[0]).all():
        raise DataError(f"The samples are all of one class, {y[0]}. At least two are needed.")
    ids = table.index if is_frame and table.index.is_unique else None
    frame = pd.DataFrame(values, ids, table.columns if is_frame else None, copy=False)
    return Dataset(frame, y, symbols=symbols, classes=np.unique(y))
