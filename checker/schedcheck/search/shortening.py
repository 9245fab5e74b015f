"""Shrinking a random run that fails, in the kernel.

A run is shrunk as a script of actions and choices. One run is smaller than another if it has fewer
steps, or as many steps and fewer members in the sets that it chooses. The shrinker's passes leave
few values in play, and a breadth-first search that may choose only those values then finds a
shortest run among them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise

from schedcheck.backends.native.choosing import SiteChoice, StepRecord
from schedcheck.backends.native.library import NO_ROW, Ending, Policy, words
from schedcheck.backends.native.runs import RecordedRun, Runner
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.limits import LIMITS
from schedcheck.search.breadth_first import NotFound
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.shrinker import ShrinkAttempt, Shrinker, without_a_block
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State

_ANY_SITE = NO_ROW

Script = Sequence[StepRecord]  # The first record gives the initial state.


def shortened(
    runner: Runner, evaluator: Evaluator, properties: Sequence[Property], run: RecordedRun
) -> RecordedRun:
    """Returns a run that fails in the same way, and is no longer."""
    run = _shrunk(runner, run)
    # A deadlock is not searched for, since with fewer choices any state might seem to be one.
    if run.ending is Ending.BROKE_A_PROPERTY:
        for set_size in LIMITS.search.shortening_set_sizes:
            found = _shorter_by_search(runner, evaluator, properties, run.records, set_size)
            if not isinstance(found, NotFound):
                run = run._replace(records=found)
    return _shrunk(runner, run)


def _shrunk(runner: Runner, run: RecordedRun) -> RecordedRun:
    def attempt(script: Script) -> RecordedRun | ShrinkAttempt:
        found = runner.following(script)
        return found if found.ending is run.ending else ShrinkAttempt.DID_NOT_FAIL

    def size(found: RecordedRun) -> tuple[int, int]:
        chosen = (_members(runner, choice) for record in found.records for choice in record.choices)
        return len(found.records), sum(map(len, chosen))

    passes = _without_a_value, _without_some_steps, _with_two_sets_merged, _with_a_smaller_set
    shrinker = Shrinker([partial(each, runner) for each in passes], attempt, size, cost=len)
    limits = LIMITS.search
    budget = limits.replayed_steps + limits.replays_of_a_step * len(run.records)
    return shrinker.shrink(run, budget).failure


def _without_a_value(runner: Runner, run: RecordedRun) -> Iterator[Script]:
    """Deletes every step that chooses one value, such as all the steps of one node."""
    start, *steps = run.records
    for handle in _chosen(runner, steps):
        yield [start, *(step for step in steps if handle not in _chosen(runner, [step]))]


def _without_some_steps(_: Runner, run: RecordedRun) -> Iterator[Script]:
    """Deletes consecutive steps."""
    start, *steps = run.records
    return ([start, *fewer] for fewer in without_a_block(steps))


def _with_two_sets_merged(runner: Runner, run: RecordedRun) -> Iterator[Script]:
    """Replaces two steps that each choose a set by one step that chooses their union."""
    for (first, one), (second, other) in combinations(_chosen_sets(runner, run), 2):
        if one.site == other.site and first < second:
            both = _members(runner, one) + _members(runner, other)
            merged = _with_members(runner, run.records, first, one, both)
            yield merged[:second] + merged[second + 1 :]


def _with_a_smaller_set(runner: Runner, run: RecordedRun) -> Iterator[Script]:
    """Deletes members from a set that a step chooses."""
    for index, choice in _chosen_sets(runner, run):
        for fewer in without_a_block(_members(runner, choice)):
            yield _with_members(runner, run.records, index, choice, fewer)


def _chosen_sets(runner: Runner, run: RecordedRun) -> list[tuple[int, SiteChoice]]:
    """Returns each choice of a set that is not empty, with the position of its step."""
    choices = ((index, choice) for index, step in enumerate(run.records) for choice in step.choices)
    return [(index, choice) for index, choice in choices if _members(runner, choice)]


def _with_members(
    runner: Runner,
    records: list[StepRecord],
    index: int,
    choice: SiteChoice,
    members: Sequence[int],
) -> list[StepRecord]:
    codec, record = runner.kernel.codec, records[index]
    other = choice._replace(handle=codec.encode(frozenset(map(codec.decode, members))))
    packed = [word for own in record.choices for word in (other if own == choice else own)]
    return [*records[:index], record._replace(packed_choices=packed), *records[index + 1 :]]


def _members(runner: Runner, choice: SiteChoice) -> list[int]:
    codec = runner.kernel.codec
    return codec.parts(choice.handle) if type(codec.decode(choice.handle)) is frozenset else []


def _chosen(runner: Runner, records: Sequence[StepRecord]) -> list[int]:
    """Returns the handles of the values that the steps choose, each once."""
    choices = (choice for record in records for choice in record.choices)
    return [*dict.fromkeys(c.handle for c in choices if c.site not in runner.actions.branch_sites)]


def _shorter_by_search(
    runner: Runner,
    evaluator: Evaluator,
    properties: Sequence[Property],
    records: list[StepRecord],
    set_size: int,
) -> list[StepRecord] | NotFound:
    """Searches for a shorter run, in which any action may choose any value that this run chose.

    It may also choose any member of a set that has at most `set_size` members.
    """
    kernel, actions, chosen = runner.kernel, runner.actions, _chosen(runner, records)
    given = words(word for handle in chosen for word in (_ANY_SITE, handle))
    kernel.library.kernel_give_choices(kernel.address, given, len(chosen), set_size)
    kernel.allow_work(LIMITS.search.shortening_work)
    question, behaviour = Question(properties, False), (actions.init, actions.next)
    try:
        search = Search(kernel, evaluator, [question], behaviour=behaviour)
        with evaluator.work_limit(LIMITS.search.shortening_tries):
            ((_, answer),) = search.answers(LIMITS.search.shortening_states)
        if isinstance(answer, CheckerError):
            return NotFound.INCOMPLETE
        if answer is None or len(answer.states) >= len(records):
            return NotFound.UNREACHABLE
        return _recorded(runner, answer.states)
    except CheckerError:  # What goes wrong in another run must not cost the user this one.
        return NotFound.INCOMPLETE
    finally:
        kernel.switch(0)
        kernel.allow_work()


def _recorded(runner: Runner, states: Sequence[State]) -> list[StepRecord] | NotFound:
    """Finds the action and the choices that lead to each of these states."""
    kernel, actions, tries = runner.kernel, runner.actions, LIMITS.search.shortening_tries
    records = []
    for level, (before, state) in enumerate(pairwise([(), *states])):
        procedures, handles = actions.procedures if before else [actions.init], kernel.encode(state)
        with kernel.at_level(level):
            steps = actions.find(before, procedures, Policy.GIVEN_CHOICES, tries) or ()
        if not (step := next((step for step in steps if step.state == [*handles]), None)):
            return NotFound.INCOMPLETE
        records.append(step)
    return records
