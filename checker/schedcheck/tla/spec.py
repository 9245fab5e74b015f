"""A spec is a module under a `.cfg` file: its behaviour, and the properties to check of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, get_args

from msgspec import Struct

from schedcheck.tla.config import Config, Name
from schedcheck.tla.elaborate import Elaborator
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.order import Order
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.surroundings import refuse_stored_environment
from schedcheck.tla.tree import (
    NEXT,
    TEMPORAL,
    Bind,
    Lets,
    Node,
    Op,
    Rewrite,
    is_op,
    opened,
    under,
)

_Kind = Literal["initially", "always", "each_step", "liveness"]  # in the order of `Property`
_KINDS = get_args(_Kind)


class Property(Struct, frozen=True):
    """A property is a formula, split into conjuncts by the kind of counterexample each has."""

    name: str
    at: Location
    initially: tuple[Node, ...] = ()  # These must hold in each initial state.
    always: tuple[Node, ...] = ()  # These must hold in each state.
    each_step: tuple[Node, ...] = ()
    liveness: tuple[Node, ...] = ()

    @property
    def safety(self) -> tuple[Node, ...]:
        return self.initially + self.always + self.each_step


class Behaviour(Struct, frozen=True):
    """These are the parts of `Init /\\ [][Next]_vars /\\ Fairness`."""

    init: Node  # Its variables are primed, so that it runs as an action does.
    next: Node
    fairness: tuple[Node, ...]


class ElaboratedSpec:
    """Elaborates each formula that the `.cfg` file names, when it is first needed."""

    def __init__(
        self,
        parsed: Parsed,
        config: Config,
        rewrite: Rewrite | None = None,
    ) -> None:
        self.parsed = parsed
        self.config = config
        self.variables = tuple(symbol.name for symbol in parsed.variables)
        self.order = Order([*config.names_in_order(), *parsed.names])
        self.elaborator = Elaborator(parsed, config, rewrite)

    def formula(self, name: Name, *, primed: bool = False, acting: bool = False) -> Node:
        symbol = self.parsed.root_scope.get(name.text)
        if symbol is None:
            hint = suggestion(name.text, self.parsed.root_scope)
            raise InputError(f"{name.text} is not defined in the spec.{hint}", name.at)
        if symbol.arity:
            raise InputError(f"{name.text} takes arguments, so it cannot be named here", name.at)
        return self.elaborator.symbol(symbol, primed=primed, acting=acting)

    def section(self, keyword: str) -> tuple[Node, ...]:
        return tuple(map(self.formula, self.config.all(keyword)))

    @cached_property
    def assumptions(self) -> tuple[Node, ...]:
        return tuple(map(self.elaborator.closed, self.parsed.assumptions))

    @cached_property
    def constraints(self) -> tuple[Node, ...]:
        return self.section("CONSTRAINT")

    @cached_property
    def action_constraints(self) -> tuple[Node, ...]:
        return self.section("ACTION_CONSTRAINT")

    @property
    def constraint_names(self) -> list[str]:
        named = self.config.all("CONSTRAINT") + self.config.all("ACTION_CONSTRAINT")
        return [name.text for name in named]

    @property
    def has_behaviour(self) -> bool:
        return any(map(self.config.one, ("SPECIFICATION", "INIT", "NEXT")))

    @cached_property
    def behaviour(self) -> Behaviour:
        behaviour = self._behaviour()
        if self.elaborator.surroundings.reads_the_environment:
            refuse_stored_environment(behaviour.init, behaviour.next)
        return behaviour

    def _behaviour(self) -> Behaviour:
        whole, init, step = map(self.config.one, ("SPECIFICATION", "INIT", "NEXT"))
        if whole and not init and not step:
            return self._split_specification(whole)
        if init and step and not whole:
            start = self.formula(init, primed=True, acting=True)
            return Behaviour(start, self.formula(step, acting=True), ())
        named = init or step
        at = named.at if named else Location(self.config.file, 1)
        raise InputError("name either a SPECIFICATION, or both INIT and NEXT", at)

    def _split_specification(self, name: Name) -> Behaviour:
        formula = self.formula(name, primed=True, acting=True)
        starts, steps, fairness = [], [], []
        for part, lets in _conjuncts(formula, ()):
            if not part.reads & TEMPORAL:
                starts.append(under(lets, part))
            elif (box := _boxed_action(part, lets)) is not None:
                steps.append(under(box[1], box[0].args[0]))
            else:
                fairness.append(under(lets, part))
        if not starts or len(steps) != 1:
            raise InputError(
                f"{name.text} must have the form Init /\\ [][Next]_vars, with one [][Next]_vars",
                formula.at,
            )
        init = starts[0] if len(starts) == 1 else Op(formula.at, Operator.AND, tuple(starts))
        return Behaviour(init, steps[0], tuple(fairness))

    def invariant(self, name: Name) -> Property:
        formula = self.formula(name)
        if formula.reads & (NEXT | TEMPORAL):
            cause = f"{name.text} has primes or temporal operators, so it is not an invariant"
            raise InputError(cause, name.at)
        return Property(name.text, formula.at, always=(formula,))

    def never(self, name: Name) -> Property:
        """Returns the property that no state or step satisfies the named formula."""
        formula = self.formula(name)
        if formula.reads & TEMPORAL:
            raise InputError(f"{name.text} must be a state predicate or an action", name.at)
        negation = (Op(formula.at, Operator.NOT, (formula,)),)
        if formula.reads & NEXT:
            return Property(name.text, formula.at, each_step=negation)
        return Property(name.text, formula.at, always=negation)

    def temporal(self, name: Name) -> Property:
        formula = self.formula(name)
        parts = list(_parts(formula))
        by_kind = {kind: tuple(part for own, part in parts if own == kind) for kind in _KINDS}
        for part in by_kind["initially"]:
            _refuse_bare_action(part, name)
        return Property(name.text, formula.at, *by_kind.values())


def _parts(formula: Node) -> Iterator[tuple[_Kind, Node]]:
    for part, lets in _conjuncts(formula, ()):
        inside = next(iter(part.children())) if is_op(part, Operator.ALWAYS) else None
        if not part.reads & TEMPORAL:
            yield "initially", under(lets, part)
        elif inside is not None and not inside.reads & (NEXT | TEMPORAL):
            yield "always", under(lets, inside)
        elif (box := _boxed_action(part, lets)) is not None:
            yield "each_step", under(box[1], box[0])
        else:
            yield from ((kind, under(lets, piece)) for kind, piece in _distributed(part))


def _distributed(node: Node) -> list[tuple[_Kind, Node]]:
    """Moves `\\A` inward: over a constant set, `\\A x : []P` is the invariant `[]\\A x : P`."""
    if (
        isinstance(node, Bind)
        and node.name is Quantifier.FORALL
        and not any(binder.domain.reads for binder in node.binders)
    ):
        parts = list(_parts(node.body))
        if any(kind != "liveness" for kind, _ in parts):
            return [(kind, Bind(node.at, node.name, node.binders, part)) for kind, part in parts]
    return [("liveness", node)]


def _refuse_bare_action(part: Node, name: Name) -> None:
    if part.reads & NEXT:
        raise InputError(f"{name.text} is an action. Write [][{name.text}]_vars.", part.at)


def _conjuncts(node: Node, lets: Lets) -> Iterator[tuple[Node, Lets]]:
    if node.reads & TEMPORAL:
        node, lets = opened(node, lets)
    if node.reads & TEMPORAL and is_op(node, Operator.AND):
        for child in node.children():
            yield from _conjuncts(child, lets)
    else:
        yield node, lets


def _boxed_action(node: Node, lets: Lets) -> tuple[Op, Lets] | None:
    """Returns the `[A]_v` of `[][A]_v`, or None if the node has another form."""
    if not is_op(node, Operator.ALWAYS):
        return None
    inside, lets = opened(next(iter(node.children())), lets)
    return (inside, lets) if isinstance(inside, Op) and inside.name is Operator.SQUARE else None
