"""The methods text for class labels."""

from fuzzyplug.outcomes.classification.metrics import AUC_REFIT_INFLATION
from fuzzyplug.report import citations
from fuzzyplug.report.methods.section import MethodsSection
from fuzzyplug.results.formatting import format_metric_name, format_percentage, format_threshold


class ClassificationMethods(MethodsSection):
    """See `MethodsSection`."""

    task = "classification"
    outcome_groups = "class"
    residual_similarity = "their within-class correlation"
    linear_model = "a shrinkage linear discriminant"
    covariate_model = "ridge logistic regression"
    external_intervals = (
        "The 95% confidence intervals are exact binomial, based on an effective number of "
        "patients; the calibration slope and intercept have t intervals."
    )

    def _describe_selection_score(self) -> str:
        if self.result.estimate.metric == "auc":
            return "AUC"
        return "mean of the accuracy and the predicted probability of the true class"

    def _describe_gene_test(self) -> str:
        return "Student's t test" if len(self.result.model.classes_) == 2 else "one-way ANOVA"

    def _describe_calibration(self) -> list[str]:
        estimate, decision = self.result.estimate, self.result.model.decision_
        objective, prior = estimate.scored.objective, "equal class priors"
        if decision.prevalence is not None:
            prior = f"a prevalence of {format_percentage(decision.prevalence)}"
        sentences = [
            "Scores were converted to probabilities by a softmax with temperature scaling, so that "
            "the mean out-of-fold probability of the predicted class matched the accuracy; the "
            f"probabilities assume {prior}."
        ]
        if estimate.positive is not None:
            prevalence = decision.prevalence or round(estimate.prevalence or 0, 3)
            sentences.append(
                f"The positive class was {estimate.positive}. Predictive values, the Brier score "
                f"and net benefit{self._cite(citations.VICKERS)} were computed for a prevalence of "
                f"{format_percentage(prevalence)}."
            )
        if objective.target and decision.threshold is not None:
            metric = "sensitivity" if objective.sensitivity else "specificity"
            sentences.append(
                f"The probability threshold ({format_threshold(decision.threshold)}) was set on "
                f"the out-of-fold scores for a {metric} of {format_percentage(objective.target)}."
            )
        if not self.result.validation.n_held_out:
            subject = "temperature and threshold were" if objective.target else "temperature was"
            sentences.append(f"For the reported metrics, the {subject} cross-fitted by patient.")
        if estimate.uncalled:
            sentences.append(
                f"Test samples without a call ({estimate.uncalled:.1%}) were excluded."
            )
        return sentences

    def _describe_intervals(self) -> list[str]:
        estimate = self.result.estimate
        sentences = [
            f"The primary metric was the {format_metric_name(estimate.metric)}.",
            f"The 95% confidence intervals are exact binomial{self._cite(citations.CLOPPER)}, "
            "based on an effective number of patients derived from the variance of the patients' "
            "influence on the metric; the calibration slope and intercept have t intervals.",
        ]
        if estimate.interval_inflation > 1:
            sentences.append(
                f"The variance was multiplied by {estimate.interval_inflation:.2f} (for the AUC, "
                f"by {estimate.interval_inflation * AUC_REFIT_INFLATION:.2f}) because the "
                "training sets overlap."
            )
        return sentences
