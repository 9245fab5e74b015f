"""`prove --for-all`: a proof, or else a bug at some size, or else what was missing."""

from collections.abc import Iterator, Sequence
from itertools import islice

from schedcheck.backends.python.step import Step
from schedcheck.engines.smt.every_size.family import (
    OpenConstant,
    SizedCheck,
    SpecFamily,
    large_constants,
)
from schedcheck.engines.smt.every_size.learning.prover import Stuck
from schedcheck.engines.smt.every_size.proof import ProofAttempt, Proved
from schedcheck.engines.smt.every_size.samples import Sampled, growing, lopsided, sampled
from schedcheck.engines.smt.every_size.translation.open_functions import range_of
from schedcheck.engines.smt.proof.scope import scope_note
from schedcheck.engines.verdicts import pass_verdict
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.plan.smaller import constants_of
from schedcheck.records import replace
from schedcheck.results import FailedInduction, Outcome, Progress, count
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import raise_no_start, random_runs
from schedcheck.tla.errors import CheckerError, EvalError, LimitExceeded, OutOfWork, Unsupported
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.printing import brief, clipped, show
from schedcheck.tla.tree import Node
from schedcheck.tla.values import State, Value, is_function, pairs
from schedcheck.tla.writing import Writer
from schedcheck.trace.confirm import confirm


@room_to_recurse()
def for_all(check: Check, names: Sequence[str], progress: Progress) -> Outcome:
    family = SpecFamily(check, names)
    attempt = ProofAttempt(family, progress, LIMITS.every_size.work)
    try:
        result = attempt.run()
    except Unsupported as refusal:
        where = f"{refusal.at}: " if refusal.at else ""
        message = f"{where}--for-all cannot take this spec, because {refusal.cause}."
        failed = Outcome("unsupported", message, at=refusal.at)
    except OutOfWork as limit:
        failed = Outcome("unknown", f"No proof for every size was found, since {limit.cause}.")
    else:
        if isinstance(result, Proved):
            _require_a_start(check)
            return proved(family, result)
        if isinstance(result, Sampled):
            return _failure(result)
        failed = _missing(family, result)
    found, largest = _smallest_failure(family, attempt.named, progress)
    if found:
        return _failure(found)
    searched = f" A short search of sizes up to {largest} found no violation." if largest else ""
    first, newline, rest = failed.message.partition("\n")
    return replace(failed, message=f"{first}{searched}{newline}{rest}")


@room_to_recurse()
def as_a_turn(check: Check, progress: Progress) -> Outcome | None:
    """Tries briefly to prove a large cluster by proving every size.

    This is one of the methods that plain `prove` tries in turn. It returns None unless it has a
    proof, and leaves it to the other methods to report a failure.
    """
    try:
        if not (names := large_constants(check)) or _has_a_large_table(check):
            return None
        family = SpecFamily(check, names)
        attempt = ProofAttempt(family, progress, LIMITS.every_size.work_as_a_turn)
        if len(attempt.named) > LIMITS.every_size.smallest_size:
            return None  # The spec names so many nodes that no size is small.
        if not isinstance(result := attempt.run(), Proved):
            return None
        _require_a_start(check)
    except CheckerError:
        return None  # The methods for the given size come next, and report what they meet.
    return proved(family, result)


def _has_a_large_table(check: Check) -> bool:
    """A function among the constants, such as each node's slots, keeps every size large."""
    tables = filter(is_function, constants_of(check.setup).values())
    return any(len(dict(pairs(table))) >= LIMITS.every_size.least_opened for table in tables)


def _require_a_start(check: Check) -> None:
    """Raises if the given size has no initial state, since any claim about it would be vacuous."""
    evaluator = check.setup.evaluator
    is_drawn = random_runs(evaluator, Question((), False)).sample(0).steps
    if not is_drawn and next(iter(evaluator.initial_states()), None) is None:
        raise_no_start(evaluator)


def _smallest_failure(
    family: SpecFamily, keeping: Sequence[Value], progress: Progress
) -> tuple[Sampled | None, SizedCheck | None]:
    """Returns a failure at the smallest size that shows one, and the largest size tried.

    After the first few sizes it skips more and more of them. If one then fails, it goes back to
    those that it has just skipped. Every size has the members in `keeping`.
    """
    limits, due = LIMITS.every_size, 0
    given: SizedCheck | None = None
    passed: SizedCheck | None = None
    skipped: list[SizedCheck] = []

    def tried(size: SizedCheck) -> Sampled:
        progress(f"searching for a bug with {size}")
        return sampled(size, limits.searched_states, limits.searched_samples)

    try:
        for number, size in enumerate(growing(family, keeping)):
            if number < due:
                skipped.append(size)
                continue
            for own in (*(lopsided(family, keeping, given, number) if given else ()), size):
                if (found := tried(own)).failure:
                    earlier = map(tried, skipped if own is size else ())
                    return next((each for each in earlier if each.failure), found), size
            given, passed, skipped = given or size, size, []
            due = number + 1 if number < limits.consecutive_sizes else number * 3 // 2
    except (LimitExceeded, Unsupported):
        return None, passed  # The spec lists a set that is too large at this size.
    return None, passed


def _failure(found: Sampled) -> Outcome:
    size, check = found.size, found.size.check
    is_given = all(value == constant.given for constant, value in size.values.items())
    if isinstance(error := found.failure, EvalError):
        return Outcome("error", f"With {size}: {error}", at=error.at)
    assert found.failure and not isinstance(found.failure, EvalError)
    trace = confirm(check.setup.evaluator, found.failure, check.properties, check.goal.deadlock)
    return Outcome(
        "violated",
        ""
        if is_given
        else f"It fails with {size}, the smallest size at which a failure was found.",
        trace,
        finder="the explorer",
        constants={} if is_given else size.constants,
    )


def _missing(family: SpecFamily, stuck: Stuck) -> Outcome:
    sentences = [f"No proof for every size was found. It was not shown that {stuck.obligation}."]
    lacking = _text(family, stuck.lacking.node) if stuck.lacking else ""
    lines = ["It had rested on this clause, which could not be proved:", f"  {lacking}"]
    lines = lines if lacking else []
    if stuck.size is None or stuck.state is None:
        return Outcome("unknown", "\n".join([*sentences, *lines]))
    step, variables = _breaking_step(stuck.size, stuck.state), family.spec.variables
    after = step.state if step else stuck.state
    rows = tuple(zip(variables, map(show, stuck.state), map(show, after), strict=True))
    action = str(step.action) if step else ""
    lines += [
        f"With {stuck.size}, this is a counterexample to induction"
        f"{f', with the step {action}' if step else ''}. "
        "If its state cannot be reached, say why with --using.",
        *(
            f"  {name} = {clipped(old)}" + (f" -> {clipped(new)}" if new != old else "")
            for name, old, new in rows
        ),
    ]
    shown = FailedInduction(str(stuck.obligation), str(stuck.size), action, rows, lacking)
    return Outcome("unknown", "\n".join([*sentences, *lines]), induction=shown)


def _breaking_step(size: SizedCheck, state: State) -> Step | None:
    """Returns a step from the state that the evaluator finds to break a property."""
    evaluator, properties = size.check.setup.evaluator, size.check.properties
    formulas = [(node, False) for item in properties for node in item.always]
    formulas += [(node, True) for item in properties for node in item.each_step]
    try:
        for step in islice(evaluator.steps(state), LIMITS.every_size.searched_states):
            for node, is_about_steps in formulas:
                if not evaluator.holds(node, state if is_about_steps else step.state, step.state):
                    return step
    except EvalError:
        return None  # The claim that was not shown names the error.
    return None


def proved(family: SpecFamily, proof: Proved) -> Outcome:
    check = family.given
    names = [item.name for item in check.properties if item.safety]
    names += ["no deadlock"] if check.goal.deadlock else []
    learnt = f" with {count(len(proof.clauses), 'learnt clause')}" if proof.clauses else ""
    sizes = " and ".join(_described(family, own, proof.named) for own in family.constants)
    sentences = [
        f"Proved for every depth and for {sizes}, by induction{learnt}: "
        f"{', '.join(names) or 'no property was named'}.",
        *_notes(family, proof),
    ]
    message = " ".join(sentences) + check.liveness_note()
    if proof.clauses:
        message = "\n".join(
            [
                message,
                "It rests on this invariant, which was found:",
                *(f"  /\\ {_text(family, clause)}" for clause in proof.clauses),
            ]
        )
    # The proof makes no use of a CONSTRAINT, so none bounds it.
    unconstrained = replace(
        check, setup=check.setup.without("CONSTRAINT").without("ACTION_CONSTRAINT")
    )
    verdict = pass_verdict(unconstrained, is_complete=True)
    opened = family.names if verdict == "holds" else ()
    return Outcome(verdict, message, for_all=opened)


def _described(family: SpecFamily, constant: OpenConstant, named: Sequence[Value]) -> str:
    if constant.base and constant.kind == "function":
        keys = f"1..{constant.base}" if constant.base.kind == "integer" else constant.base
        return f"every {constant.name} in [{keys} -> {range_of(family, constant)[1]}]"
    if constant.kind == "integer":
        return f"every {constant.name} from {constant.least} up"
    if constant.base:
        return f"every set {constant.name} of one or more subsets of {constant.base.name}"
    text = f"every set {constant.name} of {constant.least} or more {constant.kind}"
    if own := [brief(member) for member in named if member in constant.given]:
        return f"{text} that has {', '.join(own)} and no other that the spec names"
    return text if constant.kind == "integers" else f"{text} that the spec does not name"


def _notes(family: SpecFamily, proof: Proved) -> Iterator[str]:
    check, opened = family.given, {constant.name for constant in family.constants}
    if len(sorts := [constant.name for constant in family.constants if constant.is_a_sort]) > 1:
        yield f"No two of {', '.join(sorts)} have a member in common."
    if proof.assumptions:
        places = ", ".join(dict.fromkeys(str(node.at) for node in proof.assumptions))
        yield f"It takes for granted the ASSUME at {places}."
    if proof.unknowns:
        yield f"Of {', '.join(proof.unknowns)}, it knows only what is assumed."
    symbols = (own for own in family.spec.parsed.constants if not own.arity)
    varying = {own.name for own in symbols if family.is_open(family.spec.elaborator.symbol(own))}
    for item in check.setup.config.in_force():
        if item.name.text in varying - opened:
            yield f"{item} is worked out at each size."
    others = scope_note(check, (), opened | varying).strip()
    yield from [others] if others else []
    yield "It takes integers as unbounded, so it leaves out 32-bit overflow."
    for lemma in check.lemmas:
        fate = "proved too" if lemma.label in proof.lemmas else "not proved, and was left out"
        yield f"The lemma {clipped(' '.join(lemma.label.split()))} was {fate}."
    yield f"It was checked again with {' and with '.join(map(str, proof.checked_at))}."


def _text(family: SpecFamily, clause: Node) -> str:
    try:
        return (
            Writer(family.spec)
            .text(clause, {}, sorted(family.given.setup.config.model_values()))
            .text
        )
    except Unsupported:
        return "TRUE  \\* This clause uses a definition that the root module cannot name."
