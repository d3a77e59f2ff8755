"""Plugin discovery through entry points, and component lookup by name."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import attrs
import pluggy

from fuzzyplug import hookspecs
from fuzzyplug.components import Record
from fuzzyplug.errors import PluginError, SettingError, format_suggestion
from fuzzyplug.hookspecs import COMPONENT_KINDS, RECORD_TYPES_BY_HOOK

ENTRY_POINT_GROUP = "fuzzyplug.v1"
BUILTIN_PROVIDER = "fuzzyplug"


@attrs.frozen
class Component:
    """A record, with the distribution or module that provides it."""

    record: Record
    provider: str
    version: str | None = None

    @property
    def full_name(self) -> str:
        """``provider:name``, which is never ambiguous."""
        return f"{self.provider}:{self.record.name}"

    @property
    def saved_name(self) -> str:
        """The name stored in model files, which resolves regardless of other installed plugins."""
        return self.record.name if self.provider == BUILTIN_PROVIDER else self.full_name

    def load(self, field: str = "target") -> Any:
        """Return the record's ``field``, importing it if it is a ``"module:attr"`` string."""
        target = getattr(self.record, field)
        try:
            return pkgutil.resolve_name(target) if isinstance(target, str) else target
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The {self.record.kind} {self.full_name!r} cannot be loaded from {target!r} "
                f"({_format_cause(error)}). Repair or reinstall {self.provider}."
            ) from error


@attrs.frozen
class Rejection:
    """A plugin that failed to load, with the cause. None of its components is registered."""

    provider: str
    cause: str

    def __str__(self) -> str:
        return f"{self.provider} was not loaded: {self.cause}"


@attrs.define
class Registry:
    """A set of components. ``Registry()`` is empty; `default_registry` loads the plugins."""

    _components: list[Component] = attrs.field(factory=list, repr=False)
    rejected: list[Rejection] = attrs.field(factory=list)

    def register(
        self, plugin: object, provider: str | None = None, version: str | None = None
    ) -> None:
        """Atomically add the components that a module (or any object with hooks) declares.

        Registering a module again, with no ``provider``, replaces its components.
        """
        module_name = getattr(plugin, "__name__", type(plugin).__name__)
        retained = [
            c for c in self._components if provider or c.provider != module_name or c.version
        ]
        provider = provider or module_name
        registered_keys = {
            (c.record.kind, c.record.name) for c in retained if c.provider == provider
        }
        try:
            records = list(_collect_records(plugin))
        except Exception as error:
            raise PluginError(
                f"{module_name} is not a valid plugin: {_format_cause(error)}"
            ) from error
        for record in records:
            if (record.kind, record.name) in registered_keys:
                raise PluginError(
                    f"{provider} declares the {record.kind} {record.name!r} twice. Rename one."
                )
            registered_keys.add((record.kind, record.name))
        self._components = retained + [Component(record, provider, version) for record in records]

    def components(self, kind: str | None = None) -> list[Component]:
        """Return the components of ``kind``, or all components if it is None."""
        if kind is not None and kind not in COMPONENT_KINDS:
            suggestion = format_suggestion(kind, COMPONENT_KINDS)
            raise SettingError(f"There is no kind of component {kind!r}. {suggestion}")
        kinds = COMPONENT_KINDS if kind is None else (kind,)
        return [c for k in kinds for c in self._components if c.record.kind == k]

    def name_of(self, component: Component) -> str:
        """Return the shortest name that resolves to ``component``."""
        record = component.record
        is_unambiguous = self._find_matches(record.kind, record.name) == [component]
        return record.name if is_unambiguous else component.full_name

    def names(self, kind: str) -> list[str]:
        """Return the shortest name of each component of ``kind``."""
        return [self.name_of(component) for component in self.components(kind)]

    def get(self, kind: str, name: str) -> Component:
        """Return the component named ``name`` or ``provider:name``."""
        matches = self._find_matches(kind, name)
        if len(matches) > 1:
            options = " or ".join(repr(component.full_name) for component in matches)
            raise SettingError(f"More than one plugin has a {kind} {name!r}. Write {options}.")
        if not matches:
            rejections = "".join(f" {rejection}" for rejection in self.rejected)
            suggestion = format_suggestion(name, self.names(kind))
            raise SettingError(f"There is no {kind} {name!r}. {suggestion}{rejections}")
        return matches[0]

    def load(self, kind: str, name: str) -> Callable[..., Any]:
        """Return the target of the component that `get` finds."""
        target: Callable[..., Any] = self.get(kind, name).load()
        return target

    def _find_matches(self, kind: str, name: str) -> list[Component]:
        matches = [c for c in self.components(kind) if name in (c.record.name, c.full_name)]
        return [c for c in matches if c.provider == BUILTIN_PROVIDER] or matches


def default_registry() -> Registry:
    """Return a new registry of the installed plugins, independent of all other registries."""
    installed = _load_installed_plugins()
    return Registry(installed.components(), list(installed.rejected))


@cache
def _load_installed_plugins() -> Registry:
    # pluggy's own loader stops at the first broken import and skips duplicate entry-point names.
    registry = Registry()
    entries = [(p, p.dist) for p in entry_points(group=ENTRY_POINT_GROUP) if p.dist is not None]
    for entry, distribution in sorted(
        entries, key=lambda p: (p[1].name != BUILTIN_PROVIDER, p[1].name)
    ):
        try:
            registry.register(entry.load(), distribution.name, distribution.version)
        except (Exception, SystemExit) as error:
            context = "" if isinstance(error, PluginError) else f" (importing {entry.value})"
            registry.rejected.append(Rejection(distribution.name, _format_cause(error) + context))
    return registry


def _collect_records(plugin: object) -> Iterator[Record]:
    manager = pluggy.PluginManager("fuzzyplug")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    implemented_hooks = {hook.name for hook in manager.get_hookcallers(plugin) or ()}
    prefixed_names = {name for name in dir(plugin) if name.startswith("fuzzyplug_")}
    for name in sorted(implemented_hooks - RECORD_TYPES_BY_HOOK.keys()):
        raise PluginError(f"{name} is not a hook. {format_suggestion(name, RECORD_TYPES_BY_HOOK)}")
    for name in sorted((prefixed_names & RECORD_TYPES_BY_HOOK.keys()) - implemented_hooks):
        raise PluginError(f"{name} lacks the decorator @fuzzyplug.hookimpl.")
    if not implemented_hooks:
        raise PluginError("it has no function marked with @fuzzyplug.hookimpl.")
    for name, record_type in RECORD_TYPES_BY_HOOK.items():
        results = getattr(manager.hook, name)()
        if name in implemented_hooks and not (results and isinstance(results[0], Iterable)):
            raise PluginError(f"{name} must yield its records, or return a list of them.")
        for records in results:
            for record in records:
                if not isinstance(record, record_type):
                    raise PluginError(
                        f"{name} must yield {record_type.__name__} records, "
                        f"not {type(record).__name__}."
                    )
                yield record


def _format_cause(error: BaseException) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
