"""Showing that formulas cannot tell apart the model values that some permutations move.

Every operator of TLA+ commutes with a renaming of model values, except for those that use their
order or their text. So a formula is symmetric if each constant in it is invariant under the
permutations, and each `CHOOSE` picks alike in a renamed state. These are the conditions on
scalarsets of Ip and Dill, "Better verification through symmetry".

A search up to symmetry is sound for safety if Next, the constraints and the properties are
symmetric. Init need not be, since the search still reaches the orbit of each reachable state.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.search.effects import tallied_reads
from schedcheck.search.soundness.flow import Holder, holders_of
from schedcheck.search.soundness.folds import live_arm, order_free_picks
from schedcheck.search.soundness.obstacles import ReductionObstacle
from schedcheck.search.symmetry import Permutation, renamed
from schedcheck.tla.errors import CheckerError, Location, Unsupported
from schedcheck.tla.forms import failure
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.printing import brief
from schedcheck.tla.sets import ANY, INT, NAT, STRING, elements, least_size
from schedcheck.tla.tree import (
    Attempt,
    Bind,
    Binder,
    Bound,
    Call,
    Const,
    Let,
    Node,
    Op,
    Ref,
    Rewrite,
    Switch,
    is_op,
    walk,
)
from schedcheck.tla.values import Boolean, Fcn, LazySet, ModelValue, Value, is_set

_AMBIGUOUS_CHOICE = "has a CHOOSE whose result may depend on the order of the permuted values"
_COMPARISONS = Operator.LT, Operator.LE, Operator.GT, Operator.GE
_OPAQUE: Mapping[Operator, str] = {
    Operator.TO_STRING: "turns a permuted value into a string",
    Operator.LIBRARY: "calls an operator that may look at the names of the permuted values",
    **dict.fromkeys((Operator.TLC_GET, Operator.JAVA_TIME), "depends on the order of the search"),
}
# The argument that is only printed, and so has no bearing on any result.
_PRINTED = {Operator.ASSERT: 1, Operator.PRINT: 0, Operator.PRINT_T: 0}


class SymmetryFindings(NamedTuple):
    """The formulas are symmetric if there is no obstacle, and no choice is ever ambiguous."""

    obstacles: list[ReductionObstacle]
    # Only a search can settle these (see `with_checked_choices`). Each is filed under its own
    # place, which may be in a library, and its obstacle names the user's line that leads there.
    choices: dict[Location, ReductionObstacle]

    @property
    def first_obstacle(self) -> ReductionObstacle | None:
        """What rules the symmetry out for a caller that does not search."""
        return next(iter([*self.obstacles, *self.choices.values()]), None)


def symmetry_findings(
    evaluator: Evaluator, generators: Sequence[Permutation], formulas: Sequence[Node]
) -> SymmetryFindings:
    """Finds where formulas of the evaluator's spec may tell the permuted values apart.

    A transposition and a cycle are enough as `generators` of all the permutations of a set.
    """
    return _Analysis(evaluator, generators, formulas).findings()


class _Analysis:
    def __init__(
        self, evaluator: Evaluator, generators: Sequence[Permutation], formulas: Sequence[Node]
    ) -> None:
        self._evaluator, self._generators, self._formulas = evaluator, generators, formulas
        self._moved = {key for item in generators for key, image in item.items() if key != image}
        self._cause = cache(self._find_cause)

    def findings(self) -> SymmetryFindings:
        found = SymmetryFindings([], {})
        for node, at in self._relevant_nodes():
            if cause := self._cause(_choice_in(node) or node):
                if cause == _AMBIGUOUS_CHOICE and not node.is_constant:
                    found.choices.setdefault(node.at, ReductionObstacle(at, cause))
                else:
                    found.obstacles.append(ReductionObstacle(at, cause))
        return found

    def _relevant_nodes(self) -> Iterator[tuple[Node, Location]]:
        """Gives each node with the user's nearest line, but for the parts harmless as a whole."""
        files = self._evaluator.spec.parsed.sources.users_files()
        seen, pending = set[Node](), [(node, node.at) for node in reversed(self._formulas)]
        while pending:
            node, outer = pending.pop()
            at = node.at if node.at.file in files else outer
            if node in seen:
                continue
            seen.add(node)
            if node.is_constant and self._is_harmless_constant(node):
                continue
            yield node, at
            parts = [arm] if (arm := live_arm(node)) else [*node.children()]
            if (choice := _choice_in(node)) and choice is not node:
                parts[:1] = choice.children()
            if isinstance(node, Call):
                parts = [*node.args, node.body]
            elif isinstance(node, Op) and node.name in _PRINTED:
                del parts[_PRINTED[node.name]]
            if isinstance(node, Call | Bind) and node.body not in seen:
                seen |= order_free_picks(node)
            pending += ((part, at) for part in reversed(parts))

    def _is_harmless_constant(self, node: Node) -> bool:
        """A constant such as `{a, b, c}` may name permuted values, if its value is invariant."""
        parts = [*walk(node)]
        if not any(map(self._cause, parts)):
            return True
        if any(isinstance(part, Switch) for part in parts):  # Each mutant has a value of its own.
            return False
        try:
            with self._evaluator.work_limit(LIMITS.search.evaluator_work_for_a_constant):
                value = self._evaluator.value(node)
                is_vast = is_set(value) and least_size(value) > LIMITS.search.renamed_set_members
                return not is_vast and self._is_invariant(value)
        except CheckerError:  # Its parts are then judged one by one.
            return False

    def _find_cause(self, node: Node) -> str | None:
        match node:
            case Const() if not self._is_invariant(node.value):
                if type(node.value) is ModelValue:
                    return f"names {node.value}"
                return f"uses {brief(node.value)}, which a permutation changes"
            case Op(name=Operator.TO_STRING):
                return _OPAQUE[node.name] if node.args[0] in self._holders else None
            case Op(name=Operator.TLC_GET) if node in self._tallied:
                return None
            case Op():
                return _OPAQUE.get(node.name)
            case Bind(name=Quantifier.CHOOSE) if not _is_an_extremum(node):
                return _AMBIGUOUS_CHOICE if node.binders[0].domain in self._holders else None
        return None

    @cached_property
    def _tallied(self) -> set[Node]:
        return tallied_reads(self._formulas)

    @cached_property
    def _holders(self) -> set[Holder]:
        behaviour = self._evaluator.spec.behaviour
        return holders_of([behaviour.init, behaviour.next, *self._formulas], self._has_permuted)

    def _has_permuted(self, value: Value) -> bool:
        if type(value) is Fcn:
            return any(map(self._has_permuted, value.items()))
        if isinstance(value, LazySet) and not value.is_finite():
            return not any(value is plain for plain in (NAT, INT, STRING))
        if type(value) is tuple or is_set(value):
            return any(map(self._has_permuted, value if type(value) is tuple else elements(value)))
        if type(value) not in (ModelValue, int, str, Boolean):
            raise Unsupported("a function on an infinite set cannot be renamed")
        return value in self._moved

    def _is_invariant(self, value: Value) -> bool:
        if value is ANY or not self._has_permuted(value):
            return True
        return all(renamed(value, item) == value for item in self._generators)


def _choice_in(node: Node) -> Bind | None:
    """The CHOOSE that the node is, or that it takes a field of, as in `(CHOOSE m ...).value`."""
    match node:
        case Op(name=Operator.APPLY, args=(record, Const(value=str()))):
            node = record
    return node if isinstance(node, Bind) and node.name is Quantifier.CHOOSE else None


def _is_an_extremum(choice: Bind) -> bool:
    """`CHOOSE x \\in S : \\A y \\in S : x >= y` compares x at least once, so x is a number."""
    binder, test = choice.binders[0], choice.body
    if not (isinstance(test, Bind) and test.name is Quantifier.FORALL):
        return False
    domains = _names([binder.domain, *(inner.domain for inner in test.binders)])
    compared = _names(test.body.children()) if is_op(test.body, *_COMPARISONS) else set()
    return len(domains) == 1 and binder.names[0] in compared and not binder.is_tuple


def _names(nodes: Iterable[Node]) -> set[Bound | Node]:
    return {node.bound if isinstance(node, Ref) else node for node in nodes}


def with_checked_choices(places: Collection[Location]) -> Rewrite:
    """Makes each `CHOOSE` at these places fail unless it would pick alike in any renamed state.

    It does so if it has one witness, or if all of its witnesses are numbers or strings. A search
    up to symmetry that meets no such failure has thus shown the choices harmless.
    """

    def rewrite(_: Location, node: Node) -> Node:
        at, choice = node.at, _choice_in(node)
        if choice is None or at not in places:
            return node
        witnesses = Bind(at, Quantifier.FILTER, choice.binders, choice.body)
        plain_sets = [INT, STRING] if node is choice else []
        if isinstance(node, Op):  # The witnesses need only agree on the field that is taken.
            witness = Bound("witness")
            field = Op(at, Operator.APPLY, (Ref(at, witness), node.args[1]))
            witnesses = Bind(at, Quantifier.MAP, (Binder((witness,), False, witnesses),), field)
        name = Ref(at, Bound("witnesses", witnesses.reads))
        is_unique = Op(at, Operator.LE, (Op(at, Operator.CARDINALITY, (name,)), Const(at, 1)))
        are_plain = [
            Attempt(at, Op(at, Operator.SUBSETEQ, (name, Const(at, plain)))) for plain in plain_sets
        ]
        test = Let(at, name.bound, witnesses, Op(at, Operator.OR, (is_unique, *are_plain)))
        return Op(at, Operator.IF, (test, node, failure(at, _AMBIGUOUS_CHOICE)))

    return rewrite
