"""Expression trees, in which a fitted step describes its computation for one sample."""

from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from fuzzyplug.arrays import Floats, Ints

# The element-wise functions that every export target implements, by their NumPy names.
FUNCTION_NAMES = (
    *("add", "subtract", "multiply", "divide", "negative", "power", "square", "reciprocal"),
    *("absolute", "sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh", "arcsinh", "sinc"),
    *("minimum", "maximum", "clip", "round", "where", "isnan", "bitwise_and", "bitwise_or"),
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
)


class Expression(NDArrayOperatorsMixin):
    """A number or a vector, as a function of one sample's values.

    Arithmetic, comparisons, ``@``, indexing and element-wise NumPy functions such as ``np.exp``,
    ``np.clip`` and ``np.where`` return a new expression. NaN is a missing value; test for it with
    ``np.isnan`` before any comparison.

    Examples
    --------
    >>> x = Input(("CST3", "MPO"))
    >>> score = np.clip(x, 0, 5) @ Parameter("weight", [2.0, -1.0]) + 0.5
    >>> float(score.evaluate([9.0, 1.0]))
    9.5
    """

    @property
    def operands(self) -> tuple[Expression, ...]:
        """The children of this node."""
        return ()

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The label of each element of a vector ("" if it has none); None for a scalar."""
        vectors = [labels for node in self.operands if (labels := node.labels) is not None]
        if len(sizes := set(map(len, vectors))) > 1:
            raise ValueError(f"the operands have different sizes: {sorted(sizes)}")
        return max(vectors, key=any, default=None)

    def evaluate(self, x: ArrayLike) -> Any:
        """Return the value for the sample ``x``, computed with NumPy."""
        results: dict[int, Any] = {}

        def visit(node: Expression) -> Any:
            if id(node) not in results:
                results[id(node)] = node.compute(np.asarray(x), *map(visit, node.operands))
            return results[id(node)]

        with np.errstate(all="ignore"):  # np.where evaluates both of its branches
            return visit(self)

    def compute(self, x: Floats, *operands: Any) -> Any:
        """Return the value of this node, given those of its operands."""
        raise NotImplementedError

    def named(self, name: str, description: str = "") -> Variable:
        """Return the expression as a variable in R, or a block of rows in the workbook."""
        return Variable(name, self, description)

    def where(self, if_true: Any, if_false: Any) -> Expression:
        """Return ``np.where(self, if_true, if_false)``."""
        return Operation.build("where", self, if_true, if_false)

    def clip(self, low: Any, high: Any) -> Expression:
        """Return ``np.clip(self, low, high)``."""
        return Operation.build("clip", self, low, high)

    def sum(self) -> Expression:
        """Return the sum of the elements."""
        return Reduction("sum", self._to_variable()) if self.labels else Constant(0.0)

    def prod(self) -> Expression:
        """Return the product of the elements."""
        return Reduction("prod", self._to_variable()) if self.labels else Constant(1.0)

    def max(self) -> Expression:
        """Return the largest element."""
        return Reduction("max", self._to_variable())

    def min(self) -> Expression:
        """Return the smallest element."""
        return Reduction("min", self._to_variable())

    def argmax(self) -> Expression:
        """Return the position of the first largest element, counted from 1."""
        return Reduction("argmax", self._to_variable())

    def __getitem__(self, index: Any) -> Expression:
        """Select by a NumPy index, or by an expression whose value is a position from 1."""
        if not isinstance(index, Expression):
            indices = np.arange(len(self.labels or ()))[index]
            if np.ndim(indices):
                is_identity = np.array_equal(indices, np.arange(len(self.labels or ())))
                return self if is_identity else Selection(self._to_variable(), indices)
            index = Constant(int(indices) + 1)
        return Element(self._to_variable(), index)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value; use np.where instead of if")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise TypeError(f"an expression supports only plain calls of {ufunc.__name__}")
        if ufunc is np.matmul:
            return Operation.build("multiply", *inputs).sum()
        return Operation.build(ufunc.__name__, *inputs)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, inputs: Any, options: Any
    ) -> Any:
        if options:
            raise TypeError(f"an expression supports {function.__name__} without keywords only")
        if function in (np.sum, np.prod, np.max, np.min):
            return getattr(self, function.__name__)(*inputs[1:])
        return Operation.build(function.__name__, *inputs)

    def _to_variable(self) -> Expression:
        """A spreadsheet can aggregate or index only a range of cells."""
        return self if isinstance(self, Variable | Input) else self.named("terms")


@attrs.frozen(eq=False)
class Constant(Expression):
    """A number, NaN or a string."""

    value: float | str

    def compute(self, x: Floats, *operands: Any) -> Any:
        return self.value


@attrs.frozen(eq=False)
class Parameter(Expression):
    """A vector of fitted constants, which an export shows as the table column ``name``."""

    name: str
    values: Any = attrs.field(converter=np.asarray)

    def __attrs_post_init__(self) -> None:
        is_text = self.values.dtype.kind == "U"
        if self.values.ndim != 1 or not (is_text or np.isfinite(self.values).all()):
            raise ValueError(f"the parameter {self.name} must be a vector of finite numbers")

    @property
    def labels(self) -> tuple[str, ...]:
        return ("",) * len(self.values)

    def compute(self, x: Floats, *operands: Any) -> Any:
        return self.values


@attrs.frozen(eq=False)
class Input(Expression):
    """The sample's values of the genes ``names``."""

    names: tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    def compute(self, x: Floats, *operands: Any) -> Any:
        return x


@attrs.frozen(eq=False)
class Variable(Expression):
    """An intermediate result, which is computed once."""

    name: str
    definition: Expression
    description: str = ""
    _labels: tuple[str, ...] | None = attrs.field(
        init=False, default=attrs.Factory(lambda self: self.definition.labels, takes_self=True)
    )

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.definition,)

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self._labels

    def compute(self, x: Floats, *operands: Any) -> Any:
        return operands[0]


@attrs.frozen(eq=False)
class Operation(Expression):
    """The element-wise NumPy function ``name``."""

    name: str
    arguments: tuple[Expression, ...]

    @classmethod
    def build(cls, name: str, *arguments: Any) -> Expression:
        """Apply a function of `FUNCTION_NAMES`. Adding 0 or multiplying by 1 is left out."""
        if name not in FUNCTION_NAMES:
            raise TypeError(f"an expression does not support the function {name}")
        nodes = tuple(map(as_expression, arguments))
        if name == "round" and len(nodes) == 1:
            nodes += (Constant(0.0),)
        identity = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}.get(name)
        if isinstance(nodes[-1], Constant) and nodes[-1].value == identity:
            return nodes[0]
        return cls(name, nodes)

    @property
    def operands(self) -> tuple[Expression, ...]:
        return self.arguments

    def compute(self, x: Floats, *operands: Any) -> Any:
        if self.name == "round":
            return np.round(operands[0], int(operands[1]))
        return getattr(np, self.name)(*operands)


@attrs.frozen(eq=False)
class Reduction(Expression):
    """The aggregate ``name`` of the elements of ``vector``."""

    name: str
    vector: Expression

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.vector,)

    @property
    def labels(self) -> None:
        return None

    def compute(self, x: Floats, *operands: Any) -> Any:
        return getattr(np, self.name)(*operands) + (self.name == "argmax")


@attrs.frozen(eq=False)
class Selection(Expression):
    """The elements ``indices`` of ``vector``."""

    vector: Expression
    indices: Ints

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.vector,)

    @property
    def labels(self) -> tuple[str, ...]:
        labels = self.vector.labels or ()
        return tuple(labels[index] for index in self.indices)

    def compute(self, x: Floats, *operands: Any) -> Any:
        return operands[0][self.indices]


@attrs.frozen(eq=False)
class Element(Expression):
    """The element of ``vector`` at ``position``, counted from 1."""

    vector: Expression
    position: Expression

    @property
    def operands(self) -> tuple[Expression, ...]:
        return self.vector, self.position

    @property
    def labels(self) -> None:
        return None

    def compute(self, x: Floats, *operands: Any) -> Any:
        return operands[0][int(operands[1]) - 1]


def _convert_items(items: Iterable[Any]) -> tuple[Expression, ...]:
    return tuple(map(as_expression, items))


@attrs.frozen(eq=False)
class Stack(Expression):
    """A vector of the scalars ``items``, with the labels ``names``."""

    items: tuple[Expression, ...] = attrs.field(converter=_convert_items)
    names: tuple[str, ...]

    @property
    def operands(self) -> tuple[Expression, ...]:
        return self.items

    @property
    def labels(self) -> tuple[str, ...]:
        if len(self.items) != len(self.names) or any(node.labels for node in self.operands):
            raise ValueError(f"expected {len(self.names)} scalar expressions")
        return self.names

    def compute(self, x: Floats, *operands: Any) -> Any:
        return np.array(operands)


def as_expression(value: Any) -> Expression:
    """Return an expression unchanged, a scalar as a `Constant` and a vector as a `Parameter`."""
    if isinstance(value, Expression):
        return value
    if np.ndim(value):
        return Parameter("parameter", value)
    if not isinstance(value, str) and np.isinf(value):
        raise ValueError("a constant must not be infinite")
    return Constant(value if isinstance(value, str) else float(value))
