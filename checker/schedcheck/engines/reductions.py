"""What an answer is worth, where a SYMMETRY or a VIEW has merged states.

A pass stands if each reduction is shown sound (see `search.soundness`). If one is not, the spec
is searched again without it. That search has a budget, since the reduction is often all that
makes the graph finite or small, and if it does not finish the verdict is `bounded`. In each case
the count of states stays that of the reduced graph, as TLC gives it.
"""

from collections.abc import Callable

from schedcheck.backends.native import resources
from schedcheck.engines.fairness import with_fairness_judged, with_fairness_searched
from schedcheck.engines.verdicts import pass_verdict, passed
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.exhaustive import Question
from schedcheck.search.extra_search import Effort, Searched, extra_search
from schedcheck.search.reference import FailingRun
from schedcheck.search.soundness.reductions import Argument, Doubt, argument_for
from schedcheck.search.soundness.symmetry import with_checked_choices
from schedcheck.tla.errors import EvalError
from schedcheck.tla.spec import Property


def with_reductions_judged(
    check: Check, outcome: Outcome, progress: Progress, deadline: float | None = None
) -> Outcome:
    """Takes the answer of an exhaustive search, which used the reductions of the check's setup."""
    setup = check.setup
    is_reduced = setup.config.one("SYMMETRY") or setup.config.one("VIEW")
    if not is_reduced or not setup.spec.has_behaviour or outcome.ran_out:
        return outcome
    # A failure is real whatever was merged, but an unsound reduction may hide a shorter one.
    is_a_pass = outcome.verdict in ("holds", "bounded")
    argument = argument_for(setup.evaluator, check.properties)
    effort = Effort(None, check.options.workers or resources.local_cores(), deadline)
    doubts = argument.doubts
    if not doubts and argument.conditional_keywords:
        if is_a_pass or outcome.verdict == "error":
            progress("checking that the reduction is sound")
            doubts = _unmet_conditions(check, argument, effort)
        else:
            doubts = argument.conditional_doubts
    if not doubts:
        return outcome
    dropped = sorted({doubt.keyword for doubt in doubts} | argument.conditional_keywords)
    for keyword in dropped:
        setup = setup.without(keyword)
    if not (is_a_pass and any(doubt.is_of_a_property for doubt in doubts)):
        effort = effort._replace(most_work=LIMITS.running.unreduced_work)
    elif "VIEW" in dropped:
        states = outcome.distinct_states or 0
        work = LIMITS.running.unviewed_work + LIMITS.running.unviewed_work_for_a_state * states
        effort = effort._replace(most_work=work)
    progress(f"searching without the {' and the '.join(dropped)}")
    plain = replace(check, setup=setup)
    found = extra_search(setup.evaluator, Question(plain.properties, check.goal.deadlock), effort)
    return _after_searching(check, outcome, doubts[0], " and the ".join(dropped), found)


def _unmet_conditions(check: Check, argument: Argument, effort: Effort) -> list[Doubt]:
    """Searches the reduced graph again, for a state in which the argument does not hold."""
    choices = argument.choices
    setup = replace(check.setup, rewrite=with_checked_choices(choices)) if choices else check.setup
    # A property is evaluated only for the sake of the choices in it.
    own = replace(check, setup=setup).properties if choices else []
    conditions = [
        Property(str(number), test.at, always=(test,))
        for number, (test, _) in enumerate(argument.conditions)
    ]
    question = Question([*conditions, *(replace(item, liveness=()) for item in own)], False)
    found = extra_search(setup.evaluator, question, effort)
    if found.is_finished:
        return []
    doubts = argument.conditional_doubts
    if isinstance(found.failure, FailingRun) and found.failure.name.isdigit():
        return [argument.conditions[int(found.failure.name)][1]]
    if isinstance(found.failure, EvalError):
        failed = found.failure.at
        return sorted(doubts, key=lambda doubt: doubt.obstacle.at != failed)
    return doubts


def _after_searching(
    check: Check, outcome: Outcome, doubt: Doubt, dropped: str, found: Searched
) -> Outcome:
    is_a_pass, failure = outcome.verdict in ("holds", "bounded"), found.failure
    reason = f"The {doubt.keyword} is not shown to be sound: {doubt.obstacle}."
    if isinstance(failure, FailingRun):
        if outcome.verdict == "violated" and not _is_better(failure, outcome):
            return outcome
        message = f"It was found without the {dropped}: {doubt.obstacle}."
        return Outcome("violated", message, run=failure)
    if failure and is_a_pass:
        raise failure
    states = count(found.states, "state")
    # A POSTCONDITION speaks of the reduced search, so it is only checked if that has passed.
    may_pass = is_a_pass or not (outcome.trace or check.setup.config.all("POSTCONDITION"))
    if found.is_finished and found.states and may_pass:
        # A loop, or the lack of a fair run, may have come from the reduction alone.
        said = f"{passed(check, count(outcome.distinct_states or found.states, 'state'))} {reason}"
        whole = replace(
            outcome,
            verdict=outcome.verdict if is_a_pass else pass_verdict(check, is_complete=True),
            message=f"{said} So all {states} without the {dropped} were searched too.",
            distinct_states=outcome.distinct_states or found.states,
            run=None,
            at=None,
            warnings=tuple(item for item in outcome.warnings if item.rule != "NotChecked"),
            usage=None if found.states != outcome.distinct_states else outcome.usage,
        )
        return with_fairness_judged(check, whole, found.exclusion)
    if outcome.verdict == "error" and outcome.distinct_states:
        return replace(outcome, verdict="unknown", message=f"{outcome.message} {reason}")
    if not is_a_pass:
        return outcome
    beyond = f"Without the {dropped}, nothing was found in the first {states}, which are not all."
    message = f"{outcome.message} {reason} {beyond if found.states else ''}".strip()
    return replace(outcome, verdict="bounded", message=message, ran_out=found.ran_out)


def _is_better(failure: FailingRun, outcome: Outcome) -> bool:
    """A loop in a reduced graph may not be a run at all, until the evaluator has confirmed it."""
    if outcome.run:
        return outcome.run.loop is not None or len(failure.states) < len(outcome.run.states)
    return outcome.trace is None or len(failure.states) < len(outcome.trace.steps)


def without_the_view_in_vain(check: Check, states: int) -> Outcome:
    """The answer where `--invariant` had the VIEW dropped, and the search met its limit."""
    message = (
        f"The VIEW hides {', '.join(check.setup.unviewed)}, which --invariant reads. Without the "
        f"VIEW, nothing was found in {count(states, 'state')}, and there may be no end of them. "
        "To go on, give a .cfg file with no VIEW."
    )
    return Outcome("unknown", message)


def judged_search(check: Check, progress: Progress, search: Callable[[], Outcome]) -> Outcome:
    """Runs an exhaustive search that has no budget and leaves no graph, as TLC's, and judges it."""
    if check.setup.unviewed:
        question = Question(check.properties, check.goal.deadlock)
        found = extra_search(check.setup.evaluator, question, Effort(LIMITS.running.unviewed_work))
        if not found.is_finished and not found.failure:
            return without_the_view_in_vain(check, found.states)
    outcome = search()
    if outcome.trace:
        progress(Found(outcome))
    return with_reductions_judged(check, with_fairness_searched(check, outcome), progress)
