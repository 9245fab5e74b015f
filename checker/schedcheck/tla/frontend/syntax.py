"""This is a module's syntax, before its names are resolved."""

from collections.abc import Sequence

from msgspec import Struct

from schedcheck.tla.frontend.tokens import Span


class Declaration(Struct):
    """This introduces a constant, a variable, a parameter, a bound name or a recursive operator."""

    name: str
    arity: int
    span: Span


class QuantifierBound(Struct):
    """This is `x, y \\in S`, or `<<x, y>> \\in S`."""

    names: Sequence[Declaration]
    is_tuple: bool
    domain: "Term"


class Application(Struct):
    """This applies a name. Built-in syntax has SANY's name for it, such as `$IfThenElse`."""

    name: str  # An instance's operator is named as in `I!Op`, and the instance's arguments lead.
    span: Span
    args: Sequence["Term"] = ()
    bounds: Sequence[QuantifierBound] = ()
    unbounded: Sequence[Declaration] = ()
    # Each prefix of the name, such as `I`, has here the number of arguments before its `!`.
    prefixes: Sequence[tuple[str, int]] = ()


class LiteralTerm(Struct):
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


class Update(Struct):
    """This is the `![key].field = value` of an EXCEPT."""

    path: Sequence["Term"]
    value: "Term"
    span: Span


class LambdaTerm(Struct):
    """This is `LAMBDA x, y : body`."""

    parameters: Sequence[Declaration]
    body: "Term"
    span: Span


class LetTerm(Struct):
    """This is `LET units IN body`."""

    units: Sequence["Unit"]
    body: "Term"
    span: Span


class AssumeProve(Struct):
    """This is a theorem's `ASSUME ... PROVE`, which is not an expression."""

    span: Span


Term = (
    Application
    | LiteralTerm
    | Parenthesized
    | Labelled
    | Update
    | LambdaTerm
    | LetTerm
    | AssumeProve
)


class Declarations(Struct):
    """This is a list of names after CONSTANT, VARIABLE or RECURSIVE."""

    kind: str  # constant, variable or recursive
    names: Sequence[Declaration]


class OperatorDefinition(Struct):
    """This is `Op(a, b) == body`, or the same for an operator symbol."""

    name: str
    parameters: Sequence[Declaration]
    body: Term
    span: Span
    is_local: bool


class FunctionDefinition(Struct):
    """This is `f[x \\in S] == body`."""

    name: str
    bounds: Sequence[QuantifierBound]
    body: Term
    span: Span
    is_local: bool


class InstanceUnit(Struct):
    """This is `name(parameters) == INSTANCE module WITH ...`. The name may be empty."""

    name: str
    parameters: Sequence[Declaration]
    module: str
    substitutions: Sequence[tuple[str, Term]]
    span: Span
    is_local: bool


class FactUnit(Struct):
    """This is an assumption or a theorem. The name may be empty."""

    is_assumption: bool
    name: str
    body: Term
    span: Span


Unit = Declarations | OperatorDefinition | FunctionDefinition | InstanceUnit | FactUnit


class ModuleSyntax(Struct):
    """This is one module, without its proofs."""

    name: str
    extends: Sequence[str]
    units: Sequence[Unit]
    instantiates: Sequence[str]  # These are in the order of the text, and include those in a LET.
