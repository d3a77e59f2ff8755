"""What a validation report supplies of the 27 items of TRIPOD+AI (Collins et al., 2024)."""

import pandas as pd

from fuzzyplug.results.external import ADAPTED, ExternalFindings

CITATION = "Collins GS, et al. TRIPOD+AI statement. BMJ 2024;385:e078378."


def build_checklist(assessment: ExternalFindings) -> pd.DataFrame:
    """Return a row for each item. Its ``status`` follows from what is supplied and what is not."""
    is_scored, has_calls = assessment.comparisons is not None, assessment.estimate is not None
    has_subgroups, is_adapted = len(assessment.subgroups) > 0, assessment.name == ADAPTED
    sheet = assessment.characteristics
    has_sheet, has_rules = (
        sheet is not None and len(sheet) > 1,
        assessment.model.model_.rules is not None,
    )
    adaptation = (
        "Methods, and each gene's weight" if is_adapted else "Not applicable: no adaptation"
    )
    items = [
        ("Title", "", "The population, the outcome, and that this is a validation"),
        ("Abstract", "", "A structured abstract"),
        ("Background", "", "The clinical context, the intended use and known inequalities"),
        ("Objectives", "", "The aims of the study"),
        ("Data", "", "The sources, why they are representative, and the dates of accrual"),
        ("Participants", "", "The setting, the eligibility criteria and the treatments"),
        ("Data preparation", "Samples, joins and exclusions", "Processing before this analysis"),
        ("Outcome", "Its column and coding" * is_scored, "How and when it was assessed; blinding"),
        ("Predictors", "The gene panel and its units", "The assay and its timing; blinding"),
        ("Sample size", "", "How the size of the cohort was determined"),
        (
            "Missing data",
            "Absent genes; imputed values and reasons for no call in calls.tsv",
            "Why data are missing",
        ),
        ("Analytical methods", "Methods", ""),
        (
            "Class imbalance",
            "No resampling was used in the validation",
            "Any used to select the cohort",
        ),
        ("Fairness", "Metrics by subgroup" * has_subgroups, "How fairness was addressed"),
        ("Model output", "Rules and thresholds", "The clinical reason for the thresholds"),
        (
            "Training versus evaluation",
            "Each gene's effect in both" * is_scored,
            "Differences in setting, eligibility and outcome",
        ),
        ("Ethical approval", "", "The committee, and consent"),
        (
            "Open science",
            "The command and the software versions",
            "Funding, conflicts, protocol, registration and data",
        ),
        ("Patient and public involvement", "", "Any involvement, or that there was none"),
        (
            "Participants (results)",
            "Baseline characteristics" * has_sheet,
            "The flow of participants, and a comparison with the training cohort",
        ),
        ("Model development (results)", "", "The sample and event counts, from the study's report"),
        (
            "Model specification",
            "Rules" * has_rules,
            "The saved model or its export, and its terms of use",
        ),
        (
            "Model performance",
            "Performance, with intervals" * is_scored,
            "" if has_calls and has_subgroups else "Performance in key subgroups",
        ),
        ("Model updating", adaptation, ""),
        ("Interpretation", "", "The results in context"),
        ("Limitations", "", "Bias, uncertainty and generalisability"),
        ("Usability", "Quality control of each sample", "The expertise needed, and the next steps"),
    ]
    rows = [
        (number, topic, _get_status(supplied, missing), supplied or "-", missing or "-")
        for number, (topic, supplied, missing) in enumerate(items, 1)
    ]
    return pd.DataFrame(
        rows, columns=["item", "topic", "status", "in this report", "authors must add"]
    )


def _get_status(supplied: str, missing: str) -> str:
    return "to add" if not supplied else "partly supplied" if missing else "supplied"
