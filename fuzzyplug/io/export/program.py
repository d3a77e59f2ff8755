"""A whole model as an ordered list of named expressions, which each target prints."""

import re
from collections.abc import Collection, Iterator

import attrs

from fuzzyplug.arrays import Bools
from fuzzyplug.estimators.expression import Expression, Input, Variable

# The reasons for no call that a target finds in its own input.
MISSING_GENE, DUPLICATE_GENE = "missing gene: ", "duplicate gene: "
NOT_A_NUMBER, UNDEFINED_RESULT = "a value is not a number", "the result is undefined"


@attrs.frozen(eq=False)
class Program:
    """``results`` are the columns of ``model.calls`` that are empty if there is a ``no_call``.

    ``genes`` are the ids of the elements of ``input``. One that is not required may be absent,
    and one that an adaptation has dropped is not used.
    """

    genes: list[str]
    is_used: Bools
    is_required: Bools
    input: Input
    results: dict[str, Variable]
    imputed: Variable
    no_call: Variable

    def list_variables(self) -> list[Variable]:
        """Return the variables that the outputs need, each after those that it reads."""
        variables: dict[int, Variable] = {}

        def visit(variable: Variable) -> None:
            if id(variable) not in variables:
                for node in iterate_nodes(variable.definition):
                    if isinstance(node, Variable):
                        visit(node)
                variables[id(variable)] = variable

        for variable in (*self.results.values(), self.imputed, self.no_call):
            visit(variable)
        return list(variables.values())


def iterate_nodes(node: Expression) -> Iterator[Expression]:
    """Yield the nodes of a tree, without entering the definitions of its variables."""
    yield node
    for operand in () if isinstance(node, Variable) else node.operands:
        yield from iterate_nodes(operand)


def build_identifier(name: str, used_names: Collection[str]) -> str:
    """Return ``name`` as an ASCII identifier, with a number if it is in ``used_names``."""
    base = re.sub(r"[^a-z0-9]+", "_", name.lower()).lstrip("_0123456789") or "value"
    identifier, number = base, 1
    while identifier in used_names:
        identifier = f"{base}_{(number := number + 1)}"
    return identifier
