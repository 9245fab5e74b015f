"""Holds the reference implementation against Gang.tla."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from schedref.gang.cycle import Cycle
from schedref.gang.store import InvalidArgument, SessionSpec, State, Store


class GangDriver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._constants = constants
        self.store = Store(constants["Slots"], constants["ApplicationMax"], constants["Validates"])
        while executor := self.store.create_executor():
            executor.state = State.IDLE
        self._order: str | None = None
        self._cycle: Cycle | None = None
        self._unsent: dict[str, int] = {}
        self._binds_before_a_failure = math.inf

    def configure(self, order: str) -> None:
        self._order = order

    def create_session(self, name: str, request: Mapping[str, int]) -> None:
        # Clients call once a session, and the spec has them call between cycles.
        if self._order and not self._cycle and name not in self._unsent:
            most = None if request["max"] < 0 else request["max"]
            spec = SessionSpec(request["batch"], request["min"], most, request["priority"])
            with suppress(InvalidArgument):
                self.store.create_session(name, spec)
                self._unsent[name] = request["tasks"]

    def create_task(self, name: str) -> None:
        for _ in range(self._unsent[name] if self._constants["SubmitsAtOnce"] else 1):
            self._unsent[name] -= 1
            self.store.create_task(name)

    def close_session(self, name: str) -> None:
        self.store.close_session(name)

    def lose_executor(self, key: int) -> None:
        self.store.lose_executor(key)

    def executor(self, key: int) -> None:
        self.store.advance(key)

    def finish_tasks(self, name: str) -> None:
        self.store.finish_tasks(name)

    def take_snapshot(self) -> None:
        self._cycle = Cycle(
            self.store,
            uses_drf=self._order != "priority",
            keeps_warm=self._constants["KeepsWarm"],
            has_floor=self._order != "floorless drf",
        )
        self._dispatch = self._cycle.dispatch(self._bind)

    def _bind(self, key: int, name: str) -> bool:
        self._binds_before_a_failure -= 1
        return self._binds_before_a_failure >= 0 and self.store.bind(key, name)

    def _expect(self, step: tuple[str, str] | None) -> None:
        if (taken := next(self._dispatch, None)) != step:
            raise AssertionError(f"Dispatch's next step was {taken}")

    def stage(self, name: str) -> None:
        self._expect(("stage", name))

    def discard(self, name: str) -> None:
        self._expect(("discard", name))

    def commit(self, name: str) -> None:
        self._expect(("commit", name))

    def fail_commit(self, name: str, count: int) -> None:
        self._binds_before_a_failure = count
        self.commit(name)
        self._binds_before_a_failure = math.inf

    def allocate(self) -> None:
        assert self._cycle is not None
        self._expect(None)
        self._cycle.allocate()

    def shuffle(self, releases: bool) -> None:
        assert self._cycle is not None
        self._cycle.shuffle(releases)
        self._cycle = None

    def observe(self) -> dict[str, Any]:
        store, names = self.store, self._constants["Requests"]
        states = dict.fromkeys(range(1, self._constants["Slots"] + 1), "none")
        return {
            "open": list(store.sessions),
            "pending": dict.fromkeys(names, 0) | {n: s.pending for n, s in store.sessions.items()},
            "state": states | {key: executor.state for key, executor in store.executors.items()},
            "owned": {name: {executor.id for executor in store.owned_by(name)} for name in names},
            "busy": {key for key, executor in store.executors.items() if executor.has_task},
            "interrupted": {key for key, item in store.executors.items() if item.is_interrupted},
            "pool": set(self._cycle.pool if self._cycle else ()),
            "staged": set(self._cycle.statement if self._cycle else ()),
        }
