"""A design's checks in one process, where they share what is compiled, searched and explained."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.plan.engines import Engine
from schedcheck.results import Found, Outcome, Progress, Result
from schedcheck.run.batches import Errand, Lost, Retry
from schedcheck.run.cache import CacheEntry
from schedcheck.run.findings import IN_THE_ENGINE, WAITING, Findings
from schedcheck.run.pipeline import Finished, Source, run_stages
from schedcheck.run.remarks import listening_to, with_remarks
from schedcheck.tla.errors import CheckerError, Unsupported

Answered = Finished | None  # None for a check that another has made needless


class Job(NamedTuple):
    check: Check
    entry: CacheEntry | None = None


def informed(check: Check, answered: Iterable[tuple[Check, Result]]) -> Check:
    """Settled, if an exhaustive search has passed the same setup."""
    for other, result in answered:
        is_a_pass = other.engine.is_exhaustive and other.goal.expects == result.verdict == "holds"
        is_another_question = check.goal.expects == "holds" and check.goal != other.goal
        if is_a_pass and other.setup is check.setup and not is_another_question:
            return replace(check, is_settled=True)
    return check


def is_needless(check: Check) -> bool:
    return check.is_settled and check.engine == engines.Z3 and check.goal.expects == "holds"


def answer_all(
    jobs: Sequence[Job], errand: Errand[Answered]
) -> Iterator[tuple[int, Answered | Retry]]:
    return _SharedProcess(jobs, errand).answers()


class _SharedProcess:
    """Answers the jobs that one process was given, with as few searches as can be."""

    def __init__(self, jobs: Sequence[Job], errand: Errand[Answered]) -> None:
        self._jobs, self._errand = jobs, errand
        self._results = {
            number: answer.result
            for number, answer in errand.answered.items()
            if answer and not isinstance(answer, Lost)
        }

    def answers(self) -> Iterator[tuple[int, Answered | Retry]]:
        for numbers in self._searches():
            if numbers[0] not in self._errand.checkpoints and is_needless(
                self._informed(numbers[0])
            ):
                yield numbers[0], None
                continue
            if self._is_unfit():
                return
            sources = self._sources(numbers)
            yield from ((number, Retry.ALONE) for number in numbers if number not in sources)
            # Telling of a hang calls no driver, so it is the one thing that can follow it.
            for number in sorted(sources, key=lambda number: not _is_a_hang(sources[number])):
                if self._is_unfit() and not _is_a_hang(sources[number]):
                    return
                self._errand.working_on([number])
                yield number, self._answer(number, sources[number])

    def _answer(self, number: int, source: Source) -> Finished | Retry:
        errand, entry = self._errand, self._jobs[number].entry
        save = partial(errand.save, number)
        finished = run_stages(self._informed(number), source, errand.progress, save, entry)
        if finished.lacked_memory and not errand.has_all_memory:
            return Retry.WITH_ALL_MEMORY
        self._results[number] = finished.result
        return finished

    def _searches(self) -> list[list[int]]:
        """The jobs that each search answers, with the exhaustive ones first."""
        shared: dict[Hashable, list[int]] = {}
        for number in self._errand.parts:
            check, entry = self._jobs[number]
            is_searched = entry or number in self._errand.checkpoints
            can_share = not is_searched and check.shares_a_search
            key = (check.engine, check.options.seed) if can_share else number
            shared.setdefault(key, []).append(number)
        return sorted(
            shared.values(), key=lambda own: not self._jobs[own[0]].check.engine.is_exhaustive
        )

    def _informed(self, number: int) -> Check:
        """The check, with what was not known when it was planned."""
        check = self._jobs[number].check
        if check.engine == engines.EXPLORE and not check.options.workers:
            return replace(check, options=replace(check.options, workers=self._errand.cores))
        return informed(check, ((self._jobs[n].check, r) for n, r in self._results.items()))

    def _is_unfit(self) -> bool:
        """Clears up after the last driver. One that hung may still hold what the next needs."""
        if not self._errand.parts[1:] or not self._jobs[0].check.has_driver:
            return False
        from schedcheck.conformance.program import end_programs
        from schedcheck.conformance.watchdog import Watchdog

        end_programs()
        return Watchdog.has_left_a_thread

    def _sources(self, numbers: Sequence[int]) -> dict[int, Source]:
        """Without the jobs that may have failed for another's sake."""
        check, entry = self._jobs[numbers[0]]
        if checkpoint := self._errand.checkpoints.get(numbers[0]):
            return {numbers[0]: checkpoint}
        if entry or not check.shares_a_search:
            return {numbers[0]: entry or _ask}
        found = {n: _source(check.engine, a) for n, a in self._shared_answers(numbers).items()}
        undecided = [
            n for n, f in found.items() if isinstance(f, Outcome) and f.verdict == "unknown"
        ]
        return {n: found[n] for n in sorted(found) if not (undecided[1:] and n in undecided)}

    def _shared_answers(self, numbers: Sequence[int]) -> dict[int, Outcome | Findings | Exception]:
        """All are gathered first, since explaining one would use up the search's time.

        Each violation is saved at once, in case the rest of the search hangs or crashes.
        """
        answers: dict[int, Outcome | Findings | Exception] = {}
        announced: dict[int, Outcome] = {}  # the violations that the engine still works on
        checks, errand = [*map(self._informed, numbers)], self._errand

        def progress(news: str | Found) -> None:
            if isinstance(news, str):
                errand.progress(news)
                return
            announced[numbers[news.check]] = news.outcome
            errand.save(numbers[news.check], Findings(news.outcome).checkpoint(IN_THE_ENGINE))
            errand.working_on([*announced])

        errand.working_on(numbers)
        try:
            for index, answer in _ask_together(checks, progress):
                number = numbers[index]
                answers[number], earlier = answer, announced.pop(number, None)
                if earlier and isinstance(answer, Exception):
                    answers[number] = Findings.interrupted(earlier, answer)
                if isinstance(answer, Outcome) and answer.verdict == "violated":
                    errand.save(number, Findings(answer).checkpoint(WAITING))
                if left := [*announced] or [n for n in numbers if n not in answers]:
                    errand.working_on(left)
        except Exception as error:
            answers |= {
                number: Findings.interrupted(found, error) for number, found in announced.items()
            }
            return answers if answers or numbers[1:] else {numbers[0]: error}
        if not answers and not numbers[1:]:
            return {numbers[0]: RuntimeError("the engine gave no answer")}
        return answers


def _ask(check: Check, progress: Progress) -> Outcome:
    with listening_to(check) as remarks:
        outcome: Outcome = getattr(check.engine.load(), check.engine.entry)(check, progress)
    return with_remarks(check, outcome, remarks)


def _ask_together(
    checks: Sequence[Check], progress: Progress
) -> Iterator[tuple[int, Outcome | Exception]]:
    with listening_to(checks[0]) as remarks:
        for index, answer in checks[0].engine.load().run_together(checks, progress):
            if isinstance(answer, Outcome):
                answer = with_remarks(checks[index], answer, remarks)
            yield index, answer


def _source(engine: Engine, answer: Outcome | Findings | Exception) -> Source:
    if isinstance(answer, Unsupported) and engine == engines.EXPLORE:
        return partial(_fall_back, engines.TLC, answer)
    return Outcome.of_failure(answer) if isinstance(answer, Exception) else answer


def _fall_back(engine: Engine, why: Unsupported, check: Check, progress: Progress) -> Outcome:
    try:
        outcome = _ask(replace(check, engine=engine), progress)
    except CheckerError as error:
        outcome = Outcome.of_failure(error)
    note = f"Explored by {engine.title}, which is slower: {str(why).removesuffix('.')}."
    said = outcome.message and f"{outcome.message.removesuffix('.')}."
    return replace(
        outcome,
        message=f"{said} {note}".strip(),
        finder=outcome.finder or engine.title,
        engine=engine.name,
    )


def _is_a_hang(source: Source) -> bool:
    trace = source.trace if isinstance(source, Outcome) else None
    return bool(trace and trace.departure and trace.departure.is_hang)
