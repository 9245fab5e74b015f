"""These are the parts of an action. They run from left to right, as TLC runs them."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from schedcheck.tla.tree import Bind, Call, Definition, Let, Node, Var


class Access(NamedTuple):
    """A part reads, writes and keeps these sets of variables, in the bits of `ir.reads`.

    To copy a variable unchanged is to keep it, and does not count as a read.
    """

    reads: int = 0
    writes: int = 0  # This and `keeps` use the bits of unprimed variables.
    keeps: int = 0

    def beside(self, other: "Access") -> "Access":
        return Access(
            self.reads | other.reads, self.writes | other.writes, self.keeps | other.keeps
        )

    def then(self, later: "Access") -> "Access":
        """Composes two parts in sequence. To assign a variable again is to read its new value."""
        again = (self.writes | self.keeps) & (later.writes | later.keeps)
        reads = self.reads | later.reads | again << 1
        return Access(reads, self.writes | later.writes, self.keeps | later.keeps)


@dataclass(eq=False)
class _Part:
    access: Access


@dataclass(eq=False)
class Guard(_Part):
    """A guard is a test that assigns nothing. The action goes on only if it is true."""

    source: Node


@dataclass(eq=False)
class Assign(_Part):
    """This is `x' = e`, which assigns x' if it has no value yet, and otherwise tests it."""

    source: Node
    target: Var
    value: Node


@dataclass(eq=False)
class Pick(_Part):
    """This is `x' \\in S`, which assigns each member in turn, or tests x' if it has a value."""

    source: Node
    target: Var
    members: Node


@dataclass(eq=False)
class Keep(Assign):
    """This is `x' = x`, as UNCHANGED produces it."""


@dataclass(eq=False)
class Conjunction(_Part):
    """Each of these parts runs on every outcome of those before it."""

    source: Node
    parts: tuple["Part", ...]


class Branch(NamedTuple):
    """A branch is one way through a `Choice` or a `Conditional`."""

    number: int  # No other branch of the action has this number.
    part: "Part"


@dataclass(eq=False)
class Choice(_Part):
    """This is a disjunction. Its outcomes are those of each branch, in order."""

    source: Node
    branches: tuple[Branch, ...]


@dataclass(eq=False)
class Conditional(_Part):
    """This is an IF or an implication. Its test assigns nothing, and selects one branch."""

    source: Node
    test: Node
    then: Branch
    otherwise: Branch


@dataclass(eq=False)
class Exists(_Part):
    """This is `\\E`, whose body runs once for each member of the binders' sets."""

    source: Bind
    body: "Part"


@dataclass(eq=False)
class ForAll(_Part):
    """This is `\\A`, which is a conjunction with a copy of the body for each member."""

    source: Bind
    body: "Part"


@dataclass(eq=False)
class Local(_Part):
    """This is a LET around a part. Its value is computed only if the body needs it."""

    source: Let
    body: "Part"


@dataclass(eq=False)
class Procedure:
    """A procedure is an operator that is used as an action. All its calls share it."""

    definition: Definition
    body: "Part" = field(init=False)


@dataclass(eq=False)
class Invoke(_Part):
    """This part calls a procedure, which may be recursive."""

    source: Call
    procedure: Procedure


Part: TypeAlias = (
    Guard | Assign | Pick | Conjunction | Choice | Conditional | Exists | ForAll | Local | Invoke
)
