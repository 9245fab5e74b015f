"""Proof by going through every state, where the explorer can."""

from collections.abc import Sequence
from typing import NamedTuple

from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.search.cross_check import Disagreement, cross_check
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import FailingRun
from schedcheck.search.soundness.symmetry import symmetry_findings
from schedcheck.search.symmetry import generators_of
from schedcheck.tla.errors import CheckerError, EvalError, LimitExceeded
from schedcheck.tla.tree import RANDOM, RUN, Node
from schedcheck.tla.values import State

_FIRST_SIZE = 1_000  # The graph grows in stages from this size, and is measured after each.


class Exhausted(NamedTuple):
    """What the explorer found. If it neither finished nor found a failure, it reached a limit."""

    distinct: int = 0
    is_finished: bool = False
    failure: FailingRun | EvalError | None = None
    samples: Sequence[State] = ()  # all the states, if they are few
    expanded_share: float = 0  # of the states that it had found. It grows as the end comes near.


def exhausted(check: Check, most_states: int, most_work: int, most_samples: int = 0) -> Exhausted:
    """Explores on one thread, whose work is the same on every machine. Only safety is checked."""
    setup = check.setup
    question = Question([replace(p, liveness=()) for p in check.properties], check.goal.deadlock)
    try:
        if any(formula.reads & (RANDOM | RUN) for formula in _formulas(check)):
            return Exhausted()
        with Kernel(setup.spec) as kernel:
            kernel.allow_work(most_work)
            search = Search(kernel, setup.evaluator, [question])
            halt = _grow(
                search,
                most_states,
                min(LIMITS.proof.explorer_bytes_per_work * most_work, LIMITS.proof.explorer_bytes),
            )
            ((_, answer),) = search.answers(max(search.graph.counts.expanded, 1))
            counts = search.graph.counts
            if isinstance(answer, FailingRun | EvalError) and not isinstance(answer, LimitExceeded):
                return Exhausted(counts.distinct, failure=answer)
            if halt is Halt.OUT_OF_MEMORY:
                return Exhausted()
            if halt is not None or answer or not counts.distinct:
                share = max(counts.expanded - 1, 0) / (counts.distinct or 1)
                return Exhausted(counts.distinct, expanded_share=share)
            kernel.allow_work()
            cross_check(search, question)
            numbers = range(0, counts.distinct, 1 + counts.distinct // (most_samples + 1))
            samples = [*map(search.graph.state, numbers)] if most_samples else []
            return Exhausted(counts.distinct, True, samples=samples)
    except Disagreement:
        raise
    except CheckerError:
        return Exhausted()


def _grow(search: Search, most_states: int, most_bytes: int) -> Halt | None:
    """Until more states than that are known. Gives the reason if it was cut short.

    A queue that grows for ever takes memory as the square of its states, and little work.
    """
    size = _FIRST_SIZE
    while size < 2 * most_states and search.graph.counts.distinct <= most_states:
        try:
            search.graph.grow(size)
        except Halted as halt:
            return halt.why
        if search.kernel.value_bytes > most_bytes:
            return Halt.OUT_OF_MEMORY
        size = 3 * size // 2
    return None


def _formulas(check: Check) -> list[Node]:
    spec = check.setup.spec
    safety = (formula for item in check.properties for formula in item.safety)
    constraints = (*spec.constraints, *spec.action_constraints)
    return [spec.behaviour.init, spec.behaviour.next, *constraints, *safety]


def without_reductions(check: Check, keeps_shown_symmetry: bool = False) -> Check:
    """A proof is of the spec itself, and takes nobody's word for a SYMMETRY or a VIEW."""
    setup = check.setup.without("VIEW") if check.setup.config.one("VIEW") else check.setup
    if setup.config.one("SYMMETRY") and not (keeps_shown_symmetry and _is_small_and_sound(check)):
        setup = setup.without("SYMMETRY")
    return replace(check, setup=setup)


def _is_small_and_sound(check: Check) -> bool:
    """Whether the SYMMETRY moves few values, and is shown to be sound without a search."""
    evaluator = check.setup.evaluator
    try:
        with evaluator.work_limit(LIMITS.proof.constant_work):
            generators = generators_of(evaluator)
        if len({name for item in generators for name in item}) > LIMITS.proof.permuted_values:
            return False
        findings = symmetry_findings(evaluator, generators, _formulas(check))
    except CheckerError:
        return False
    return findings.first_obstacle is None
