"""The frozen records that hooks yield, one per component."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import attrs
from attrs import validators

type Target = Callable[..., Any] | str

OUTCOME_TYPES = ("classification", "survival", "regression")


def _validate_target(_: object, field: attrs.Attribute[Any], value: Any) -> None:
    if not callable(value) and not re.fullmatch(r"[\w.]+:[\w.]+", str(value)):
        raise ValueError(f"{field.name} must be a function, a class or 'module:attr': {value!r}")


@attrs.frozen
class Record:
    """The declaration of one component.

    Parameters
    ----------
    name
        The name used in study settings: letters, digits, ``-``, ``_`` and ``.``.
    target
        The object, or ``"module:attr"``, which is imported only when it is used.
    summary
        One line for ``fuzzyplug plugins``.
    citation
        The reference that a report cites if the component was used.
    """

    kind: ClassVar[str]

    name: str = attrs.field(validator=validators.matches_re(r"\w[\w.-]*"))
    target: Target = attrs.field(validator=_validate_target)
    summary: str = attrs.field(validator=validators.instance_of(str))
    citation: str | None = attrs.field(
        default=None, validator=validators.optional(validators.instance_of(str))
    )


@attrs.frozen
class Reader(Record):
    """``read(source)``: return the `Content` of a `Source`, which is a file or directory.

    ``claims(source)`` is a fast check of whether the source is in this format. ``options`` lists
    which of ``layer``, ``columns`` and ``long`` the reader takes from ``source.hints``.
    """

    kind = "reader"

    claims: Target = attrs.field(kw_only=True, validator=_validate_target)
    options: tuple[str, ...] = attrs.field(kw_only=True, default=())


@attrs.frozen
class Normalizer(Record):
    """A scikit-learn transformer class, or a function that returns one. It keeps every column."""

    kind = "normalizer"


@attrs.frozen
class ReferenceFunction(Record):
    """A vectorised ``mu(t)``: even, 1 at 0, within [0, 1], with a non-negative transform.

    ``transform`` is optional: the Fourier transform at angular frequency ``w``.
    """

    kind = "reference"

    transform: Target | None = attrs.field(
        default=None, validator=validators.optional(_validate_target)
    )


def _outcomes_field(default: str) -> Any:
    validator = validators.deep_iterable(
        validators.in_(OUTCOME_TYPES), validators.instance_of(tuple)
    )
    return attrs.field(kw_only=True, default=(default,), validator=validator)


@attrs.frozen
class Criterion(Record):
    """``score(X, y)``: per-gene scores, higher is better. Selects each group's representative.

    ``outcomes`` lists the outcome types that it supports. ``y`` has class codes for
    ``"classification"``, the target for ``"regression"``, and the columns time and event for
    ``"survival"``.
    """

    kind = "criterion"

    outcomes: tuple[str, ...] = _outcomes_field("classification")


@attrs.frozen
class Filter(Record):
    """``score(X, y)``: per-gene scores, higher is better. Each panel is a prefix of the ranking.

    ``outcomes`` and ``y`` are as for a `Criterion`.
    """

    kind = "filter"

    outcomes: tuple[str, ...] = _outcomes_field("classification")


@attrs.frozen
class Classifier(Record):
    """A scikit-learn classifier class, or a function that returns a classifier."""

    kind = "classifier"


@attrs.frozen
class Regressor(Record):
    """A scikit-learn regressor class, or a function that returns a regressor.

    ``outcomes`` lists the outcome types that it supports. For ``"survival"``, ``y`` has the
    columns time and event, and ``predict`` returns a risk: higher means an earlier event.
    """

    kind = "regressor"

    outcomes: tuple[str, ...] = _outcomes_field("regression")


@attrs.frozen
class Validator(Record):
    """A scikit-learn splitter class, or a function that returns a splitter."""

    kind = "validator"
