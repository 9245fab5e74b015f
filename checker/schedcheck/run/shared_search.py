"""One call of an engine, which answers one check or several checks of a design at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from schedcheck.plan import engines
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Found, Outcome, Progress
from schedcheck.run.findings import IN_THE_ENGINE, SEARCHING, WAITING, Findings
from schedcheck.run.jobs import JobAttempt
from schedcheck.run.remarks import listening_to, with_remarks
from schedcheck.tla.errors import OutOfResources, Unsupported

_Answers = Iterator[tuple[int, Outcome | Exception]]  # Each has the index of its check.
_Asking = Callable[[Sequence[Check], Progress], _Answers]


def _ask_the_engine(checks: Sequence[Check], progress: Progress) -> _Answers:
    first, module = checks[0], checks[0].engine.load()
    with listening_to(first) as remarks:
        if first.shares_a_search:
            answers = module.run_together(checks, progress)
        else:
            answers = [(0, getattr(module, first.engine.entry)(first, progress))]
        for index, answer in answers:
            if isinstance(answer, Outcome):
                answer = with_remarks(checks[index], answer, remarks)
            yield index, answer


def _why_tlc(why: Unsupported) -> str:
    return f"Explored by TLC, which is slower: {str(why).removesuffix('.')}."


def _ask_tlc(why: Unsupported, checks: Sequence[Check], progress: Progress) -> _Answers:
    """Has TLC answer the one check that the explorer could not take."""

    def as_tlc_s(outcome: Outcome) -> Outcome:
        said = outcome.message and f"{outcome.message.removesuffix('.')}."
        finder = outcome.finder or engines.TLC.title
        message = f"{said} {_why_tlc(why)}".strip()
        return replace(outcome, message=message, finder=finder, engine=engines.TLC.name)

    has_found = False

    def pass_on(news: str | Found) -> None:
        nonlocal has_found
        has_found |= isinstance(news, Found)
        progress(news if isinstance(news, str) else Found(as_tlc_s(news.outcome)))

    try:
        ((_, answer),) = _ask_the_engine([replace(checks[0], engine=engines.TLC)], pass_on)
    except Exception as error:
        answer = error if has_found else Outcome.of_failure(error)
    yield 0, as_tlc_s(answer) if isinstance(answer, Outcome) else answer


class SharedSearch:
    """The engine runs when the first of its checks asks, and the others then have their answers.

    All the answers are gathered first, since explaining one would use up the search's time. Each
    violation is saved at once, in case the rest of the search hangs or crashes.
    """

    def __init__(
        self, checks: Mapping[int, Check], attempt: JobAttempt[Any], ask: _Asking = _ask_the_engine
    ) -> None:
        self._checks, self._attempt, self._ask = checks, attempt, ask
        self._parts = [*checks]
        self._announced: dict[int, Outcome] = {}  # The engine still works on these violations.

    def findings(self, part: int) -> Findings | None:
        """Returns what the search found for one check, or None if that check must run alone.

        A search that ends early leaves several checks undecided, though only one may be the cause.
        """
        answer, check = self._answers.get(part), self._checks[part]
        undecided = [key for key, other in self._answers.items() if _is_undecided(other)]
        if answer is None or (part in undecided and len(undecided) > 1):
            return None
        if isinstance(answer, Unsupported) and check.engine == engines.EXPLORE:
            # If time now runs out, the result can say that it was TLC's.
            begun = Findings(Outcome("unknown", _why_tlc(answer), engine=engines.TLC.name))
            self._attempt.save(part, begun.checkpoint(SEARCHING))
            by_tlc = SharedSearch({part: check}, self._attempt, partial(_ask_tlc, answer))
            return by_tlc.findings(part)
        self._attempt.working_on([part])
        return answer if isinstance(answer, Findings) else Findings(Outcome.of_failure(answer))

    @cached_property
    def _answers(self) -> dict[int, Findings | Exception]:
        answers: dict[int, Findings | Exception] = {}
        parts, attempt, announced = self._parts, self._attempt, self._announced
        attempt.working_on(parts)
        try:
            for index, answer in self._ask([*self._checks.values()], self._progress):
                part = parts[index]
                earlier = announced.pop(part, None)
                if isinstance(answer, Exception):
                    answers[part] = Findings.interrupted(earlier, answer) if earlier else answer
                else:
                    answers[part] = found = Findings(answer)
                    if answer.verdict == "violated" and self._checks[part].shares_a_search:
                        attempt.save(part, found.checkpoint(WAITING))
                if left := [*announced] or [other for other in parts if other not in answers]:
                    attempt.working_on(left)
        except Exception as error:
            answers |= {part: Findings.interrupted(announced[part], error) for part in announced}
            if len(parts) == 1:
                answers.setdefault(parts[0], error)
        if len(parts) == 1:
            answers.setdefault(parts[0], RuntimeError("the engine gave no answer"))
        return answers

    def _progress(self, news: str | Found) -> None:
        if isinstance(news, str):
            self._attempt.progress(news)
            return
        part = self._parts[news.check]
        self._announced[part] = news.outcome
        self._attempt.save(part, Findings(news.outcome).checkpoint(IN_THE_ENGINE))
        self._attempt.working_on([*self._announced])


def _is_undecided(answer: Findings | Exception) -> bool:
    if isinstance(answer, Exception):
        return isinstance(answer, OutOfResources | MemoryError)
    return answer.outcome.verdict == "unknown"
