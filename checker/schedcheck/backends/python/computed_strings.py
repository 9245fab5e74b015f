"""This module ranks the strings that constants compute, as in `{"n" \\o ToString(i) : i \\in S}`.

TLC evaluates each constant definition before it starts, and ranks a string when it first makes
it. So "n2" comes before "n10". This module does the same, with an evaluator of its own that goes
through sets in TLC's order. A string that only a state computes gets no rank.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.operators import LazyFunction
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.order import Order
from schedcheck.tla.parsed import Parsed, Symbol
from schedcheck.tla.sets import is_finite
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Bind, Node, is_op, walk
from schedcheck.tla.values import Fcn, Value

_MAKERS = (Operator.CONCATENATE, Operator.TO_STRING, Operator.LIBRARY)
_MAY_MAKE_STRINGS = re.compile(r"\\o\b|\\circ|∘|ToString|zeroPadN|Json|CSV")


def with_computed_strings(spec: ElaboratedSpec) -> ElaboratedSpec:
    """Adds the computed strings to the spec's order, which nothing may have used yet."""
    modules = spec.parsed.sources.modules.values()
    if not any(_MAY_MAKE_STRINGS.search(m.text) for m in modules if not m.is_shipped):
        return spec
    private = ElaboratedSpec(spec.parsed, spec.config, _first_binder_fastest)
    private.order = spec.order
    evaluator = Evaluator(private)
    evaluator.run.meter.charges_constants = True
    namespace = evaluator.run.namespace
    for name in (f"op_{maker.value}" for maker in _MAKERS):
        namespace[name] = partial(_ranking, spec.order, namespace[name])
    for symbol in _constant_definitions(spec.parsed):
        try:
            node = private.elaborator.symbol(symbol)
        except CheckerError:  # The check that needs this definition reports it.
            break
        if node.is_constant and any(is_op(part, *_MAKERS) for part in walk(node)):
            _evaluate_in_order(evaluator, node)
    return spec


def _evaluate_in_order(evaluator: Evaluator, node: Node) -> None:
    namespace = evaluator.run.namespace
    with evaluator.work_limit(LIMITS.language.computed_strings_work):
        listed, settled = namespace["listed"], namespace["settled"]

        def settled_in_order(value: Value) -> Value:
            if type(value) is LazyFunction and is_finite(value.domain):
                for key in listed(value.domain):
                    value.at(key)
            return settled(value)

        namespace.update(elements=listed, points=listed, settled=settled_in_order)
        try:
            evaluator.value(node)
        except CheckerError:  # TLC passes over it too, since the spec may never use it.
            return


def _first_binder_fastest(_: Location, node: Node) -> Node:
    """TLC goes through `{e : a \\in A, b \\in B}` with `a` in the inner loop."""
    if isinstance(node, Bind) and node.name is Quantifier.MAP and node.binders[1:]:
        return Bind(node.at, node.name, node.binders[::-1], node.body)
    return node


def _ranking(order: Order, operator: Callable[..., Value], *arguments: Value) -> Value:
    result = operator(*arguments)
    for text in _strings(result):
        order.add(text)
    return result


def _strings(value: Value) -> Iterator[str]:
    """Yields the strings in a value. Those that were read from a file come in its order."""
    if type(value) is str:
        yield value
    elif type(value) in (tuple, Fcn):
        for part in value.items() if type(value) is Fcn else value:
            yield from _strings(part)


def _constant_definitions(parsed: Parsed) -> Iterator[Symbol]:
    """Yields, module by module, the constants and then the definitions that name no variable."""
    symbols = dict.fromkeys([*parsed.constants, *parsed.root_scope.values()])
    reads_a_variable: dict[Symbol, bool] = {}

    def is_about_states(symbol: Symbol) -> bool:
        if symbol not in reads_a_variable:
            reads_a_variable[symbol] = symbol.kind == "variable"
            if symbol.body:
                named = (part.symbol for part in symbol.body.walk() if part.symbol)
                reads_a_variable[symbol] = any(map(is_about_states, named))
        return reads_a_variable[symbol]

    for name in parsed.scopes:
        module = parsed.sources.modules.get(name)
        if module and not module.is_shipped:
            own = (symbol for symbol in symbols if symbol.module == name and not symbol.arity)
            yield from (symbol for symbol in own if not is_about_states(symbol))
