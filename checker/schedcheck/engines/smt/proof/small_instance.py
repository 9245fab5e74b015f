"""Learning clauses where that is easy: on the same spec with few nodes, whose states are all known.

The clauses are then generalised to the real size, as in I4 and in the method of invisible
invariants. Like any guess, they are proved there or dropped.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from schedcheck.backends.smt.budget import SolverBudget
from schedcheck.engines.smt.proof.exhaustion import exhausted
from schedcheck.engines.smt.proof.predicates import Orbit, Template
from schedcheck.engines.smt.proof.prover import Prover
from schedcheck.engines.smt.proof.sampling import Samples
from schedcheck.engines.smt.proof.schemas import ClauseSchema, covering
from schedcheck.engines.smt.unrolling import NeedsDeeperRecursion
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check, Setup
from schedcheck.plan.smaller import constants_of, smaller_setups
from schedcheck.records import replace
from schedcheck.results import Progress
from schedcheck.search.symmetry import renamed
from schedcheck.tla.errors import CheckerError, Unsupported
from schedcheck.tla.printing import in_reading_order
from schedcheck.tla.values import (
    ModelValue,
    State,
)
from schedcheck.tla.writing import Text, Writer


class SmallInstance:
    """The check with smaller constants, and every state that it reaches."""

    def __init__(self, check: Check, states: Sequence[State]) -> None:
        self._check, self._states = check, states
        self.schemas: list[ClauseSchema] = []

    @classmethod
    def of(cls, check: Check) -> "SmallInstance | None":
        for setup in smaller_setups(check.setup):
            small, most = replace(check, setup=setup), LIMITS.learning.small_states
            found = exhausted(small, most, LIMITS.learning.small_work, most)
            if found.is_finished:
                return cls(small, found.samples)
        return None

    def learn(self, recursion_factor: int, budget: SolverBudget, progress: Progress) -> None:
        """Tries to prove this instance. What it learns is true here even if the proof fails."""
        prover = Prover(
            self._check,
            recursion_factor,
            lambda text: progress(f"a small instance: {text}"),
            budget,
        )
        try:
            samples = Samples(self._check, self._states[:1])
            samples.gather(*LIMITS.learning.small_samples)
            prover.observe(self._states)
            prover.guess_bounds(samples.steps)
            is_proved = prover.attempt(1)
            for is_for_any_size in (True, False):
                if not is_proved:
                    prover.learn_from(self._states, is_for_any_size)
                    is_proved = prover.attempt(1)
        except (CheckerError, NeedsDeeperRecursion):
            is_proved = False
        if prover.learner:
            # The long clauses of a failed proof mostly describe this size alone.
            clauses = [
                c for c in prover.clauses() if is_proved or len(c) <= LIMITS.learning.short_clause
            ]
            self.schemas = covering(clauses, prover.learner.agrees_with_samples)

    def lifted(self, setup: Setup, templates: Sequence[Template]) -> Iterator[Orbit]:
        """Yields the clauses at the real size. Templates are matched by their text."""
        here, there = Writer(self._check.setup.spec), Writer(setup.spec)
        written = {_written(there, template): template for template in reversed(templates)}
        for schema in self.schemas:
            texts = {part.template: _written(here, part.template) for part in schema.parts}
            if all(text and text in written for text in texts.values()):
                large = schema.with_templates({own: written[text] for own, text in texts.items()})
                clauses = [*islice(large.instances(), LIMITS.learning.schema_instances + 1)]
                if 0 < len(clauses) <= LIMITS.learning.schema_instances:
                    yield tuple({frozenset(clause): clause for clause in clauses}.values())


def _written(writer: Writer, template: Template) -> str:
    blanks = {bound: Text(f"?{index}") for index, bound in enumerate(template.parameters)}
    try:
        return writer.text(template.node, blanks).text
    except Unsupported:
        return ""


def with_nodes_rotated(setup: Setup, states: Sequence[State]) -> list[State]:
    """Returns the states with their nodes renamed, to suggest what any node may hold."""
    sets = [in_reading_order(v) for v in constants_of(setup).values() if type(v) is frozenset]
    sets = [members for members in sets if all(type(item) is ModelValue for item in members)]
    most = max(map(len, sets), default=1)
    some = states[:: 1 + len(states) * most // LIMITS.learning.renamed_states]
    rotations = (
        {item: own[(index + turn) % len(own)] for own in sets for index, item in enumerate(own)}
        for turn in range(1, most)
    )
    return [renamed(state, rotation) for rotation in rotations for state in some]
