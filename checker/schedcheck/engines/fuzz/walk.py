"""One run of a driver, along a route or by chance."""

from collections.abc import Callable, Sequence

from schedcheck.analyses.coverage import Hits
from schedcheck.analyses.paths import Route
from schedcheck.backends.python.evaluator import Action
from schedcheck.drivers.contract import Contract
from schedcheck.drivers.follower import Follower

PICKS = 2**16  # a pick says which of the possible calls to make, modulo their number
_FORBIDDEN_CALLS = 8  # at the end of a route


class Walk:
    """`judge` sees the run after each call. A call that leaves the spec raises `Departed`."""

    def __init__(
        self, contract: Contract, hits: Hits, most_calls: int, judge: Callable[[Follower], None]
    ) -> None:
        self._guarded, self._hits = contract.guarded, hits
        self._most_calls, self._judge = most_calls, judge
        self.follower = Follower(contract)

    def start(self) -> None:
        self.follower.start()
        self._judge(self.follower)

    def set_out(self, routes: Sequence[Route], pick: int) -> None:
        """Half of the random runs start with the first part of a route."""
        if pick % 2 and routes:
            self.follow(routes[pick // 2 % len(routes)][: self._most_calls // 2])

    def follow(self, route: Route) -> bool:
        """Whether the driver could take every call."""
        before = len(self.follower.calls)
        for call in route:
            if call in self.follower.enabled().get(call.name, ()):
                self._call(call)
        return len(self.follower.calls) - before == len(route)

    def _call(self, call: Action) -> None:
        if len(self.follower.calls) < self._most_calls:
            self.follower.take(call)
            self._hits.record(call, self.follower.candidates)
            self._judge(self.follower)

    def take(self, name: str, pick: int) -> None:
        """A disabled action gives way to another, since preconditions cost more than a step."""
        enabled = self.follower.enabled()
        if name not in enabled:
            pick, is_odd = divmod(pick, 2)
            if not enabled or (name in self._guarded and is_odd):
                return self._try_a_forbidden_call(pick)
            pick, position = divmod(pick, len(enabled))
            name = list(enabled)[position]
        return self._call(enabled[name][pick % len(enabled[name])])

    def _try_a_forbidden_call(self, pick: int) -> None:
        if calls := self.follower.forbidden():
            self.follower.take(calls[pick % len(calls)], is_allowed=False)
            self._judge(self.follower)

    def try_forbidden_calls(self, turn: int) -> None:
        """A few, and others on the next turn."""
        count = min(_FORBIDDEN_CALLS, len(self.follower.forbidden())) if self._guarded else 0
        for pick in range(count):
            self._try_a_forbidden_call(pick + turn * _FORBIDDEN_CALLS)
