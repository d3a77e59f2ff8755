"""Run a benchmark: ``python -m tests.benchmarks speed``. docs/benchmarks.md has the methods."""

import os
import warnings
from importlib import import_module

import click

from tests.benchmarks.tables import format_markdown, replace_docs_table

BENCHMARK_NAMES = [
    "accuracy",
    "transfer",
    "survival",
    "honesty",
    "invariants",
    "references",
    "speed",
    "scale",
    "peer",
    "export",
    "papers",
]


@click.command()
@click.argument("name", type=click.Choice(BENCHMARK_NAMES), default="speed")
@click.option("--write", is_flag=True, help="Also replace the tables in the manual.")
def main(name, write):
    """Run the benchmark NAME and print its tables."""
    # Like the peer methods, the benchmarks predict every sample, regardless of missing values.
    os.environ["PYTHONWARNINGS"] = "ignore::UserWarning"
    warnings.simplefilter("ignore", UserWarning)
    for title, table in import_module(f"tests.benchmarks.{name}").generate_tables(write):
        click.echo(f"\n{title}\n\n{format_markdown(table)}")
        if write:
            replace_docs_table(title, format_markdown(table))


if __name__ == "__main__":
    main()
