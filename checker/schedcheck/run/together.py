"""A design's checks in one process, where they share what is compiled, searched and explained."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedcheck.model.checks import Check
from schedcheck.results import Outcome, Result
from schedcheck.run.batches import Assignment, Lost, Retry
from schedcheck.run.cache import CacheEntry
from schedcheck.run.judge import describe_failure, judge
from schedcheck.run.searches import Search, search_together, with_tlc_instead
from schedcheck.tla.errors import Unsupported

Judged = tuple[Result, CacheEntry | None] | None  # None for a check that another has made needless
_Found = Outcome | CacheEntry | Search  # or the way to find it


class Part(NamedTuple):
    check: Check
    search: Search | None = None  # in the place of the check's engine
    kept: CacheEntry | None = None


def informed(check: Check, answered: Iterable[tuple[Check, Result]]) -> Check:
    """With what an exhaustive pass of the same setup has shown, if there is one."""
    for other, result in answered:
        is_a_pass = other.is_exhaustive and other.goal.expects == result.verdict == "holds"
        is_another_question = check.goal.expects == "holds" and check.goal != other.goal
        if is_a_pass and other.setup is check.setup and not is_another_question:
            idle = frozenset(at for at, _ in result.usage.idle) if result.usage else check.idle
            return replace(check, is_settled=True, idle=idle)
    return check


def is_needless(check: Check) -> bool:
    return check.is_settled and check.engine == "z3" and check.goal.expects == "holds"


def answer_all(
    parts: Sequence[Part], given: Assignment[Judged]
) -> Iterator[tuple[int, Judged | Retry]]:
    return _Sitting(parts, given).answers()


class _Sitting:
    def __init__(self, parts: Sequence[Part], given: Assignment[Judged]) -> None:
        self._parts, self._given = parts, given
        self._results = {
            number: answer[0]
            for number, answer in given.answered.items()
            if answer and not isinstance(answer, Lost)
        }

    def answers(self) -> Iterator[tuple[int, Judged | Retry]]:
        for numbers in self._searches():
            if is_needless(self._informed(numbers[0])):
                yield numbers[0], None
                continue
            if self._is_unfit():
                return
            found = self._found(numbers)
            yield from ((number, Retry.ALONE) for number in numbers if number not in found)
            # Telling of a hang calls no driver, so it is the one thing that can follow it.
            for number in sorted(found, key=lambda number: not _is_a_hang(found[number])):
                if self._is_unfit() and not _is_a_hang(found[number]):
                    return
                yield number, self._judged(number, found[number])

    def _judged(self, number: int, found: _Found) -> Judged:
        check, progress = self._parts[number].check, self._given.progress
        self._given.working_on([number])
        try:
            outcome = found(check, progress) if callable(found) else found
        except Exception as error:
            outcome = describe_failure(error)
        result, kept = judge(check, outcome, progress)
        self._results[number] = result
        return result, kept

    def _searches(self) -> list[list[int]]:
        """The parts that each search answers, with the exhaustive ones first."""
        shared: dict[Hashable, list[int]] = {}
        for number in self._given.parts:
            check, search, kept = self._parts[number]
            is_a_hunt = check.engine == "z3" and check.goal.expects != "holds"
            can_share = not (search or kept) and (check.engine in ("explore", "fuzz") or is_a_hunt)
            key = (check.engine, check.options.seed) if can_share else number
            shared.setdefault(key, []).append(number)
        return sorted(shared.values(), key=lambda own: not self._parts[own[0]].check.is_exhaustive)

    def _informed(self, number: int) -> Check:
        """The check, with what was not known when it was planned."""
        check = self._parts[number].check
        if check.engine == "explore" and not check.options.workers:
            return replace(check, options=replace(check.options, workers=self._given.cores))
        return informed(check, ((self._parts[n].check, r) for n, r in self._results.items()))

    def _is_unfit(self) -> bool:
        """Clears up after the last driver. One that hung may still hold what the next needs."""
        if not self._given.parts[1:] or not self._parts[0].check.has_driver:
            return False
        from schedcheck.drivers.program import end_programs
        from schedcheck.drivers.watchdog import Watchdog

        end_programs()
        return Watchdog.has_left_a_thread

    def _found(self, numbers: Sequence[int]) -> dict[int, _Found]:
        """Without the parts that may have failed for another's sake."""
        first = self._parts[numbers[0]]
        if ready := first.kept or first.search:
            return {numbers[0]: ready}
        found = {
            number: self._outcome(number, answer)
            for number, answer in self._shared_answers(numbers).items()
        }
        undecided = [
            n for n, f in found.items() if isinstance(f, Outcome) and f.verdict == "unknown"
        ]
        return {n: found[n] for n in sorted(found) if not (undecided[1:] and n in undecided)}

    def _shared_answers(self, numbers: Sequence[int]) -> dict[int, Outcome | Exception]:
        """All are gathered first, since explaining one would use up the search's time."""
        answers: dict[int, Outcome | Exception] = {}
        checks = [*map(self._informed, numbers)]
        self._given.working_on(numbers)
        try:
            for index, answer in search_together(checks, self._given.progress):
                answers[numbers[index]] = answer
                if left := [number for number in numbers if number not in answers]:
                    self._given.working_on(left)
        except Exception as error:
            return answers if numbers[1:] else {numbers[0]: error}
        if not answers and not numbers[1:]:
            return {numbers[0]: RuntimeError("the engine gave no answer")}
        return answers

    def _outcome(self, number: int, answer: Outcome | Exception) -> Outcome | Search:
        if isinstance(answer, Outcome):
            return answer
        if isinstance(answer, Unsupported) and self._parts[number].check.engine == "explore":
            return partial(with_tlc_instead, answer)
        return describe_failure(answer)


def _is_a_hang(found: _Found) -> bool:
    trace = found.trace if isinstance(found, Outcome) else None
    return bool(trace and trace.departure and trace.departure.is_hang)
