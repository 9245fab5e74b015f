"""The steps from a state, action by action, so that a wide or a faulty one hides no other."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TypeVar

from schedcheck.backends.python.evaluator import Evaluator, Step
from schedcheck.steps.guide import Guide, StepPattern
from schedcheck.tla.errors import CheckerError, InputError, OutOfWork
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import NEXT, Bind, Call, Let, Node, Op, choices_in, named_actions
from schedcheck.tla.values import State, Value
from schedcheck.trace.itf import encode

T = TypeVar("T", bound=Hashable)
_WORK_FOR_AN_ITEM = 20_000  # since millions of choices may lead nowhere, or all to one state
_WORK_FOR_A_GUIDED_ITEM = 2_000  # which is slower


def first_few(evaluator: Evaluator, items: Iterable[T], most: int) -> tuple[list[T], bool]:
    """Without repeats, and whether there may be more."""
    found: dict[T, None] = {}
    with suppress(OutOfWork), evaluator.work_limit(most * _WORK_FOR_AN_ITEM):
        for item in items:
            if item not in found and len(found) == most:
                break
            found[item] = None
        else:
            return [*found], False
    return [*found], True


@dataclass
class Listing:
    steps: list[Step] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)  # the actions that have more
    errors: list[str] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return not self.cut and not self.errors

    def add(self, steps: Iterable[Step]) -> None:
        self.steps = [*dict.fromkeys([*self.steps, *steps])]


def goes_through(step: Step, name: str, args: Sequence[Value] | None = None) -> bool:
    labels = [label[:2] for label in step.path] or [step.action]
    return any(own == name and args in (None, given) for own, given in labels)


class Actions:
    def __init__(self, evaluator: Evaluator) -> None:
        step = evaluator.spec.behaviour.next
        self.arities = {call.definition.name: len(call.written) for call in named_actions(step)}
        self._evaluator, self._guide = evaluator, Guide(evaluator)
        self._parts = [_restricted(evaluator, part) for part in _disjuncts(step, ())]

    def listing(self, state: State, most: int) -> Listing:
        """At most so many steps of each action."""
        found = Listing()
        for part in self._parts:
            try:
                steps, has_more = first_few(part, part.steps(state), most)
            except CheckerError as error:
                found.errors += {str(error)}.difference(found.errors)
                continue
            found.add(steps)
            if has_more:
                found.cut += {_name_of(part, steps)}.difference(found.cut)
        return found

    def steps_of(self, state: State, name: str, args: tuple[Value, ...], most: int) -> list[Step]:
        """It lists no other action, and binds the arguments before any choice."""
        pattern = StepPattern(name, dict(enumerate(map(encode, args))))
        try:
            with self._evaluator.work_limit(most * _WORK_FOR_A_GUIDED_ITEM):
                steps = self._guide.steps(state, pattern)
        except OutOfWork:
            raise InputError(f"{name} has too many steps here. `more` tries harder.") from None
        return [step for step in dict.fromkeys(steps) if goes_through(step, name, args)][:most]


def _name_of(part: Evaluator, steps: Sequence[Step]) -> str:
    names = [call.definition.name for call in named_actions(part.spec.behaviour.next)]
    return steps[-1].action.name if steps else ["Next", *names][-1]


def _restricted(evaluator: Evaluator, action: Node) -> Evaluator:
    """With this in place of `Next`. It shares the level and all compiled code."""
    narrow = copy(evaluator)
    narrow.spec = copy(evaluator.spec)
    narrow.spec.behaviour = replace(evaluator.spec.behaviour, next=action)
    return narrow


def _disjuncts(node: Node, outer: tuple[Node, ...]) -> Iterator[Node]:
    """Copies of the node that each keep one way through its choices."""
    choices = choices_in(node) if node.reads & NEXT and node not in outer else ()
    parts = [part for choice in choices for part in _disjuncts(choice, (*outer, node))]
    if len(parts) < 2:
        yield node
        return
    for part in parts:
        if isinstance(node, Call):
            definition = copy(node.definition)
            definition.body = part
            definition.annotate()
            yield replace(node, definition=definition)
        elif isinstance(node, Bind | Let):
            yield replace(node, body=part)
        else:  # still a choice, so that the step keeps its name
            yield Op(node.at, Operator.OR, (part,))
