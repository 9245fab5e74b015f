"""Learning clauses where that is easy: on the same spec with few nodes, and all its states known.

They are then said of all the real size's nodes. Like any guess, they are proved there or dropped.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from schedcheck.backends.smt.budget import Budget
from schedcheck.backends.smt.encoding.lookups import SCALARS
from schedcheck.engines.smt.proof.exhaustion import exhausted
from schedcheck.engines.smt.proof.predicates import Orbit, Template
from schedcheck.engines.smt.proof.prover import Prover
from schedcheck.engines.smt.proof.sampling import Samples
from schedcheck.engines.smt.proof.schemas import MOST_INSTANCES, Schema, covering
from schedcheck.engines.smt.unrolling import NeedsDeeperRecursion
from schedcheck.explore.symmetry import renamed
from schedcheck.model.checks import Check, Setup
from schedcheck.results import Progress
from schedcheck.tla.errors import CheckerError, Unsupported
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.sets import cardinality, elements
from schedcheck.tla.values import (
    Fcn,
    ModelValue,
    State,
    Value,
    function,
    is_function,
    is_set,
    pairs,
)
from schedcheck.tla.writing import Text, Writer

# The most members of a set, the most that a number is lowered to, and the least number that is.
# A small number is more often a delay or a limit, which the clauses must keep, than a size.
_SIZES = ((3, 3, 5), (2, 2, 5), (2, 2, 3))
_MOST_STATES, _EXPLORING_WORK = 4_000, 5_000_000
_MOST_MEMBERS, _CONSTANT_WORK = 10_000, 100_000
_STATES_TO_RENAME = 600
_SHORT = 2
_SOME_STEPS = (_MOST_STATES, 1_000, 5_000_000)


def constants_of(setup: Setup) -> dict[str, Value]:
    """Those that are numbers, sets of scalars, or functions of scalars."""
    found: dict[str, Value] = {}
    for symbol in setup.parsed.constants:
        with suppress(CheckerError), setup.evaluator.work_limit(_CONSTANT_WORK):
            if symbol.arity:
                continue
            value = setup.evaluator.value(setup.spec.elaborator.symbol(symbol))
            if is_set(value) and cardinality(value) <= _MOST_MEMBERS:
                value = frozenset(elements(value))
            elif is_function(value):
                value = function(dict(pairs(value)))
            if type(value) is int or (
                _keys(value) and all(type(k) in SCALARS for k in _keys(value))
            ):
                found[symbol.name] = value
    return found


def _keys(value: Value) -> frozenset[Value]:
    """A set's members, or a function's domain."""
    if type(value) in (tuple, Fcn):
        return frozenset(dict(pairs(value)))
    return value if type(value) is frozenset else frozenset()


def _lowered(constants: dict[str, Value], members: int, most: int, least: int) -> dict[str, Value]:
    """Lower limits stay below upper ones, and a part of the nodes stays a part."""
    largest = max((value for value in constants.values() if type(value) is int), default=0)

    def number(value: Value) -> Value:
        is_large = type(value) is int and value >= least
        return (most if value == largest else max(most - 1, 2)) if is_large else value

    def smaller(value: Value) -> Value:
        own = _keys(value)
        whole = max((keys for keys in map(_keys, constants.values()) if own <= keys), key=len)
        if len(whole) <= members or not own:
            return number(value)
        kept = [key for key in in_reading_order(whole)[:members] if key in own]
        kept = kept[: members - (own < whole)] or [*in_reading_order(whole)[:1]]
        if type(value) is frozenset:
            return frozenset(kept)
        return function({key: number(item) for key, item in pairs(value) if key in kept})

    return {name: new for name, old in constants.items() if (new := smaller(old)) != old}


def _smaller_setups(setup: Setup) -> Iterator[Setup]:
    constants, tried = constants_of(setup), [dict[str, Value]()]
    for size in _SIZES:
        if (lowered := _lowered(constants, *size)) not in tried:
            tried.append(lowered)
            own = [
                replace(item, value=lowered[item.name.text], replacement=None)
                if item.name.text in lowered
                else item
                for item in setup.config.assignments
            ]
            yield replace(setup, config=replace(setup.config, assignments=own))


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
            samples = Samples(self._check, self._states[:1])
            samples.gather(*_SOME_STEPS)
            prover.observe(self._states)
            prover.guess_bounds(samples.steps)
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
