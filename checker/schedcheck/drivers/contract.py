"""How one driver lines up with one spec: which actions it takes, and with what."""

import copy
import math
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Self

from schedcheck.backends.python.actions import changed_variables
from schedcheck.backends.python.evaluator import Action, Bindings, Step
from schedcheck.drivers.observations import Matcher
from schedcheck.drivers.program import Program
from schedcheck.drivers.session import DriverRaised, Session, load_class, method_name, to_python
from schedcheck.drivers.watchdog import Stacks, Watchdog
from schedcheck.explore.reference import names_broken_by
from schedcheck.model.checks import Setup
from schedcheck.model.options import Options
from schedcheck.tla.errors import EvalError, InputError, Location
from schedcheck.tla.operators import Quantifier
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import (
    Bind,
    Call,
    Let,
    Node,
    assigned_variable,
    choices_in,
    named_actions,
    walk,
)
from schedcheck.tla.values import State

_REMEMBERED_STATES = 20_000
_STATES_TO_SURVEY = 3_000


@dataclass
class Moves:
    """The steps from one state."""

    steps: list[Step]
    internal: list[Step] = field(default_factory=list)
    by_call: dict[Action, list[Step]] = field(default_factory=dict)


class Contract:
    def __init__(self, setup: Setup, options: Options, properties: Sequence[Property]) -> None:
        self.setup = setup
        self.evaluator = evaluator = setup.evaluator
        self._judge_by(properties)
        self.matches = Matcher()
        manifest = setup.model.manifest
        self._settings = settings = manifest.driver
        self._driver, self.at = self._load(options)
        self.watchdog = Watchdog(min(settings.timeout, (options.timeout or math.inf) / 2))
        self.constants = {
            symbol.name: to_python(evaluator.value(setup.spec.elaborator.symbol(symbol)))
            for symbol in setup.parsed.constants
            if not symbol.arity and not symbol.module.startswith("Schedcheck")
        }
        self._places = {
            call.definition.name: call.definition.at
            for call in named_actions(setup.spec.behaviour.next)
        }
        manifest.check_actions(self._places)
        self.has_internal_actions = bool(settings.internal)
        self.guarded = frozenset(settings.guarded)
        self.methods = {n: m for n, m in self._methods().items() if n not in settings.internal}
        self.moves = lru_cache(_REMEMBERED_STATES)(self._moves)
        self.offers = lru_cache(_REMEMBERED_STATES)(self._offers)
        self._has_a_guarded_action = cache(
            lambda node: any(call.definition.name in self.guarded for call in named_actions(node))
        )
        self.initial_states = list(dict.fromkeys(evaluator.initial_states()))
        if not self.initial_states:
            raise InputError(
                "no initial state, so nothing was checked", setup.spec.behaviour.init.at
            )

    def _judge_by(self, properties: Sequence[Property]) -> None:
        self.properties = properties
        of_states = [replace(p, initially=(), each_step=()) for p in properties if p.always]
        of_steps = [replace(p, always=()) for p in properties if p.initially or p.each_step]
        remembered = lru_cache(_REMEMBERED_STATES)
        self._broken_in = remembered(partial(names_broken_by, self.evaluator, of_states, None))
        self._broken_on = remembered(partial(names_broken_by, self.evaluator, of_steps))

    def broken(self, before: State | None, state: State) -> frozenset[str]:
        """The names of the properties that the step, or the initial state, breaks."""
        return self._broken_in(state) | self._broken_on(before, state)

    def about(self, properties: Sequence[Property]) -> Self:
        """For other properties, with the same driver and all that is known of the spec's steps."""
        other = copy.copy(self)
        other._judge_by(properties)
        return other

    def _load(self, options: Options) -> tuple[type | Program, Location]:
        model, settings = self.setup.model, self._settings
        if options.driver:
            at = Location("--driver")
            return load_class(options.driver, [model.folder, options.folder], at), at
        if options.driver_command:
            at = Location("--driver-command")
            return Program(options.driver_command, options.folder, at), at
        at = model.manifest.place("driver", "command" if settings.command else "class")
        if settings.class_:
            return load_class(settings.class_, [model.folder], at), at
        if settings.command:
            return Program(settings.command, model.folder, at), at
        cause = f"{model.name} has no driver. Name one with --driver MODULE:CLASS."
        raise InputError(cause, self.setup.parsed.sources.locate(self.setup.parsed.sources.root))

    def _methods(self) -> dict[str, str]:
        driver = self._driver
        if not isinstance(driver, Program):
            named = {name: method_name(name) for name in self._places}
            return {name: m for name, m in named.items() if callable(getattr(driver, m, None))}

        def on_hang(cause: str, stacks: Stacks) -> InputError:
            return InputError(f"the program's {cause}. {driver.hung(stacks)}", self.at)

        begin = partial(self.watchdog.timed, "answer to new", on_hang, driver.begin, self.constants)
        try:
            self.watchdog.watch(begin)
        except DriverRaised as error:
            raise InputError(f"{error}. {error.stack}", self.at) from None
        return driver.methods_among([*self._places])

    def new_session(self) -> Session | Program:
        return self._driver if isinstance(self._driver, Program) else Session(self._driver)

    @property
    def actions(self) -> Collection[str]:
        return self._places.keys()

    @cached_property
    def driven(self) -> list[str]:
        """The actions that are called: those with a method, and inside no other with one."""
        return list(dict.fromkeys(self._outermost(self.setup.spec.behaviour.next, frozenset())))

    def _outermost(self, node: Node, outer: frozenset[Node]) -> Iterator[str]:
        if isinstance(node, Call) and node.definition.name in self.methods:
            yield node.definition.name
        elif node not in outer:
            for part in choices_in(node):
                yield from self._outermost(part, outer | {node})

    def survey(self) -> None:
        """Look a little way ahead, so that a missing method does not depend on luck to show."""
        if self._is_covered(self.setup.spec.behaviour.next, set()):
            return
        seen = set(self.initial_states)
        queue = deque(self.initial_states[:_STATES_TO_SURVEY])
        with suppress(EvalError):  # for a run to find, with the steps that lead to it
            while queue and len(seen) < _STATES_TO_SURVEY:
                fresh = [
                    step.state
                    for step in self.moves(queue.popleft()).steps
                    if step.state not in seen
                ]
                seen.update(fresh)
                queue.extend(fresh)

    def _is_covered(self, node: Node, seen: set[Node]) -> bool:
        name = node.definition.name if isinstance(node, Call) else None
        if name in self.methods or name in self._settings.internal or node in seen:
            return True
        if choices := choices_in(node):
            return all(self._is_covered(part, seen | {node}) for part in choices)
        assigned = {target.index for part in walk(node) if (target := assigned_variable(part))}
        return len(assigned) == len(self.setup.spec.variables) and not changed_variables([node])

    def call_for(self, step: Step) -> Action | None:
        """The call that takes the step: its outermost action with a method."""
        for name, args, _ in step.path:
            if name in self._settings.internal:
                return None
            if name in self.methods:
                return Action(name, () if name in self._settings.chosen else args)
        return None

    def _moves(self, state: State) -> Moves:
        moves = Moves(list(self.evaluator.steps(state)))
        for step in moves.steps:
            if call := self.call_for(step):
                moves.by_call.setdefault(call, []).append(step)
            elif any(name in self._settings.internal for name, _, _ in step.path):
                moves.internal.append(step)
            elif step.state != state:
                name = step.action.name
                lack = f"driver has no method {method_name(name)}()"
                if isinstance(self._driver, Program):
                    lack = "program lists no such action"
                raise InputError(
                    f"action {name} can happen, but the {lack}. "
                    "Add one, or list the action under `internal`.",
                    self._places.get(name, self.at),
                )
        return moves

    def _offers(self, state: State) -> list[Action]:
        """The guarded calls that `Next` ranges over here, enabled or not."""
        return list(self._offered(self.setup.spec.behaviour.next, state, {}, frozenset()))

    def _offered(
        self, node: Node, state: State, bindings: Bindings, outer: frozenset[Node]
    ) -> Iterator[Action]:
        evaluator = self.evaluator
        scopes = [bindings]
        if isinstance(node, Call):
            name = node.definition.name
            if name in self.methods or node in outer:
                if name in self.guarded:
                    written = () if name in self._settings.chosen else node.written
                    with suppress(EvalError):
                        yield Action(
                            name, tuple(evaluator.value(a, state, (), bindings) for a in written)
                        )
                return
        if isinstance(node, Call | Let):
            scopes = [evaluator.entered(node, state, (), bindings)]
        elif isinstance(node, Bind) and node.name == Quantifier.EXISTS:
            scopes = list(evaluator.instances(node, state, (), bindings))
        for part in choices_in(node):
            if self._has_a_guarded_action(part):
                for scope in scopes:
                    yield from self._offered(part, state, scope, outer | {node})
