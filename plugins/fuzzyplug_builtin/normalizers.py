"""The named normalisers. ``auto`` is `fp.ScaleNormalizer` itself, and these are presets of it."""

from functools import partial
from typing import Any

import fuzzyplug as fp


def build_panel_normalizer(scale: str | None = None, candidates: Any = None) -> fp.ScaleNormalizer:
    """Estimate each sample's loading or sequencing depth from the panel genes."""
    return fp.ScaleNormalizer(scale, "panel", candidates)


def build_none_normalizer() -> fp.ScaleNormalizer:
    """Leave the values unchanged."""
    return fp.ScaleNormalizer("log", "nothing")


build_intensity_normalizer = partial(fp.ScaleNormalizer, "intensity")
build_counts_normalizer = partial(fp.ScaleNormalizer, "counts")
build_tpm_normalizer = partial(fp.ScaleNormalizer, "tpm")
build_log_normalizer = partial(fp.ScaleNormalizer, "log")
build_ct_normalizer = partial(fp.ScaleNormalizer, "ct")
