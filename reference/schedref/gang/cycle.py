"""One scheduler cycle: Dispatch, Allocate and Shuffle, on one snapshot."""

from collections.abc import Callable, Iterator

from schedref.gang.plugins import Plugins
from schedref.gang.store import State, Store


class Cycle:
    def __init__(
        self, store: Store, uses_drf: bool, keeps_warm: bool, has_floor: bool = True
    ) -> None:
        self._store = store
        self._plugins = Plugins(store, uses_drf, keeps_warm, has_floor)
        self.pool = store.in_state(State.IDLE)
        self._coming = len(store.in_state(State.VOID, State.UNBINDING))
        self.statement: list[int] = []

    def run(self) -> None:
        for _ in self.dispatch(self._store.bind):
            pass
        self.allocate()
        self.shuffle(releases=False)

    def dispatch(self, bind: Callable[[int, str], bool]) -> Iterator[tuple[str, str]]:
        """Yields what it has just done, and for which session."""
        plugins, skipped = self._plugins, set()
        while name := next((name for name in plugins.underused() if name not in skipped), None):
            staged = self.statement
            if staged and plugins.is_satisfied(name, len(staged)):
                all(bind(key, name) for key in staged)  # the binds before a failure remain
                plugins.counters[name].held += len(staged)
                self.pool, self.statement = self.pool[len(staged) :], []
                yield "commit", name
            elif len(staged) < len(self.pool):
                staged.append(self.pool[len(staged)])
                yield "stage", name
            else:
                skipped.add(name)
                self.statement = []
                yield "discard", name

    def allocate(self) -> None:
        for _ in self._plugins.underused()[self._coming :]:
            self._store.create_executor()

    def shuffle(self, releases: bool) -> None:
        """`releases` says that the idle executors have been idle for long enough."""
        for name, counters in self._plugins.counters.items():
            for executor in sorted(self._store.owned_by(name), key=lambda e: (e.has_task, e.id)):
                is_staying = executor.state is State.BOUND and not executor.is_interrupted
                if is_staying and self._plugins.is_overused(name):
                    executor.is_interrupted = True
                    counters.leaving += 1
        for key in (
            set(self.pool).intersection(self._store.in_state(State.IDLE)) if releases else ()
        ):
            self._store.executors[key].state = State.RELEASING
