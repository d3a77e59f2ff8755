"""The `Outcome` for class labels. ``y`` holds indices into the classes."""

from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import fdtrc

from fuzzyplug.arrays import Bools, Floats, Ints, Labels
from fuzzyplug.choices import Choice
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import SettingError, argument
from fuzzyplug.estimators.capabilities import fit_validated, get_rules
from fuzzyplug.estimators.class_moments import ClassMoments
from fuzzyplug.estimators.fixed_score import FixedScoreClassifier
from fuzzyplug.estimators.redundancy.grouping import MIN_CORRELATION
from fuzzyplug.evaluation.predictions import Predictions
from fuzzyplug.outcomes.classification import labels
from fuzzyplug.outcomes.classification.calibration import cross_fit_decisions, fit_decision
from fuzzyplug.outcomes.classification.class_scores import compute_class_scores
from fuzzyplug.outcomes.classification.decision import Decision
from fuzzyplug.outcomes.classification.estimate import ClassificationEstimate
from fuzzyplug.outcomes.classification.metrics import METRICS
from fuzzyplug.outcomes.classification.objective import PRIMARY_METRICS, Objective
from fuzzyplug.outcomes.classification.scored import ScoredCalls

# No model rests on a single probe unless that is requested. Above 30 genes the sizes double.
PANEL_SIZES = (2, 5, 10, 20, *(30 * 2**exponent for exponent in range(6)))
MAX_GENES_PER_CLASS, EXTRA_GENE_COUNT = 40, 80  # bound the largest size: 120 for two classes
FULL_PANEL_SIZE, FULL_PANEL_SIZE_PER_CLASS = 50, 10
ABSENT_CLASS_SCORE = -30.0  # in a linear model whose training samples lack the class


@attrs.frozen(eq=False)
class Classification:
    """See `Outcome`. ``is_positive_named`` says whether the user chose the positive class."""

    classes: Labels
    objective: Objective = attrs.Factory(Objective)
    is_positive_named: bool = False

    name = "classification"
    discrimination = "auc"
    estimator_kind = "classifier"
    min_redundant_correlation = MIN_CORRELATION
    table_metrics = PRIMARY_METRICS
    linear_baseline = ("LDA on up to 1,000 genes", Choice("shrinkage-lda"))
    short_rules = Choice("short-rules")
    setting_names = ("classifier", "positive", "sensitivity", "specificity", "prevalence")
    default_settings: ClassVar = {"criterion": "mi", "filter": "lda-rfe", "classifier": "fuzzy-svm"}

    @classmethod
    def from_dataset(cls, data: Dataset) -> Self:
        return cls(labels.find_classes(data.labels))

    def encode(self, data: Dataset) -> Ints:
        return labels.match_classes(data.labels, self.classes)

    def configure(self, settings: Any) -> Self:
        code = labels.find_positive_class(self.classes, settings.positive)
        objective = attrs.evolve(Objective.from_settings(settings), positive=code)
        objective.check_class_count(len(self.classes))
        return type(self)(self.classes, objective, settings.positive is not None)

    def with_calibration(self, calibration: Decision) -> Self:
        positive = calibration.positive
        if positive is None:
            positive = labels.find_positive_class(self.classes, None)
        objective = attrs.evolve(
            self.objective, positive=positive, prevalence=calibration.prevalence
        )
        return attrs.evolve(self, objective=objective)

    @property
    def metric(self) -> str:
        return self.objective.metric

    @property
    def panel_sizes(self) -> list[int]:
        n_classes = len(self.classes)
        max_size = MAX_GENES_PER_CLASS * n_classes + EXTRA_GENE_COUNT
        return [size for size in PANEL_SIZES if n_classes / 2 <= size <= max_size]

    @property
    def full_panel_size(self) -> int:
        return max(FULL_PANEL_SIZE, FULL_PANEL_SIZE_PER_CLASS * len(self.classes))

    def check_samples(self, y: Ints, patients: Ints, cohorts: Ints, data: Dataset) -> None:
        labels.check_classes(self.classes, y, patients, cohorts, getattr(data.labels, "name", None))

    def get_target(self, y: Ints) -> Ints:
        return y

    def get_strata(self, y: Ints) -> Ints:
        return y

    def get_stratum_names(self, strata: Ints) -> Labels:
        return np.asarray(self.classes[strata])

    def get_group_codes(self, y: Ints) -> Ints:
        return y

    def get_testable_mask(self, y: Ints, cohorts: Ints) -> Bools:
        # A cohort of one class is aligned onto that class, so it could not be misclassified.
        return labels.get_mixed_cohort_mask(y, cohorts)

    def fit_estimator(self, estimator: Any, X: Floats, y: Ints) -> Any:
        return fit_validated(estimator, X, self.classes[y])

    def build_fixed_score(self, weights: Floats) -> FixedScoreClassifier:
        if len(self.classes) != 2:
            raise SettingError(
                f"A signature with weights is one score, which cannot separate {len(self.classes)} "
                f"classes. List only its genes, or keep two classes with {argument('classes')}."
            )
        return FixedScoreClassifier(weights, self.objective.positive_code)

    def wrap_fixed_score(self, score: Floats) -> tuple[Floats, Decision]:
        estimator = self.build_fixed_score(np.ones(1))
        estimator.cutoff_ = score.mean()
        return estimator.class_scores(score[:, None]), Decision(positive=self.objective.positive)

    def compute_scores(self, estimator: Any, X: Floats) -> Floats:
        return compute_class_scores(estimator, X, self.classes)

    def fit_linear_model(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        from sklearn.linear_model import LogisticRegression

        present = np.unique(y)
        to_scores = np.eye(len(self.classes))[present]
        absent = ABSENT_CLASS_SCORE * (1 - to_scores.sum(axis=0))
        if not X.size or len(present) < 2:
            return np.zeros((X.shape[1], len(absent))), absent
        # Each class's coefficients have a standard normal prior. With two classes scikit-learn
        # fits their difference, whose prior variance is 2.
        alpha, to_scores = (0.5, [[-0.5, 0.5]] @ to_scores) if len(present) == 2 else (1, to_scores)
        model = LogisticRegression(alpha=alpha, class_weight="balanced", tol=1e-6, max_iter=1000)
        return model.fit(X, y).coef_.T @ to_scores, model.intercept_ @ to_scores + absent

    def score(
        self, predictions: Predictions, weights: Floats, calibration: Decision | None = None
    ) -> ScoredCalls:
        objective = (self if calibration is None else self.with_calibration(calibration)).objective
        settings: dict[str, Any] = {"classes": self.classes, "objective": objective}
        return ScoredCalls(predictions, weights, METRICS, self.metric, calibration, **settings)

    def score_for_selection(self, predictions: Predictions, pipeline: int) -> ScoredCalls:
        # The threshold and the prevalence are set afterwards, and do not affect the selection.
        outcome = type(self)(self.classes, Objective(self.metric))
        return outcome.score(predictions, predictions.get_mask(pipeline))

    def estimate(self, scored: ScoredCalls) -> ClassificationEstimate:
        if scored.metric == "auc" and np.count_nonzero(scored.class_sizes) < 2:
            scored = attrs.evolve(scored, metric="balanced_accuracy")  # one class has no AUC
        return ClassificationEstimate.from_scored(scored)

    def calibrate(self, predictions: Predictions, pipeline: int) -> Decision:
        return fit_decision(predictions, pipeline, self.objective)

    def adjust_rules(self, rules: Any, calibration: Decision) -> Any:
        return rules

    def build_calls(self, calibration: Decision, scores: Floats, inflation: Floats) -> pd.DataFrame:
        scores = calibration.shrink_scores(scores, inflation)
        codes, p = calibration.predict(scores), calibration.compute_probabilities(scores)
        table = pd.DataFrame({"call": self.classes[codes].astype(object)})
        table["probability"] = p[np.arange(len(codes)), codes]
        if calibration.threshold is not None or calibration.prevalence is not None:
            table[f"probability_{self.classes[calibration.positive]}"] = p[:, calibration.positive]
        return table

    def build_sample_table(
        self, predictions: Predictions, pipeline: int, calibration: Decision | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        # The mean of several models' scores is less extreme and more often correct than a single
        # model's, so it is calibrated separately, on the same calibration folds.
        means, classes = predictions.average_by_sample(pipeline), self.classes
        tests, scores, has_call = means.tests, means.scores[0], means.called[0]
        probabilities, codes = np.full(scores.shape, np.nan), np.zeros(len(scores), np.intp)
        decisions = [] if calibration else cross_fit_decisions(means, 0, self.objective)
        for fold in np.unique(tests.calibration_fold):
            decision = calibration or decisions[fold]
            rows = has_call & (tests.calibration_fold == fold)
            probabilities[rows] = decision.compute_probabilities(scores[rows])
            codes[rows] = decision.predict(scores[rows])
        scored = self.score(predictions, predictions.get_mask(pipeline), calibration)
        correct = tests.sum_by_sample(scored.sample, scored.weights * (scored.calls == scored.y))
        reported = self.objective.positive if self.is_positive_named else codes
        leading = {
            "class": classes[tests.y],
            "call": np.where(has_call, classes.astype(object)[codes], np.nan),
            "probability": probabilities[np.arange(len(scores)), reported],
            "correct": np.where(has_call, correct.round(12), np.nan),
        }
        names = [f"{kind}_{label}" for kind in ("score", "probability") for label in classes]
        return pd.DataFrame(leading), pd.DataFrame(np.hstack([scores, probabilities]), None, names)

    def count_rule_usage(
        self, estimator: Any, X: Floats, samples: pd.DataFrame
    ) -> tuple[Ints, tuple[Ints, Ints]] | None:
        if (rules := get_rules(estimator)) is None:
            return None
        codes = labels.match_classes(samples["call"], self.classes)
        rule = np.where(codes < 0, 0, rules.deciding(rules.firing(X), codes))
        is_correct = (samples["call"] == samples["class"]).to_numpy()
        used, correct = (np.bincount(r, minlength=len(rules) + 1) for r in (rule, rule[is_correct]))
        return rule, (used[1:], correct[1:])

    def describe_genes(self, X: Floats, y: Ints, is_log2: bool) -> dict[str, Any]:
        means = ClassMoments.of(X, y).mean
        deviations = means - means.mean(axis=0)
        # With more than two classes, a gene may mark one by being low in it alone.
        is_down = (len(means) > 2) & (-deviations.min(axis=0) > deviations.max(axis=0))
        marked = np.where(is_down, deviations.argmin(axis=0), deviations.argmax(axis=0))
        difference = deviations[marked, np.arange(X.shape[1])] * len(means) / (len(means) - 1)
        return {
            "direction": np.where(is_down, "down", "up"),
            "class": self.classes[marked],
            "difference": difference,
            "fold_change": 2**difference if is_log2 else np.nan,
        }

    def compute_p_values(self, X: Floats, y: Ints) -> Floats:
        """Use a one-way ANOVA on the moments, which need no copy. A constant gene gets 1."""
        moments = ClassMoments.of(X, y)
        offsets = moments.mean - moments.mean[0]
        between = moments.n.ravel() @ (offsets - moments.n.ravel() @ offsets / len(X)) ** 2
        dof = len(offsets) - 1, len(X) - len(offsets)
        with np.errstate(all="ignore"):
            f_ratio = between / dof[0] / (moments.squares.sum(axis=0) / dof[1])
        return np.asarray(np.nan_to_num(fdtrc(*dof, f_ratio), nan=1))

    def get_state(self) -> dict[str, Any]:
        return {"classes": self.classes.tolist(), "metric": self.metric}

    @classmethod
    def from_state(cls, document: dict[str, Any]) -> tuple[Self, Decision]:
        outcome = cls(np.array(document["classes"]), Objective(document["metric"]))
        return outcome, Decision.from_state(document["decision"])
