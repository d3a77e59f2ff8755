"""``fuzzyplug plugins`` and ``fuzzyplug plugins check``."""

from itertools import groupby
from textwrap import indent

import click

import fuzzyplug as fp
from fuzzyplug.cli import options
from fuzzyplug.errors import format_suggestion


@click.group(invoke_without_command=True, short_help="List or check the installed components.")
@options.json_option
@click.pass_context
def plugins(ctx: click.Context, as_json: bool) -> None:
    """List the installed components, and any plugins that failed to load."""
    if ctx.invoked_subcommand:
        return
    registry = fp.default_registry()
    rows = [
        {
            "kind": component.record.kind,
            "name": registry.name_of(component),
            "provider": component.provider,
            "version": component.version,
            "summary": component.record.summary,
            "citation": component.record.citation,
        }
        for component in registry.components()
    ]
    if as_json:
        rejected = [{"provider": r.provider, "cause": r.cause} for r in registry.rejected]
        options.print_json({"components": rows, "rejected": rejected})
        return
    name_width = max((len(str(row["name"])) for row in rows), default=1)
    provider_width = max((len(str(row["provider"])) for row in rows), default=1)
    for kind, kind_rows in groupby(rows, lambda row: row["kind"]):
        click.secho(kind, bold=True)
        for row in kind_rows:
            name, provider = f"{row['name']:<{name_width}}", f"{row['provider']:<{provider_width}}"
            click.echo(f"  {name}  {provider}  {row['summary']}")
    for rejection in registry.rejected:
        click.secho(f"not loaded: {rejection.provider}: {rejection.cause}", fg="red")


@plugins.command(short_help="Run the contract checks on installed components.")
@click.argument("name", required=False)
def check(name: str | None) -> None:
    """Test all installed components, or only the component or provider NAME.

    Each failure reports the violated property and a minimal counterexample.
    """
    try:
        from fuzzyplug.testing import check_component
    except ImportError as error:
        raise fp.SettingError(f"The checks require the 'testing' extra ({error}).") from error
    registry = fp.default_registry()
    components = [
        c for c in registry.components() if name in (None, c.record.name, c.full_name, c.provider)
    ]
    rejected = [r for r in registry.rejected if name in (None, r.provider)]
    if not components and not rejected:
        names = [n for c in registry.components() for n in (c.record.name, c.provider)]
        raise fp.SettingError(
            f"There is no component or provider {name!r}. {format_suggestion(name, names)}"
            + "".join(f"\n{r}" for r in registry.rejected)
        )
    n_failed = len(rejected)
    for rejection in rejected:
        click.secho(f"FAILED  {rejection}", fg="red")
    for component in components:
        title = f"{component.record.kind} {registry.name_of(component)}"
        try:
            check_component(component)
        except (AssertionError, fp.PluginError) as error:
            n_failed += 1
            click.secho(f"FAILED  {title}\n{indent(str(error), ' ' * 8)}", fg="red")
        else:
            click.echo(f"ok      {title}")
    if n_failed:
        raise click.ClickException(f"{n_failed} of {len(components) + len(rejected)} failed.")
