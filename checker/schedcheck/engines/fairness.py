"""What a liveness pass is worth, where the spec's fairness rules some runs out."""

from schedcheck.backends.native import resources
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Notice, Outcome, count
from schedcheck.search.exhaustive import Question
from schedcheck.search.extra_search import Effort, extra_search
from schedcheck.search.fairness import Exclusion
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import Const
from schedcheck.tla.values import TRUE

_HINT = "An action may be fair and yet missing from Next."


def with_fairness_judged(check: Check, outcome: Outcome, exclusion: Exclusion | None) -> Outcome:
    """Takes the pass of an exhaustive search, for a check with a liveness property."""
    if exclusion is None:
        return outcome
    names = ", ".join(item.name for item in check.properties if item.liveness)
    at = exclusion.at
    if check.setup.spec.constraint_names:
        # A constraint cuts fair runs short, which is no fault of the spec.
        if not exclusion.is_total:
            return outcome
        text = f"no fair run stays within the CONSTRAINT, so no loop was checked for {names}."
    elif exclusion.is_total:
        cause = f"no run satisfies the fairness, so {names} would hold of nothing. {_HINT}"
        return Outcome("error", f"{at}: {cause}", at=at, distinct_states=outcome.distinct_states)
    else:
        nearest = f"{count(exclusion.depth, 'step')} from the start"
        text = (
            f"the fairness rules out every run through {count(exclusion.states, 'state')}, so "
            f"{names} says nothing of those runs. The nearest is "
            f"{nearest if exclusion.depth else 'an initial state'}. {_HINT}"
        )
    message = f"{outcome.message} {text[0].upper()}{text[1:].removesuffix(f' {_HINT}')}"
    warnings = (*outcome.warnings, Notice(at, "NotChecked", text))
    return replace(outcome, message=message, warnings=warnings)


def with_fairness_searched(check: Check, outcome: Outcome, most_work: int | None = None) -> Outcome:
    """Judges the fairness by a search of its own, for an engine that leaves no graph."""
    spec = check.setup.spec
    has_liveness = any(item.liveness for item in check.properties)
    is_a_pass = outcome.verdict in ("holds", "bounded")
    if not (is_a_pass and has_liveness and spec.has_behaviour and spec.behaviour.fairness):
        return outcome
    at = spec.behaviour.fairness[0].at
    question = Question([Property("", at, liveness=(Const(at, TRUE),))], False)
    setup = check.setup if check.may_use_symmetry else check.setup.without("SYMMETRY")
    effort = Effort(most_work, threads=check.options.workers or resources.local_cores())
    found = extra_search(setup.evaluator, question, effort)
    if found.is_finished:
        return with_fairness_judged(check, outcome, found.exclusion)
    message = f"{outcome.message} It is not shown that any run satisfies the fairness at {at}."
    return replace(outcome, verdict="bounded", message=message, ran_out=found.ran_out)
