"""This module parses expressions, by recursive descent and by precedence climbing for operators.

The text is in the ASCII form that SANY is given. `unescaped` restores what was outside ASCII.
"""

from collections.abc import Callable, Sequence
from typing import TypeGuard

from schedcheck.tla.frontend.operators import ANY_FIXITY, INFIX, POSTFIX, PREFIX, OperatorSymbol
from schedcheck.tla.frontend.syntax import (
    Application,
    Declaration,
    Labelled,
    LambdaTerm,
    LetTerm,
    LiteralTerm,
    Parenthesized,
    QuantifierBound,
    Term,
    Unit,
    Update,
)
from schedcheck.tla.frontend.tokens import Cursor, Lexeme
from schedcheck.tla.literals import string_value
from schedcheck.tla.symbols import unescaped

_QUANTIFIERS = {"\\A": "Forall", "\\forall": "Forall", "\\E": "Exists", "\\exists": "Exists"}
_TEMPORAL_QUANTIFIERS = {"\\AA": "$TemporalForall", "\\EE": "$TemporalExists"}
_LISTS = {"/\\": "$ConjList", "\\/": "$DisjList"}


class ExpressionParser:
    """Each method parses one form at the cursor. `definition` parses a unit of a LET."""

    def __init__(self, cursor: Cursor, definition: Callable[[], Unit]) -> None:
        self._cursor = cursor
        self._definition = definition
        # Each of these is given its first token, which has been taken.
        self._forms: dict[str, Callable[[Lexeme], Term]] = {
            **dict.fromkeys(("name", "step", "@"), self._name),
            **dict.fromkeys([*_QUANTIFIERS, *_TEMPORAL_QUANTIFIERS], self._quantifier),
            **dict.fromkeys(_LISTS, self._bulleted_list),
            **dict.fromkeys(("WF_", "SF_"), self._fairness),
            **dict.fromkeys(("number", "string"), self._literal),
            "(": self._parentheses,
            "{": self._braces,
            "[": self._square_brackets,
            "<<": self._angle_brackets,
            "IF": self._if,
            "CASE": self._case,
            "LET": self._let,
            "CHOOSE": self._choose,
        }

    def expression(self, outer: OperatorSymbol | None = None) -> Term:
        """Parses an expression or, if it follows an `outer` operator, that operator's operand."""
        cursor = self._cursor
        first = cursor.take()
        if prefix := PREFIX.get(first.kind):
            # SANY refuses `a * -b`, and takes `-.` only as the operator's name.
            if first.kind == "-." or (first.kind == "-" and outer and outer.low > prefix.high):
                raise cursor.unexpected()
            left: Term = self._applied(prefix.name, first, [self.expression(prefix)])
        elif form := self._forms.get(first.kind):
            left = form(first)
        else:
            raise cursor.unexpected()
        while cursor.next.column > cursor.bullet_column:
            kind = cursor.next.kind
            if operator := INFIX.get(kind) or POSTFIX.get(kind):
                if outer and not self._binds_tighter(operator, outer):
                    break
                cursor.take()
                right = [self.expression(operator)] if kind in INFIX else []
                left = self._operation(operator.name, first, left, right)
            elif cursor.skip("."):
                left = self._applied("$RcdSelect", first, [left, self._field()])
            elif cursor.skip("["):
                if self.is_at_a_bound():  # SANY takes `f[x \in S` for the start of a definition.
                    raise cursor.unexpected()
                left = self._applied("$FcnApply", first, [left, self._key(first)])
            elif kind == "::" and outer is None and first.kind == "name" and _is_label(left):
                return Labelled(left, self._after("::"))
            else:
                break
        return left

    def _binds_tighter(self, operator: OperatorSymbol, outer: OperatorSymbol) -> bool:
        if operator.low > outer.high:
            return True
        if outer.low > operator.high or (operator is outer and operator.is_left_associative):
            return False
        raise self._cursor.unexpected()  # The precedences conflict.

    def _operation(self, name: str, first: Lexeme, left: Term, right: list[Term]) -> Term:
        if name != "\\times":
            return self._applied(name, first, [left, *right])
        if isinstance(left, Application) and left.name == "$CartesianProd":
            return self._applied(left.name, first, [*left.args, *right])
        return self._applied("$CartesianProd", first, [left, *right])

    def _applied(
        self, name: str, first: Lexeme, args: Sequence[Term], bounds: Sequence[QuantifierBound] = ()
    ) -> Application:
        return Application(name, self._cursor.span(first), args, bounds)

    def argument(self) -> Term:
        """Parses an expression, or an operator that stands alone."""
        cursor, first = self._cursor, self._cursor.next
        if cursor.skip("LAMBDA"):
            parameters = cursor.comma_list(self.identifier)
            return LambdaTerm(parameters, self._after(":"), cursor.span(first))
        if first.kind in ANY_FIXITY and not self._starts_an_expression():
            return self._applied(ANY_FIXITY[cursor.take().kind].name, first, ())
        return self.expression()

    def _starts_an_expression(self) -> bool:
        """Returns whether the next token, an operator, is a prefix or a bullet with an operand."""
        kind, following = self._cursor.next.kind, self._cursor.ahead(1).kind
        has_operand = following in self._forms or following in PREFIX
        return has_operand and (kind in PREFIX or kind in _LISTS)

    def identifier(self) -> Declaration:
        token = self._cursor.take("name")
        return Declaration(unescaped(token.text), 0, self._cursor.span(token))

    def bound(self) -> QuantifierBound:
        cursor = self._cursor
        is_tuple = cursor.skip("<<")
        names = cursor.comma_list(self.identifier)
        if is_tuple:
            cursor.take(">>")
        return QuantifierBound(names, is_tuple, self._after("\\in"))

    def is_at_a_bound(self) -> bool:
        """Returns whether `\\in` follows the next names, or the next tuple."""
        ahead, count = self._cursor.ahead, 1
        if ahead(0).kind == "<<":
            depth = 1
            while depth and (kind := ahead(count).kind) != "end":
                depth += (kind == "<<") - (kind == ">>")
                count += 1
        elif ahead(0).kind == "name":
            while ahead(count).kind == "," and ahead(count + 1).kind == "name":
                count += 2
        else:
            return False
        return ahead(count).kind == "\\in"

    def _after(self, kind: str) -> Term:
        self._cursor.take(kind)
        return self.expression()

    def _literal(self, first: Lexeme) -> Term:
        if first.kind == "number":
            return LiteralTerm(int(first.text), self._cursor.span(first))
        return LiteralTerm(unescaped(string_value(first.text)), self._cursor.span(first))

    def _field(self) -> Term:
        name = self.identifier()
        return LiteralTerm(name.name, name.span)

    def _name(self, first: Lexeme) -> Term:
        """Parses `I(a)!Op(b)`. A proof's selector, such as `Op!2`, gets a name that nothing has."""
        cursor, name, args, prefixes = self._cursor, unescaped(first.text), self._arguments(), []
        while cursor.skip("!"):
            prefixes.append((name, len(args)))
            name += "!" + (unescaped(cursor.take().text) if cursor.next.kind != "(" else "")
            args += self._arguments()
        return Application(name, cursor.span(first), args, prefixes=prefixes)

    def _arguments(self) -> list[Term]:
        if not self._cursor.skip("("):
            return []
        args = self._cursor.comma_list(self.argument)
        self._cursor.take(")")
        return args

    def _key(self, first: Lexeme) -> Term:
        """Parses the rest of `[a]`, or of `[a, b]`, which is short for `[<<a, b>>]`."""
        parts = self._cursor.comma_list(self.expression)
        self._cursor.take("]")
        return parts[0] if len(parts) == 1 else self._applied("$Tuple", first, parts)

    def _parentheses(self, first: Lexeme) -> Term:
        inside = self.expression()
        self._cursor.take(")")
        return Parenthesized(inside)

    def _bulleted_list(self, first: Lexeme) -> Term:
        cursor, items = self._cursor, []
        enclosing = cursor.bullet_column
        while True:
            cursor.bullet_column = first.column
            items.append(self.expression())
            cursor.bullet_column = enclosing
            if cursor.next.column != first.column or not cursor.skip(first.kind):
                return self._applied(_LISTS[first.kind], first, items)

    def _if(self, first: Lexeme) -> Term:
        parts = [self.expression(), self._after("THEN"), self._after("ELSE")]
        return self._applied("$IfThenElse", first, parts)

    def _case(self, first: Lexeme) -> Term:
        cursor, arms = self._cursor, list[Term]()
        while not arms or cursor.skip("[]"):
            start = cursor.next
            guard = [] if arms and cursor.skip("OTHER") else [self.expression()]
            arms.append(self._applied("$Pair", start, [*guard, self._after("->")]))
            if not guard:
                break
        return self._applied("$Case", first, arms)

    def _let(self, first: Lexeme) -> Term:
        units = [self._definition()]
        while not self._cursor.skip("IN"):
            units.append(self._definition())
        return LetTerm(units, self.expression(), self._cursor.span(first))

    def _quantifier(self, first: Lexeme) -> Term:
        cursor = self._cursor
        if first.kind in _QUANTIFIERS and self.is_at_a_bound():
            name, bounds = f"$Bounded{_QUANTIFIERS[first.kind]}", cursor.comma_list(self.bound)
            return self._applied(name, first, [self._after(":")], bounds)
        if first.kind == "\\forall":  # Without a set, SANY takes this for `\AA`.
            raise cursor.unexpected()
        name = _TEMPORAL_QUANTIFIERS.get(first.kind) or f"$Unbounded{_QUANTIFIERS[first.kind]}"
        return self._unbounded(name, first, cursor.comma_list(self.identifier))

    def _unbounded(self, name: str, first: Lexeme, names: list[Declaration]) -> Term:
        body = self._after(":")
        return Application(name, self._cursor.span(first), [body], unbounded=names)

    def _choose(self, first: Lexeme) -> Term:
        if not self.is_at_a_bound():
            keyword = self._cursor.span(first)  # SANY locates the name there.
            name = Declaration(self.identifier().name, 0, keyword)
            return self._unbounded("$UnboundedChoose", first, [name])
        bound = self._single_bound()
        return self._applied("$BoundedChoose", first, [self._after(":")], [bound])

    def _single_bound(self) -> QuantifierBound:
        bound = self.bound()
        if len(bound.names) > 1 and not bound.is_tuple:
            raise self._cursor.unexpected()
        return bound

    def _braces(self, first: Lexeme) -> Term:
        cursor, name, bounds = self._cursor, "$SetEnumerate", []
        if self.is_at_a_bound():
            name, bounds, args = "$SubsetOf", [self._single_bound()], [self._after(":")]
        else:
            args = [] if cursor.next.kind == "}" else cursor.comma_list(self.expression)
            if len(args) == 1 and cursor.skip(":"):
                name, bounds = "$SetOfAll", cursor.comma_list(self.bound)
        cursor.take("}")
        return self._applied(name, first, args, bounds)

    def _square_brackets(self, first: Lexeme) -> Term:
        cursor, bounds = self._cursor, []
        if self.is_at_a_bound():
            name, bounds = "$FcnConstructor", cursor.comma_list(self.bound)
            args = [self._after("|->")]
        elif cursor.next.kind == "name" and (sign := cursor.ahead(1).kind) in ("|->", ":"):
            name = "$RcdConstructor" if sign == "|->" else "$SetOfRcds"
            args = self._fields(sign)
        else:
            inside = self.expression()
            if cursor.skip("]_"):
                return self._applied("$SquareAct", first, [inside, self._subscript()])
            if cursor.skip("EXCEPT"):
                name, args = "$Except", [inside, *cursor.comma_list(self._update)]
            else:
                name, args = "$SetOfFcns", [inside, self._after("->")]
        cursor.take("]")
        return self._applied(name, first, args, bounds)

    def _fields(self, sign: str) -> list[Term]:
        cursor, names = self._cursor, set[str]()

        def pair() -> Term:
            first = cursor.next
            if first.text in names:
                raise cursor.unexpected()
            names.add(first.text)
            return self._applied("$Pair", first, [self._field(), self._after(sign)])

        return cursor.comma_list(pair)

    def _update(self) -> Term:
        cursor, path = self._cursor, list[Term]()
        first = cursor.take("!")
        while not path or not cursor.skip("="):
            start = cursor.take(".", "[")
            path.append(self._field() if start.kind == "." else self._key(start))
        return Update(path, self.expression(), cursor.span(first))

    def _angle_brackets(self, first: Lexeme) -> Term:
        cursor = self._cursor
        parts = [] if cursor.next.kind == ">>" else cursor.comma_list(self.expression)
        if len(parts) == 1 and cursor.skip(">>_"):
            return self._applied("$AngleAct", first, [*parts, self._subscript()])
        cursor.take(">>")
        return self._applied("$Tuple", first, parts)

    def _fairness(self, first: Lexeme) -> Term:
        parts = [self._subscript(), self._after("(")]
        self._cursor.take(")")
        return self._applied(f"${first.kind[:2]}", first, parts)

    def _subscript(self) -> Term:
        """A name takes no arguments here, since in `WF_vars(Next)` they are the action."""
        cursor = self._cursor
        first = cursor.take("name", "(", "<<", "{", "[")
        if first.kind != "name":
            return self._forms[first.kind](first)
        name = first.text
        while cursor.skip("!"):  # With no arguments at all, no prefix can have too many.
            name += "!" + cursor.take("name").text
        return self._applied(unescaped(name), first, ())


def _is_label(term: Term) -> TypeGuard[Application]:
    """Returns whether the term is `name` or `name(a, b)`, as far as its outermost part shows."""
    return isinstance(term, Application) and term.name.isidentifier()
