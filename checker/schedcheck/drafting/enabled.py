"""The steps from a state, action by action, so that a wide or a faulty one hides no other."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.step import Action, Step
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.steps.pattern import StepPattern
from schedcheck.steps.stepper import Stepper
from schedcheck.tla.errors import CheckerError, InputError, LimitExceeded, OutOfWork
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import NEXT, Bind, Call, Let, Node, Op, choices_in, named_actions
from schedcheck.tla.values import State, Value


@dataclass
class Listing:
    """The steps that `step` offers in one state, and why they may not be all."""

    steps: list[Step] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)  # These actions may have more steps.
    errors: list[str] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return not self.cut and not self.errors

    def add(self, steps: Iterable[Step]) -> None:
        self.steps = [*dict.fromkeys([*self.steps, *steps])]


def goes_through(step: Step, name: str, args: Sequence[Value] | None = None) -> bool:
    labels = [label[:2] for label in step.path] or [step.action]
    return any(own == name and args in (None, given) for own, given in labels)


class StepMenu:
    """Asks the stepper for the steps that `step` shows, and for those that are typed."""

    def __init__(self, evaluator: Evaluator) -> None:
        step = evaluator.spec.behaviour.next
        self.arities = {call.definition.name: len(call.written) for call in named_actions(step)}
        self.signatures = _signatures(evaluator)
        self._stepper = Stepper(evaluator, use_kernel=False)
        self._disjuncts = [*_disjuncts(step, ())]

    def first_steps(
        self, state: State | None, most: int, action: Node | None = None
    ) -> tuple[list[Step], bool]:
        """Returns up to `most` steps, or initial states, and whether there may be more."""
        work = most * LIMITS.steps.work_for_a_shown_step
        found = self._stepper.steps(state, StepPattern(formula=action), most=most + 1, work=work)
        if isinstance(found.limit, LimitExceeded):  # `more` would not help.
            raise found.limit
        return found.steps[:most], not found.is_complete

    def listing(self, state: State, most: int) -> Listing:
        """Lists up to `most` steps of each action."""
        found = Listing()
        for action in self._disjuncts:
            try:
                steps, has_more = self.first_steps(state, most, action)
            except CheckerError as error:
                found.errors += {str(error)}.difference(found.errors)
                continue
            found.add(steps)
            if has_more:
                found.cut += {_name_of(action, steps)}.difference(found.cut)
        return found

    def steps_of(self, state: State, name: str, args: tuple[Value, ...], most: int) -> list[Step]:
        """Returns up to `most` steps of one action with these arguments, and lists no other."""
        pattern, work = (
            StepPattern.of(Action(name, args)),
            most * LIMITS.steps.work_for_a_typed_step,
        )
        found = self._stepper.steps(state, pattern, work=work)
        if isinstance(found.limit, OutOfWork):
            raise InputError(f"{name} has too many steps here. `more` tries harder.")
        return [step for step in found.all() if goes_through(step, name, args)][:most]


def _signatures(evaluator: Evaluator) -> list[str]:
    """Returns each action as `Admit(j)`, leaving out those that only join other actions."""
    found = {}
    for call in named_actions(evaluator.spec.behaviour.next):
        if not any(named_actions(call.body)):
            symbol = evaluator.spec.parsed.root_scope.get(name := call.definition.name)
            names = [item.name for item in symbol.parameters] if symbol else "_" * len(call.written)
            found[name] = f"{name}({', '.join(names)})" if names else name
    return [*found.values()] or ["Next"]


def _name_of(action: Node, steps: Sequence[Step]) -> str:
    names = [call.definition.name for call in named_actions(action)]
    return steps[-1].action.name if steps else ["Next", *names][-1]


def _disjuncts(node: Node, outer: tuple[Node, ...]) -> Iterator[Node]:
    """Yields copies of the node that each keep one way through its choices."""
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
        else:  # It stays a disjunction, so that the step keeps its name.
            yield Op(node.at, Operator.OR, (part,))
