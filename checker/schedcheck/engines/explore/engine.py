"""Answering a design's exhaustive checks with as few searches as can be."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedcheck.analyses.vacuity import Witnesses
from schedcheck.backends.native import resources
from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.explore.progress_thread import ProgressThread
from schedcheck.engines.fairness import with_fairness_judged
from schedcheck.engines.reductions import with_reductions_judged, without_the_view_in_vain
from schedcheck.engines.verdicts import Totals, nothing_found
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.cross_check import cross_check
from schedcheck.search.exhaustive import Answer, Question, Search
from schedcheck.search.fairness import excluded_by_fairness
from schedcheck.search.graph import Explored
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import (
    CheckerError,
    EvalError,
    LimitExceeded,
    OutOfWork,
    RecursionTooDeep,
    Unsupported,
)
from schedcheck.tla.operators import Quantifier
from schedcheck.tla.tree import Bind, walk

Answers = Iterator[tuple[int, Outcome | CheckerError]]


def run_together(checks: Sequence[Check], progress: Progress) -> Answers:
    """Yields each check's index and answer when it is settled. `Unsupported` leaves one to TLC."""
    timeout, deadline = checks[0].options.timeout, None
    if timeout is not None:
        deadline = time.monotonic() + timeout - min(LIMITS.running.seconds_to_answer, timeout / 4)
    groups: dict[bool, list[int]] = {}
    for index, check in enumerate(checks):
        drops_symmetry = bool(check.setup.config.one("SYMMETRY")) and not check.may_use_symmetry
        groups.setdefault(drops_symmetry, []).append(index)
    for drops_symmetry, indexes in groups.items():
        setup = checks[0].setup.without("SYMMETRY") if drops_symmetry else checks[0].setup
        own = [replace(checks[index], setup=setup) for index in indexes]
        answers = _each_answer(own, deadline, progress)
        for position, answer in _judged(own, indexes, answers, deadline, progress):
            if isinstance(answer, LimitExceeded) and _tlc_may_manage(answer, own[position]):
                answer = Unsupported(answer.cause, answer.at)
            yield indexes[position], answer


def _judged(
    checks: Sequence[Check],
    numbers: Sequence[int],
    answers: Answers,
    deadline: float | None,
    progress: Progress,
) -> Answers:
    """Puts off the answers from a reduced graph, whose memory a further search may need."""
    config = checks[0].setup.config
    if not config.one("SYMMETRY") and not config.one("VIEW"):
        yield from answers
        return
    gathered = []
    for index, answer in answers:
        gathered.append((index, answer))
        if isinstance(answer, Outcome) and answer.run:
            progress(Found(answer, numbers[index]))
    for index, answer in gathered:
        try:
            if isinstance(answer, Outcome):
                answer = with_reductions_judged(checks[index], answer, progress, deadline)
        except CheckerError as error:
            answer = error
        yield index, answer


def _tlc_may_manage(limit: LimitExceeded, check: Check) -> bool:
    """TLC builds fewer sets, and only the used parts of a recursive function's inner ones."""
    if not isinstance(limit, RecursionTooDeep):
        return True
    spec = check.setup.spec
    formulas = [*spec.assumptions, *(part for item in check.properties for part in item.safety)]
    formulas += [spec.behaviour.init, spec.behaviour.next] if spec.has_behaviour else []
    functions = [
        n for n in walk(*formulas) if isinstance(n, Bind) and n.name is Quantifier.FUNCTION
    ]
    return any(f.itself in inner.free for f in functions for inner in functions)


def _each_answer(checks: Sequence[Check], deadline: float | None, progress: Progress) -> Answers:
    """A failure of one check's formula is not the others'."""
    pending = set(range(len(checks)))
    try:
        for index, answer in _search(checks, deadline, progress):
            pending.remove(index)
            yield index, answer
    except CheckerError as error:
        for index in sorted(pending):
            if len(checks) == 1 or isinstance(error, Halted):
                yield index, error
            else:
                yield index, next(_each_answer([checks[index]], deadline, progress))[1]


def _search(checks: Sequence[Check], deadline: float | None, progress: Progress) -> Answers:
    setup, options = checks[0].setup, checks[0].options
    with Kernel(setup.spec, options.workers or resources.local_cores()) as kernel:
        _check_assumptions(kernel, setup.evaluator)
        if not setup.spec.has_behaviour:
            for index, check in enumerate(checks):
                outcome = nothing_found(check, Totals(0, 0, 0))
                yield index, replace(outcome, cross_checked="none")
            return
        if not setup.spec.variables:
            raise Unsupported("the spec has no variable", setup.spec.behaviour.next.at)
        questions = [Question(check.properties, check.goal.deadlock) for check in checks]
        # Only a pass can be vacuous.
        witnesses = next((Witnesses(c) for c in checks if c.goal.expects == "holds"), None)
        search = Search(kernel, setup.evaluator, questions, witnesses.formulas if witnesses else ())
        with ProgressThread(search, deadline, progress):
            answers = (
                search.answers(LIMITS.running.unviewed_states, LIMITS.search.value_bytes)
                if setup.unviewed
                else search.answers()
            )
            for index, answer in answers:
                try:
                    outcome = _outcome(checks[index], search, answer, witnesses)
                except Halted as halt:
                    outcome = _cut_short(checks[index], search, halt)
                except CheckerError as error:
                    yield index, error
                    continue
                yield index, outcome


def _check_assumptions(kernel: Kernel, evaluator: Evaluator) -> None:
    """The evaluator has the last word, except on one that holds and took the kernel long."""
    for assumption in kernel.spec.assumptions:
        try:
            is_settled = kernel.holds(assumption) and not {*kernel.costly_constants()}.isdisjoint(
                walk(assumption)
            )
        except (EvalError, Unsupported):
            is_settled = False  # The evaluator meets the same error, and can name its line.
        if not is_settled:
            evaluator.check_assumptions([assumption])


def _outcome(check: Check, search: Search, answer: Answer, witnesses: Witnesses | None) -> Outcome:
    if isinstance(answer, OutOfWork) and check.setup.unviewed:
        return without_the_view_in_vain(check, search.graph.counts.expanded)
    if isinstance(answer, CheckerError):
        raise answer
    if isinstance(answer, FailingRun):
        return Outcome("violated", run=answer)
    counts = search.graph.counts
    extent = cross_check(search, Question(check.properties, check.goal.deadlock))
    outcome = nothing_found(check, Totals(counts.distinct, counts.generated, counts.depth + 1))
    if any(item.liveness for item in check.properties):
        outcome = with_fairness_judged(check, outcome, excluded_by_fairness(search))
    whole = Explored(search.graph, True, search.was_ever_true)
    usage = witnesses.usage(whole) if witnesses and check.goal.expects == "holds" else None
    return replace(outcome, cross_checked=extent, usage=usage)


def _cut_short(check: Check, search: Search, halt: Halted) -> Outcome:
    counts = search.graph.counts
    reached = f"at {count(counts.distinct, 'state')} and depth {counts.depth}"
    if halt.why is Halt.OUT_OF_MEMORY:
        message = (
            f"Out of memory {reached}. {resources.MEMORY_LIMIT} sets how much a search may take."
        )
    else:
        message = f"Timed out after {check.options.timeout:g} s, {reached}."
    return Outcome("unknown", message, distinct_states=counts.distinct, ran_out=True)
