"""The primary metric and the operating point of a classification study."""

from numbers import Real
from typing import Any, Self

import attrs

from fuzzyplug.errors import SettingError, argument

PRIMARY_METRICS = ("balanced_accuracy", "accuracy", "auc")
_TWO_CLASS_SETTINGS = ("sensitivity", "specificity", "prevalence")


@attrs.frozen
class Objective:
    """The settings of `Study` with these names. ``positive`` is a class code, by default 1."""

    metric: str = PRIMARY_METRICS[0]
    positive: int | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    prevalence: float | None = None

    def __attrs_post_init__(self) -> None:
        for name in _TWO_CLASS_SETTINGS:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
                raise SettingError(
                    f"The {name} must be between 0 and 1, as in {argument(name, 0.9)}, "
                    f"not {value!r}."
                )
        if self.sensitivity and self.specificity:
            raise SettingError(
                f"One threshold cannot be set by both {argument('sensitivity')} and "
                f"{argument('specificity')}. Give one; the study reports the other."
            )

    @classmethod
    def from_settings(cls, settings: Any) -> Self:
        """Return a study's objective, without the positive class, which depends on the data."""
        return cls(settings.metric, None, *(getattr(settings, k) for k in _TWO_CLASS_SETTINGS))

    @property
    def positive_code(self) -> int:
        return 1 if self.positive is None else self.positive

    @property
    def target(self) -> float | None:
        """The sensitivity or specificity that sets the threshold, if either was requested."""
        return self.sensitivity or self.specificity

    def check_class_count(self, n_classes: int) -> None:
        """Reject an operating point or a prevalence unless there are two classes."""
        for name in _TWO_CLASS_SETTINGS:
            if getattr(self, name) is not None:
                check_two_classes(name, n_classes)


def check_two_classes(setting: str, n_classes: int) -> None:
    """Raise a SettingError that names ``setting`` unless there are two classes."""
    if n_classes != 2:
        raise SettingError(
            f"{argument(setting)} needs two classes, and there are {n_classes}. "
            f"Omit it, or keep two with {argument('classes')}."
        )
