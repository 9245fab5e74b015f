"""One run of a driver, along a test path or by chance."""

from collections.abc import Callable, Collection, Sequence

from schedcheck.analyses.coverage import CoverageTracker
from schedcheck.backends.python.evaluator import Action
from schedcheck.conformance.contract import Contract
from schedcheck.conformance.monitor import ConformanceMonitor
from schedcheck.conformance.paths.call_graph import Calls

PICKS = 2**16  # a pick says which of the possible calls to make
_FORBIDDEN_CALLS = 2  # at the end of a path


class Walk:
    """`judge` sees the run after each call. Leaving the spec raises `ConformanceError`."""

    def __init__(
        self,
        contract: Contract,
        coverage: CoverageTracker,
        most_calls: int,
        judge: Callable[[ConformanceMonitor], None],
    ) -> None:
        self._guarded, self._coverage = contract.actions.guarded, coverage
        self._most_calls, self._judge = most_calls, judge
        self._moves = contract.moves
        self.follower = ConformanceMonitor(contract)

    def start(self) -> None:
        self.follower.start()
        self._judge(self.follower)

    def set_out(self, paths: Sequence[Calls], pick: int) -> None:
        """Half of the random runs start with the first part of a path."""
        if pick % 2 and paths:
            self.follow(paths[pick // 2 % len(paths)][: self._most_calls // 2])

    def follow(self, path: Calls) -> bool:
        """Whether the driver could take every call."""
        before = len(self.follower.calls)
        for call in path:
            if self.follower.choices.allows(call):
                self._call(call)
        return len(self.follower.calls) - before == len(path)

    def leave_the_start(self) -> bool:
        """Whether it can. For when chance has not, before the driver is said to stand still."""
        for call in self._moves.first_calls(next(iter(self.follower.candidates))):
            self.follow((call,))
            if self._coverage.has_moved:
                break
        return self._coverage.has_moved

    def _call(self, call: Action) -> None:
        if len(self.follower.calls) < self._most_calls:
            before = self.follower.candidates
            self.follower.take(call)
            self._coverage.record(call, before, self.follower.candidates)
            self._judge(self.follower)

    def take(self, name: str, pick: int, favoured: Collection[str] = ()) -> None:
        """A disabled action gives way to another, since preconditions cost more than a step."""
        call = self.follower.choices.allowed(name, pick)
        pick, is_odd = divmod(pick, 2)
        if not call and not (name in self._guarded and is_odd):
            call = self._another(pick, favoured)
        if call:
            self._call(call)
        else:
            self.try_forbidden_calls(pick, most=1)

    def _another(self, pick: int, favoured: Collection[str]) -> Action | None:
        choices = self.follower.choices
        names = choices.names()
        for group in ([name for name in names if name in favoured], names):
            rest, first = divmod(pick, len(group) or 1)
            for name in group[first:] + group[:first]:
                if call := choices.allowed(name, rest):
                    return call
        return None

    def try_forbidden_calls(self, pick: int, most: int = _FORBIDDEN_CALLS) -> None:
        follower = self.follower
        states = [*follower.candidates]
        for call in follower.choices.forbidden(pick, most) if self._guarded else ():
            if [*follower.candidates] == states:  # or else it may be allowed by now
                follower.take(call, is_allowed=False)
                self._judge(follower)
