"""Rule tables for the HTML report, built from the `Rules` protocol alone."""

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.arrays import Ints
from fuzzyplug.estimators.fuzzy_regression.rules import ScoreRules
from fuzzyplug.model.model import Model
from fuzzyplug.report.tables import MAX_ROW_COUNT
from fuzzyplug.results.assay import compute_threshold_margin

MAX_GENES_PER_RULE, MAX_CONSTANT_COUNT = 6, 10
POINT_SCORE_COLUMNS = ["name", "term", "weight", "none_at", "full_at"]
CONDITION_TITLES = ["gene", "level in rule 1", "range from", "to", "weight"]
type RuleCounts = tuple[Ints, Ints]  # per rule: the samples it decides, and the correct ones


@attrs.frozen(eq=False)
class RuleTable:
    """The rules of a model, formatted for the template.

    Attributes
    ----------
    rows
        Per rule: ``number``, ``antecedent``, ``consequent`` and ``accuracy``. The rules
        of a point score also have a ``label``, an ``intercept``, and ``points`` per condition.
    default_lines
        The lines that follow the numbered rules, such as rule 0.
    threshold_note
        The effect of the decision threshold, which is not part of the rules.
    """

    legend: str
    rows: list[dict[str, object]]
    default_lines: list[str]
    threshold_note: str | None
    is_point_score: bool
    is_truncated: bool


def build_rule_table(model: Model, counts: RuleCounts | None) -> RuleTable | None:
    """Return the first `MAX_ROW_COUNT` rules, or None if ``model`` has no rules."""
    if (rules := model.rules) is None:
        return None
    frame, sentences = rules.to_frame(), rules.sentences(MAX_GENES_PER_RULE)[:MAX_ROW_COUNT]
    is_point_score = {"rule", "class", *POINT_SCORE_COLUMNS} <= set(frame.columns)
    rows = []
    for index, sentence in enumerate(sentences):
        antecedent, keyword, consequent = sentence.rpartition("THEN")
        row = {
            "number": index + 1,
            "antecedent": antecedent,
            "consequent": keyword + consequent,
            "accuracy": counts and _format_accuracy(counts[0][index], counts[1][index]),
        }
        if is_point_score:
            row |= _format_points(frame, index + 1, model.classes[rules.owners[index]])
        rows.append(row)
    is_truncated = len(rules) > MAX_ROW_COUNT or sentences != rules.sentences(None)
    default_lines, note = rules.lines(1)[len(rules) :], _describe_threshold(model, is_point_score)
    return RuleTable(rules.legend, rows, default_lines, note, is_point_score, is_truncated)


def build_score_rule_context(model: Model) -> dict[str, object]:
    """Return a regressor's ``rules`` and, for `ScoreRules`, all the ``conditions`` of rule 1."""
    context: dict[str, object] = {"rules": build_rule_table(model, None), "conditions": None}
    if isinstance(model.rules, ScoreRules):
        frame = model.rules.to_frame().query("rule == 1")
        numbers = frame[["low", "high", "share"]].map("{:.6g}".format)
        conditions = frame[["name", "term"]].join(numbers)
        context["conditions"] = conditions.set_axis(CONDITION_TITLES, axis=1)
        # Rule 2 fires by 1 - firing and has the opposite output, so both rules are one line.
        rules, amplitude = model.rules, model.rules.weights[0]
        context["score_formula"] = (
            f"{rules.output} = {rules.bias[0]:.6g} + {amplitude:.6g} * (2 * firing - 1)"
        )
    return context


def describe_normalization(model: Model) -> tuple[str, str] | None:
    """Return the formula from a measured value to the rules' units, and a note on its constants."""
    normalizer = model.preprocessor.normalizer
    if not hasattr(normalizer, "recipe") or normalizer.formula_ == "x":
        return None
    constants = normalizer.recipe()
    if list(constants.columns) != ["usual"] or len(constants) > MAX_CONSTANT_COUNT:
        return normalizer.formula_, "The constants are in the exported rule table."
    names = model.get_names(model.preprocessor.inputs[constants.index.to_numpy(np.intp)])
    values = ", ".join(f"{name} {x:.5g}" for name, x in zip(names, constants["usual"], strict=True))
    return normalizer.formula_, values and f'Reference gene baselines ("usual"): {values}.'


def count_rule_decisions(model: Model, calls: pd.DataFrame) -> RuleCounts | None:
    """Count each rule's decisions among the rows of ``calls`` with a call and a known class."""
    if (rules := model.rules) is None or not {"class", "rule"} <= set(calls.columns):
        return None
    calls = calls[calls["call"].notna() & calls["class"].isin(model.classes)]
    numbers = calls["rule"].to_numpy(np.intp)
    correct_numbers = numbers[(calls["class"] == calls["call"]).to_numpy()]
    total, correct = (np.bincount(n, minlength=len(rules) + 1) for n in (numbers, correct_numbers))
    return total[1:], correct[1:]


def _describe_threshold(model: Model, is_point_score: bool) -> str | None:
    if (margin := compute_threshold_margin(model)) is None:
        return None
    score, code = "total" if is_point_score else "score", model.calibration.positive
    positive, negative = model.classes[[code, 1 - code]]
    return (
        f"Because of the decision threshold, the highest {score} does not always determine the "
        f"class: predict {positive} if its {score} minus that of {negative} is at least "
        f"{margin:.4g}."
    )


def _format_accuracy(total: int, correct: int) -> str:
    return f"{correct:,} of {total:,} ({correct / total:.0%})" if total else "no samples"


def _format_points(frame: pd.DataFrame, number: int, label: object) -> dict[str, object]:
    """Format one rule at full precision, so that the table reproduces the model's predictions."""
    intercept = frame.loc[(frame["rule"] == 0) & (frame["class"] == label), "weight"].sum()
    conditions = frame.loc[frame["rule"] == number, POINT_SCORE_COLUMNS].to_numpy()
    points = [(name, term, *(f"{x:.12g}" for x in values)) for name, term, *values in conditions]
    return {"label": label, "intercept": f"{intercept:.12g}", "points": points}
