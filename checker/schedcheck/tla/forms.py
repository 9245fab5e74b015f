"""This module desugars TLA+'s built-in syntax into the few forms of the syntax tree."""

from collections.abc import Callable
from functools import partial

from schedcheck.tla import builtins, k_subsets
from schedcheck.tla.bindings import ByName, ByValue, Moment, NameScope, Place, Rows
from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.parsed import Expression, Symbol
from schedcheck.tla.tree import (
    CURRENT,
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Enabled,
    Except,
    Let,
    Node,
    Op,
    Ref,
    Successors,
    Var,
    assigned_variable,
    is_op,
    opened,
    under,
)
from schedcheck.tla.values import TRUE, boolean

Elaborate = Callable[[Expression, Place], Node]


def unsupported(at: Location, what: str) -> Node:
    return Op(at, Operator.UNSUPPORTED, (Const(at, f"{what} is not supported"),))


def failure(at: Location, cause: str) -> Node:
    return Op(at, Operator.FAIL, (Const(at, cause),))


def built_in(node: Elaborate, expression: Expression, place: Place) -> Node:
    assert expression.symbol is not None
    name, at, args = expression.symbol.name, expression.at, expression.args
    value = place.as_value
    if name in builtins.CONSTANTS:
        return Const(at, builtins.CONSTANTS[name])
    if name in builtins.OPERATORS or name in builtins.NEGATED:
        operands = [node(arg, value) for arg in args]
        if name in ("=", "\\in") and (target := _variable(operands[0])):
            operands[0] = target
        operator = builtins.NEGATED.get(name) or builtins.OPERATORS[name]
        applied = _without_listing(Op(at, operator, tuple(operands)))
        return Op(at, Operator.NOT, (applied,)) if name in builtins.NEGATED else applied
    if name in builtins.JUNCTIONS:
        return _junction(at, builtins.JUNCTIONS[name], [node(arg, place) for arg in args])
    if name in builtins.RECORDS:
        parts = tuple(node(part, value) for pair in args for part in pair.args)
        return Op(at, builtins.RECORDS[name], parts)
    if name in builtins.BINDERS:
        return _binding(node, name, expression, place)
    if name in builtins.UNBOUNDED:
        return failure(at, f"{builtins.UNBOUNDED[name]} without a set cannot be evaluated")
    if name == "=>":
        return Op(at, Operator.IMPLIES, (node(args[0], value), node(args[1], place)))
    if name == "$IfThenElse" and _asks_for_k_subset(args[0]):
        is_k_subset = k_subsets.is_k_subset(node(args[0].args[0], value))
        return node(args[1] if is_k_subset else args[2], place)
    if name == "$IfThenElse":
        return Op(
            at, Operator.IF, (node(args[0], value), node(args[1], place), node(args[2], place))
        )
    if name == "$Case":
        return _case(node, expression, place)
    if name == "$Except":
        return _except(node, expression, value)
    if name == "$Nop":
        return node(args[0], place)
    return _action_or_temporal(node, name, expression, place)


def _asks_for_k_subset(test: Expression) -> bool:
    is_ours = test.module == "SchedcheckOverrides"
    return is_ours and test.symbol is not None and test.symbol.name == k_subsets.TEST


def _variable(node: Node) -> Var | None:
    """Returns the variable that the node is an alias of, if there is one."""
    inside, lets = opened(node)
    if isinstance(inside, Ref) and inside.bound in dict(lets):
        inside = unaliased(dict(lets)[inside.bound])
    return inside if isinstance(inside, Var) else None


def _may_be_lazy(members: Node) -> bool:
    inside, lets = opened(members)
    match inside:
        case Ref() if inside.bound in dict(lets):
            return _may_be_lazy(under(lets, dict(lets)[inside.bound]))
        case Const():
            return type(inside.value) is not frozenset
        case Bind(name=Quantifier.FILTER):
            return _may_be_lazy(under(lets, inside.binders[0].domain))
        case Op(name=Operator.UNION | Operator.INTERSECTION | Operator.DIFFERENCE):
            return any(_may_be_lazy(under(lets, part)) for part in inside.args)
        case Op(name=Operator.SET | Operator.INTERVAL) | Var() | Bind():
            return False
    return True


def _without_listing(test: Op) -> Node:
    """Rewrites `x \\in {y \\in S : P}` to test P on x alone if S is a lazy set, as TLC does."""
    if test.name not in (Operator.IN, Operator.SUBSETEQ) or assigned_variable(test):
        return test
    at, item, (members, lets) = test.at, test.args[0], opened(test.args[1])
    if not isinstance(members, Bind) or members.name is not Quantifier.FILTER:
        return test
    (binder,) = members.binders
    if binder.is_tuple or any(bound in item.free for bound, _ in lets):
        return test
    # TLC lists any other set, and so meets the errors of P on every member.
    if not _may_be_lazy(under(lets, binder.domain)):
        return test
    member = Bound(binder.names[0].name, item.reads if test.name is Operator.IN else 0)
    is_in = _without_listing(Op(at, Operator.IN, (Ref(at, member), binder.domain)))
    passes = under(((binder.names[0], Ref(at, member)),), members.body)
    both = under(lets, Op(at, Operator.AND, (is_in, passes)))
    if test.name is Operator.IN:
        return Let(at, member, item, both)
    return Bind(at, Quantifier.FORALL, (Binder((member,), False, item),), both)


def looked_up(at: Location, name: str, rows: Rows, operands: list[Node]) -> Node:
    """Builds a call of an operator that the `.cfg` file gives as a table.

    The first match counts.
    """
    result = failure(at, f"the .cfg file gives {name} no value for these arguments")
    for keys, value in reversed(rows):
        pairs = zip(operands, keys, strict=True)
        tests: list[Node] = [Op(at, Operator.EQ, (item, Const(at, key))) for item, key in pairs]
        result = Op(at, Operator.IF, (_junction(at, Operator.AND, tests), Const(at, value), result))
    return result


def unaliased(node: Node) -> Node:
    """Returns the node behind any definitions without parameters."""
    seen = set()
    while isinstance(node, Call) and not node.args and hasattr(node.definition, "body"):
        if node in seen:
            break
        seen.add(node)
        node = node.definition.body
    return node


def is_defined_function(node: Node) -> bool:
    """Returns whether the node is `f[x \\in S] == ...`, which is computed one point at a time."""
    target = unaliased(node)
    return isinstance(target, Bind) and target.itself is not None


def _junction(at: Location, name: Operator, parts: list[Node]) -> Node:
    flat = [item for part in parts for item in (part.children() if is_op(part, name) else [part])]
    return flat[0] if len(flat) == 1 else Op(at, name, tuple(flat))


def _binding(node: Elaborate, form: str, expression: Expression, place: Place) -> Node:
    name = builtins.BINDERS[form]
    names = NameScope(place.names)

    def bind(symbol: Symbol) -> Bound:
        bound = Bound(symbol.name)
        names.bindings[symbol] = ByValue(bound, place.moment)
        return bound

    binders = []
    for symbols, is_tuple, members in expression.bounds:
        domain = node(members, place.as_value)
        groups = [symbols] if is_tuple else [(symbol,) for symbol in symbols]
        binders += [Binder(tuple(map(bind, group)), is_tuple, domain) for group in groups]
    itself = None
    if form.endswith("FcnSpec"):
        itself = bind(expression.symbols[0]) if expression.symbols else Bound("_")
    acting = place.acting and name in (Quantifier.EXISTS, Quantifier.FORALL)
    body = node(expression.args[0], Place(names, place.moment, acting))
    binding = Bind(expression.at, name, tuple(binders), body, itself)
    is_plain_choice = name is Quantifier.CHOOSE and not binders[0].is_tuple
    if is_plain_choice and k_subsets.is_k_subset(binders[0].domain):
        return k_subsets.choice_among_k_subsets(binding)
    return binding


def _case(node: Elaborate, expression: Expression, place: Place) -> Node:
    result = failure(expression.at, "no arm of this CASE applies")
    for arm in reversed(expression.args):
        outcome = node(arm.args[-1], place)
        if len(arm.args) == 2:
            outcome = Op(
                expression.at, Operator.IF, (node(arm.args[0], place.as_value), outcome, result)
            )
        result = outcome
    return result


def _except(node: Elaborate, expression: Expression, place: Place) -> Node:
    result = node(expression.args[0], place)
    for update in expression.args[1:]:
        path, value = update.args
        old = Bound("@")
        inside = place._replace(names=NameScope(place.names, {"@": ByValue(old, place.moment)}))
        keys = tuple(node(key, place) for key in path.args)
        result = Except(expression.at, result, keys, old, node(value, inside))
    return result


def _action_or_temporal(node: Elaborate, name: str, expression: Expression, place: Place) -> Node:
    at, args = expression.at, expression.args

    def primed(operand: Expression, here: Place) -> Node:
        if here.moment.primed:
            return failure(at, "a primed expression cannot be primed again or be part of Init")
        return node(operand, Place(here.names, here.moment._replace(primed=True), here.acting))

    def unchanged(operand: Expression, here: Place) -> Node:
        equalities = _equalities(at, primed(operand, here.as_value), node(operand, here.as_value))
        return _junction(at, Operator.AND, equalities) if equalities else Const(at, TRUE)

    def changing(action: Expression, subscript: Expression, here: Place) -> Node:
        return Op(
            at,
            Operator.AND,
            (node(action, here), Op(at, Operator.NOT, (unchanged(subscript, here),))),
        )

    later = place.shifted(acting=False)
    match name:
        case "'":
            return primed(args[0], place.as_value)
        case "UNCHANGED":
            return unchanged(args[0], place)
        case "$SquareAct":
            return Op(at, Operator.SQUARE, (node(args[0], place), unchanged(args[1], place)))
        case "$AngleAct":
            return changing(args[0], args[1], place)
        case "ENABLED":
            return _enabled(node, at, partial(node, args[0]), place)
        case "\\cdot":
            return _composition(node, expression, place)
        case "[]":
            return Op(at, Operator.ALWAYS, (node(args[0], place.shifted(place.acting)),))
        case "<>":
            return Op(at, Operator.EVENTUALLY, (node(args[0], later),))
        case "~>":
            response = Op(at, Operator.EVENTUALLY, (node(args[1], later),))
            return Op(
                at, Operator.ALWAYS, (Op(at, Operator.IMPLIES, (node(args[0], later), response)),)
            )
        case "$WF" | "$SF":
            possible = _enabled(node, at, partial(changing, args[1], args[0]), later)
            is_strong = Const(at, boolean(name == "$SF"))
            return Op(at, Operator.FAIR, (is_strong, possible, changing(args[1], args[0], later)))
    return unsupported(at, builtins.UNSUPPORTED.get(name, name))


def _composition(node: Elaborate, expression: Expression, place: Place) -> Node:
    """Rewrites `A \\cdot B` as: there is a successor under A from which B takes the step."""
    at, (first, second), moment = expression.at, expression.args, place.moment
    if moment.primed or moment.instance or not _is_renaming(node, place):
        return unsupported(at, "\\cdot under a prime or a refinement mapping")
    between = Bound("between", CURRENT)
    states = Successors(at, node(first, place.shifted(acting=True)), primed=False)
    rest = node(second, place._replace(moment=Moment(shifts=moment.shifts + 1, state=between)))
    return Bind(at, Quantifier.EXISTS, (Binder((between,), False, states),), rest)


def _enabled(node: Elaborate, at: Location, action: Callable[[Place], Node], place: Place) -> Node:
    """Builds ENABLED. In an instance it quantifies over that module's own primed variables."""
    instance, moment = place.names.module, place.moment
    if moment.primed and (moment.instance or moment.state):
        return unsupported(at, "a primed ENABLED in this place")
    if _is_renaming(node, place):
        return Enabled(at, action(place.shifted(True)), moment.primed)
    return Enabled(
        at, action(place.shifted(True, instance)), moment.primed, len(instance.variables)
    )


def _is_renaming(node: Elaborate, place: Place) -> bool:
    """Returns whether each variable of the module stands for a different variable of the spec."""
    instance = place.names.module
    now = Place(instance, Moment(shifts=place.moment.shifts), acting=False)
    mappings = (instance.bindings[symbol] for symbol in instance.variables)
    images = [
        unaliased(node(item.expression, now._replace(names=item.names)))
        for item in mappings
        if isinstance(item, ByName)
    ]
    return len({image.index for image in images if isinstance(image, Var)}) == len(images)


def _equalities(at: Location, after: Node, before: Node) -> list[Node]:
    """Returns `after = before`, split over tuples so that each variable can be assigned."""
    new, old = unaliased(after), unaliased(before)
    if is_op(new, Operator.TUPLE) and is_op(old, Operator.TUPLE):
        parts = zip(new.children(), old.children(), strict=True)
        return [equality for pair in parts for equality in _equalities(at, *pair)]
    return [Op(at, Operator.EQ, (new, old) if isinstance(new, Var) else (after, before))]
