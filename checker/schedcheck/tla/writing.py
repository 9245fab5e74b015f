"""This module writes a formula of the syntax tree as TLA+ to paste into the root module."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from schedcheck.tla.errors import Unsupported
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import show
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Bind, Bound, Call, Const, Except, Lambda, Let, Node, Op, Ref, Var

# These levels of precedence go from the tightest to the loosest.
ATOM, TERM, RELATION, NEGATION, JUNCTION, LOOSE = range(6)
_INFIX = {
    Operator.AND: ("/\\", JUNCTION),
    Operator.OR: ("\\/", JUNCTION),
    Operator.IMPLIES: ("=>", LOOSE),
    Operator.IFF: ("<=>", LOOSE),
    Operator.EQ: ("=", RELATION),
    Operator.IN: ("\\in", RELATION),
    Operator.LT: ("<", RELATION),
    Operator.GT: (">", RELATION),
    Operator.LE: ("<=", RELATION),
    Operator.GE: (">=", RELATION),
    Operator.SUBSETEQ: ("\\subseteq", RELATION),
    Operator.INTERVAL: ("..", TERM),
    Operator.ADD: ("+", TERM),
    Operator.SUBTRACT: ("-", TERM),
    Operator.POWER: ("^", TERM),
    Operator.MULTIPLY: ("*", TERM),
    Operator.DIVIDE: ("\\div", TERM),
    Operator.MODULO: ("%", TERM),
    Operator.PRODUCT: ("\\X", TERM),
    Operator.UNION: ("\\cup", TERM),
    Operator.INTERSECTION: ("\\cap", TERM),
    Operator.DIFFERENCE: ("\\", TERM),
    Operator.CONCATENATE: ("\\o", TERM),
    Operator.MAPLET: (":>", TERM),
    Operator.MERGE: ("@@", TERM),
}
_OPPOSITES = {
    Operator.EQ: "#",
    Operator.IN: "\\notin",
    Operator.LT: ">=",
    Operator.GT: "<=",
    Operator.LE: ">",
    Operator.GE: "<",
}
_PREFIX = {
    Operator.NEGATE: "-",
    Operator.POWERSET: "SUBSET ",
    Operator.BIG_UNION: "UNION ",
    Operator.DOMAIN: "DOMAIN ",
}
_QUANTIFIERS = {Quantifier.FORALL: "\\A", Quantifier.EXISTS: "\\E", Quantifier.CHOOSE: "CHOOSE"}


class Text(NamedTuple):
    """This is TLA+ text with the precedence of its outermost operator."""

    text: str
    level: int = ATOM

    def within(self, level: int) -> str:
        return self.text if self.level < level else f"({self.text})"


Texts = Mapping[Bound, Text]


def value_text(value: object) -> Text:
    text = show(value)
    return Text(text, TERM if text.startswith("-") else ATOM)


def joined(parts: Sequence[Text], symbol: str, level: int) -> Text:
    if len(parts) == 1:
        return parts[0]
    return Text(f" {symbol} ".join(part.within(level) for part in parts), level)


class Writer:
    """A writer turns nodes into text that is valid in the spec's root module.

    It inlines a definition that the root module has no name for, and raises `Unsupported` where it
    cannot.
    """

    def __init__(self, spec: ElaboratedSpec) -> None:
        self._spec, self._scope = spec, spec.parsed.root_scope
        self._replaced = {a.replacement: a.name.text for a in spec.config.assignments}
        self._open: list[Node] = []

    def fresh_name(self, wanted: str, taken: Sequence[str]) -> str:
        """Returns a name that is not in use, since TLA+ lets no name hide another."""
        wanted = wanted if wanted.isidentifier() and wanted != "_" else "x"
        names = (f"{wanted}{number or ''}" for number in range(len(taken) + len(self._scope) + 1))
        return next(name for name in names if name not in taken and name not in self._scope)

    def text(self, node: Node, names: Texts, taken: Sequence[str] = ()) -> Text:
        """Writes the node. `taken` are the names that are bound around it."""
        match node:
            case Const():
                return self._constant(node)
            case Var() if not node.primed:
                return Text(node.name)
            case Ref():
                return names[node.bound]
            case Op():
                return self._operator(node, names, taken)
            case Call() if name := self._name_of(node):
                return _applied(name, [self.text(arg, names, taken) for arg in node.args])
            case Call() | Let() if node.body not in self._open:
                passed = {bound: self.text(arg, names, taken) for bound, arg in node.passed}
                self._open.append(node.body)
                try:
                    return self.text(node.body, {**names, **passed}, taken)
                finally:
                    self._open.pop()
            case Bind() if node.itself not in node.body.free:
                return self._binding(node, names, taken)
            case Lambda():
                inner, taken = self._bound(node.parameters, names, taken)
                heading = ", ".join(inner[bound].text for bound in node.parameters)
                return Text(f"LAMBDA {heading} : {self.text(node.body, inner, taken).text}", LOOSE)
            case Except():
                base = self.text(node.base, names, taken).within(TERM)
                path = "".join(f"[{self.text(key, names, taken).text}]" for key in node.path)
                value = self.text(node.value, {**names, node.old: Text(base + path)}, taken)
                return Text(f"[{base} EXCEPT !{path} = {value.text}]")
        raise Unsupported("this cannot be written in the root module", node.at)

    def _constant(self, node: Const) -> Text:
        name = self._spec.parsed.sources.quote(node.at) or ""
        if (symbol := self._scope.get(name)) and symbol.kind == "constant" and not symbol.arity:
            meant = self._spec.elaborator.symbol(symbol)
            if isinstance(meant, Const) and meant.value is node.value:
                return Text(name)
        return value_text(node.value)

    def _name_of(self, call: Call) -> str | None:
        definition = call.definition
        symbol = self._scope.get(definition.name)
        if not symbol or symbol.at != definition.at or symbol.arity != len(call.args):
            return None
        return None if definition.captures else self._replaced.get(symbol.name, symbol.name)

    def _operator(self, node: Op, names: Texts, taken: Sequence[str]) -> Text:
        def texts(op: Op) -> list[Text]:
            return [self.text(arg, names, taken) for arg in op.args]

        match node.name, node.args:
            case Operator.NOT, (Op(name=Operator.NOT, args=(inner,)),):
                return self.text(inner, names, taken)
            case Operator.NOT, (Op() as inner,) if inner.name in _OPPOSITES:
                return joined(texts(inner), _OPPOSITES[inner.name], RELATION)
            case Operator.APPLY, (record, Const(value=str(field))) if field.isidentifier():
                return Text(f"{self.text(record, names, taken).within(TERM)}.{field}")
            case (Operator.RECORD | Operator.RECORD_SET, args):
                arrow = "|->" if node.name is Operator.RECORD else ":"
                fields = [key.value for key in args[::2] if isinstance(key, Const)]
                items = zip(fields, texts(node)[1::2], strict=True)
                return Text(f"[{', '.join(f'{key} {arrow} {item.text}' for key, item in items)}]")
        parts = texts(node)
        listed = ", ".join(part.text for part in parts)
        match node.name:
            case name if name in _INFIX:
                return joined(parts, *_INFIX[name])
            case name if name in _PREFIX:
                return Text(_PREFIX[name] + parts[0].within(TERM), TERM)
            case Operator.NOT:
                return Text(f"~{parts[0].within(TERM)}", NEGATION)
            case Operator.IF:
                return Text(
                    "IF {} THEN {} ELSE {}".format(*(p.within(LOOSE) for p in parts)), LOOSE
                )
            case Operator.APPLY:
                return Text(f"{parts[0].within(TERM)}[{parts[1].text}]")
            case Operator.SET:
                return Text(f"{{{listed}}}")
            case Operator.TUPLE:
                return Text(f"<<{listed}>>")
            case Operator.FUNCTION_SET:
                return Text(f"[{parts[0].text} -> {parts[1].text}]")
            case Operator.FAIL:
                return Text("CHOOSE none \\in {} : TRUE", LOOSE)
            case name if name.value[0].isupper():
                return _applied(name.value, parts)
        raise Unsupported("this cannot be written in the root module", node.at)

    def _bound(
        self, bounds: Sequence[Bound], names: Texts, taken: Sequence[str]
    ) -> tuple[Texts, Sequence[str]]:
        for bound in bounds:
            # A text that is put in for a name may bind names of its own.
            inside = [word for text in names.values() for word in text.text.split()]
            taken = [*taken, self.fresh_name(bound.name, [*taken, *inside])]
            names = {**names, bound: Text(taken[-1])}
        return names, taken

    def _binding(self, node: Bind, names: Texts, taken: Sequence[str]) -> Text:
        bounds = [bound for binder in node.binders for bound in binder.names]
        inner, inner_taken = self._bound(bounds, names, taken)
        ranges = []
        for binder in node.binders:
            own = ", ".join(inner[bound].text for bound in binder.names)
            domain = self.text(binder.domain, names, inner_taken).within(RELATION)
            ranges.append(f"{f'<<{own}>>' if binder.is_tuple else own} \\in {domain}")
        heading, body = ", ".join(ranges), self.text(node.body, inner, inner_taken)
        if node.name in _QUANTIFIERS:
            return Text(f"{_QUANTIFIERS[node.name]} {heading} : {body.text}", LOOSE)
        if node.name is Quantifier.FUNCTION:
            return Text(f"[{heading} |-> {body.text}]")
        if node.name is Quantifier.FILTER:
            return Text(f"{{{heading} : {body.text}}}")
        return Text(f"{{{body.within(RELATION)} : {heading}}}")


def _applied(name: str, args: Sequence[Text]) -> Text:
    if not args:
        return Text(name)
    if len(args) == 2 and not name.replace("!", "_").isidentifier():
        return joined(args, name, JUNCTION)._replace(level=LOOSE)
    return Text(f"{name}({', '.join(arg.text for arg in args)})")
