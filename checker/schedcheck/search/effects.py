"""What TLC's registers and random values mean for a search.

A spec that uses them may depend on the order of the search, and not only on its states.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from schedcheck.backends.native.operators import is_register
from schedcheck.tla.draws import draws_anew, parts_with_effects
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import ElaboratedSpec, Property
from schedcheck.tla.tree import RANDOM, RUN, Bind, Const, Node, Op, is_op, opened, walk
from schedcheck.tla.values import TRUE, Value


class Effects(NamedTuple):
    """These say what a search must do about the spec's effects, and what it may then claim."""

    is_random: bool = False
    draws_anew: bool = False  # If not, only constants are random, and each is drawn once.
    keeps_registers: bool = False  # If not, they are tallies that nothing reads.
    registers_matter: bool = False  # A formula's truth may depend on one.
    registers_steer: bool = False  # So may the steps.

    @property
    def is_repeatable(self) -> bool:
        """Each state has the same steps, and meets the same properties, whenever it is asked."""
        return not self.draws_anew and not self.registers_matter

    @property
    def needs_order(self) -> bool:
        return self.draws_anew or self.keeps_registers


def formulas_of(spec: ElaboratedSpec, properties: Sequence[Property]) -> list[Node]:
    """Returns all that a search for these properties evaluates."""
    behaviour = spec.behaviour
    formulas = [behaviour.init, behaviour.next, *spec.constraints, *spec.action_constraints]
    formulas += [part for item in properties for part in item.safety + item.liveness]
    formulas += behaviour.fairness if any(item.liveness for item in properties) else ()
    return [*formulas, *spec.section("VIEW")]


def effects_of(
    spec: ElaboratedSpec, properties: Sequence[Property], *, checks_postconditions: bool = True
) -> Effects:
    formulas = [each for each in formulas_of(spec, properties) if each.reads & (RANDOM | RUN)]
    if not formulas:
        return Effects()
    steps = spec.behaviour.init, spec.behaviour.next, *spec.section("VIEW")
    is_read_at_the_end = checks_postconditions and spec.config.all("POSTCONDITION")
    return Effects(
        is_random=any(formula.reads & RANDOM for formula in formulas),
        draws_anew=draws_anew(formulas),
        keeps_registers=bool(is_read_at_the_end and _registers(Operator.TLC_SET, formulas))
        or _can_the_search_see_registers(spec, formulas),
        registers_matter=_reads_a_register(formulas, _is_always_true),
        registers_steer=_reads_a_register(steps, _is_always_true),
    )


def tallied_reads(formulas: Sequence[Node]) -> set[Node]:
    """Returns each TLCGet that only feeds a tally, and so decides the value of no formula."""
    deciding = set(parts_with_effects(formulas, _is_always_true))
    return {node for node in walk(*formulas) if is_op(node, Operator.TLC_GET)} - deciding


def _can_the_search_see_registers(spec: ElaboratedSpec, formulas: Sequence[Node]) -> bool:
    settings = [node for node in walk(*formulas) if is_op(node, Operator.TLC_SET)]
    printing = Operator.ASSERT, Operator.PRINT, Operator.PRINT_T
    # To read a register that no ASSUME has set may be an error, which the search must meet.
    assumed = _registers(Operator.TLC_SET, spec.assumptions) - {None}
    return (
        _reads_a_register(formulas, settings.__contains__)
        or any(is_op(node, *printing) for node in walk(*settings))
        or not _registers(Operator.TLC_GET, formulas) <= assumed
    )


def _registers(operator: Operator, formulas: Sequence[Node]) -> set[Value]:
    """Returns the numbers of the registers that the operator is given. None is any of them."""
    keys = (n.args[0] for n in walk(*formulas) if isinstance(n, Op) and n.name is operator)
    numbers = map(unaliased, filter(is_register, keys))
    return {number.value if isinstance(number, Const) else None for number in numbers}


def _reads_a_register(formulas: Sequence[Node], is_exempt: Callable[[Node], bool]) -> bool:
    return any(
        isinstance(node, Op) and node.name is Operator.TLC_GET and is_register(node.args[0])
        for node in parts_with_effects(formulas, is_exempt)
    )


def _is_always_true(node: Node, around: frozenset[Node] = frozenset()) -> bool:
    """Recognises a formula that is there for its effect, as `x > TLCGet(1) => TLCSet(1, x)` is."""
    parts: Sequence[Node]
    match inside := opened(node)[0]:
        case Const():
            return inside.value is TRUE
        case Op(name=Operator.TLC_SET | Operator.PRINT_T):
            return True
        case Op(name=Operator.IF | Operator.IMPLIES):
            parts = inside.args[1:]
        case Op(name=Operator.AND):
            parts = inside.args
        case Bind(name=Quantifier.FORALL):
            parts = [inside.body]
        case _:
            return False
    return inside not in around and all(_is_always_true(part, around | {inside}) for part in parts)
