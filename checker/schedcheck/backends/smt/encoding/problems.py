"""The conditions under which a translated expression has no value that can be relied on.

An error, a construct that cannot be translated and a guessed limit each become a literal, and a
search asks whether any run makes it true. An induction assumes that the properties had no error
before the step. So a problem may be filed as an `ERROR` only where the evaluator surely raises one,
and whatever is less sure must be of another kind, which is never assumed away.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, NoReturn, ParamSpec, TypeVar

from schedcheck.backends.python.operators import IntegerOverflow
from schedcheck.backends.smt.encoding.circuit import NO, YES, Circuit, Lit
from schedcheck.tla.errors import CheckerError, EvalError, LimitExceeded, Location

P = ParamSpec("P")
T = TypeVar("T")


class Problem(NamedTuple):
    """A reason why an expression may have no value. The evaluator names an error's line."""

    kind: Literal["error", "possible error", "unsupported", "recursion"]
    cause: str = ""
    at: Location | None = None

    @property
    def needs_the_evaluator(self) -> bool:
        """Whether running the evaluator on the same states tells what went wrong."""
        return self.kind in ("error", "possible error")


ERROR = Problem("error")
# A proof does not rule out overflow in an unbounded integer, so no induction may assume that there
# was none.
OVERFLOW = Problem("possible error", "an integer may overflow")
ORDER_OF_EVALUATION = Problem(
    "possible error", "whether an expression has a value depends on the order of evaluation"
)
Reports = list[tuple[Problem, Lit]]


def problem_of(error: CheckerError, at: Location | None = None) -> Problem:
    """The problem that stands for what a concrete operator or the encoding has raised."""
    if isinstance(error, IntegerOverflow):
        return OVERFLOW
    if isinstance(error, EvalError) and not isinstance(error, LimitExceeded):
        return ERROR
    return Problem("unsupported", error.cause, error.at or at)


class Undefined(Exception):
    """The expression has a problem wherever it is evaluated, which has been reported."""


class Problems:
    """The problems met so far, each with the literal that is true where it is met."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self.reports: Reports = []
        self.open_guards = 0

    def report(self, condition: Lit, problem: Problem = ERROR) -> None:
        if condition != NO:
            self.reports.append((problem, condition))
        if condition == YES:
            raise Undefined

    def fail(self, problem: Problem = ERROR) -> NoReturn:
        self.reports.append((problem, YES))
        raise Undefined

    def take(self, start: int = 0) -> Reports:
        """Removes the reports from `start` on, and returns one for each problem."""
        if len(self.reports) == start:
            return []
        if len(self.reports) == start + 1:
            return [self.reports.pop()]
        conditions: dict[Problem, list[Lit]] = {}
        for problem, condition in self.reports[start:]:
            conditions.setdefault(problem, []).append(condition)
        del self.reports[start:]
        return [(problem, self._circuit.any(lits)) for problem, lits in conditions.items()]

    def restrict(self, start: int, guard: Lit) -> None:
        """The reports from `start` on count only where the guard is true."""
        for problem, condition in self.take(start):
            if (guarded := self._circuit.both(guard, condition)) != NO:
                self.reports.append((problem, guarded))

    def doubt(self, start: int, may_be_skipped: Lit) -> None:
        """The errors from `start` on are only possible ones where the evaluator may skip them."""
        both = self._circuit.both
        for problem, condition in self.take(start):
            is_doubtful = may_be_skipped if problem == ERROR else NO
            parts = (problem, -is_doubtful), (ORDER_OF_EVALUATION, is_doubtful)
            self.reports += [(p, lit) for p, part in parts if (lit := both(condition, part)) != NO]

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
        except Undefined:
            return None
        except LimitExceeded:
            raise
        except EvalError as error:  # It must not be filed outside this guard.
            self.reports.append((problem_of(error), YES))
            self.doubt(len(self.reports) - 1, may_be_skipped=YES)
            return None
        finally:
            self.open_guards -= guard != YES
            if len(self.reports) > start:
                self.restrict(start, guard)
