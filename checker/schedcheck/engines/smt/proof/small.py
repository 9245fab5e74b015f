"""Learning clauses where that is easy: on the same spec with few nodes, and all its states known.

They are then said of all the real size's nodes. Like any guess, they are proved there or dropped.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from schedcheck.engines.smt.budget import Budget
from schedcheck.engines.smt.proof.exhaustion import exhausted
from schedcheck.engines.smt.proof.frames import Orbit
from schedcheck.engines.smt.proof.predicates import Template
from schedcheck.engines.smt.proof.prover import Prover
from schedcheck.engines.smt.proof.schemas import MOST_INSTANCES, Schema, covering
from schedcheck.engines.smt.proof.symmetry import renamed
from schedcheck.engines.smt.unrolling import NeedsDeeperRecursion
from schedcheck.model.checks import Check, Setup
from schedcheck.results import Progress
from schedcheck.tla.config import Assignment, Name, parse_config
from schedcheck.tla.errors import CheckerError, Unsupported
from schedcheck.tla.printing import in_reading_order, show
from schedcheck.tla.sets import cardinality, elements
from schedcheck.tla.values import ModelValue, State, Value, is_set
from schedcheck.tla.writing import Text, Writer

# The most members of a set, the most that a number is lowered to, and the least number that is.
# A small number is more often a delay or a limit, which the clauses must keep, than a size.
_SIZES = ((3, 3, 5), (2, 2, 5), (2, 2, 3))
_MOST_STATES, _EXPLORING_WORK = 4_000, 5_000_000
_MOST_MEMBERS, _CONSTANT_WORK = 10_000, 100_000
_STATES_TO_RENAME = 600
_SHORT = 2


def constants_of(setup: Setup) -> dict[str, Value]:
    """Those that are numbers, or sets of scalars."""
    found: dict[str, Value] = {}
    for symbol in setup.parsed.constants:
        with suppress(CheckerError), setup.evaluator.work_limit(_CONSTANT_WORK):
            if symbol.arity:
                continue
            value = setup.evaluator.value(setup.spec.elaborator.symbol(symbol))
            if type(value) is int:
                found[symbol.name] = value
            elif is_set(value) and cardinality(value) <= _MOST_MEMBERS:
                members = frozenset(elements(value))
                is_plain = all(type(item) in (int, str, ModelValue) for item in members)
                found |= {symbol.name: members} if is_plain else {}
    return found


def _smaller_setups(setup: Setup) -> Iterator[Setup]:
    constants, tried = constants_of(setup), [dict[str, Value]()]
    for members, number, least in _SIZES:
        lowered: dict[str, Value] = {}
        for name, value in constants.items():
            if type(value) is int and value >= least:
                lowered[name] = number
            elif type(value) is frozenset and len(value) > members:
                lowered[name] = frozenset(in_reading_order(value)[:members])
        if lowered not in tried:
            tried.append(lowered)
            own = [_with_value(item, lowered) for item in setup.config.assignments]
            yield replace(setup, config=replace(setup.config, assignments=own))


def _with_value(item: Assignment, values: dict[str, Value]) -> Assignment:
    name: Name = item.name
    if name.text not in values:
        return item
    config = parse_config(f"CONSTANT x = {show(values[name.text])}", name.at.file)
    return replace(config.assignments[0], name=name, module=item.module)


class SmallInstance:
    def __init__(self, check: Check, states: Sequence[State]) -> None:
        self._check, self._states = check, states
        self.schemas: list[Schema] = []

    @classmethod
    def of(cls, check: Check) -> "SmallInstance | None":
        for setup in _smaller_setups(check.setup):
            with suppress(CheckerError):
                setup.evaluator.check_assumptions()
                small = replace(check, setup=setup)
                found = exhausted(small, _MOST_STATES, _EXPLORING_WORK, _MOST_STATES)
                if found.is_finished:
                    return cls(small, found.samples)
        return None

    def learn(self, recursion_factor: int, budget: Budget, progress: Progress) -> None:
        """What is learnt is true of every state here, even if the proof fails."""
        prover = Prover(
            self._check,
            recursion_factor,
            lambda text: progress(f"a small instance: {text}"),
            budget,
        )
        is_proved = False
        with suppress(CheckerError, NeedsDeeperRecursion):
            prover.observe(self._states)
            is_proved = prover.attempt(1)
            for is_for_any_size in (True, False):
                if not is_proved:
                    prover.learn_from(self._states, is_for_any_size)
                    is_proved = prover.attempt(1)
        if prover.learner:
            # The long clauses of a failed proof mostly describe this size alone.
            clauses = [c for c in prover.clauses() if is_proved or len(c) <= _SHORT]
            self.schemas = covering(clauses, prover.learner.agrees_with_samples)

    def lifted(self, setup: Setup, templates: Sequence[Template]) -> Iterator[Orbit]:
        """A template of the real size stands for the one here that is written the same."""
        here, there = Writer(self._check.setup.spec), Writer(setup.spec)
        written = {_written(there, template): template for template in reversed(templates)}
        for schema in self.schemas:
            texts = {part.template: _written(here, part.template) for part in schema.parts}
            if all(text and text in written for text in texts.values()):
                large = schema.with_templates({own: written[text] for own, text in texts.items()})
                clauses = [*islice(large.instances(), MOST_INSTANCES + 1)]
                if 0 < len(clauses) <= MOST_INSTANCES:
                    yield tuple({frozenset(clause): clause for clause in clauses}.values())


def _written(writer: Writer, template: Template) -> str:
    blanks = {bound: Text(f"?{index}") for index, bound in enumerate(template.parameters)}
    with suppress(Unsupported):
        return writer.text(template.node, blanks).text
    return ""


def with_nodes_rotated(setup: Setup, states: Sequence[State]) -> list[State]:
    """What some nodes were seen to do, said of the others. It is only a guess at their shapes."""
    sets = [in_reading_order(v) for v in constants_of(setup).values() if type(v) is frozenset]
    sets = [members for members in sets if all(type(item) is ModelValue for item in members)]
    most = max(map(len, sets), default=1)
    some = states[:: 1 + len(states) * most // _STATES_TO_RENAME]
    rotations = (
        {item: own[(index + turn) % len(own)] for own in sets for index, item in enumerate(own)}
        for turn in range(1, most)
    )
    return [renamed(state, rotation) for rotation in rotations for state in some]
