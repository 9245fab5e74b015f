"""Lowering turns the syntax tree of an action into its parts.

A subtree without primes becomes one guard, and so does any other that cannot assign a variable.
"""

import itertools
from functools import reduce

from schedcheck.ir.actions import (
    Access,
    Assign,
    Branch,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Keep,
    Local,
    Part,
    Pick,
    Procedure,
)
from schedcheck.ir.reads import Reads, bit
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    NEXT,
    Bind,
    Call,
    Const,
    Definition,
    Let,
    Node,
    Op,
    Var,
    assigned_variable,
)
from schedcheck.tla.values import TRUE


class Lowering:
    """This lowers actions, and gives all the calls of a definition one procedure."""

    def __init__(self, reads: Reads) -> None:
        self._reads = reads
        self._procedures: dict[Definition, Procedure] = {}
        self._numbers = itertools.count(1)

    def lower(self, node: Node) -> Part:
        if not node.reads & NEXT:
            return Guard(self._reading(node), node)
        match node:
            case Op(name=Operator.AND):
                parts = tuple(map(self.lower, node.args))
                return Conjunction(reduce(Access.then, (p.access for p in parts)), node, parts)
            case Op(name=Operator.OR | Operator.SQUARE):
                branches = tuple(map(self._branch, node.args))
                access = reduce(Access.beside, (branch.part.access for branch in branches))
                return Choice(access, node, branches)
            case Op(name=Operator.IF | Operator.IMPLIES, args=(test, *arms)):
                then, otherwise = map(self._branch, [*arms, Const(node.at, TRUE)][:2])
                access = self._reading(test).beside(then.part.access).beside(otherwise.part.access)
                return Conditional(access, node, test, then, otherwise)
            case Bind(name=Quantifier.EXISTS | Quantifier.FORALL):
                body = self.lower(node.body)
                access = self._reading(*(item.domain for item in node.binders)).beside(body.access)
                if node.name is Quantifier.EXISTS:
                    return Exists(access, node, body)
                return ForAll(access.then(access), node, body)
            case Let():
                body = self.lower(node.body)
                return Local(self._reading(node.value).beside(body.access), node, body)
            case Call():
                return self._invocation(node)
            case Op() if target := assigned_variable(node):
                return self._assignment(node, target, node.args[1])
        return Guard(self._reading(node), node)

    def _reading(self, *nodes: Node) -> Access:
        return reduce(Access.beside, (Access(self._reads.of(node)) for node in nodes), Access())

    def _branch(self, node: Node) -> Branch:
        return Branch(next(self._numbers), self.lower(node))

    def _assignment(self, node: Op, target: Var, value: Node) -> Part:
        access = Access(self._reads.of(value), bit(target.index))
        if node.name is Operator.IN:
            return Pick(access, node, target, value)
        if isinstance(value, Var) and not value.primed and value.index == target.index:
            return Keep(Access(keeps=bit(target.index)), node, target, value)
        return Assign(access, node, target, value)

    def _invocation(self, call: Call) -> Invoke:
        if call.definition not in self._procedures:
            self._procedures[call.definition] = Procedure(call.definition)
            self._procedures[call.definition].body = self.lower(call.body)
        procedure, reads = self._procedures[call.definition], self._reads
        if hasattr(procedure, "body"):
            return Invoke(self._reading(*call.args).beside(procedure.body.access), call, procedure)
        # A recursive call is taken to touch everything.
        return Invoke(Access(reads.everything, reads.unprimed, reads.unprimed), call, procedure)
