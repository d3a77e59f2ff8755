"""The command-line interface. Subcommands import the library lazily, to keep --help fast."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from fuzzyplug.cli.assess import assess
from fuzzyplug.cli.export import export
from fuzzyplug.cli.inspect import inspect
from fuzzyplug.cli.plugins import plugins
from fuzzyplug.cli.predict import predict
from fuzzyplug.cli.run import demo, run
from fuzzyplug.cli.threshold import threshold
from fuzzyplug.errors import FuzzyplugError, on_command_line, remove_control_sequences

# Net allocations between garbage collections. Imports allocate about this many long-lived objects.
GC_THRESHOLD = 1_000_000


class _ErrorReportingGroup(click.Group):
    """A command group that reports user errors as one message, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        token = on_command_line.set(True)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except FuzzyplugError as error:
            raise click.ClickException(remove_control_sequences(str(error))) from error
        except OSError as error:
            message = f"{error}. Check the path, its permissions and the free disk space."
            raise click.ClickException(message) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Use fewer genes or jobs.") from error
        finally:
            on_command_line.reset(token)


@click.group(
    cls=_ErrorReportingGroup,
    commands=[demo, run, predict, assess, threshold, export, inspect, plugins],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fuzzyplug")
def main() -> None:
    """Derive a gene panel, fuzzy rules and a performance estimate from expression data."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # the garbage collection at exit would add 10% to the run time
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may be unable to encode a name
        sys.stdout.reconfigure(errors="backslashreplace")
