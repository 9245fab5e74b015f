"""What the model's other designs do on a counterexample's actions."""

from collections.abc import Container, Iterator, Sequence

from schedcheck.backends.python.step import Step
from schedcheck.explain.changes import changes
from schedcheck.explain.effects import apart_from, effect, with_effect
from schedcheck.explain.rerun import Rerun, RerunResult
from schedcheck.explain.story import Contrast
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check, Claim, Setup
from schedcheck.search.reference import DEADLOCK, names_broken_by
from schedcheck.tla.config import Name
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import NEXT, TEMPORAL, variables_of
from schedcheck.tla.values import State
from schedcheck.trace.lasso import Lasso
from schedcheck.trace.trace import Trace


def contrast(
    check: Check, other: Setup, trace: Trace, steps: Sequence[Step], may_list: bool
) -> Contrast:
    """Runs the trace's actions on the other design, and tests every property on each such run."""
    name, own = other.design or "", [step.state for step in steps]
    asked = [claim for claim in check.goal.claims if claim.label == trace.property]
    try:
        claims: dict[str, Claim] = {}
        for claim in (*asked, *other.claims, *check.claimed):
            claims.setdefault(claim.label, claim)
        claims |= {claim.label: claim for claim in _known_faults(other, claims)}
        evaluator, properties = other.evaluator, [*map(other.property, claims.values())]
        with evaluator.work_limit(LIMITS.explaining.contrast_work):
            start = own[0] if evaluator.is_initial(own[0]) else next(evaluator.initial_states())
            rerun = Rerun(evaluator, (), other.config.check_deadlock, may_list)
            attempt = rerun.attempt(start, [step.action for step in steps[1:]])
            broken = _broken(other, properties, attempt, trace.loop)
    except (CheckerError, StopIteration):
        return Contrast(name, None)
    is_reached = check.goal.expects == "reached" and trace.property in broken
    failing = tuple(each for each in broken if not (is_reached and each == trace.property))
    formulas = [part for item in properties[: len(asked)] for part in item.safety + item.liveness]
    watched = {index for formula in formulas for index in variables_of(formula)}
    run = max(attempt.runs, key=lambda run: sum(a == b for a, b in zip(run, own, strict=False)))
    skipped = tuple(position + 1 for position in attempt.skipped)
    # A difference in a variable of the property says most.
    for among in (watched, range(len(start))):
        for number in range(1, min(skipped, default=len(own))):
            if theirs := _apart(own[number - 1 : number + 1], run[number - 1 : number + 1], among):
                found = changes(other.spec.variables, own[number], theirs)
                return Contrast(name, failing, is_reached, number, found, skipped)
    return Contrast(name, failing, is_reached, skipped=skipped)


def _known_faults(other: Setup, known: Container[str]) -> Iterator[Claim]:
    """Yields the properties that the manifest lists for the design, and a `.cfg` file may lack."""
    manifest = other.model.manifest
    design = manifest.designs[other.design or ""]
    at_size = design.sizes.get(other.size or "")
    for text in sorted({*design.violates, *(at_size.violates if at_size else ())} - {DEADLOCK}):
        if text in known:
            continue
        name = Name(text, manifest.place("designs", other.design or "", "violates"))
        is_temporal = other.spec.formula(name).reads & (TEMPORAL | NEXT)
        yield Claim(text, "PROPERTY" if is_temporal else "INVARIANT", name)


def _broken(
    other: Setup, properties: Sequence[Property], attempt: RerunResult, loop: int | None
) -> list[str]:
    evaluator, names = other.evaluator, set[str]()
    for before, after in attempt.edges:
        unbroken = [item for item in properties if item.name not in names]
        names |= names_broken_by(evaluator, unbroken, before, after)
    for run in attempt.runs if loop is not None else ():
        if loop is not None and run[-1] == run[loop]:
            lasso = Lasso(evaluator, run[: max(len(run) - 1, loop + 1)], loop)
            failing = {p.name for p in properties if not all(map(lasso.satisfies, p.liveness))}
            if failing and all(map(lasso.satisfies, other.spec.behaviour.fairness)):
                names |= failing
    stuck = [DEADLOCK] if attempt.fails else []
    return [*(item.name for item in properties if item.name in names), *stuck]


def _apart(own: Sequence[State], other: Sequence[State], among: Container[int]) -> State | None:
    """Returns the state after a step, with the other design's values where its step differs.

    Designs may differ from the start, so only the places that one of the steps changes count.
    """
    apart = effect(own[1], other[1])
    if not any(place[0] in among for place in apart):
        return None
    made = {**effect(own[0], own[1]), **effect(other[0], other[1])}
    differing = {
        p: apart[p] for p in apart.keys() - apart_from(apart, made).keys() if p[0] in among
    }
    return with_effect(own[1], differing) if differing else None
