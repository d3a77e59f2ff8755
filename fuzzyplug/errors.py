"""User-facing exceptions and message formatting. Messages name the cause and the remedy."""

import re
import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches
from typing import SupportsInt

on_command_line = ContextVar("on_command_line", default=False)
# ANSI CSI and OSC sequences, other control characters, and bidirectional overrides.
_CONTROL_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


class FuzzyplugError(Exception):
    """Base class of the errors that the CLI prints without a traceback."""


class DataError(FuzzyplugError, ValueError):
    """A file, matrix or sample sheet is invalid."""


class SettingError(FuzzyplugError, ValueError):
    """A study, an estimator or a command received an invalid setting."""


class PluginError(FuzzyplugError, ValueError):
    """A plugin cannot be loaded, or violated its contract."""


class ClusterError(FuzzyplugError):
    """The workers cannot be reached, or cannot run the study."""


class FuzzyplugWarning(UserWarning):
    """A result or prediction may be unreliable."""


def select_wording(python: str, command: str) -> str:
    """Return ``command`` if the CLI is running, otherwise ``python``."""
    return command if on_command_line.get() else python


_IRREGULAR_OPTIONS = {"n_genes": "--genes", "use_groups": "--no-groups"}


def argument(name: str, value: object = None) -> str:
    """Format a setting for the active interface: ``samples_in='rows'`` or ``--samples-in rows``."""
    option = _IRREGULAR_OPTIONS.get(name, f"--{name.replace('_', '-')}")
    if value is None:
        return select_wording(f"{name}=", option)
    value_text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return select_wording(f"{name}={value!r}", f"{option} {shlex.quote(value_text)}")


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join the first ``max_items`` items: ``a, b, c and 4 more``."""
    names = [str(item) for item in items]
    text = ", ".join(names[:max_items])
    return text if len(names) <= max_items else f"{text} and {len(names) - max_items:,} more"


def format_count(count: SupportsInt, noun: str) -> str:
    """Format a count with its noun: ``1 gene``, ``3,051 genes``."""
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def remove_control_sequences(text: str) -> str:
    """Return ``text`` without terminal escape sequences and control characters."""
    return _CONTROL_SEQUENCE.sub("", text)


def truncate_name(name: object, max_length: int = 30) -> str:
    """Return ``name`` on one line, elided in the middle if it exceeds ``max_length``."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    if len(text) <= max_length:
        return text
    tail_length = max_length // 3
    return f"{text[: max_length - tail_length - 1]}\N{HORIZONTAL ELLIPSIS}{text[-tail_length:]}"


def format_suggestion(name: object, valid_names: Iterable[object]) -> str:
    """Format the closest match to an unknown ``name``, followed by the valid names."""
    names = {str(item).casefold(): str(item) for item in valid_names}
    matches = get_close_matches(str(name).casefold(), names, n=1)
    hint = f"Did you mean {names[matches[0]]!r}? " if matches else ""
    return f"{hint}Choose from: {format_list(names.values(), 20) or '(none)'}."
