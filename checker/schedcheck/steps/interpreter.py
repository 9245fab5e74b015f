"""The one interpreter of the IR in Python, for questions that compiled code cannot answer.

It runs an action from left to right, as TLC does (Lamport, Specifying Systems, section 14.2.6), and
leaves every expression to the evaluator. Unchanged, it finds the same steps as the evaluator, with
the same labels and in the same order, though it may repeat one. A subclass asks its own question by
overriding a hook:

- `members` says which members of an `\\E`'s domain to try.
- `inner_parts` says which parts to enter below a choice, a conditional or a call.
- `called` sees each named operator on the way from `Next`, and may refuse it.
- `evaluated` runs a guard or an assignment.
- `blocked` says what follows a false guard.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, assert_never

from schedcheck.backends.python import actions
from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.runtime import Partial, argument
from schedcheck.backends.python.step import Path
from schedcheck.ir.actions import (
    Assign,
    Choice,
    Conditional,
    Conjunction,
    Exists,
    ForAll,
    Guard,
    Invoke,
    Local,
    Part,
    Pick,
)
from schedcheck.ir.walking import lowered, name_of
from schedcheck.limits import LIMITS
from schedcheck.tla.errors import LimitExceeded
from schedcheck.tla.tree import Binder, Node
from schedcheck.tla.values import State, Value

Fork = Choice | Conditional | Exists | Invoke | Local  # A way goes on through one of its branches.
Below = Callable[[Part], Sequence[Part]]


class FalseGuard(NamedTuple):
    """A guard that is false, or an `\\E` with an empty domain, and what it was evaluated with."""

    node: Node
    bindings: Bindings
    after: Partial


class Way(NamedTuple):
    """One way through an action, as far as it has been run."""

    after: Partial
    path: Path = ()
    # This is true inside a conjunction or an IF, where calls no longer add to the step's label.
    is_within_an_action: bool = False
    false_guards: tuple[FalseGuard, ...] = ()  # Only a subclass goes on past one.
    guards_passed: int = 0  # This many were true before the first false one.


class Descent(NamedTuple):
    """The parts from `Next` down to some part, each with the bindings in force there."""

    parts: tuple[Part, ...]
    scopes: tuple[Bindings, ...]


class Interpreter:
    """Runs the parts of an action in one state."""

    def __init__(self, evaluator: Evaluator, state: State) -> None:
        self.evaluator, self.state = evaluator, state
        self.start = Way((None,) * len(evaluator.spec.variables))

    def ways(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        """Returns each way in which the given one goes on through the part."""
        match part:
            case Invoke() if not way.is_within_an_action and name_of(part):
                labelled = self.called(part, names, way)
                return self._through_a_branch(part, names, labelled) if labelled else ()
            case Choice() | Exists() | Invoke() | Local():
                return self._through_a_branch(part, names, way)
            case Guard() | Assign() | Pick() | ForAll():
                return self.evaluated(part, names, way)
            case Conjunction():
                ways: Iterable[Way] = [_within_an_action(way)]
                for conjunct in part.parts:
                    ways = chain.from_iterable(map(partial(self.ways, conjunct, names), ways))
                return ways
            case Conditional():
                return self._through_a_branch(part, names, _within_an_action(way))
        assert_never(part)

    def _through_a_branch(self, part: Fork, names: Bindings, way: Way) -> Iterator[Way]:
        has_a_branch = False
        for branch, scope in self.inner_parts(part, names, way):
            has_a_branch = True
            yield from self.ways(branch, scope, way)
        if not has_a_branch:
            yield from self.blocked(part, names, way)

    def descents(self, below: Below) -> Iterator[Descent]:
        """Follows `Next` towards its actions through the parts that `below` gives, past no guard.

        A descent ends where `below` gives none, at an `\\E` with nothing to choose from, and where
        a recursive action comes back to itself.
        """
        spec = self.evaluator.spec
        return self.descend(Descent((lowered(spec, spec.behaviour.next),), ({},)), below)

    def descend(self, above: Descent, below: Below) -> Iterator[Descent]:
        """Yields the descents that go on from the given one."""
        (*outer, part), is_the_end = above.parts, True
        if isinstance(part, Fork) and part not in outer and (wanted := below(part)):
            for branch, scope in self.inner_parts(part, above.scopes[-1], self.start):
                if branch in wanted:
                    is_the_end = False
                    longer = Descent((*above.parts, branch), (*above.scopes, scope))
                    yield from self.descend(longer, below)
        if is_the_end:
            yield above

    def inner_parts(self, part: Fork, names: Bindings, way: Way) -> Iterable[tuple[Part, Bindings]]:
        """Returns the parts that the way may enter next, each with its bindings."""
        evaluator, step = self.evaluator, (self.state, way.after)
        match part:
            case Invoke():
                return [(part.procedure.body, evaluator.entered(part.source, *step, names))]
            case Local():
                return [(part.body, evaluator.entered(part.source, *step, names))]
            case Choice():
                return [(branch.part, names) for branch in part.branches]
            case Conditional():
                arm = part.then if evaluator.holds(part.test, *step, names) else part.otherwise
                return [(arm.part, names)]
            case Exists():
                columns = [self.members(part, each, names, way) for each in part.source.binders]
                scopes = evaluator.bindings_among(part.source, columns, names)
                return ((part.body, scope) for scope in scopes)
        assert_never(part)

    def members(self, part: Exists, binder: Binder, names: Bindings, way: Way) -> Iterable[Value]:
        """Returns the members of the binder's domain that are to be tried."""
        domain = self.evaluator.value(binder.domain, self.state, way.after, names)
        try:
            return self.evaluator.listed(domain)
        except LimitExceeded as error:
            raise LimitExceeded(error.cause, error.at or binder.domain.at) from None

    def called(self, part: Invoke, names: Bindings, way: Way) -> Way | None:
        """Returns the way with the call added to its path, or None to leave the call out."""
        call, value = part.source, self.evaluator.value
        args = tuple([argument(value, each, self.state, way.after, names) for each in call.written])
        label = call.definition.name, args, _offers_a_choice(call.body)
        return Way(way.after, (*way.path, label), False, way.false_guards, way.guards_passed)

    def evaluated(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        """Has the evaluator's compiled code run the whole part."""
        found = self.evaluator.ways(part.source, self.state, way.after, names)
        if not found:
            return self.blocked(part, names, way)
        if way.is_within_an_action:
            return [Way(after, *way[1:]) for after, _ in found]
        return [Way(after, way.path + path, *way[2:]) for after, path in found]

    def blocked(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        """Returns the ways past a false guard or an empty choice, of which a spec has none."""
        return ()


_offers_a_choice = lru_cache(LIMITS.steps.remembered_parts)(actions.branches)


def _within_an_action(way: Way) -> Way:
    return way if way.is_within_an_action else Way(way.after, way.path, True, *way[3:])
