"""How one driver lines up with one spec: which actions it takes, and with what."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Self

from schedcheck.conformance.actions import DriverActions
from schedcheck.conformance.driver.background import Background
from schedcheck.conformance.driver.interleaving import Interleaver
from schedcheck.conformance.driver.moves import Moves
from schedcheck.conformance.driver.program import Program
from schedcheck.conformance.driver.session import (
    ClassSession,
    DriverRaised,
    is_async,
    load_class,
    method_name,
    to_python,
)
from schedcheck.conformance.driver.settling import FairInternalSteps
from schedcheck.conformance.driver.watchdog import Stacks, Watchdog
from schedcheck.conformance.guards import false_guard, similar_action
from schedcheck.conformance.lines import Lines
from schedcheck.conformance.monitoring.monitor import MonitoredSpec
from schedcheck.conformance.monitoring.observations import Matcher
from schedcheck.conformance.monitoring.properties import SafetyMonitor
from schedcheck.plan import imports
from schedcheck.plan.checks import Setup
from schedcheck.plan.constant_values import constant_names, constant_value
from schedcheck.plan.options import Options
from schedcheck.records import replace
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import named_actions


class Contract:
    """Binds a driver to a setup, and holds what all the runs of that driver share.

    It loads the driver, matches its methods with the spec's actions, and raises `InputError` if
    they do not fit.
    """

    def __init__(self, setup: Setup, options: Options, properties: Sequence[Property]) -> None:
        self.setup = setup
        self.evaluator = evaluator = setup.evaluator
        self.shown: set[str] = set()  # These are the variables that any run has reported.
        manifest = setup.model.manifest
        self._settings = settings = manifest.driver
        self._folders = [setup.model.folder.resolve()]
        if options.driver:
            self._folders.append(options.folder.resolve())
        self._driver, self.at = self._load(options)
        self.interleaves = settings.interleave and not self.is_a_program
        self.tally = Counter[str]()  # It counts the "overlaps" and the other "choices" of all runs.
        if self.interleaves and settings.time == "real" and is_async(self._driver):
            cause = 'a driver with async methods needs time = "virtual" for `interleave`'
            raise InputError(cause, manifest.place("driver", "interleave"))
        self._background = Background()
        self.watchdog = Watchdog(min(settings.timeout, (options.timeout or math.inf) / 2))
        self.constants = {n: to_python(constant_value(setup, n)) for n in constant_names(setup)}
        self._places = {
            call.definition.name: call.definition.at
            for call in named_actions(setup.spec.behaviour.next)
        }
        manifest.check_actions(self._places)
        self.methods = {n: m for n, m in self._methods().items() if n not in settings.internal}
        self.actions = DriverActions(setup.spec, self.methods, settings)
        self.moves = Moves(evaluator, self.actions, self._missing_method)
        self.initial_states = list(dict.fromkeys(evaluator.initial_states()))
        if not self.initial_states:
            raise InputError(
                "no initial state, so nothing was checked", setup.spec.behaviour.init.at
            )
        self.lines = Lines(setup)  # It reads the steps that a call reports.
        self.settles = settings.settles
        self.fair = None
        if settings.internal:
            start = self.initial_states[0]
            self.fair = FairInternalSteps(evaluator, self.actions, self.moves, start)
        self.monitored = MonitoredSpec(
            setup.spec.variables,
            self.actions,
            matches=Matcher(),
            false_guard=partial(false_guard, evaluator),
            similar=partial(similar_action, evaluator),
        )
        if self.fair:
            self.monitored = replace(self.monitored, due=self.fair.due)
        self._judge_by(properties)

    @property
    def is_a_program(self) -> bool:
        return isinstance(self._driver, Program)

    def _judge_by(self, properties: Sequence[Property]) -> None:
        self.properties = properties
        self.broken = SafetyMonitor(self.evaluator, properties).broken
        self.monitored = replace(self.monitored, properties=properties, broken=self.broken)

    def about(self, properties: Sequence[Property]) -> Self:
        """Returns a contract for other properties, which shares the driver and all known steps."""
        other = copy.copy(self)
        other._judge_by(properties)
        return other

    def _load(self, options: Options) -> tuple[type | Program, Location]:
        model, settings = self.setup.model, self._settings
        if options.driver:
            at = Location("--driver")
            return load_class(options.driver, self._folders, at), at
        if options.driver_command:
            at = Location("--driver-command")
            return Program(options.driver_command, options.folder, at), at
        at = model.manifest.place("driver", "command" if settings.command else "class")
        if settings.class_:
            return load_class(settings.class_, self._folders, at), at
        if settings.command:
            model.build.require(model.manifest, model.folder)
            return Program(settings.command, model.folder, at), at
        cause = f"{model.name} has no driver. Name one with --driver MODULE:CLASS."
        raise InputError(cause, self.setup.parsed.sources.locate(self.setup.parsed.sources.root))

    def use_its_modules(self) -> None:
        """Makes the model's folder the one from which the driver imports as it runs."""
        imports.switch_to(self._folders)

    def _methods(self) -> dict[str, str]:
        """Returns the name of the method for each action that the driver has one for."""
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

    def new_session(self, interleaver: Interleaver | None = None) -> ClassSession | Program:
        if isinstance(self._driver, Program):
            return self._driver
        is_virtual = self._settings.time == "virtual"
        return ClassSession(self._driver, self._background, is_virtual, interleaver)

    def _missing_method(self, action: str) -> InputError:
        lack = f"driver has no method {method_name(action)}()"
        if isinstance(self._driver, Program):
            lack = "program lists no such action"
        return InputError(
            f"action {action} can happen, but the {lack}. "
            "Add one, or list the action under `internal`.",
            self._places.get(action, self.at),
        )
