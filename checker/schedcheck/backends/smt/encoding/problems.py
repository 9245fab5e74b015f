"""The conditions under which the translation is not the spec's meaning.

Nothing is assumed away. An error, a construct that cannot be translated and a guessed limit
each become a literal, and the search asks whether any run makes it true.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, NoReturn, ParamSpec, TypeVar

from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit
from schedcheck.tla.errors import Location

P = ParamSpec("P")
T = TypeVar("T")


class Problem(NamedTuple):
    kind: Literal["error", "unsupported", "recursion"]
    cause: str = ""
    at: Location | None = None


# The evaluator says what and where, once Z3 has found the run.
ERROR = Problem("error")
Reports = list[tuple[Problem, Lit]]


class NoValue(Exception):
    """The expression has a problem wherever it is evaluated, which has been reported."""


class Problems:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self.reports: Reports = []
        self.open_guards = 0

    def report(self, condition: Lit, problem: Problem = ERROR) -> None:
        if condition != NO:
            self.reports.append((problem, condition))
        if condition == YES:
            raise NoValue

    def fail(self, problem: Problem = ERROR) -> NoReturn:
        self.reports.append((problem, YES))
        raise NoValue

    def take(self, start: int = 0) -> Reports:
        """Removes the reports from `start` on, and returns one for each problem."""
        if len(self.reports) == start:
            return []
        conditions: dict[Problem, list[Lit]] = {}
        for problem, condition in self.reports[start:]:
            conditions.setdefault(problem, []).append(condition)
        del self.reports[start:]
        return [(problem, self._circuit.any(lits)) for problem, lits in conditions.items()]

    def restrict(self, start: int, guard: Lit) -> None:
        for problem, condition in self.take(start):
            if (guarded := self._circuit.both(guard, condition)) != NO:
                self.reports.append((problem, guarded))

    def under(
        self, guard: Lit, compute: Callable[P, T], *args: P.args, **named: P.kwargs
    ) -> T | None:
        """Evaluates what TLC would evaluate only if the guard is true. None if it has no value."""
        if guard == NO:
            return None
        start = len(self.reports)
        self.open_guards += guard != YES
        try:
            return compute(*args, **named)
        except NoValue:
            return None
        finally:
            self.open_guards -= guard != YES
            if len(self.reports) > start:
                self.restrict(start, guard)
