"""What the printers share: infix operators with minimal parentheses, and function templates."""

from collections.abc import Mapping
from math import isnan

from fuzzyplug.estimators.expression import Constant, Expression, Operation, Reduction

COMPARISON, SUM, PRODUCT, ATOM = range(4)  # precedence levels
PRECEDENCE = {
    **dict.fromkeys(["add", "subtract"], SUM),
    **dict.fromkeys(["multiply", "divide"], PRODUCT),
    **dict.fromkeys(["less", "less_equal", "greater", "greater_equal"], COMPARISON),
    **dict.fromkeys(["equal", "not_equal"], COMPARISON),
}
OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
OPERATORS |= {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}


class Printer:
    """A subclass formats strings and references, and has a template for each function.

    In a template, ``{0}`` is the first argument, and ``{atoms[0]}`` is that argument in
    parentheses unless it is an atom.
    """

    operators: Mapping[str, str]
    templates: Mapping[str, str]
    missing_value: str

    def format_string(self, text: str) -> str:
        raise NotImplementedError

    def format_reference(self, node: Expression) -> str:
        """Format any node that is not a constant, an operation or a reduction."""
        raise NotImplementedError

    def format_vector(self, node: Expression) -> str:
        """Format all the elements of a variable."""
        return self.format_reference(node)

    def format_constant(self, value: float | str) -> str:
        if isinstance(value, str):
            return self.format_string(value)
        return self.missing_value if isnan(value) else repr(float(value)).removesuffix(".0")

    def format_node(self, node: Expression, min_precedence: int = COMPARISON) -> str:
        """Return the text of ``node``, in parentheses if it binds less than ``min_precedence``."""
        precedence = ATOM
        match node:
            case Constant(value):
                text = self.format_constant(value)
                precedence = SUM if text.startswith("-") else ATOM
            case Operation("add", (left, Constant(float(value)))) if value < 0:
                return self.format_node(left - abs(value), min_precedence)
            case Operation(name, (left, right)) if name in PRECEDENCE:
                precedence = PRECEDENCE[name]
                text = self.format_node(left, max(precedence, SUM)) + self.operators[name]
                text += self.format_node(right, precedence + 1)
            case Operation(name, arguments):
                text = self.format_function(name, arguments)
                precedence = ATOM if self.templates[name][0].isalpha() else COMPARISON
            case Reduction(name, vector):
                text = self.templates[name].format(self.format_vector(vector))
            case _:
                text = self.format_reference(node)
        return text if precedence >= min_precedence else f"({text})"

    def format_function(self, name: str, arguments: tuple[Expression, ...]) -> str:
        template = self.templates[name]
        if "atoms" in template:
            return template.format(atoms=[self.format_node(node, ATOM) for node in arguments])
        return template.format(*map(self.format_node, arguments))
