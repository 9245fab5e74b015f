"""The parts of an action. They run from left to right, as TLC runs them."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from schedcheck.tla.tree import Bind, Call, Definition, Let, Node, Var


class Access(NamedTuple):
    """Sets of variables, in the bits of `ir.reads`. Copying one unchanged is no read of it."""

    reads: int = 0
    writes: int = 0  # unprimed bits, as are the next
    keeps: int = 0

    def beside(self, other: "Access") -> "Access":
        return Access(
            self.reads | other.reads, self.writes | other.writes, self.keeps | other.keeps
        )

    def then(self, later: "Access") -> "Access":
        """To give a variable a value again is to test the one that it has."""
        again = (self.writes | self.keeps) & (later.writes | later.keeps)
        return self.beside(later).beside(Access(again << 1))


@dataclass(eq=False)
class _Part:
    access: Access


@dataclass(eq=False)
class Guard(_Part):
    source: Node


@dataclass(eq=False)
class Assign(_Part):
    """`x' = e`: an assignment the first time, and a test after that."""

    source: Node
    target: Var
    value: Node


@dataclass(eq=False)
class Pick(_Part):
    """`x' \\in S`."""

    source: Node
    target: Var
    members: Node


@dataclass(eq=False)
class Keep(Assign):
    """`x' = x`, as UNCHANGED has it."""


@dataclass(eq=False)
class Conjunction(_Part):
    source: Node
    parts: tuple["Part", ...]


class Branch(NamedTuple):
    number: int  # no other branch of the action has it
    part: "Part"


@dataclass(eq=False)
class Choice(_Part):
    source: Node
    branches: tuple[Branch, ...]


@dataclass(eq=False)
class Conditional(_Part):
    source: Node
    test: Node
    then: Branch
    otherwise: Branch


@dataclass(eq=False)
class Exists(_Part):
    source: Bind
    body: "Part"


@dataclass(eq=False)
class ForAll(_Part):
    source: Bind
    body: "Part"


@dataclass(eq=False)
class Local(_Part):
    source: Let
    body: "Part"


@dataclass(eq=False)
class Procedure:
    """An operator that is used as an action. All its calls share it."""

    definition: Definition
    body: "Part" = field(init=False)


@dataclass(eq=False)
class Invoke(_Part):
    source: Call
    procedure: Procedure


Part: TypeAlias = (
    Guard | Assign | Pick | Conjunction | Choice | Conditional | Exists | ForAll | Local | Invoke
)
