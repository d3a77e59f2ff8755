"""Print a program as a commented script in base R."""

import textwrap
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from fuzzyplug.estimators.expression import (
    Element,
    Expression,
    Operation,
    Parameter,
    Selection,
    Stack,
    Variable,
)
from fuzzyplug.io.export import program as reasons
from fuzzyplug.io.export.description import Description, format_single_line
from fuzzyplug.io.export.printer import OPERATORS, Printer
from fuzzyplug.io.export.program import Program, build_identifier, iterate_nodes

LINE_LENGTH = 100
RESERVED_NAMES = (
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("x", "pi", "parameters"),
)
_SAME_NAME = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh")


class RPrinter(Printer):
    """Each variable is a number or a vector of one sample, and has a table of its parameters."""

    missing_value = "NA"
    operators = {  # noqa: RUF012
        name: f" {symbol} "
        for name, symbol in (OPERATORS | {"equal": "==", "not_equal": "!="}).items()
    }
    templates = {  # noqa: RUF012
        **{name: f"{name}({{0}})" for name in (*_SAME_NAME, "sum", "prod", "max", "min")},
        "negative": "-{atoms[0]}",
        "power": "{atoms[0]}^{atoms[1]}",
        "square": "{atoms[0]}^2",
        "reciprocal": "1 / {atoms[0]}",
        "absolute": "abs({0})",
        "arcsinh": "asinh({0})",
        "sinc": "ifelse({atoms[0]} == 0, 1, sin(pi * {atoms[0]}) / (pi * {atoms[0]}))",
        "minimum": "pmin({0}, {1})",
        "maximum": "pmax({0}, {1})",
        "clip": "pmin(pmax({0}, {1}), {2})",
        "round": "round({0}, {1})",
        "where": "ifelse({0}, {1}, {2})",
        "isnan": "is.na({0})",
        "bitwise_and": "{atoms[0]} & {atoms[1]}",
        "bitwise_or": "{atoms[0]} | {atoms[1]}",
        "argmax": "c(which.max({0}), NA)[1]",
    }

    def __init__(self, program: Program) -> None:
        self.variables, self.names = program.list_variables(), {id(program.input): "x"}
        for variable in self.variables:
            used_names = {*RESERVED_NAMES, *self.names.values()}
            self.names[id(variable)] = build_identifier(variable.name, used_names)
        self.column_names: dict[int, str] = {}

    def format_string(self, text: str) -> str:
        """Escape to ASCII, so that the script means the same in every locale."""
        characters = (
            "\\" * (c in '"\\') + c if " " <= c <= "~" else f"\\U{{{ord(c):x}}}" for c in text
        )
        return f'"{"".join(characters)}"'

    def format_reference(self, node: Expression) -> str:
        match node:
            case Selection(vector, indices) if _is_range(indices):
                return f"{self.format_node(vector)}[{indices[0] + 1}:{indices[-1] + 1}]"
            case Selection(vector):
                return f"{self.format_node(vector)}[{self.column_names[id(node)]}]"
            case Element(vector, position):
                return f"{self.format_node(vector)}[{self.format_node(position)}]"
            case Stack(items):
                return (
                    "c(\n" + ",\n".join(f"      {self.format_node(n)}" for n in items) + "\n    )"
                )
        return (self.column_names if isinstance(node, Parameter) else self.names)[id(node)]

    def format_function(self, name: str, arguments: tuple[Expression, ...]) -> str:
        labels = Operation(name, arguments).labels
        if name == "where" and labels and arguments[0].labels is None:
            test, *branches = map(self.format_node, arguments)  # the test sets the result's length
            return self.templates[name].format(f"rep({test}, {len(labels)})", *branches)
        return super().format_function(name, arguments)

    def format_variable(self, variable: Variable) -> tuple[str, str]:
        """Return the definition of the variable's parameter table (or ""), and its assignment."""
        columns: dict[str, Any] = {}
        self.column_names = {}
        for node in iterate_nodes(variable.definition):
            if isinstance(node, Parameter):
                label, values = node.name, node.values
            elif isinstance(node, Selection) and not _is_range(node.indices):
                label, values = "index", node.indices + 1
            else:
                continue
            if id(node) not in self.column_names:
                label = build_identifier(label, {*RESERVED_NAMES, *self.names.values(), *columns})
                self.column_names[id(node)], columns[label] = label, values.tolist()
        name, formula = self.names[id(variable)], self.format_node(variable.definition)
        comment = format_comment(variable.description, "    ")
        if not columns:
            return "", f"{comment}    {name} <- {formula}"
        table = self.format_table(columns, variable.labels or ())
        return (
            f"{format_comment(variable.description, '  ')}  parameters${name} <- {table}",
            f"{comment}    {name} <- with(parameters${name}, {formula})",
        )

    def format_table(self, columns: dict[str, Any], labels: tuple[str, ...]) -> str:
        """Return a call of ``table_by_row``, with each row's label as its comment."""
        cells = [list(map(self.format_constant, values)) for values in columns.values()]
        cells = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
        lines = [f"table_by_row(c({', '.join(map(self.format_string, columns))}),"]
        for index, (label, *row) in enumerate(zip(labels, *cells, strict=True), start=1):
            line = f"    {', '.join(row)}{',' if index < len(labels) else ' '}"
            lines.append(f"{line}  # {format_single_line(label)}" if label else line.rstrip())
        return "\n".join([*lines, "  )"])


def write_r_script(program: Program, description: Description, path: Path) -> None:
    """Write a script that defines ``predict_fuzzyplug``."""
    printer = RPrinter(program)
    tables, assignments = zip(*map(printer.format_variable, printer.variables), strict=True)
    sections = {
        "Model": [f"{name}: {text}" for name, text in description.facts.items()],
        "Rules": description.rules,
        "Result columns": [f"{name}: {text}" for name, text in description.columns.items()],
        "Quality control": description.limits,
    }
    results = [printer.names[id(variable)] for variable in program.results.values()]
    genes = {"id": program.genes, "is_required": program.is_required.tolist()}
    template = Template(files(__package__).joinpath("template.R").read_text("utf-8"))
    script = template.safe_substitute(
        DESCRIPTION="#\n".join(
            f"# {title}\n" + "".join(format_comment(line, "", "  ") for line in lines)
            for title, lines in sections.items()
            if lines
        ),
        GENES=printer.format_table(genes, program.input.names),
        TABLES="\n\n".join(filter(None, tables)),
        ASSIGNMENTS="\n".join(assignments),
        RESULTS=", ".join(results),
        IMPUTED=printer.names[id(program.imputed)],
        NO_CALL=printer.names[id(program.no_call)],
        COLUMNS=", ".join(map(printer.format_string, program.results)),
        MISSING_GENE=reasons.MISSING_GENE,
        DUPLICATE_GENE=reasons.DUPLICATE_GENE,
        NOT_A_NUMBER=reasons.NOT_A_NUMBER,
        UNDEFINED_RESULT=reasons.UNDEFINED_RESULT,
    )
    path.write_text(script, "utf-8", newline="\n")


def format_comment(text: str, indent: str, margin: str = "") -> str:
    """Return ``text`` as wrapped comment lines; "" if it is empty."""
    prefix = f"{indent}# {margin}"
    lines = textwrap.wrap(
        format_single_line(text),
        LINE_LENGTH,
        initial_indent=prefix,
        subsequent_indent=prefix + margin,
        break_on_hyphens=False,
    )
    return "".join(f"{line}\n" for line in lines)


def _is_range(indices: Any) -> bool:
    return bool(len(indices) and (np.diff(indices) == 1).all())
