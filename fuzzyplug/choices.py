"""Component choices (a name or object with settings) and their resolution to targets."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import attrs

from fuzzyplug.errors import FuzzyplugError, PluginError, SettingError, format_suggestion
from fuzzyplug.registry import Component, Registry, default_registry


@attrs.frozen(repr=False)
class Choice:
    """A component name, function or estimator, with its settings."""

    name: Any
    settings: dict[str, Any] = attrs.field(factory=dict, hash=False)

    @classmethod
    def parse(cls, value: Any) -> Self:
        """Parse ``"knn"``, ``{"name": "knn", "n_neighbors": 3}`` or an object."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, Mapping):
            return cls(value)
        if "name" not in value:
            raise SettingError(f"{dict(value)} lacks a name, as in {{'name': 'knn', ...}}.")
        settings = {key: value for key, value in value.items() if key != "name"}
        # TOML has no null, so a study file spells None as "none".
        return cls(
            value["name"], {k: None if _is_none_string(v) else v for k, v in settings.items()}
        )

    @property
    def raw_value(self) -> Any:
        """The value in the form that `parse` accepts."""
        return {"name": self.name, **self.settings} if self.settings else self.name

    @property
    def label(self) -> str:
        """The display label, such as ``knn(n_neighbors=3)``."""
        settings = ", ".join(
            f"{key}={_format_label(value)}" for key, value in self.settings.items()
        )
        return _format_label(self.name) + (f"({settings})" if settings else "")

    def __repr__(self) -> str:
        return repr(self.raw_value)


@attrs.frozen(eq=False)
class ResolvedChoice:
    """A choice with its loaded target. Workers receive these instead of the registry."""

    kind: str
    label: str
    target: Any
    settings: dict[str, Any]
    component: Component | None

    @property
    def name(self) -> str:
        """The component name stored in model files; empty for a Python object."""
        return self.component.saved_name if self.component else ""

    def bind(self, **defaults: Any) -> partial[Any]:
        """Return the target with its settings bound, and those ``defaults`` that it accepts."""
        if not callable(self.target):
            raise SettingError(f"The {self.kind} must be a name or a function, not {self.label}.")
        parameters = inspect.signature(self.target).parameters
        accepts_kwargs = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if not accepts_kwargs and (unknown := sorted(self.settings.keys() - parameters.keys())):
            valid_names = [name for name, p in parameters.items() if p.default is not p.empty]
            raise SettingError(
                f"The {self.kind} {self.label!r} has no setting {unknown[0]!r}. "
                f"{format_suggestion(unknown[0], valid_names)}"
            )
        accepted = {key: value for key, value in defaults.items() if key in parameters}
        return partial(self.target, **accepted | self.settings)

    def build(self, method: str, **defaults: Any) -> Any:
        """Return the target if it is an instance with ``method``, or else its return value."""
        if hasattr(self.target, method) and not isinstance(self.target, type):
            if self.settings:
                raise SettingError(f"Put the settings of {self.label} on the object itself.")
            return self.target
        with self.attribute_errors():
            instance = self.bind(**defaults)()
        if not hasattr(instance, method):
            raise self.build_error(f"returned a {type(instance).__name__} with no method {method}")
        return instance

    def build_error(self, problem: str) -> PluginError:
        """Return a `PluginError` that names this component and its provider."""
        provider = f" of {self.component.provider}" if self.component else ""
        return PluginError(
            f"The {self.kind} {self.label!r}{provider} {problem}. "
            "Check its settings, or choose another."
        )

    @contextmanager
    def attribute_errors(self) -> Iterator[None]:
        """Re-raise unexpected exceptions as a `PluginError` that names this component."""
        try:
            yield
        except FuzzyplugError, MemoryError:
            raise
        except Exception as error:
            cause = error.args[0] if error.args and isinstance(error.args[0], str) else error
            raise self.build_error(f"failed ({type(error).__name__}: {cause})") from error


def resolve_choice(kind: str, choice: Choice, registry: Registry | None = None) -> ResolvedChoice:
    """Load a named choice from ``registry``. A function or estimator is its own target."""
    if not isinstance(choice.name, str):
        return ResolvedChoice(kind, choice.label, choice.name, choice.settings, None)
    component = (registry or default_registry()).get(kind, choice.name)
    return ResolvedChoice(kind, choice.label, component.load(), choice.settings, component)


def to_plain_data(value: Any) -> Any:
    """Convert a setting to JSON and TOML types. Any other object becomes its label."""
    value = value.raw_value if isinstance(value, Choice) else value
    if isinstance(value, dict):
        return {str(key): to_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain_data(item) for item in value]
    if isinstance(value, str | bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return "none" if value is None else _format_label(value)


def _is_none_string(value: Any) -> bool:
    return isinstance(value, str) and value == "none"


def _format_label(value: Any) -> str:
    return str(getattr(value, "__name__", None) or " ".join(str(value).split()))
