"""The migration from model format 2, which release 0.2.0 wrote, to format 3."""

from typing import Any

import numpy as np

# Format 2 failed a sample that lacked half of the genes, and stored no training rate. This rate
# and `reference_profile.MAX_EXCESS_UNDETECTED` add up to that limit.
UNDETECTED_RATE = 0.35


def migrate(old: dict[str, Any]) -> dict[str, Any]:
    """Return the format 3 document. Its scores and probabilities stay exactly as they were."""
    qc = old["screen"] and {"profiles": list(map(_migrate_profile, old["screen"]["yardsticks"]))}
    return old | {"screen": qc, "format": 3, "outcome": "classification", "resolutions": []}


def _migrate_profile(old: dict[str, Any]) -> dict[str, Any]:
    """Add the limits by class, which format 2 lacks, from its pooled statistics."""
    return old | {
        "undetected": old["absent"],
        "undetected_rate": UNDETECTED_RATE,
        "location_range": np.array([-1, 1]) * old["scatter"][0],
        "is_signed": old["scale"] == "log" and bool((np.asarray(old["mean"]) < 0).mean() >= 1 / 4),
    }
