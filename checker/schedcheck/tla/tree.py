"""This is the syntax tree, which the evaluator runs and the other backends compile.

It is first-order and has no modules: `tla.elaborate` has applied the `.cfg` file, every
`INSTANCE` and every operator argument, and has pushed primes down to the variables.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final

from schedcheck.limits import LIMITS
from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.values import Value

# These bits say what a node depends on besides its free names. With neither, it is constant.
CURRENT: Final = 1
NEXT: Final = 2
TEMPORAL: Final = 4
RUN: Final = 8  # The node uses TLC's registers, counters or clock.
RANDOM: Final = 16

TEMPORAL_OPERATORS: Final = frozenset({Operator.ALWAYS, Operator.EVENTUALLY, Operator.FAIR})
_OPERATOR_READS: Final = {
    **dict.fromkeys(TEMPORAL_OPERATORS, TEMPORAL),
    **dict.fromkeys((Operator.TLC_GET, Operator.TLC_SET, Operator.JAVA_TIME), RUN),
    **dict.fromkeys(
        (Operator.RANDOM_ELEMENT, Operator.RANDOM_SUBSET, Operator.RANDOM_SET_OF_SUBSETS), RANDOM
    ),
}


@dataclass(eq=False)
class Bound:
    """A bound name is a parameter, a quantified name or a `LET` value. It equals only itself."""

    name: str
    reads: int = 0


@dataclass(eq=False)
class Node:
    """A node is an expression. Its annotations are derived from its children when it is built."""

    at: Location
    reads: int = field(init=False, default=0)
    # This leaves out what it reads through bound names.
    own_reads: int = field(init=False, default=0)
    free: frozenset[Bound] = field(init=False, default=frozenset())
    # This counts its levels, through the definitions that it calls.
    height: int = field(init=False, default=1)

    def __post_init__(self) -> None:
        self.annotate()
        self.height = 1
        for child in self.children():
            self.height = max(self.height, 1 + child.height)

    def children(self) -> Iterable["Node"]:
        return ()

    def binds(self) -> Iterable[Bound]:
        return ()

    def annotate(self) -> None:
        """Derives `reads`, `own_reads` and `free` from the children."""
        reads, own, free = self.outside()
        for child in self.children():
            reads |= child.reads
            own |= child.own_reads
            if child.free:
                free |= child.free
        self.own_reads, self.free = own, free and free.difference(self.binds())
        # What a name reads is a guess while a recursive operator is being built.
        self.reads = reads if self.free else own

    def outside(self) -> tuple[int, int, frozenset[Bound]]:
        """Returns the `reads`, `own_reads` and `free` that do not come from the children."""
        return 0, 0, frozenset()

    @property
    def is_constant(self) -> bool:
        return not self.reads and not self.free


@dataclass(eq=False)
class Const(Node):
    """This node is a literal, or a value that the `.cfg` file gives."""

    value: Value


@dataclass(eq=False)
class Var(Node):
    """This node reads a variable in the current state or, if it is primed, in the next."""

    index: int
    name: str
    primed: bool
    # An abstract variable is an instance's own, under its ENABLED. Its index is past the spec's.
    is_abstract: bool = False

    def annotate(self) -> None:
        self.reads = self.own_reads = NEXT if self.primed else CURRENT


@dataclass(eq=False)
class Ref(Node):
    """This node reads a bound name."""

    bound: Bound

    def annotate(self) -> None:
        self.reads, self.free = self.bound.reads, frozenset({self.bound})


@dataclass(eq=False)
class Op(Node):
    """This node applies a built-in operator, or one of a standard module."""

    name: Operator
    args: tuple[Node, ...]

    def children(self) -> Iterable[Node]:
        return self.args

    def outside(self) -> tuple[int, int, frozenset[Bound]]:
        reads = _OPERATOR_READS.get(self.name, 0)
        return reads, reads, frozenset()


@dataclass(eq=False)
class Definition:
    """This is a user's operator. Its `captures` are names that are bound around all its calls."""

    name: str  # It is empty for an argument or a `LET` value that is passed by name.
    at: Location
    parameters: tuple[Bound, ...]
    body: Node = field(init=False)
    reads: int = 0
    own_reads: int = 0
    captures: frozenset[Bound] = frozenset()

    def annotate(self) -> None:
        self.reads, self.own_reads = self.body.reads, self.body.own_reads
        self.captures = self.body.free.difference(self.parameters)


@dataclass(eq=False)
class Call(Node):
    """This node calls a definition. An argument that the body never needs is never evaluated."""

    definition: Definition
    args: tuple[Node, ...]
    # These are all the arguments as written, which label an action's steps.
    written: tuple[Node, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if hasattr(self.definition, "body"):  # A recursive operator has none while it is built.
            self.height = max(self.height, 1 + self.body.height)

    @property
    def body(self) -> Node:
        return self.definition.body

    @property
    def passed(self) -> tuple[tuple[Bound, Node], ...]:
        return tuple(zip(self.definition.parameters, self.args, strict=True))

    def children(self) -> Iterable[Node]:
        if not self.written or self.written == self.args:
            return self.args
        return self.args + tuple(arg for arg in self.written if arg not in self.args)

    def outside(self) -> tuple[int, int, frozenset[Bound]]:
        return self.definition.reads, self.definition.own_reads, self.definition.captures


@dataclass(eq=False)
class Let(Node):
    """This node binds a name to a lazy value, which is computed at most once."""

    bound: Bound
    value: Node
    body: Node

    @property
    def passed(self) -> tuple[tuple[Bound, Node], ...]:
        return ((self.bound, self.value),)

    def children(self) -> Iterable[Node]:
        return self.value, self.body

    def binds(self) -> Iterable[Bound]:
        return (self.bound,)


@dataclass(eq=False)
class Binder:
    """A binder is the `x \\in S` or the `<<x, y>> \\in S` of a `Bind`."""

    names: tuple[Bound, ...]
    is_tuple: bool
    domain: Node


@dataclass(eq=False)
class Bind(Node):
    """This node is a quantifier, a CHOOSE, or a set or function constructor over its binders."""

    name: Quantifier
    binders: tuple[Binder, ...]
    body: Node
    # This is the `f` of `f[x \in S] == ...`, which is lazy and may be recursive.
    itself: Bound | None = None

    def children(self) -> Iterable[Node]:
        return *(binder.domain for binder in self.binders), self.body

    def binds(self) -> Iterable[Bound]:
        names = [name for binder in self.binders for name in binder.names]
        return [*names, self.itself] if self.itself else names


@dataclass(eq=False)
class Lambda(Node):
    """This node is the operator argument of `SelectSeq`, `SortSeq` or `BagOfAll`."""

    parameters: tuple[Bound, ...]
    body: Node

    def children(self) -> Iterable[Node]:
        return (self.body,)

    def binds(self) -> Iterable[Bound]:
        return self.parameters


@dataclass(eq=False)
class Except(Node):
    """This node is `[base EXCEPT ![path] = value]`, in which `old` is `@`."""

    base: Node
    path: tuple[Node, ...]
    old: Bound
    value: Node

    def children(self) -> Iterable[Node]:
        return self.base, *self.path, self.value

    def binds(self) -> Iterable[Bound]:
        return (self.old,)


@dataclass(eq=False)
class Enabled(Node):
    """This node is `ENABLED action`, in the current state or, if it is primed, in the next."""

    action: Node
    primed: bool
    abstract_count: int = 0  # The action may assign this many variables besides the spec's.

    def children(self) -> Iterable[Node]:
        return (self.action,)

    def annotate(self) -> None:
        super().annotate()
        state = NEXT if self.primed else CURRENT
        self.reads = self.reads & ~(CURRENT | NEXT) | state
        self.own_reads = self.own_reads & ~(CURRENT | NEXT) | state


@dataclass(eq=False)
class Successors(Enabled):
    """This node is the set of the action's next states, as tuples. It is used for `\\cdot`."""


@dataclass(eq=False)
class Attempt(Node):
    """This node is a test that is false where it would be an error. Only analyses add one."""

    test: Node

    def children(self) -> Iterable[Node]:
        return (self.test,)


@dataclass(eq=False)
class Switch(Node):
    """This constant is true while a backend has the switch on, which selects one mutant."""

    number: int  # Switches count from 1.


# A rewrite is given the span of an expression and its node, and returns the node to use.
Rewrite = Callable[[Location, Node], Node]


def is_op(node: Node, *names: Operator) -> bool:
    return isinstance(node, Op) and node.name in names


def assigned_variable(node: Node) -> Var | None:
    """Returns `x'` if the node is `x' = e` or `x' \\in S`, and so can assign it."""
    if isinstance(node, Op) and node.name in (Operator.EQ, Operator.IN):
        target = node.args[0]
        if isinstance(target, Var) and target.primed:
            return target
    return None


def walk(*roots: Node) -> Iterator[Node]:
    """Yields each node under the roots once, through the definitions that they call."""
    seen = set(roots)
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        children = node.children()
        for child in (*children, node.definition.body) if isinstance(node, Call) else children:
            if child not in seen:
                seen.add(child)
                pending.append(child)


@lru_cache(LIMITS.steps.remembered_parts)
def variables_of(node: Node) -> tuple[int, ...]:
    """Returns the indexes of the variables that the node can read, primed or not."""
    variables = (part for part in walk(node) if isinstance(part, Var))
    return tuple(sorted({part.index for part in variables if not part.is_abstract}))


Lets = tuple[tuple[Bound, Node], ...]


def under(lets: Lets, node: Node) -> Node:
    """Wraps the node in a `Let` for each of these names that it uses. This undoes `opened`."""
    for bound, value in reversed(lets):
        if bound in node.free:
            node = Let(node.at, bound, value, node)
    return node


def opened(node: Node, lets: Lets = ()) -> tuple[Node, Lets]:
    """Returns the body behind any calls and LETs, with the values that those bind."""
    seen = set()
    # A recursive operator has no body while it is being built.
    while isinstance(node, Call | Let) and node not in seen and hasattr(node, "body"):
        seen.add(node)
        lets += node.passed
        node = node.body
    return node, lets


def choices_in(node: Node) -> Sequence[Node]:
    """Returns the children through which `Next` reaches its actions."""
    if isinstance(node, Call | Let) or (isinstance(node, Bind) and node.name == Quantifier.EXISTS):
        return [node.body]
    return list(node.children()) if is_op(node, Operator.OR, Operator.SQUARE) else []


def named_actions(node: Node, seen: set[Node] | None = None) -> Iterator[Call]:
    seen = set() if seen is None else seen
    if node not in seen:
        seen.add(node)
        if isinstance(node, Call) and node.definition.name:
            yield node
        for part in choices_in(node):
            yield from named_actions(part, seen)
