"""The performance estimate of a classifier, with its tables by class."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from fuzzyplug.evaluation.estimate import INTERVAL_COLUMNS, Estimate, replace_nan
from fuzzyplug.outcomes.classification.curves import compute_decision_curve
from fuzzyplug.outcomes.classification.metrics import CLASS_METRICS
from fuzzyplug.outcomes.classification.scored import ScoredCalls
from fuzzyplug.outcomes.classification.threshold import check_sample_size


@attrs.frozen(slots=False)
class ClassificationEstimate(Estimate[ScoredCalls]):
    """The `Estimate` of a classifier."""

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Each metric's ``value``, ``low`` and ``high``; NaN where it is undefined.

        With two classes they are those of `positive`, and with more the means of `by_class`.
        """
        return self._adjust_for_prevalence(super().metrics, self.scored.objective.positive_code)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """The metrics of each class against the rest, indexed by class and metric."""
        scored, tables = self.scored, {}
        for code in np.flatnonzero(scored.class_sizes).tolist():
            rows = {
                name: scored.summarize(name, self.interval_inflation, compute(scored, code))
                for name, compute in CLASS_METRICS.items()
            }
            table = pd.DataFrame(rows, INTERVAL_COLUMNS).T
            tables[scored.classes[code]] = self._adjust_for_prevalence(table, code)
        return pd.concat(tables, names=["class", "metric"])

    @cached_property
    def auc(self) -> float:
        """The area under the ROC curve; with more than two classes, its macro average."""
        return round(self.scored.compute("auc").value, 12)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """True classes in rows and calls in columns. A sample's tests have a total weight of 1."""
        scored, classes = self.scored, self.scored.classes
        cells = np.zeros((len(classes), len(classes)))
        np.add.at(cells, (scored.y, scored.calls), scored.weights)
        table = pd.DataFrame(cells, pd.Index(classes, name="class"), pd.Index(classes, name="call"))
        return table[scored.class_sizes > 0]

    @cached_property
    def whole_confusion(self) -> pd.DataFrame:
        """`confusion` rounded to integers by largest remainders, so each row keeps its total."""
        floors = np.floor(self.confusion.round(9))
        deficit = self.confusion.sum(axis=1).round() - floors.sum(axis=1)
        rank = (self.confusion - floors).rank(axis=1, method="first", ascending=False)
        return (floors + rank.le(deficit, axis=0)).astype(int)

    @cached_property
    def recall(self) -> pd.Series:
        """The fraction of each class that is called correctly."""
        correct = self.confusion.to_numpy()[:, self.scored.class_sizes > 0].diagonal()
        return (correct / self.confusion.sum(axis=1)).rename("recall").rename_axis(None)

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """With two classes, the net benefit of ``model``, ``all`` and ``none`` by ``threshold``."""
        return compute_decision_curve(self)

    @property
    def positive(self) -> Any:
        """With two classes, the positive one."""
        classes = self.scored.classes.tolist()
        return classes[self.scored.objective.positive_code] if len(classes) == 2 else None

    @property
    def prevalence(self) -> float | None:
        """The prevalence that the predictive values assume: as set, or else as observed."""
        objective, sizes = self.scored.objective, self.scored.class_sizes
        if len(sizes) != 2:
            return None
        return objective.prevalence or float(sizes[objective.positive_code] / sizes.sum())

    @property
    def cautions(self) -> tuple[str, ...]:
        """A warning if there are too few patients to support the sensitivity or specificity."""
        return check_sample_size(self.scored.tests, self.scored.objective, self.scored.classes)

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as plain data, with None for NaN."""
        return super().to_dict() | {
            "auc": None if np.isnan(self.auc) else self.auc,
            "prevalence": self.prevalence,
            "positive": self.positive,
            "recall": self.recall.to_dict(),
            "confusion": self.confusion.to_dict("index"),
            "by_class": {
                label: replace_nan(self.by_class.loc[label]).to_dict("index")
                for label in self.recall.index.tolist()
            },
        }

    def _adjust_for_prevalence(self, table: pd.DataFrame, code: int) -> pd.DataFrame:
        """Apply Bayes' rule: the odds of a predictive value scale with the odds of the class."""
        objective, sizes = self.scored.objective, self.scored.class_sizes
        if (prior := objective.prevalence) is not None and sizes.all():
            prior = prior if code == objective.positive_code else 1 - prior
            odds_ratio = prior / (1 - prior) / (sizes[code] / sizes[1 - code])
            for name, factor in (("ppv", odds_ratio), ("npv", 1 / odds_ratio)):
                p = table.loc[name]
                table.loc[name] = (factor * p / (factor * p + (1 - p))).round(12)
        return table
