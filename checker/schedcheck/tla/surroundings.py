"""This module elaborates the operators that read TLC's options, the environment or files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from schedcheck.tla.config import Config
from schedcheck.tla.environment import beyond_the_environment, environment
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.forms import failure, unaliased, unsupported
from schedcheck.tla.operators import Operator
from schedcheck.tla.parsed import Symbol
from schedcheck.tla.tree import (
    Const,
    Except,
    Lets,
    Node,
    Op,
    Ref,
    assigned_variable,
    is_op,
    opened,
    walk,
)
from schedcheck.tla.values import Value, boolean, function


@dataclass
class Surroundings:
    """Elaborates those operators, and notes whether the spec needs a newer jar for one."""

    config: Config
    # This is the first construct found that an old jar lacks, and its place.
    newer: tuple[Location, str] | None = None
    reads_the_environment: bool = False

    def __post_init__(self) -> None:
        for name in (item.name for item in self.config.assignments if item.arguments):
            self.newer = self.newer or (name.at, f"the table of values for {name.text}")

    def application(
        self, at: Location, operator: Operator, symbol: Symbol, operands: tuple[Node, ...]
    ) -> Node:
        """Elaborates a call of an operator that is computed natively, and not from its text."""
        name = symbol.name.rpartition("!")[2]
        first = unaliased(operands[0]) if operands else None
        match operator:
            case Operator.UNSUPPORTED:
                return unsupported(at, f"{name}, of module {symbol.module},")
            case Operator.FAIL:
                return failure(at, f"{name} would start a process, which a spec may not do")
            case Operator.PRINT | Operator.PRINT_T if first and is_op(first, Operator.UNSUPPORTED):
                placeholder = Const(at, "(a value that is not supported here)")
                return Op(at, operator, (placeholder, *operands[1:]))
            case Operator.TLC_GET if isinstance(first, Const) and first.value in self._options():
                self.newer = self.newer or (at, f'TLCGet("{first.value}")')
                return Const(at, self._options()[first.value])
            case Operator.LIBRARY:
                self.newer = self.newer or (at, name)
                if name == "IOEnv":
                    self.reads_the_environment = True
                    return Const(at, environment())
                folder = Path(at.file).parent
                head = Const(at, name), Const(at, str(folder))
                return Op(at, operator, (Op(at, Operator.TUPLE, (*head, *operands)),))
        return Op(at, operator, operands)

    def _options(self) -> dict[Value, Value]:
        """Returns TLC's options. They name one worker, since threads do not change the result."""
        deadlock = boolean(self.config.check_deadlock)
        config = {"mode": "bfs", "worker": 1, "depth": -1, "traces": -1, "deadlock": deadlock}
        return {"config": function(config), "-Dtlc2.tool.impl.Tool.cdot": "true"}


def refuse_stored_environment(*actions: Node) -> None:
    """Refuses a spec that stores all of `IOEnv` in a variable, which a trace would then show."""
    for node in walk(*actions):
        target = assigned_variable(node)
        if target and _holds_the_environment([*node.children()][1], (), set()):
            raise InputError(
                f"{target.name} would hold all of IOEnv, so a trace would show every secret "
                "in the environment. Store only the entries that the spec needs.",
                node.at,
            )


def _holds_the_environment(node: Node, lets: Lets, seen: set[Node]) -> bool:
    if node in seen:
        return False
    seen.add(node)
    node, lets = opened(node, lets)
    parts: Iterable[Node] = ()
    match node:
        case Const():
            return beyond_the_environment(node.value) is not None
        case Ref():
            parts = [value for bound, value in lets if bound is node.bound]
        case Op(name=Operator.IF):
            parts = node.args[1:]
        case Except() | Op(name=Operator.MERGE | Operator.MAPLET | Operator.RECORD):
            parts = node.children()
        case Op(name=Operator.SET | Operator.TUPLE | Operator.APPEND):
            parts = node.children()
    return any(_holds_the_environment(part, lets, seen) for part in parts)
