"""This module compiles each operator of the syntax tree to the kernel's nodes."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING, TypeAlias, assert_never

from schedcheck.backends.native.assembly import NameSlot, SlotScope
from schedcheck.backends.native.library import Opcode
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.forms import unaliased
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Const, Lambda, Node, Op, is_op
from schedcheck.tla.values import TRUE, Boolean, ModelValue, Value

if TYPE_CHECKING:
    from schedcheck.backends.native.expressions import KernelExpressionCompiler


class SetQuery(Enum):
    """The kernel asks these of infinite sets. They are in the order of `ASK_...` in sets.h."""

    REPRESENTATIVE = auto()
    IS_FINITE_SET = auto()
    SUBSETEQ = auto()


# The kernel calls back into Python about once for each argument. It asks a query about a set, or
# the value of an operator, or reports that a node has printed or has missed its key.
Question: TypeAlias = SetQuery | Operator | Node


def compiled(compiler: "KernelExpressionCompiler", node: Op, scope: SlotScope) -> int:
    add, name, args = compiler.add, node.name, node.args

    def operands(*nodes: Node) -> list[int]:
        return [compiler.value(item, scope) for item in nodes or args]

    def after(unused: Node, result: int) -> int:
        """Computes `unused` first, since it is an error if that has no value."""
        return add(Opcode.LET, *operands(unused), result, a=scope.frame.reserve())

    def with_keys(opcode: Opcode, graph: Mapping[Value, Node]) -> int:
        keys = compiler.order.sort(graph)
        domain = compiler.codec.encode(frozenset(keys))
        return add(opcode, *operands(*(graph[key] for key in keys)), a=domain)

    match name:
        case Operator.APPLY:
            is_field = isinstance(args[1], Const) and type(args[1].value) is str
            function = compiler.value(args[0], scope, is_applied=True)
            return add(Opcode.FIELD if is_field else Opcode.APPLY, function, *operands(args[1]))
        case Operator.EQ if is_op(args[0], Operator.APPLY) and (atom := _atom(args[1])) is not None:
            mapping, key = args[0].children()
            applied = compiler.value(mapping, scope, is_applied=True), *operands(key)
            return add(Opcode.MAPS_TO, *applied, a=compiler.codec.encode(atom))
        case Operator.IN if (
            isinstance(members := args[1], Op) and members.name is Operator.INTERVAL
        ):
            return add(Opcode.IN_INTERVAL, *operands(args[0], *members.args))
        case (
            Operator.AND | Operator.OR | Operator.NOT | Operator.IFF | Operator.IF
            | Operator.EQ | Operator.IN | Operator.SUBSETEQ | Operator.LT | Operator.LE
            | Operator.SUBTRACT | Operator.DIVIDE
            | Operator.MODULO | Operator.POWER | Operator.SET | Operator.INTERVAL | Operator.UNION
            | Operator.INTERSECTION | Operator.DIFFERENCE | Operator.POWERSET | Operator.BIG_UNION
            | Operator.FUNCTION_SET | Operator.CARDINALITY | Operator.IS_FINITE_SET | Operator.TUPLE
            | Operator.MAPLET | Operator.MERGE | Operator.SEQ | Operator.LEN | Operator.APPEND
            | Operator.HEAD | Operator.TAIL | Operator.CONCATENATE | Operator.SUB_SEQ
        ):  # fmt: skip
            return add(Opcode[name.name], *operands())
        case Operator.ADD | Operator.MULTIPLY:
            return add(Opcode[name.name], *operands(), b=node in compiler.unordered)
        case Operator.SQUARE:
            return add(Opcode.OR, *operands())
        case Operator.IMPLIES:
            return add(Opcode.IF, *operands(), compiler.constant(TRUE))
        case Operator.GT | Operator.GE:
            return add(Opcode.LT if name is Operator.GT else Opcode.LE, *operands(*args[::-1]))
        case Operator.NEGATE:
            return add(Opcode.SUBTRACT, compiler.constant(0), *operands())
        case Operator.DOMAIN:
            return add(Opcode.DOMAIN, compiler.value(args[0], scope, is_applied=True))
        case Operator.RECORD | Operator.RECORD_SET:
            fields = [field.value for field in args[::2] if isinstance(field, Const)]
            return with_keys(Opcode[name.name], dict(zip(fields, args[1::2], strict=True)))
        case Operator.PRODUCT:
            return with_keys(Opcode.RECORD_SET, dict(enumerate(args, 1)))
        case Operator.SELECT_SEQ | Operator.SORT_SEQ:
            test = args[1]
            assert isinstance(test, Lambda)
            first = scope.frame.reserve(len(test.parameters))
            places = {bound: NameSlot(slot) for slot, bound in enumerate(test.parameters, first)}
            body = compiler.value(test.body, scope.binding(places))
            return add(Opcode[name.name], *operands(args[0]), body, a=first)
        case Operator.TO_STRING:
            return add(Opcode.TO_STRING, *operands(), a=compiler.foreign(name))
        case Operator.PERMUTATIONS | Operator.SUB_BAG | Operator.LIBRARY:
            return add(Opcode.FOREIGN, *operands(), a=compiler.foreign(name))
        case Operator.ASSERT:
            outcomes = compiler.constant(TRUE), add(Opcode.FAIL)
            return after(args[1], add(Opcode.IF, *operands(args[0]), *outcomes))
        case Operator.PRINT | Operator.PRINT_T:
            # The result stays in a slot, since Python cannot give every value back.
            slot, shown = scope.frame.reserve(), operands(args[0])
            result = add(Opcode.NAME, a=slot)
            shown += [result] if args[1:] else []
            printing = add(Opcode.FOREIGN, add(Opcode.TUPLE, *shown), a=compiler.foreign(node))
            value = operands(args[1])[0] if args[1:] else compiler.constant(TRUE)
            printed = add(Opcode.LET, printing, result, a=scope.frame.reserve())
            return add(Opcode.LET, value, printed, a=slot)
        case Operator.TLC_EVAL:
            return operands()[0]
        case Operator.TLC_GET if isinstance(key := args[0], Const) and key.value == "level":
            return add(Opcode.LEVEL)
        case Operator.TLC_SET if _atom(args[0]) == "exit":
            return add(Opcode.FAIL)  # A search that never gets here is complete.
        case Operator.TLC_SET if (
            compiler.effects and not compiler.is_in_order and is_register(args[0])
        ):
            return after(args[1], compiler.constant(TRUE))
        case Operator.TLC_GET if (
            compiler.effects and not compiler.is_in_order and is_register(args[0])
        ):
            # This is within a tally, which is computed from its first value to meet its errors.
            return add(Opcode.FOREIGN, add(Opcode.TUPLE, *operands()), a=compiler.foreign(node))
        case Operator.TLC_GET | Operator.TLC_SET | Operator.JAVA_TIME:
            if not (compiler.is_in_order and args and is_register(args[0])):
                raise Unsupported(f"{name.value} depends on the order of the search", node.at)
            return add(Opcode[name.name], *operands(), a=compiler.foreign(node))
        case Operator.RANDOM_ELEMENT | Operator.RANDOM_SUBSET | Operator.RANDOM_SET_OF_SUBSETS:
            if not compiler.is_in_order:
                raise Unsupported(f"{name.value} is random", node.at)
            # A product of sets keeps the set that is drawn from lazy, where a tuple would build it.
            counts = [Op(node.at, Operator.SET, (number,)) for number in args[:-1]]
            arguments = with_keys(Opcode.RECORD_SET, dict(enumerate([*counts, args[-1]], 1)))
            return add(Opcode.EFFECT, arguments, a=compiler.foreign(node))
        case (
            Operator.FAIL
            | Operator.UNSUPPORTED
            | Operator.ALWAYS
            | Operator.EVENTUALLY
            | Operator.FAIR
        ):
            return add(Opcode.FAIL)  # The evaluator gives the message.
    assert_never(name)


def is_register(key: Node) -> bool:
    """Returns whether the key of a TLCGet or a TLCSet may be a number. A string names a setting."""
    is_joined = is_op(unaliased(key), Operator.CONCATENATE)  # That never gives a number.
    return not is_joined and type(_atom(key)) is not str


def _atom(node: Node) -> Value:
    """Returns the node's value if it is a literal string, model value or Boolean."""
    target = unaliased(node)
    is_atom = isinstance(target, Const) and type(target.value) in (str, ModelValue, Boolean)
    return target.value if isinstance(target, Const) and is_atom else None
