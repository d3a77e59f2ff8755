"""The methods text for a survival outcome and for a continuous target."""

from fuzzyplug.choices import Choice
from fuzzyplug.report import citations
from fuzzyplug.report.component_descriptions import is_built_in
from fuzzyplug.report.methods.section import MethodsSection
from fuzzyplug.report.views.survival import describe_event_coding
from fuzzyplug.results.formatting import format_metric_name


class SingleScoreMethods(MethodsSection):
    """The text that survival and regression share."""

    task = "regression"
    outcome_groups = "outcome"
    residual_similarity = "their correlation within the two halves of the samples by outcome"

    def _describe_cross_fitting(self, subject: str) -> list[str]:
        estimate, sentences = self.result.estimate, []
        if not self.result.validation.n_held_out:
            sentences.append(f"For the reported results, {subject} were cross-fitted by patient.")
        if estimate.uncalled:
            sentences.append(
                f"Test samples without a prediction ({estimate.uncalled:.1%}) were excluded."
            )
        return sentences

    def _describe_inflation(self) -> list[str]:
        if (inflation := self.result.estimate.interval_inflation) <= 1:
            return []
        return [f"Variances were multiplied by {inflation:.2f} because the training sets overlap."]


class SurvivalMethods(SingleScoreMethods):
    """See `MethodsSection`."""

    linear_model = "a one-step approximation of ridge Cox regression"
    covariate_model = "ridge Cox regression"
    external_intervals = (
        "The AUC and the Brier score use inverse probability of censoring weights. The 95% "
        "confidence intervals of Harrell's C and the AUC are exact binomial, based on an effective "
        "number of patients; the other metrics have t intervals. Risk groups use the model's "
        "cut-offs, and hazard ratios are from Cox models with Efron's correction for ties."
    )

    def _describe_data(self) -> list[str]:
        return [
            *super()._describe_data(),
            *describe_event_coding(self.result),
            "Any competing event was treated as censoring, so hazards are cause-specific.",
        ]

    def _describe_loss(self) -> list[str]:
        if not is_built_in("regressor", self.result.model.regressor, self._registry):
            return []
        is_ridge = Choice.parse(self.result.model.regressor).name.rpartition(":")[2] == "ridge"
        loss = f"{'a quadratic approximation of ' * is_ridge}the Cox partial likelihood"
        return [f"Its loss function was {loss}{self._cite(citations.COX)}."]

    def _describe_gene_test(self) -> str:
        return "the t test of their correlation with the martingale residuals of the null model"

    def _describe_calibration(self) -> list[str]:
        return [
            "Risk scores were converted to survival probabilities by a Cox model of the "
            "out-of-fold scores, with a non-negative slope and Breslow's baseline hazard. The "
            "cut-offs of the three risk groups were the tertiles of those scores, and were not "
            "optimised on the outcome.",
            *self._describe_cross_fitting("this model and the cut-offs"),
        ]

    def _describe_intervals(self) -> list[str]:
        result, cite = self.result, self._cite
        horizon = result.model.model_.outcome.format_time(result.estimate.horizon)
        adjustment = "" if result.covariates is None else ", alone and with the covariates"
        return [
            f"Discrimination was measured by Harrell's C{cite(citations.HARRELL)} and the "
            f"cumulative/dynamic AUC{cite(citations.UNO)}; the primary metric was "
            f"{'the AUC' if result.estimate.metric == 'auc' else 'C'}. The AUC, the Brier score"
            f"{cite(citations.GRAF)} and net benefit{cite(citations.VICKERS)} were evaluated at "
            f"{horizon}, with inverse probability of censoring weights.",
            "The 95% confidence intervals of C and the AUC are exact binomial"
            f"{cite(citations.CLOPPER)}, based on an effective number of patients derived from the "
            "variance of the patients' influence on the metric; the other metrics have t "
            "intervals.",
            f"Survival curves are Kaplan-Meier estimates{cite(citations.KAPLAN)}, and the median "
            f"follow-up is the reverse Kaplan-Meier estimate{cite(citations.SCHEMPER)}.",
            "Hazard ratios per standard deviation of the selected pipeline's test scores were "
            f"estimated by Cox regression{cite(citations.COX)}{adjustment}, with one sample per "
            f"patient, Efron's correction for ties{cite(citations.EFRON)} and Wald intervals. "
            "Proportional hazards were checked by a score test on the Kaplan-Meier time scale"
            f"{cite(citations.GRAMBSCH)}.",
            *self._describe_inflation(),
        ]


class RegressionMethods(SingleScoreMethods):
    """See `MethodsSection`."""

    linear_model = covariate_model = "ridge regression"
    external_intervals = (
        "The 95% confidence intervals are t intervals from the patients' influence on each metric, "
        "on the scale of log(1 - R squared) and of Fisher's z for the correlation; that of the "
        "coverage is exact binomial."
    )

    def _describe_gene_test(self) -> str:
        return "the t test of their correlation with the target"

    def _describe_calibration(self) -> list[str]:
        return [
            "Scores were rescaled about the target's mean by their out-of-fold regression slope, "
            "which was shrunk towards 1. The 90% prediction intervals are cross-conformal"
            f"{self._cite(citations.VOVK)}, from the absolute out-of-fold residuals.",
            *self._describe_cross_fitting("the slope and the intervals"),
        ]

    def _describe_intervals(self) -> list[str]:
        metric = format_metric_name(self.result.estimate.metric)
        sentences = [f"The primary metric was {metric}.", self.external_intervals]
        return [*sentences, *self._describe_inflation()]
