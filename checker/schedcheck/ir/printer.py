"""This module prints an action's parts, for tests and for debugging."""

from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from schedcheck.ir.actions import (
    Access,
    Assign,
    Branch,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Keep,
    Local,
    Part,
    Pick,
    Procedure,
)
from schedcheck.ir.reads import LEVEL, variables_in
from schedcheck.tla.printing import brief
from schedcheck.tla.tree import Bind, Call, Const, Enabled, Except, Lambda, Let, Node, Op, Ref, Var


def listing(action: Part, variables: Sequence[str]) -> str:
    """Returns the text of the action, and then of each procedure that it reaches."""
    printer = _Printer(variables)
    blocks = [printer.block("action", action)]
    for procedure in printer.procedures:
        definition = procedure.definition
        heading = _applied(definition.name or "_", (bound.name for bound in definition.parameters))
        blocks.append(printer.block(f"procedure {heading}", procedure.body))
    return "\n\n".join(blocks) + "\n"


class _Printer:
    def __init__(self, variables: Sequence[str]) -> None:
        self._variables = variables
        self.procedures: list[Procedure] = []

    def block(self, heading: str, body: Part) -> str:
        return "\n".join([f"{heading}  [{self._access(body.access)}]", *self._inside(body)])

    def _access(self, access: Access) -> str:
        def names(bits: int) -> str:
            found = [
                _primed(self._variables[index], primed) for index, primed in variables_in(bits)
            ]
            return " ".join([*found, "level"] if bits & LEVEL else found)

        return "; ".join(f"{kind} {names(bits)}" for kind, bits in access._asdict().items() if bits)

    def _inside(self, part: Part) -> Iterator[str]:
        return (f"  {line}" for line in self._lines(part))

    def _branch(self, heading: str, branch: Branch) -> list[str]:
        return [f"{heading}  #{branch.number}", *self._inside(branch.part)]

    def _lines(self, part: Part) -> list[str]:
        match part:
            case Guard():
                return [f"guard {_text(part.source)}"]
            case Keep():
                return [f"keep {_text(part.value)}"]
            case Assign():
                return [f"{_text(part.target)} := {_text(part.value)}"]
            case Pick():
                return [f"{_text(part.target)} := any of {_text(part.members)}"]
            case Conjunction():
                return [line for inner in part.parts for line in self._lines(inner)]
            case Choice():
                return [line for branch in part.branches for line in self._branch("either", branch)]
            case Conditional():
                then = self._branch(f"if {_text(part.test)}", part.then)
                return then + self._branch("else", part.otherwise)
            case Exists() | ForAll():
                heading = "for some" if isinstance(part, Exists) else "for every"
                return [f"{heading} {_binders(part.source)}", *self._inside(part.body)]
            case Local():
                local = f"let {part.source.bound.name} = {_text(part.source.value)}"
                return [local, *self._lines(part.body)]
            case Invoke():
                if part.procedure not in self.procedures:
                    self.procedures.append(part.procedure)
                return [f"call {_text(part.source)}"]
        assert_never(part)


def _primed(name: str, is_primed: bool) -> str:
    return f"{name}'" if is_primed else name


def _applied(name: str, operands: Iterable[str]) -> str:
    listed = ", ".join(operands)
    return f"{name}({listed})" if listed else name


def _binders(node: Bind) -> str:
    return ", ".join(
        f"{' '.join(name.name for name in binder.names)} in {_text(binder.domain)}"
        for binder in node.binders
    )


def _text(node: Node) -> str:
    match node:
        case Const():
            return brief(node.value)
        case Var():
            return _primed(node.name, node.primed)
        case Ref():
            return node.bound.name
        case Call():
            return _applied(node.definition.name or "_", map(_text, node.args))
        case Op():
            return f"{node.name.value}({', '.join(map(_text, node.args))})"
        case Bind():
            return f"{node.name.value}({_binders(node)}: {_text(node.body)})"
        case Let():
            return f"let({node.bound.name} = {_text(node.value)}: {_text(node.body)})"
    assert isinstance(node, Except | Lambda | Enabled)
    return _applied(type(node).__name__.lower(), map(_text, node.children()))
