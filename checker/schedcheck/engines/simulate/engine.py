"""One series of random runs for all of a design's checks."""

import math
from collections.abc import Iterator, Sequence

from schedcheck.engines.verdicts import pass_verdict
from schedcheck.explain.narration import Narrator
from schedcheck.explain.story import Scene
from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.results import Found, Outcome, Progress, count
from schedcheck.search.exhaustive import Question
from schedcheck.search.random_runs import RandomRuns, Run, random_runs
from schedcheck.search.reference import DEADLOCK, FailingRun, broken_by


def run_together(checks: Sequence[Check], progress: Progress) -> Iterator[tuple[int, Outcome]]:
    """Yields each check's index and outcome. After a failure, the runs go on for the others."""
    # Nothing is stored, so there is nothing to reduce, and the group may be vast.
    setup, options = checks[0].setup.without("SYMMETRY").without("VIEW"), checks[0].options
    setup.evaluator.check_assumptions()
    limits = LIMITS.search
    most_runs = options.runs or (1 if options.shows_a_run else limits.simulated_runs)
    most_steps = options.steps or (
        limits.shown_steps if options.shows_a_run else limits.simulated_steps
    )
    unbroken, runs = dict(enumerate(checks)), None

    def announce(run: Run) -> None:
        for index, name in _broken(unbroken, run):
            progress(Found(_violation(name, run), index))

    while unbroken:
        properties = [item for check in unbroken.values() for item in check.properties]
        question = Question(properties, any(check.goal.deadlock for check in unbroken.values()))
        runs = random_runs(setup.evaluator, question, options.seed, runs)
        work = math.inf if options.runs else limits.simulation_work
        failure = runs.first_failure(
            most_runs, most_steps, work, lambda r: progress(_done(r)), announce
        )
        if failure is None:
            break
        for index, name in _broken(unbroken, failure):
            del unbroken[index]
            yield index, _violation(name, failure)
    for index, check in unbroken.items():
        assert runs
        yield index, _nothing_found(check, runs, most_steps)


def _violation(name: str, run: Run) -> Outcome:
    states, actions = zip(*((step.state, step.action) for step in run.steps), strict=True)
    return Outcome("violated", run=FailingRun(name, [*states], None, actions))


def _broken(checks: dict[int, Check], run: Run) -> list[tuple[int, str]]:
    """Returns the index of each check that the run fails, with the name of the property.

    If the evaluator sees no failure, the first check gets the run, and confirming then rejects it.
    """
    evaluator, states = next(iter(checks.values())).setup.evaluator, [s.state for s in run.steps]
    before = states[-2] if states[1:] else None
    with evaluator.at_level(len(states)):
        broken = [
            (index, item.name)
            for index, check in checks.items()
            if (item := broken_by(evaluator, check.properties, before, states[-1]))
        ]
    stuck = [(index, DEADLOCK) for index, check in checks.items() if check.goal.deadlock]
    return broken or stuck or [(next(iter(checks)), "a property")]


def _done(runs: RandomRuns) -> str:
    return f"{count(runs.tally.runs, 'run')} and {count(runs.tally.steps, 'step')}"


def _nothing_found(check: Check, runs: RandomRuns, most_steps: int) -> Outcome:
    setup, tally, seed = check.setup, runs.tally, check.options.seed
    if not tally.started:
        at = setup.spec.behaviour.init.at
        return Outcome(
            "unknown", f"{at}: no initial state was drawn, so nothing was checked.", at=at
        )
    names = setup.spec.constraint_names
    within = f" within CONSTRAINT {', '.join(names)}" if names else ""
    message = (
        f"Nothing found in {count(tally.started, 'random run')} of up to "
        f"{count(most_steps, 'step')}{within} (seed {seed}). "
        f"They took {count(tally.steps, 'step')}."
    )
    if tally.undecided:
        doubt = " Such a state may be a deadlock." if check.goal.deadlock else ""
        message += (
            f" It gave up on {count(tally.undecided, 'run')}, in a state with too many choices "
            f"to try.{doubt}"
        )
    if idle := runs.never_taken():
        message += f" Never taken: {', '.join(idle)}."
    if runs.why_not_native:
        message += f" The evaluator ran them, which is slower: {runs.why_not_native}."
    sample: tuple[Scene, ...] = ()
    if check.options.shows_a_run:
        steps = random_runs(setup.evaluator, Question([], False), seed).sample(most_steps).steps
        sample = Narrator(setup).scenes(steps) if steps else ()
    return Outcome(
        pass_verdict(check, is_complete=False), message + check.liveness_note(), sample=sample
    )
