"""Answering a design's exhaustive checks with as few searches as can be."""

import time
from collections.abc import Iterator, Sequence

from schedcheck.analyses.vacuity import Witnesses
from schedcheck.backends.native import resources
from schedcheck.backends.native.library import Halt
from schedcheck.backends.native.system import Halted, Kernel
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.engines.explore.progress_thread import ProgressThread
from schedcheck.engines.explore.symmetry import how_reduced, may_find_symmetry, reductions
from schedcheck.engines.fairness import with_fairness_judged
from schedcheck.engines.reductions import with_reductions_judged, without_the_view_in_vain
from schedcheck.engines.verdicts import Totals, nothing_found
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import CrossCheck, Found, Outcome, Progress, count
from schedcheck.search.cross_check import compare_levels, cross_check
from schedcheck.search.effects import Effects, effects_of, formulas_of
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
from schedcheck.tla.tree import RANDOM, RUN, Bind, walk
from schedcheck.trace.confirm import confirm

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
    setup = checks[0].setup
    properties = [item for check in checks for item in check.properties]
    effects = effects_of(setup.spec, properties) if setup.spec.has_behaviour else Effects()
    if effects.needs_order and checks[1:]:  # One check's registers and draws are not another's.
        for index, check in enumerate(checks):
            yield index, next(_each_answer([check], deadline, progress))[1]
        return
    if effects.draws_anew and any(item.liveness for item in properties):
        raise Unsupported("fairness cannot be judged on random steps", setup.spec.behaviour.next.at)
    setup.evaluator.run.restart()
    threads, is_in_order = _threads(checks[0]), effects.needs_order
    with Kernel(setup.spec, threads, effects=setup.evaluator, is_in_order=is_in_order) as kernel:
        _check_assumptions(kernel, setup.evaluator)
        if not setup.spec.has_behaviour:
            for index, check in enumerate(checks):
                outcome = nothing_found(check, Totals(0, 0, 0))
                yield index, replace(outcome, cross_checked="none")
            return
        if not setup.spec.variables:
            raise Unsupported("the spec has no variable", setup.spec.behaviour.next.at)
        yield from _SharedSearch(checks, effects, deadline, progress).answers(kernel)


def _threads(check: Check) -> int:
    return check.options.workers or resources.local_cores()


class _SharedSearch:
    """This answers the checks by a plain search or, once that proves long, up to a symmetry."""

    def __init__(
        self, checks: Sequence[Check], effects: Effects, deadline: float | None, progress: Progress
    ) -> None:
        self._checks, self._setup, self._effects = checks, checks[0].setup, effects
        self._deadline, self._progress = deadline, progress
        self._questions = [Question(check.properties, check.goal.deadlock) for check in checks]
        # Only a pass can be vacuous.
        passing = (check for check in checks if check.goal.expects == "holds")
        self._witnesses = next((Witnesses(c, effects.needs_order) for c in passing), None)
        self._covers = self._witnesses.formulas if self._witnesses else []
        self._remark = ""  # This names the line that keeps a set from being symmetric.

    def answers(self, kernel: Kernel) -> Answers:
        setup, answered = self._setup, set[int]()
        search = Search(kernel, setup.evaluator, self._questions, self._covers)
        with ProgressThread(search, self._deadline, self._progress):
            may_reduce = may_find_symmetry(setup)
            unsettled = search.open_after(LIMITS.search.steps_before_symmetry) if may_reduce else []
        for index, answer in self._up_to_symmetry(search, unsettled) if unsettled else ():
            answered.add(index)
            yield index, answer
        with ProgressThread(search, self._deadline, self._progress):
            answers = (
                search.answers(LIMITS.running.unviewed_states, LIMITS.search.value_bytes)
                if setup.unviewed
                else search.answers(skipped=answered)
            )
            for index, found in answers:
                yield index, self._judged(index, search, found)

    def _up_to_symmetry(self, plain: Search, indexes: list[int]) -> Answers:
        """Yields the answers that are the same as the plain search's."""
        setup = self._setup
        properties = [item for index in indexes for item in self._questions[index].properties]
        formulas = formulas_of(setup.spec, properties)
        for found, remark in reductions(setup, formulas, self._covers):
            self._remark, unordered = remark, []
            if not found:
                return
            with Kernel(setup.spec, _threads(self._checks[0]), unordered=found.loops) as kernel:
                questions = [self._questions[index] for index in indexes]
                search = Search(kernel, setup.evaluator, questions, self._covers, found=found.group)
                with ProgressThread(search, self._deadline, self._progress):
                    for position, answer in search.answers() if _is_worth_going_on(search) else ():
                        if answer is None:
                            compare_levels(plain, search)
                        if isinstance(answer, Unsupported):  # A loop may depend on its order.
                            unordered.append(indexes[position])
                        elif outcome := self._judged_if_exact(indexes[position], search, answer):
                            yield indexes[position], outcome
            if not (indexes := unordered):
                return

    def _judged_if_exact(
        self, index: int, search: Search, answer: Answer
    ) -> Outcome | CheckerError | None:
        """A loop of orbits is no run, and a warning about the fairness must count real states."""
        if isinstance(answer, FailingRun) and answer.loop is not None:
            return None
        has_liveness = any(item.liveness for item in self._questions[index].properties)
        try:
            if answer is None and has_liveness and excluded_by_fairness(search):
                return None
        except Halted as halt:
            answer = halt
        return self._judged(index, search, answer)

    def _judged(self, index: int, search: Search, answer: Answer) -> Outcome | CheckerError:
        check = self._checks[index]
        try:
            outcome = self._outcome(check, search, answer)
        except Halted as halt:
            outcome = _cut_short(check, search, halt)
        except CheckerError as error:
            return error
        if outcome.distinct_states is None:
            return outcome
        reduced = how_reduced(search.found, search.graph.counts.distinct) if search.found else ""
        sentences = filter(None, (outcome.message, reduced, self._remark))
        return replace(outcome, message=" ".join(sentences))

    def _outcome(self, check: Check, search: Search, answer: Answer) -> Outcome:
        if isinstance(answer, OutOfWork) and check.setup.unviewed:
            return without_the_view_in_vain(check, search.graph.counts.expanded)
        if isinstance(answer, CheckerError):
            raise answer
        if isinstance(answer, FailingRun):
            return _violation(check, answer, self._effects)
        counts, states, effects = search.graph.counts, search.graph.represented, self._effects
        extent: CrossCheck = "none"
        if effects.is_repeatable:
            registers = search.evaluator.run.registers
            final = dict(registers)  # A POSTCONDITION must not see what the cross-check tallies.
            extent = cross_check(search, Question(check.properties, check.goal.deadlock))
            registers.update(final)
        totals = Totals(states, counts.generated, counts.depth + 1)
        outcome = nothing_found(check, totals, _part_searched(effects))
        if any(item.liveness for item in check.properties) and not search.found:
            outcome = with_fairness_judged(check, outcome, excluded_by_fairness(search))
        usage = None
        if self._witnesses and check.goal.expects == "holds":
            seen = Explored(search.graph, not _part_searched(effects), search.was_ever_true)
            usage = replace(self._witnesses.usage(seen), states=states)
        return replace(outcome, cross_checked=extent, usage=usage)


def _is_worth_going_on(search: Search) -> bool:
    """Starts a search up to a symmetry, and returns whether enough of its states have renamings."""
    if not search.open_after(LIMITS.search.steps_before_symmetry):
        return True
    graph = search.graph
    return graph.represented >= LIMITS.search.least_useful_orbit * graph.counts.distinct


def _part_searched(effects: Effects) -> str:
    if effects.is_random:
        return "the {} that its random values led to"
    return "the {} that TLCGet led to in this order" if effects.registers_steer else ""


def _violation(check: Check, run: FailingRun, effects: Effects) -> Outcome:
    """A run that depends on a draw or a register may be real, and yet not happen again."""
    if not effects.is_repeatable:
        evaluator, deadlock = check.setup.evaluator, check.goal.deadlock
        try:
            trace = confirm(evaluator, run.states, check.properties, deadlock, run.loop)
        except CheckerError as error:
            cause = "random values" if effects.draws_anew else "TLC's registers"
            doubt = f"The explorer finds {run.name} violated, which depends on {cause}"
            return Outcome("unknown", f"{doubt}, and the evaluator cannot confirm it: {error}.")
        return Outcome("violated", trace=trace)
    return Outcome("violated", run=run)


def _check_assumptions(kernel: Kernel, evaluator: Evaluator) -> None:
    """The evaluator has the last word, except on one that holds and took the kernel long."""
    for assumption in kernel.spec.assumptions:
        try:
            is_settled = (
                not assumption.reads & (RUN | RANDOM)  # Its effects must happen once.
                and kernel.holds(assumption)
                and not kernel.costly_constants().keys().isdisjoint(walk(assumption))
            )
        except (EvalError, Unsupported):
            is_settled = False  # The evaluator meets the same error, and can name its line.
        if not is_settled:
            evaluator.check_assumptions([assumption])


def _cut_short(check: Check, search: Search, halt: Halted) -> Outcome:
    states = search.graph.represented
    reached = f"at {count(states, 'state')} and depth {search.graph.counts.depth}"
    if halt.why is Halt.OUT_OF_MEMORY:
        message = (
            f"Out of memory {reached}. {resources.MEMORY_LIMIT} sets how much a search may take."
        )
    else:
        message = f"Timed out after {check.options.timeout:g} s, {reached}."
    return Outcome("unknown", message, distinct_states=states, ran_out=True)
