"""The job that takes a design's checks through their stages in one process."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial

from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Result
from schedcheck.run.cache import CacheEntry
from schedcheck.run.findings import Findings
from schedcheck.run.jobs import JobAttempt, Lost, Retry
from schedcheck.run.pipeline import CheckState, Finished, run_stages
from schedcheck.run.shared_search import SharedSearch

Answered = Finished | None  # It is None for a check that another has made needless.


def informed(check: Check, answered: Iterable[tuple[Check, Result]]) -> Check:
    """Adds to the check what exhaustive searches of the same setup have shown."""
    for other, result in answered:
        if not (other.engine.is_exhaustive and other.setup is check.setup):
            continue
        is_another_question = check.goal.expects == "holds" and check.goal != other.goal
        if other.goal.expects == result.verdict == "holds" and not is_another_question:
            check = replace(check, is_settled=True)
        elif other.goal == check.goal and _has_a_shortest_run(other, result):
            check = replace(check, known_steps=result.steps)
    return check


def _has_a_shortest_run(check: Check, result: Result) -> bool:
    """TLC's threads, a VIEW and the search for a loop may each miss a shorter one."""
    is_expected = result.ok and result.verdict in ("violated", "reached")
    return (
        is_expected
        and result.engine == engines.EXPLORE.name
        and not check.setup.config.one("VIEW")
        and not any(item.liveness for item in check.properties)
    )


def is_needless(check: Check) -> bool:
    """The gate does not have Z3 search what an exhaustive search has passed."""
    return check.is_settled and check.engine == engines.Z3 and check.goal.expects == "holds"


def answer_all(
    checks: Sequence[Check], entries: Sequence[CacheEntry | None], attempt: JobAttempt[Answered]
) -> Iterator[tuple[int, Answered | Retry]]:
    """Each check is a part of the job, and has its entry in the cache or None."""
    return _DesignProcess(checks, entries, attempt).answers()


class _DesignProcess:
    """Answers the checks that one process was given, with as few searches as can be."""

    def __init__(
        self,
        checks: Sequence[Check],
        entries: Sequence[CacheEntry | None],
        attempt: JobAttempt[Answered],
    ) -> None:
        self._checks, self._entries, self._attempt = checks, entries, attempt
        self._results = {
            part: answer.result
            for part, answer in attempt.answered.items()
            if answer and not isinstance(answer, Lost)
        }
        self._left_to_the_next_process: set[int] = set()

    def answers(self) -> Iterator[tuple[int, Answered | Retry]]:
        attempt = self._attempt
        for parts in self._searches():
            checks = {part: self._informed(part) for part in parts}
            if parts[0] not in attempt.checkpoints and is_needless(checks[parts[0]]):
                yield parts[0], None
                continue
            if self._is_unfit():
                return
            attempt.working_on(parts)
            search = SharedSearch(checks, attempt)
            for part, check in checks.items():
                state = CheckState(
                    check,
                    partial(self._ask, search, part),
                    self._entries[part],
                    attempt.checkpoints.get(part),
                    attempt.progress,
                    partial(attempt.save, part),
                )
                finished = run_stages(state)
                if part not in self._left_to_the_next_process:
                    yield part, self._answer(part, finished)

    def _ask(self, search: SharedSearch, part: int) -> Findings | None:
        """Reporting a hang calls no driver, so it is the one thing that may follow a hang."""
        found = search.findings(part)
        trace = found and found.outcome.trace
        is_a_hang = trace and trace.departure and trace.departure.is_hang
        if found and self._is_unfit() and not is_a_hang:
            self._left_to_the_next_process.add(part)
            return None
        return found

    def _answer(self, part: int, finished: Finished | None) -> Finished | Retry:
        if finished is None:
            return Retry.ALONE
        if finished.lacked_memory and not self._attempt.has_all_memory:
            return Retry.WITH_ALL_MEMORY
        self._results[part] = finished.result
        return finished

    def _searches(self) -> list[list[int]]:
        """Returns the parts that each search answers, with the exhaustive searches first."""
        shared: dict[Hashable, list[int]] = {}
        for part in self._attempt.parts:
            check = self._checks[part]
            is_searched = self._entries[part] or part in self._attempt.checkpoints
            can_share = check.shares_a_search and not is_searched
            key = (check.engine, check.options.seed) if can_share else part
            shared.setdefault(key, []).append(part)
        return sorted(
            shared.values(), key=lambda own: not self._checks[own[0]].engine.is_exhaustive
        )

    def _informed(self, part: int) -> Check:
        """Returns the check, with what was not known when it was planned."""
        check = self._checks[part]
        if check.engine == engines.EXPLORE and not check.options.workers:
            return replace(check, options=replace(check.options, workers=self._attempt.cores))
        return informed(check, ((self._checks[p], result) for p, result in self._results.items()))

    def _is_unfit(self) -> bool:
        """Clears up after the last driver. One that hung may still hold what the next needs."""
        if len(self._attempt.parts) == 1 or not self._checks[0].has_driver:
            return False
        from schedcheck.conformance.driver.program import end_programs
        from schedcheck.conformance.driver.watchdog import Watchdog

        end_programs()
        return Watchdog.has_left_a_thread
