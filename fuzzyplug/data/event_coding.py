"""Resolution of which status codes denote an event and which denote censoring."""

import re
from collections.abc import Sequence

import pandas as pd

from fuzzyplug.data.label_normalization import normalize_label
from fuzzyplug.data.resolution import Resolution
from fuzzyplug.errors import DataError, argument, format_list

# Censoring terms are tested first, so that "relapse-free" is not an event.
_CENSORING_TERM = re.compile(
    r"alive|living|censor|surviv|remission|free\b|\blost\b|no evidence|^(a|l|ned|awd|live|none)$"
)
_NEGATION = re.compile(r"(?:without|non|not|no|un) ?(.+)")
_EVENT_TERM = re.compile(
    r"dead|death|deceased|died|expired|event|relaps|recur|progress|metasta|fail|^(d|dod)$"
)
_FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y", "wahr", "vrai"], True)
_FLAGS |= dict.fromkeys(["0", "false", "f", "no", "n", "falsch", "faux"], False)
# In a column with such a name, 1 denotes censoring in some tables and an event in others.
_AMBIGUOUS_NAME = re.compile(r"\bcens|censor|cnsr|alive|living|surviv(ed|or)|(survival|free)$")
# "1=dead" and "1: dead"; "dead=1" and "dead (1)".
_LEGEND_ENTRY = re.compile(r"\b(\d) ?[=:] ?([a-z][a-z -]*)|([a-z][a-z -]*)(?:= ?|\((?=\d\)))(\d)\b")


def split_words(name: object) -> str:
    """Return ``name`` as lower-case words: ``osMonths`` and ``OS_MONTHS`` give ``os months``."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def remove_legend(name: object) -> str:
    return _LEGEND_ENTRY.sub("", str(name).casefold()) if "=" in str(name) else str(name)


def interpret_term(code: object) -> bool | None:
    """Return whether the words of ``code`` denote an event; None if they state neither."""
    words = split_words(code).lstrip("0123456789 ")
    negation = _NEGATION.fullmatch(words)
    if negation and (meaning := interpret_term(negation[1])) is not None:
        return not meaning
    if _CENSORING_TERM.search(words):
        return False
    return True if _EVENT_TERM.search(words) else None


def interpret_codes(codes: Sequence[object]) -> list[bool | None]:
    """Return whether each code denotes an event, by its words, as a flag, or by R's 1 and 2."""
    keys = [_get_key(code).partition(":")[0] for code in codes]
    flags = {"1": False, "2": True} if sorted(keys) == ["1", "2"] else _FLAGS
    terms = map(interpret_term, codes)
    return [flags.get(key) if term is None else term for key, term in zip(keys, terms, strict=True)]


def resolve_events(
    status: pd.Series, event_values: Sequence[object], notes: list[str]
) -> tuple[pd.Series, Resolution]:
    """Return 1.0 for an event, 0.0 for censoring and NaN for no ``status``, with the coding."""
    codes = sorted(status.dropna().unique().tolist(), key=str)
    if event_values:
        is_event, evidence = _match_declared(codes, event_values, status.name, notes), ""
    else:
        is_event, evidence = _infer_coding(codes, status)
    events, censored = (
        format_list((_format_code(c) for c, e in zip(codes, is_event, strict=True) if e == kind), 9)
        for kind in (True, False)
    )
    if len(codes) > 2 and censored:
        notes.append(
            f"The event is {status.name!r} = {events}. Other events are censored, like the end of "
            f"follow-up: {censored}."
        )
    value = f"event = {events or 'none'}; censored = {censored or 'none'}"
    resolution = Resolution(
        "event coding", value, "declared" if event_values else "stated", "event_values", evidence
    )
    return status.astype(object).map(dict(zip(codes, is_event, strict=True))).astype(
        float
    ), resolution


def _infer_coding(codes: list[object], status: pd.Series) -> tuple[list[bool], str]:
    name = status.name
    legend = {
        number or number_after: (term or term_before).strip()
        for number, term, term_before, number_after in _LEGEND_ENTRY.findall(str(name).casefold())
    }
    terms = [legend.get(_get_key(code), code) for code in codes]
    meanings = [
        interpret_codes([term])[0] if _get_key(code) in legend else None
        for code, term in zip(codes, terms, strict=True)
    ]
    evidence = f"the header {name!r}"
    has_legend = any(_get_key(code) in legend for code in codes)
    if len(codes) == 2 and meanings.count(None) == 1:  # as in "status (1=dead)"
        meanings = [(False in meanings) if meaning is None else meaning for meaning in meanings]
    if not has_legend:
        meanings, evidence = interpret_codes(codes), f"the codes of {name!r}"
    counts = status.astype(object).value_counts()
    listing = format_list((f"{_format_code(code)} ({counts[code]:,})" for code in codes), 8)
    if len(codes) > 2 or None in meanings or len(set(meanings)) < len(codes):
        events = [code for code, term in zip(codes, terms, strict=True) if interpret_term(term)]
        raise DataError(
            f"the column {name!r} has the codes {listing}, and does not state which denote the "
            f"event. List them with {argument('event_values', events or None)}; all other codes "
            "are censored."
        )
    has_terms = any(interpret_term(term) is not None for term in terms)
    if not has_terms and _AMBIGUOUS_NAME.search(split_words(remove_legend(name))):
        choices = " or ".join(argument("event_values", [_format_code(code)]) for code in codes)
        raise DataError(
            f"the coding of the column {name!r} is ambiguous: under that name, either of "
            f"{listing} may denote censoring. Name the code of the event with {choices}."
        )
    return list(map(bool, meanings)), evidence


def _match_declared(
    codes: list[object], event_values: Sequence[object], name: object, notes: list[str]
) -> list[bool]:
    """Match ``event_values`` to ``codes``. Both 1 and ``"deceased"`` match ``1:DECEASED``."""
    matches = {
        _format_code(value): [_is_match(_get_key(value), _get_key(code)) for code in codes]
        for value in event_values
    }
    if unmatched := [value for value, mask in matches.items() if not any(mask)]:
        message = (
            f"the column {name!r} has no code {format_list(unmatched)} for "
            f"{argument('event_values')}. Its codes are {format_list(map(_format_code, codes), 8)}."
        )
        if len(unmatched) == len(matches):
            raise DataError(message)
        notes.append(f"T{message[1:]}")
    return [any(flags) for flags in zip(*matches.values(), strict=True)]


def _is_match(value: str, code: str) -> bool:
    return value in (code, *code.split(":")) or _FLAGS.get(value, value) is _FLAGS.get(code)


def _get_key(code: object) -> str:
    return normalize_label(str(code).replace(",", ".")).casefold()


def _format_code(code: object) -> str:
    return f"{code:g}" if isinstance(code, float) else str(code)
