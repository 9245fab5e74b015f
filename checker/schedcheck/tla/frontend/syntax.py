"""This is a module's syntax, before its names are resolved."""

from collections.abc import Sequence

from msgspec import Struct

from schedcheck.tla.frontend.tokens import Span


class Declaration(Struct):
    """This introduces a constant, a variable, a parameter, a bound name or a recursive operator."""

    name: str
    arity: int
    span: Span


class Bound(Struct):
    """This is `x, y \\in S`, or `<<x, y>> \\in S`."""

    names: Sequence[Declaration]
    is_tuple: bool
    domain: "Term"


class Application(Struct):
    """This applies a name. Built-in syntax has SANY's name for it, such as `$IfThenElse`."""

    name: str  # An instance's operator is named as in `I!Op`, and the instance's arguments lead.
    span: Span
    args: Sequence["Term"] = ()
    bounds: Sequence[Bound] = ()
    unbounded: Sequence[Declaration] = ()
    instance_arity: int = 0  # So many of the arguments are written before the last `!`.


class Literal(Struct):
    """This is a number, a string or the name of a field."""

    value: int | str
    span: Span


class Parenthesized(Struct):
    """Parentheses are kept, since an operator that is an argument may not have them."""

    inside: "Term"


class Labelled(Struct):
    """This is `label :: body`. A label only names its body, for a proof to refer to."""

    label: Application
    body: "Term"


class Lambda(Struct):
    parameters: Sequence[Declaration]
    body: "Term"
    span: Span


class Let(Struct):
    units: Sequence["Unit"]
    body: "Term"
    span: Span


class AssumeProve(Struct):
    """This is a theorem's `ASSUME ... PROVE`, which is not an expression."""

    span: Span


Term = Application | Literal | Parenthesized | Labelled | Lambda | Let | AssumeProve


class Declarations(Struct):
    kind: str  # constant, variable or recursive
    names: Sequence[Declaration]


class OperatorDefinition(Struct):
    name: str
    parameters: Sequence[Declaration]
    body: Term
    span: Span
    is_local: bool


class FunctionDefinition(Struct):
    """This is `f[x \\in S] == body`."""

    name: str
    bounds: Sequence[Bound]
    body: Term
    span: Span
    is_local: bool


class Instance(Struct):
    """This is `name(parameters) == INSTANCE module WITH ...`. The name may be empty."""

    name: str
    parameters: Sequence[Declaration]
    module: str
    substitutions: Sequence[tuple[str, Term]]
    span: Span
    is_local: bool


class Fact(Struct):
    """This is an assumption or a theorem. The name may be empty."""

    is_assumption: bool
    name: str
    body: Term
    span: Span


Unit = Declarations | OperatorDefinition | FunctionDefinition | Instance | Fact


class ModuleSyntax(Struct):
    name: str
    extends: Sequence[str]
    units: Sequence[Unit]
    instantiates: Sequence[str]  # These are in the order of the text, and include those in a LET.
