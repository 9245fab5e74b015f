"""This module compiles expressions for the kernel.

An argument is lazy, and a function is computed one point at a time, exactly where the evaluator
does the same. So the two fail on the same expressions. A lazy function is called "unsettled" until
SETTLE has built it in full.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial

from schedcheck.backends.native import operators
from schedcheck.backends.native.assembly import Assembly, Frame, Key, NameSlot, SlotScope
from schedcheck.backends.native.library import NO_ROW, Opcode
from schedcheck.backends.native.memos import WORTH_A_MEMO, Memos
from schedcheck.backends.native.values import Codec
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.ir.reads import Reads
from schedcheck.tla.draws import is_drawn_once
from schedcheck.tla.errors import Unsupported
from schedcheck.tla.forms import is_defined_function
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.strictness import Strictness
from schedcheck.tla.tree import (
    RANDOM,
    RUN,
    Attempt,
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
    Switch,
    Var,
)
from schedcheck.tla.values import Value

Writer = Callable[[SlotScope], int]  # A writer adds a node, given the names that it may use.
Setting = tuple[int, int]  # A setting is an argument, and the slot for it.
UNNAMED = Bound("_")  # This names a slot that nothing reads.
_LOOPS = {
    Quantifier.FORALL: Opcode.FORALL,
    Quantifier.EXISTS: Opcode.EXISTS,
    Quantifier.CHOOSE: Opcode.CHOOSE,
    Quantifier.MAP: Opcode.MAP,
}


class KernelExpressionCompiler(ABC):
    """This compiler turns expressions into nodes, with memos where they are likely to pay."""

    def __init__(self, spec: ElaboratedSpec, codec: Codec) -> None:
        self.order, self.codec = spec.order, codec
        self.assembly = Assembly()
        self.add = self.assembly.add
        self.reads = Reads(len(spec.variables))
        self.memos = Memos(self.assembly, self.reads)
        self._strictness = Strictness()
        self._procedures: dict[Hashable, int] = {}
        self.constants: dict[Node, int] = {}
        self._ranks: dict[Bound, int] = {}
        self.questions: list[operators.Question] = [*operators.SetQuery]
        self._numbers: dict[operators.Question, int] = {}
        # These three are set before anything is compiled. See `Kernel`.
        self.unordered: Collection[Node] = ()
        self.effects: Evaluator | None = None
        self.is_in_order = False

    def foreign(self, question: operators.Question) -> int:
        """Returns the number by which the kernel asks Python this question."""
        if question not in self._numbers:
            self._numbers[question] = len(self.questions)
            self.questions.append(question)
        return self._numbers[question]

    @abstractmethod
    def enabling(self, action: Node, scope: SlotScope) -> int:
        """Compiles the action of an ENABLED, with nothing after it."""

    def expression(self, node: Node) -> int:
        """Returns a procedure for an expression with no free names."""
        return self.procedure(node, [], partial(self.value, node))

    def conjunction(self, formulas: Sequence[Node]) -> int:
        """Returns a procedure for all the formulas, or NO_ROW if there are none."""
        if not formulas:
            return NO_ROW
        return self.expression(Op(formulas[0].at, Operator.AND, tuple(formulas)))

    def procedure(self, key: Hashable, slots: Sequence[tuple[Bound, bool]], body: Writer) -> int:
        """Returns the procedure for the key, and writes it if it is new.

        Its first slots hold the names in `slots`, each with whether it may be unsettled.
        """
        key = key, *slots
        if key not in self._procedures:
            number = self._procedures[key] = self.add(Opcode.PROCEDURE)
            names = {bound: NameSlot(slot, flag) for slot, (bound, flag) in enumerate(slots)}
            scope = SlotScope(Frame(len(slots)), names)
            self.assembly.define(number, body(scope), scope.frame)
        return self._procedures[key]

    def constant(self, value: Value) -> int:
        try:
            return self.add(Opcode.CONSTANT, a=self.codec.encode(value))
        except Unsupported:  # That is an error only if the constant is reached.
            return self.add(Opcode.FAIL)

    def value(self, node: Node, scope: SlotScope, is_applied: bool = False) -> int:
        """Compiles an expression. A function that `is_applied` may be left unsettled."""
        if isinstance(node, Const):
            return self.constant(node.value)
        if node.is_constant and not isinstance(node, Switch):
            return self._settled(self._once(node), is_defined_function(node) and not is_applied)
        if self.effects and is_drawn_once(node):  # A counterexample needs the evaluator's draw.
            return self.constant(self.effects.value(Op(node.at, Operator.TLC_EVAL, (node,))))
        # A call's body has a memo of its own.
        parts = node.args if isinstance(node, Call) else [node]
        if sum(map(self.memos.cost, parts)) >= WORTH_A_MEMO and not self.has_effects(node):
            needed = self._strictness.needed(node) & node.free
            key = self.memos.key(self.reads.of(node), node.free, scope, needed)
            if self.memos.is_useful(key, scope):
                body = self._plain(node, scope._replace(remembered=key), is_applied)
                keys = self.memos.reading(key, (scope.names[bound].slot for bound in needed))
                return self.add(Opcode.MEMO, body, *keys, a=self.memos.cost(node))
        return self._plain(node, scope, is_applied)

    def has_effects(self, node: Node) -> bool:
        """Returns whether the node must be evaluated each time, and so may have no memo."""
        return self.is_in_order and bool(node.reads & (RUN | RANDOM))

    def _once(self, node: Node) -> int:
        if isinstance(node, Call) and not node.args:
            node = node.body
        if isinstance(node, Const):
            return self.constant(node.value)
        if node not in self.constants:
            body = partial(self._plain, node, is_applied=is_defined_function(node))
            call = self.add(Opcode.CALL, self.procedure(("once", node), [], body))
            self.constants[node] = self.add(Opcode.ONCE, call)
        return self.constants[node]

    def _settled(self, code: int, may_be_unsettled: bool) -> int:
        return self.add(Opcode.SETTLE, code) if may_be_unsettled else code

    def _plain(self, node: Node, scope: SlotScope, is_applied: bool) -> int:
        match node:
            case Op(name=Operator.IF, args=(test, *arms)):
                results = [self.value(arm, scope, is_applied) for arm in arms]
                return self.add(Opcode.IF, self.value(test, scope), *results)
            case Op():
                return operators.compiled(self, node, scope)
            case Var():
                return self.add(Opcode.PRIMED if node.primed else Opcode.VARIABLE, a=node.index)
            case Ref():
                place = scope.names[node.bound]
                name = self.add(Opcode.NAME, a=place.slot)
                return self._settled(name, place.may_be_unsettled and not is_applied)
            case Call() if self.memos.cost(node.body) >= WORTH_A_MEMO:
                slots, arguments = self.arguments(node, scope)
                body = partial(self.value, node.body, is_applied=is_applied)
                procedure = self.procedure((node.body, is_applied), slots, body)
                return self.add(Opcode.CALL, procedure, *arguments)
            case Call() | Let():
                settings, inner = self.in_line(node, scope)
                return self.after(settings, self.value(node.body, inner, is_applied))
            case Bind(name=Quantifier.FILTER | Quantifier.FUNCTION):
                return self._pointwise(node, scope, is_applied)
            case Bind():
                return self._loops(node, scope)
            case Except():
                old = NameSlot(scope.frame.reserve())
                base, *path = (self.value(part, scope) for part in (node.base, *node.path))
                new = self.value(node.value, scope.binding({node.old: old}))
                return self.add(Opcode.EXCEPT, base, new, *path, a=old.slot, b=self.foreign(node))
            case Enabled():
                action = self.enabling(node.action, scope._replace(remembered=None))
                if isinstance(node, Successors):
                    return self.add(Opcode.SUCCESSORS, action)
                form = 2 * node.abstract_count + node.primed
                return self.add(Opcode.ENABLED, action, a=form, b=node in self.unordered)
            case Switch():
                return self.add(Opcode.SWITCH, a=node.number)
        assert isinstance(node, Attempt)
        return self.add(Opcode.ATTEMPT, self.value(node.test, scope))

    def captures(
        self, names: Iterable[Bound], scope: SlotScope
    ) -> tuple[list[tuple[Bound, bool]], list[int]]:
        """Returns the slots of a procedure that uses these names, and the arguments for them."""
        names = set(names)
        for bound in sorted(names.difference(self._ranks), key=lambda b: scope.names[b].slot):
            self._ranks[bound] = len(self._ranks)
        places = [
            (bound, scope.names[bound]) for bound in sorted(names, key=self._ranks.__getitem__)
        ]
        slots = [(bound, place.may_be_unsettled) for bound, place in places]
        return slots, [self.add(Opcode.FORWARD, a=place.slot) for _, place in places]

    def arguments(self, call: Call, scope: SlotScope) -> tuple[list[tuple[Bound, bool]], list[int]]:
        slots, arguments = self.captures(call.definition.captures, scope)
        needed = self._strictness.needed(call.body)
        for parameter, node in call.passed:
            argument, may_be_unsettled, _ = self._passed(node, parameter in needed, scope)
            slots.append((parameter, may_be_unsettled))
            arguments.append(argument)
        return slots, arguments

    def in_line(self, node: Call | Let, scope: SlotScope) -> tuple[list[Setting], SlotScope]:
        """Inlines a call or a LET. Returns the slots to set in this frame, and the body's scope."""
        settings, places, needed = [], {}, self._strictness.needed(node.body)
        for bound, value in node.passed:
            if isinstance(value, Ref):
                places[bound] = scope.names[value.bound]
                continue
            argument, may_be_unsettled, is_lazy = self._passed(value, bound in needed, scope)
            deferred = (value, scope) if is_lazy else None
            places[bound] = NameSlot(scope.frame.reserve(), may_be_unsettled, deferred)
            settings.append((argument, places[bound].slot))
        return settings, scope.binding(places)

    def _passed(self, node: Node, is_needed: bool, scope: SlotScope) -> tuple[int, bool, bool]:
        """Compiles an argument, and returns also whether it may be unsettled and if it is lazy."""
        if isinstance(node, Ref):
            place = scope.names[node.bound]
            code = self.add(Opcode.NAME if is_needed else Opcode.FORWARD, a=place.slot)
            return code, place.may_be_unsettled, not is_needed
        is_function = is_defined_function(node)
        code = self.value(node, scope, is_function)
        if is_needed or isinstance(node, Const) or (isinstance(node, Var) and not node.primed):
            return code, is_function, False
        return self.add(Opcode.DEFER, code), is_function, True

    def domains(self, node: Bind, scope: SlotScope) -> tuple[list[int], list[Setting]]:
        """Returns each binder's set, and the slots to set before the first loop starts."""
        first, *later = (self.value(binder.domain, scope) for binder in node.binders)
        hoisted = [(code, scope.frame.reserve()) for code in later]
        return [first, *(self.add(Opcode.NAME, a=slot) for _, slot in hoisted)], hoisted

    def bind(self, node: Bind, scope: SlotScope) -> tuple[list[int], SlotScope]:
        """Reserves a slot for each binder's member. The slots of a tuple's items follow it."""
        slots, places = [], {}
        for binder in node.binders:
            slots.append(scope.frame.reserve(len(binder.names) + binder.is_tuple))
            for slot, name in enumerate(binder.names, slots[-1] + binder.is_tuple):
                places[name] = NameSlot(slot)
        return slots, scope.binding(places)

    def unpacking(self, binder: Binder, slot: int, body: int) -> int:
        if not binder.is_tuple:
            return body
        return self.add(Opcode.UNPACK, body, a=slot, b=len(binder.names))

    def _loops(self, node: Bind, scope: SlotScope) -> int:
        domains, hoisted = self.domains(node, scope)
        slots, scope = self.bind(node, scope)
        code = self.value(node.body, scope)
        for depth, index in enumerate(reversed(range(len(slots)))):
            body = self.unpacking(node.binders[index], slots[index], code)
            flag = depth > 0 if node.name is Quantifier.MAP else node in self.unordered
            code = self.add(_LOOPS[node.name], domains[index], body, a=slots[index], b=flag)
        return self.after(hoisted, code)

    def after(self, settings: Sequence[Setting], code: int) -> int:
        for argument, slot in settings:
            code = self.add(Opcode.LET, argument, code, a=slot)
        return code

    def product(self, node: Bind, scope: SlotScope) -> int:
        factors = tuple(binder.domain for binder in node.binders)
        return self.value(
            Op(node.at, Operator.PRODUCT, factors) if factors[1:] else factors[0], scope
        )

    def at_point(
        self, node: Bind, point: int, scope: SlotScope, body: Writer
    ) -> tuple[int, SlotScope]:
        """Compiles `body` with the binders' names taken from a member of their product."""
        if len(node.binders) == 1 and not node.binders[0].is_tuple:
            scope = scope.binding({node.binders[0].names[0]: NameSlot(point)})
            return body(scope), scope
        whole = self.add(Opcode.NAME, a=point)
        slots, scope = self.bind(node, scope)
        code = body(scope)
        for number, (binder, slot) in enumerate(zip(node.binders, slots, strict=True), 1):
            part = self.add(Opcode.APPLY, whole, self.constant(number)) if slots[1:] else whole
            code = self.add(Opcode.LET, part, self.unpacking(binder, slot, code), a=slot)
        return code, scope

    def _pointwise(self, node: Bind, scope: SlotScope, is_applied: bool) -> int:
        def rule(inner: SlotScope) -> int:
            return self.at_point(node, 1, inner, partial(self.value, node.body))[0]

        slots, arguments = self.captures(node.body.free.difference(node.binds()), scope)
        own = [(node.itself or UNNAMED, True), (UNNAMED, False)]
        procedure = self.procedure(("point", node), own + slots, rule)
        variables = self.memos.reading(Key(self.reads.of(node.body)))
        is_lazy = node.name is Quantifier.FUNCTION and (is_applied or node.itself in node.body.free)
        opcode = Opcode.FILTER if node.name is Quantifier.FILTER else Opcode.FUNCTION
        children = self.product(node, scope), procedure, *arguments, *variables
        itself = self.assembly.next_number
        self.add(Opcode.LAZY_FUNCTION if is_lazy else opcode, *children, a=itself, b=len(arguments))
        return self._settled(itself, is_lazy and not is_applied)
