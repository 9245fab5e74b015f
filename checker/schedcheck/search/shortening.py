"""Shortening a random run that fails, in the kernel."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import TypeVar

from schedcheck.backends.native.choosing import Decision, Record
from schedcheck.backends.native.library import NO_ROW, Ending, Policy, words
from schedcheck.backends.native.runs import RecordedRun, Runner
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.search.exhaustive import Question, Search
from schedcheck.search.reference import FailingRun
from schedcheck.tla.errors import CheckerError
from schedcheck.tla.spec import Property
from schedcheck.tla.values import State

T = TypeVar("T")
_MOST_STATES, _MOST_WORK, _MOST_TRIES = 200_000, 50_000_000, 1_000_000
# The steps that one round of dropping may replay: so many, and more for each step of the run.
_REPLAYED_STEPS, _REPLAYS_OF_A_STEP = 100_000, 200
_SMALL_SETS = (0, 9)  # whose every member is tried, in the first search and in the next
_ANY_SITE = NO_ROW


def shortened(
    runner: Runner, evaluator: Evaluator, properties: Sequence[Property], run: RecordedRun
) -> RecordedRun:
    """Dropping steps leaves few nodes in play, and among those a search finds a shortest run."""
    run = _reduced(runner, run)
    # With fewer choices, any state might seem to be a deadlock.
    for small in _SMALL_SETS if run.ending is Ending.BROKE_A_PROPERTY else ():
        with suppress(CheckerError):
            if records := _searched(runner, evaluator, properties, run.records, small):
                run = run._replace(records=records)
        runner.kernel.switch(0)
        runner.kernel.allow_work()
    return _reduced(runner, run)


def _reduced(runner: Runner, run: RecordedRun) -> RecordedRun:
    """Takes any smaller script that still fails, until there is none or the budget is spent."""

    def size(records: Sequence[Record]) -> tuple[int, int]:
        chosen = (_members(runner, choice) for record in records for choice in record.choices)
        return len(records), sum(map(len, chosen))

    left = _REPLAYED_STEPS + _REPLAYS_OF_A_STEP * len(run.records)
    while True:
        for script in _smaller_scripts(runner, run.records):
            left -= len(script)
            if left < 0:
                return run
            found = runner.following(script)
            if found.ending is run.ending and size(found.records) < size(run.records):
                run = found
                break
        else:
            return run


def _smaller_scripts(runner: Runner, records: list[Record]) -> Iterator[list[Record]]:
    """Without every step of one node, or some in a row; with two sets as one, or a smaller one."""
    start, *steps = records
    for handle in _chosen(runner, steps):
        yield [start, *(step for step in steps if handle not in _chosen(runner, [step]))]
    yield from ([start, *fewer] for fewer in _with_a_gap(steps))
    sets = [(i, c) for i, step in enumerate(records) for c in step.choices if _members(runner, c)]
    for (first, one), (second, other) in combinations(sets, 2):
        if one.site == other.site and first < second:
            both = _members(runner, one) + _members(runner, other)
            merged = _with_members(runner, records, first, one, both)
            yield merged[:second] + merged[second + 1 :]
    for index, choice in sets:
        for fewer in _with_a_gap(_members(runner, choice)):
            yield _with_members(runner, records, index, choice, fewer)


def _with_members(
    runner: Runner, records: list[Record], index: int, choice: Decision, members: list[int]
) -> list[Record]:
    codec, record = runner.kernel.codec, records[index]
    other = choice._replace(handle=codec.encode(frozenset(map(codec.decode, members))))
    choices = tuple(other if own == choice else own for own in record.choices)
    return [*records[:index], record._replace(choices=choices), *records[index + 1 :]]


def _with_a_gap(items: list[T]) -> Iterator[list[T]]:
    for power in reversed(range(len(items).bit_length())):
        for start in range(0, len(items), 2 ** max(power - 1, 0)):
            yield items[:start] + items[start + 2**power :]


def _members(runner: Runner, choice: Decision) -> list[int]:
    codec = runner.kernel.codec
    return codec.parts(choice.handle) if type(codec.decode(choice.handle)) is frozenset else []


def _chosen(runner: Runner, records: Sequence[Record]) -> list[int]:
    choices = (choice for record in records for choice in record.choices)
    return [*dict.fromkeys(c.handle for c in choices if c.site not in runner.actions.branch_sites)]


def _searched(
    runner: Runner,
    evaluator: Evaluator,
    properties: Sequence[Property],
    records: list[Record],
    small: int,
) -> list[Record] | None:
    """A shorter run, in which any action may choose any value that this run chose."""
    kernel, actions, chosen = runner.kernel, runner.actions, _chosen(runner, records)
    given = words(word for handle in chosen for word in (_ANY_SITE, handle))
    kernel.library.kernel_give_choices(kernel.address, given, len(chosen), small)
    kernel.allow_work(_MOST_WORK)
    question, behaviour = Question(properties, False), (actions.init, actions.next)
    search = Search(kernel, evaluator, [question], behaviour=behaviour)
    with evaluator.work_limit(_MOST_TRIES):
        ((_, answer),) = search.answers(_MOST_STATES)
    if not isinstance(answer, FailingRun) or len(answer.states) >= len(records):
        return None
    before: State = ()
    found = []
    for kernel.level, state in enumerate(answer.states):
        procedures, handles = actions.procedures if before else [actions.init], kernel.encode(state)
        steps = actions.find(before, procedures, Policy.GIVEN_CHOICES, _MOST_TRIES) or ()
        if not (step := next((step for step in steps if step.state == [*handles]), None)):
            return None
        found.append(step)
        before = state
    return found
