"""Serialisation of a fuzzy SVM's rule base."""

from typing import Any

import numpy as np

from fuzzyplug.errors import SettingError
from fuzzyplug.estimators.fuzzy_svm.compact_rules import MeanRuleBase
from fuzzyplug.estimators.fuzzy_svm.kernel import resolve_kernel
from fuzzyplug.estimators.fuzzy_svm.rule_base import RuleBase
from fuzzyplug.registry import BUILTIN_PROVIDER, Registry

# The axes of each array in a state: (c)lasses, (r)ules and (g)enes. MEAN_AXES is for MeanRuleBase.
AXES = {
    "bias": "c",
    "owners": "r",
    "weights": "r",
    "coverage": "r",
    "centres": "rg",
    "widths": "g",
    "middle": "g",
    "deviation": "g",
}
MEAN_AXES = AXES | {"widths": "rg", "low": "rg", "high": "rg", "shares": "rg", "intercepts": "r"}
INT_KEYS = ("owners", "coverage")


def serialize_rules(rules: RuleBase) -> dict[str, Any]:
    """Return the state of ``rules``, without the gene names."""
    source, name = rules.kernel.source, rules.kernel.name
    if source is None or source.load() is not rules.kernel.mu:
        raise SettingError(f"its reference function {name!r} is not a registered plugin.")
    is_built_in = source.provider == BUILTIN_PROVIDER
    keys = MEAN_AXES if isinstance(rules, MeanRuleBase) else AXES
    return {
        "reference": source.record.name if is_built_in else source.full_name,
        "classes": rules.classes.tolist(),
        **{key: getattr(rules, key) for key in keys},
    }


def deserialize_rules(state: dict[str, Any], registry: Registry | None) -> RuleBase:
    """Validate a result of `serialize_rules`, and rebuild the rule base."""
    try:
        kernel = resolve_kernel(str(state["reference"]), registry)
    except SettingError as error:
        raise SettingError(
            f"The model needs the reference function {state['reference']!r}, which is not "
            "installed. Install its plugin, or pass fp.load a registry that contains it."
        ) from error
    rules_type, axes = (MeanRuleBase, MEAN_AXES) if "shares" in state else (RuleBase, AXES)
    arrays: dict[str, Any] = {
        key: np.asarray(state[key]).astype(np.intp if key in INT_KEYS else float, casting="safe")
        for key in axes
    }
    classes = np.array(state["classes"])
    sizes = {"c": len(classes), "r": len(arrays["owners"]), "g": len(arrays["middle"])}
    if not (
        all(arrays[key].shape == tuple(map(sizes.get, axes[key])) for key in axes)
        and (arrays["widths"] > 0).all()
        and np.isin(arrays["owners"], range(len(classes))).all()
    ):
        raise ValueError("the rule arrays have inconsistent shapes, or invalid widths or classes")
    return rules_type(kernel=kernel, classes=classes, **RuleBase.unnamed(sizes["g"]), **arrays)
