"""The methods section of a report, written for use in a paper."""

from abc import ABC, abstractmethod

from fuzzyplug.choices import Choice
from fuzzyplug.data.scale import SCALES
from fuzzyplug.errors import format_count
from fuzzyplug.registry import BUILTIN_PROVIDER, default_registry
from fuzzyplug.report import citations
from fuzzyplug.report.component_descriptions import describe_component, is_built_in
from fuzzyplug.report.statements import describe_units
from fuzzyplug.report.views import get_view
from fuzzyplug.results.findings import COVARIATES, RANDOM_PANELS, SHORT_RULES, Findings
from fuzzyplug.results.formatting import format_metric_name

IMPUTATION_DESCRIPTIONS = {
    "auto": "the gene's training mean, or with a low value where missingness depended on the {}",
    "mean": "the gene's training mean",
    "floor": "a value below the gene's training minimum",
    "knn": "the gene's mean plus the sample's mean deviation in the five nearest genes",
}
COSINE_SIMILARITY = "the cosine similarity of their fuzzified expression levels"
GENE_LIST_SENTENCES = {
    "candidates": "The model was restricted to a prespecified list of candidate genes.",
    "exclude": "A prespecified list of genes was excluded.",
    "force": "Prespecified genes were included in every panel.",
    "reference_genes": "The reference genes were prespecified.",
}
STAGE_DESCRIPTIONS = {
    "normalize": "normalisation methods",
    "impute": "imputation methods",
    "redundancy": "redundancy settings",
    "criterion": "criteria for selecting group representatives",
}
MAX_LISTED_SIZE_COUNT = 12


class MethodsSection(ABC):
    """A study's methods, as ``paragraphs`` with in-text citations, and their ``references``.

    Each outcome type has a subclass, whose attributes are the phrases that differ.
    """

    task: str  # the last step of a pipeline
    outcome_groups: str  # what `Outcome.get_group_codes` distinguishes
    residual_similarity: str
    linear_model: str
    covariate_model: str
    external_intervals: str

    def __init__(self, result: Findings) -> None:
        self.result, self._registry = result, result.model.registry or default_registry()
        self._bibliography = citations.Bibliography()
        self._kind = result.model.model_.outcome.estimator_kind
        self._cite = self._bibliography.cite
        paragraphs = [
            self._describe_data(),
            self._describe_model(),
            [*self._describe_validation(), *self._describe_model_selection()],
            [*self._describe_calibration(), *self._describe_intervals()],
            self._describe_comparisons(),
            self._describe_panel_statistics(),  # last, because it cites all remaining references
        ]
        self.paragraphs = [" ".join(sentences) for sentences in paragraphs if sentences]
        self.references = sorted(self._bibliography.cited)

    @abstractmethod
    def _describe_calibration(self) -> list[str]: ...

    @abstractmethod
    def _describe_intervals(self) -> list[str]: ...

    @abstractmethod
    def _describe_gene_test(self) -> str: ...

    def _describe_loss(self) -> list[str]:
        return []

    def _describe_selection_score(self) -> str:
        return format_metric_name(self.result.estimate.metric)

    def _describe_component(self, kind: str, spec: object) -> str:
        return describe_component(kind, spec, self._registry, self._bibliography)

    def _describe_data(self) -> list[str]:
        result, estimator, model = self.result, self.result.model, self.result.model.model_
        scale = f", supplied as {SCALES[model.scale]}," if model.scale else ""
        version = model.versions["fuzzyplug"]
        samples = get_view(result).describe_samples(result)
        sentences = [f"We analysed {samples}{scale} with fuzzyplug {version}."]
        has_built_in_normalizer = is_built_in("normalizer", estimator.normalize, self._registry)
        if not has_built_in_normalizer or Choice.parse(estimator.normalize).name == "dudoit":
            normalizer = self._describe_component("normalizer", estimator.normalize)
            sentences.append(f"Values were normalised by {normalizer}.")
        else:
            sentences.append(f"The model used {describe_units(model)}.")
        if (
            model.scale
            and len(model.preprocessor.reference)
            and has_built_in_normalizer
            and len(model.preprocessor.normalizer.reference_)
            and "reference_genes" not in result.settings
        ):
            sentences.append(
                "Stable, reliably measured reference genes that showed no association with the "
                "outcome were selected within each training fold."
            )
        sentences += [text for name, text in GENE_LIST_SENTENCES.items() if name in result.settings]
        if result.data.cohorts is not None and (n_cohorts := result.data.cohorts.nunique()) > 1:
            sentences.append(
                f"The {n_cohorts} cohorts were normalised separately, and each gene was aligned "
                f"to the location and scale of one cohort, adjusting for {self.outcome_groups}."
            )
        if n_missing := int(result.data.expression.isna().to_numpy().sum()):
            method = Choice.parse(estimator.impute).name
            fill_value = IMPUTATION_DESCRIPTIONS[method].format(self.outcome_groups)
            citation = self._cite(citations.TROYANSKAYA if method == "knn" else None)
            sentences.append(
                f"Missing values ({n_missing:,}) were imputed with {fill_value}{citation}."
            )
        return sentences

    def _describe_model(self) -> list[str]:
        result, estimator, sentences = self.result, self.result.model, []
        if result.grouping:
            is_cosine = Choice.parse(estimator.redundancy).name == "cosine"
            similarity = COSINE_SIMILARITY if is_cosine else self.residual_similarity
            sentences.append(
                "Redundant genes were grouped by a fuzzy equivalence relation"
                f"{self._cite(citations.BONILLA)} based on {similarity}, with an alpha-cut at "
                f"{result.grouping.alpha:.3g}, and each group's representative was selected by "
                f"{self._describe_component('criterion', estimator.criterion)}."
            )
        ranking = self._describe_component("filter", estimator.filter)
        final_model = self._describe_component(self._kind, getattr(estimator, self._kind))
        sentences.append(
            f"Genes were ranked by {ranking}. The final model was {final_model}, fitted on a "
            f"panel of {format_count(len(result.panel), 'gene')}."
        )
        sentences += self._describe_loss()
        if (rules := result.rules) is not None:
            conditions = format_count(rules.n_conditions, "condition")
            sentences.append(
                f"It had {format_count(len(rules), 'rule')} with {conditions} in total."
            )
        if len(result.scores) > 1:
            sentences.append(
                f"It was selected among {len(result.scores):,} candidate pipelines, which compared "
                f"{_join_phrases(self._describe_search_space())}."
            )
        if functions := [ref for (kind, _), ref in result.citations.items() if kind == "reference"]:
            sentences.append(
                f"Membership functions were based on a reference function{self._cite(*functions)}."
            )
        return sentences

    def _describe_search_space(self) -> list[str]:
        scores, phrases = self.result.scores, []
        if len(sizes := list(map(str, scores["n_genes"].unique()))) > MAX_LISTED_SIZE_COUNT:
            phrases.append(f"{len(sizes)} panel sizes")
        elif len(sizes) > 1:
            phrases.append(f"panels of {_join_phrases(sizes)} genes")
        for stage, description in STAGE_DESCRIPTIONS.items():
            uses_stage = (scores["redundancy"] != "none") | (stage != "criterion")
            if (n_choices := scores.loc[uses_stage, stage].nunique()) > 1:
                phrases.append(f"{n_choices} {description}")
        for kind, task in {"filter": "ranking", self._kind: self.task}.items():
            if scores[kind].nunique() > 1:
                phrases.append(f"{task} by {' or by '.join(self._describe_choices(kind))}")
        return phrases or ["settings supplied by the authors"]

    def _describe_choices(self, kind: str) -> list[str]:
        # For a Python object the settings store only a description, which is not in the registry.
        registered = {c.full_name for c in self._registry.components(kind)}
        registered.update(self._registry.names(kind))
        specs = self.result.settings[kind]
        specs = [spec if Choice.parse(spec).name in registered else object for spec in specs]
        return list(dict.fromkeys(self._describe_component(kind, spec) for spec in specs))

    def _describe_validation(self) -> list[str]:
        validation = self.result.validation
        is_grouped = validation.n_patients < len(self.result.data.expression)
        grouping = " All splits were grouped by patient." if is_grouped else ""
        refit = f"All steps, from normalisation to {self.task}, were refitted in each"
        if validation.n_held_out:
            return [
                f"We held out {format_count(validation.n_held_out, 'sample')} as a test set."
                f"{grouping} Only the {validation.n_trained:,} training samples were used to "
                f"select the model, by {self._describe_kfold()}, and to fit it, so the reported "
                f"metrics are those of the final model itself. {refit} fold."
            ]
        return [
            f"The model was validated by {self._describe_splits()}.{grouping}",
            f"{refit} training set, and the final model was fitted on all samples.",
        ]

    def _describe_splits(self) -> str:
        validation, spec = self.result.validation, self.result.settings["validator"]
        name, n_splits = Choice.parse(spec).name, validation.n_folds
        splits = format_count(n_splits, "split")
        if validation.held_out_unit == "cohort":
            adaptation = "with unsupervised adaptation of the model to each held-out cohort"
            return f"holding out entire cohorts ({splits}), {adaptation}"
        if validation.held_out_unit:
            return f"holding out entire batches ({splits})"
        validators = self._registry.components("validator")
        matches = [c for c in validators if name in (c.record.name, c.full_name)]
        if not any(component.provider == BUILTIN_PROVIDER for component in matches):
            procedure = self._describe_component("validator", spec if matches else object)
            return f"{n_splits:,} train-test splits generated by {procedure}"
        return {
            "loo": "leave-one-out cross-validation",
            "subsample": f"{n_splits:,} stratified random train-test splits",
            "bootstrap": f"{n_splits:,} stratified bootstrap samples with out-of-bag testing",
        }.get(name.rpartition(":")[2]) or self._describe_kfold()

    def _describe_kfold(self) -> str:
        n_repeats = max(round(self.result.validation.n_rounds), 1)
        prefix = f"{n_repeats} repeats of " if n_repeats > 1 else ""
        return f"{prefix}stratified {self.result.n_folds // n_repeats}-fold cross-validation"

    def _describe_model_selection(self) -> list[str]:
        result = self.result
        if len(result.scores) < 2:
            return []
        sentences = [
            f"The pipeline with the highest {self._describe_selection_score()} "
            "was selected, after a small penalty on panel size."
        ]
        if result.validation.n_held_out:
            return sentences
        sentences.append(
            "Selection bias was addressed by bootstrap bias correction"
            f"{self._cite(citations.TSAMARDINOS)}: the selection was repeated on bootstrap "
            "resamples of the patients, and each sample was scored by the pipelines selected in "
            "the resamples for which it was out of bag."
        )
        if result.out_of_fold.tests.is_cross_validated:
            sentences.append(
                "Because test samples also train the other folds, and unlike in the published "
                "method, the deviations of the resampling weights from 1 were inflated by a factor "
                "between 1 (at a perfect score) and 2 (at chance level), which gives out-of-bag "
                "samples a negative weight in the selection."
            )
        return sentences

    def _describe_comparisons(self) -> list[str]:
        result = self.result
        linear, baseline = result.predictions.outcome.linear_baseline
        reference = result.citations.get((self._kind, baseline.name))
        citation = self._cite(reference if linear in result.rivals else None)
        descriptions = {
            linear: f"{self.linear_model}{citation} on up to 1,000 genes with the largest effects",
            RANDOM_PANELS: "random panels of the same size",
            SHORT_RULES: "an integer point score with at most five genes per class",
        }
        for name, genes in result.settings.get("signatures", {}).items():
            is_weighted = isinstance(genes, dict)
            score = "the fixed weighted sum of" if is_weighted else f"the same {self._kind} on"
            descriptions[name] = f'{score} the gene signature "{name}"'
        baselines = _join_phrases([descriptions[n] for n in result.rivals if n in descriptions])
        sentences = [f"On the same splits, we evaluated {baselines}."] if baselines else []
        if COVARIATES in result.rivals:
            covariates = _join_phrases(list(map(str, result.settings["covariates"])))
            sentences.append(
                f"The covariates ({covariates}) were modelled by {self.covariate_model}, alone "
                "and together with the panel's scores, which were cross-validated within each "
                "training set."
            )
        if result.rivals:
            sentences.append("Differences were paired by patient, with 95% t intervals.")
        if result.p_value is not None:
            permutations = format_count(len(result.null_scores), "permutation")
            sentences.append(
                f"The entire analysis was repeated on {permutations} of the outcome "
                f"(p = {result.p_value:.3g})."
            )
        return sentences

    def _describe_panel_statistics(self) -> list[str]:
        result = self.result
        test = self._describe_gene_test()
        if result.panel.attrs["n_rows"] < result.validation.n_trained:
            test += f" on the means per patient and {self.outcome_groups}"
        sentences = [
            f"For descriptive purposes, genes were tested by {test}, and false discovery rates"
            f"{self._cite(citations.BENJAMINI)} were computed over all "
            f"{result.panel.attrs['n_genes']:,} eligible genes, without adjustment for the "
            "selection of the panel."
        ]
        if result.stability is not None:
            sentences.append(
                f"The stability of the panel across folds{self._cite(citations.NOGUEIRA)} was "
                f"{result.stability:.2f}."
            )
        if uncited := [r for r in result.citations.values() if r not in self._bibliography.cited]:
            sentences.append(f"Other components were used as published{self._cite(*uncited)}.")
        return sentences


def _join_phrases(phrases: list[str]) -> str:
    """Return ``a, b and c``."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
