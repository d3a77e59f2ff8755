"""The Jinja environment of every HTML page."""

import jinja2

from fuzzyplug.errors import format_count

environment = jinja2.Environment(
    loader=jinja2.PackageLoader("fuzzyplug.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # most templates are rendered once, so compilation dominates
)
environment.filters["format_count"] = format_count
