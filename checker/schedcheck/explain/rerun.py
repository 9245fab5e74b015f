"""Running a trace's actions again on a spec: in another order, with one left out, or elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from schedcheck.backends.python.evaluator import Action, Evaluator, Step
from schedcheck.ir.walking import action_names, lowered
from schedcheck.search.reference import broken_by
from schedcheck.steps.guide import Guide, StepPattern
from schedcheck.tla.errors import CheckerError, OutOfResources
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State, Value
from schedcheck.trace.confirm import NotConfirmed, confirm
from schedcheck.trace.itf import encode
from schedcheck.trace.steps import step_between
from schedcheck.trace.trace import Trace

_MAX_RUNS = 500  # that fit the same actions
_FEW_STEPS = 200  # from one state
# In the meter's units: to find a step, to take one that is known, and to seek one action's.
_STEP_WORK, _LINK_WORK, _GUIDE_WORK = 20, 5, 100
_STATE_WORK = 200_000  # for the steps of one state, where Z3 may have kept a choice symbolic


class RerunResult(NamedTuple):
    fails: bool
    skipped: tuple[int, ...]  # the positions of the actions that were not possible
    runs: Sequence[Sequence[State]] = ()  # a skipped action repeats the state


class _HashedState(tuple[Value, ...]):
    """A state that keeps its hash. A tuple's is computed anew from every item that it holds."""

    _hash: int

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return tuple, (tuple(self),)  # Another process hashes strings differently.


def with_hash_kept(step: Step) -> Step:
    """Returns an equal step that is quick to look up, however long the sequences in its state."""
    state = _HashedState(step.state)
    state._hash = hash(step.state)
    return Step(state, step.path)


class _Link(NamedTuple):
    state: State
    before: "_Link | None"

    def states(self) -> list[State]:
        states, link = [self.state], self.before
        while link:
            states.append(link.state)
            link = link.before
        return states[::-1]


def steps_with_closing(evaluator: Evaluator, trace: Trace) -> tuple[Step, ...]:
    """The trace's steps, and the one that leads back into its loop."""
    if trace.loop is None or trace.loop == len(trace.steps) - 1:
        return trace.steps
    closing = step_between(evaluator, trace.steps[-1].state, trace.steps[trace.loop].state)
    return (*trace.steps, closing) if closing else trace.steps


class Successors:
    """Where each action leads from each state."""

    def __init__(self, evaluator: Evaluator, may_list: bool) -> None:
        self._evaluator, self._may_list = evaluator, may_list
        self._guide = Guide(evaluator)
        self._named = action_names(lowered(evaluator.spec, evaluator.spec.behaviour.next))
        self.steps, self.few_steps = cache(self._steps), cache(self._list_steps)

    def _list_steps(self, state: State) -> list[Step] | None:
        # An error may be another action's.
        with suppress(CheckerError), self._evaluator.work_limit(_STATE_WORK):
            steps = [*map(with_hash_kept, islice(self._evaluator.steps(state), _FEW_STEPS + 1))]
            self._evaluator.run.meter.spend(_STEP_WORK * len(steps))
            if len(steps) <= _FEW_STEPS:
                return steps
        return None

    def _sought(self, state: State, action: Action) -> list[Step]:
        if action.name not in self._named:
            return list(self._evaluator.steps(state))
        # The guide lists no other action, and binds the arguments before any choice.
        pattern = StepPattern(action.name, dict(enumerate(map(encode, action.args))))
        return self._guide.steps(state, pattern)

    def after(self, state: State, action: Action) -> list[State]:
        return [step.state for step in self.steps(state, action)]

    def _steps(self, state: State, action: Action) -> list[Step]:
        steps = self.few_steps(state) if self._may_list else None
        if steps is None:
            with self._evaluator.work_limit(_STATE_WORK):
                steps = self._sought(state, action)
            self._evaluator.run.meter.spend(_GUIDE_WORK + _STEP_WORK * len(steps))
        return [*{step.state: step for step in steps if step.action == action}.values()]


class Rerun:
    """It counts on the evaluator's meter. What it remembers is its own, so a cost never varies."""

    def __init__(
        self, evaluator: Evaluator, properties: Sequence[Property], deadlock: bool, may_list: bool
    ) -> None:
        """Listing all of a state's steps compiles less, but is safe only if a search did so."""
        self._evaluator, self.properties, self._deadlock = evaluator, properties, deadlock
        self.successors = Successors(evaluator, may_list)
        self.breaks = cache(lambda s, t: bool(broken_by(evaluator, properties, s, t)))

    def attempt(
        self,
        start: State,
        actions: Sequence[Action],
        loop: int | None = None,
        select: Callable[[int, State, list[Step]], list[Step]] = lambda _at, _state, steps: steps,
    ) -> RerunResult:
        """Every run with these actions, of the steps that are selected. It fails if any does."""
        links, skipped = [_Link(start, None)], list[int]()
        for position, action in enumerate(actions):
            longer = {}
            for link in links:
                steps = select(position, link.state, self.successors.steps(link.state, action))
                states = [step.state for step in steps]
                self._evaluator.run.meter.spend(_LINK_WORK * max(len(states), 1))
                for state in states:
                    longer[state] = _Link(state, link)
                    if self.breaks(link.state, state):
                        return RerunResult(True, tuple(skipped), [longer[state].states()])
            if len(longer) > _MAX_RUNS:
                raise OutOfResources("too many runs fit these actions")
            skipped += [] if longer else [position]
            links = [*longer.values()] or [_Link(link.state, link) for link in links]
        runs = [link.states() for link in links]
        failing = [run for run in runs if self._ends_badly(run, loop)]
        return RerunResult(bool(failing), tuple(skipped), failing or runs)

    def is_stuck(self, state: State) -> bool:
        """False unless it is a deadlock that is asked about."""
        return self._deadlock and next(self._evaluator.successors(state), None) is None

    def _ends_badly(self, run: list[State], loop: int | None) -> bool:
        if loop is None:
            return self.is_stuck(run[-1])
        return run[-1] == run[loop] and self.confirmed(run, loop) is not None

    def confirmed(self, run: Sequence[State], loop: int | None) -> Trace | None:
        """`run` ends with the state at `loop`, if there is one."""
        is_closed = loop is not None and loop < len(run) - 1
        states = [*run[: -1 if is_closed else None]]
        for index in range(len(states) - 1, 0, -1):
            if states[index] == states[index - 1]:
                del states[index]
                loop = loop - 1 if loop is not None and loop >= index else loop
        self._evaluator.run.meter.spend(_GUIDE_WORK * len(states))
        with suppress(NotConfirmed):
            return confirm(self._evaluator, states, self.properties, self._deadlock, loop)
        return None

    def shortened(self, trace: Trace) -> Trace:
        """Drops steps until the trace would not fail without any one of the rest, or work ends."""
        with suppress(CheckerError):
            while shorter := next(self._without_a_step(trace), None):
                trace = shorter
        return trace

    def _without_a_step(self, trace: Trace) -> Iterator[Trace]:
        steps = steps_with_closing(self._evaluator, trace)
        actions = [step.action for step in steps[1:]]
        for index in reversed(range(len(actions))):
            loop = trace.loop - 1 if trace.loop is not None and index < trace.loop else trace.loop
            attempt = self.attempt(steps[0].state, actions[:index] + actions[index + 1 :], loop)
            found = self.confirmed(attempt.runs[0], loop) if attempt.fails else None
            if found and found.property == trace.property and len(found.steps) < len(trace.steps):
                yield found
