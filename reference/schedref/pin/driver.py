"""Holds the reference implementation against Pin.tla."""

import operator
from collections.abc import Mapping
from functools import partial
from typing import Any

from schedref.pin.cluster import Cluster, Node, Slots
from schedref.pin.controller import Controller, State
from schedref.pin.coordinator import EXPIRY_SECONDS, Coordinator
from schedref.pin.loop import ControlLoop
from schedref.pin.policies import ElasticPolicy, FixedPolicy, Policy, ReservationReader

_PIN_TESTS = {"exact": operator.eq, "enough": operator.ge}
_PER_RUN = ("reserved", "cached", "phase", "size", "pins", "workers", "waited", "retries")
_PHASES = {
    State.IDLE: "idle",
    State.PINNING: "pinning",
    State.PLACING: "placing",
    State.RUNNING: "running",
    State.TIMED_OUT: "timedOut",
}


class PinDriver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._constants = constants
        self._now: float = 0
        self._reads_fail = False
        self._node_ids = range(1, len(constants["Slots"]) + 1)
        self._failures = dict.fromkeys(constants["Runs"], 0)  # of each run's earlier controllers
        # The spec tracks the cache only in the designs that consult it.
        falls_back = constants["Policy"] == "fixed" or constants["ReadsMayFail"]
        uses_cache = constants["SizeFrom"] == "cache" or (
            constants["SizeFrom"] == "fresh" and falls_back
        )
        self._observed = [name for name in _PER_RUN if uses_cache or name != "cached"]
        self.cluster = Cluster()
        for node in constants["InitiallyAlive"]:
            self.join(node)
        self.coordinator = Coordinator(self.cluster.nodes, self._clock)
        self.loop = ControlLoop(self.coordinator, self._clock, self._sleep)
        self.controllers = self.loop.controllers

    def _clock(self) -> float:
        return self._now

    def _sleep(self, seconds: float) -> None:
        self._now += seconds

    def _fetch(self, run: str, recompute: bool) -> Slots:
        if self._reads_fail:
            raise ConnectionError
        return self.coordinator.reservation(run, recompute)

    def _policy(self, reader: ReservationReader) -> Policy:
        constants = self._constants
        reads_fresh = constants["SizeFrom"] == "fresh"
        if constants["Policy"] == "fixed":
            return FixedPolicy(reader, constants["MaxWorkers"], waits_for_reservation=reads_fresh)
        return ElasticPolicy(
            reader, constants["MinWorkers"], reads_fresh, constants["PinRule"] == "same"
        )

    def join(self, node: int) -> None:
        self.cluster.add(Node(node, self._constants["Slots"][node - 1]))

    def die(self, node: int) -> None:
        self.cluster.remove(node)

    def hang(self, run: str) -> None:
        controller = self.controllers.pop(run)
        controller.renew_request()
        self._failures[run] = controller.failures

    def tick(self) -> None:
        self.coordinator.tick()

    def request(self, run: str, priority: int) -> None:
        reader = ReservationReader(partial(self._fetch, run), self._clock)
        controller = Controller(
            name=run,
            policy=self._policy(reader),
            reader=reader,
            cluster=self.cluster,
            clock=self._clock,
            renew_request=partial(
                self.coordinator.request, run, self._constants["MaxWorkers"], priority
            ),
            can_pin=_PIN_TESTS.get(self._constants["PinRule"]),
            gives_up_on_loss=self._constants["GivesUpOnLoss"],
            failures=self._failures[run],
        )
        self.loop.add(controller)

    def refresh(self, run: str) -> None:
        self.controllers[run].reader.refresh()

    def _step(self, run: str, step: str) -> None:
        """One turn of the control loop, if that is the step which it takes next."""
        controller = self.controllers.get(run)
        if controller and controller.next_step() == getattr(controller, step):
            controller.step()

    def decide(self, run: str) -> None:
        self._step(run, "decide")

    def decide_on_failed_read(self, run: str) -> None:
        self._reads_fail = True
        self.decide(run)
        self._reads_fail = False

    def pin(self, run: str) -> None:
        self._step(run, "poll_for_pins")

    def place(self, run: str) -> None:
        self._step(run, "place")

    def give_up(self, run: str) -> None:
        self._step(run, "check_pins")

    def time_out(self, run: str) -> None:
        if run in self.controllers:  # the spec lets the deadline come before or after a turn
            self.controllers[run].check_timeout()

    def retry(self, run: str) -> None:
        self._step(run, "retry")

    def stop(self, run: str) -> None:
        self._step(run, "check_workers")

    def wait(self, seconds: int) -> None:
        self.loop.wait(seconds)

    def observe(self) -> dict[str, Any]:
        requests = self.coordinator.requests()
        runs = {run: self._observe_run(run) for run in self._failures}
        return {
            "alive": {node.id for node in self.cluster.nodes()},
            "view": {node.id for node in self.coordinator.nodes},
            "queue": [{"run": item.requester, "priority": item.priority} for item in requests],
            **{name: {run: seen[name] for run, seen in runs.items()} for name in self._observed},
        }

    def _observe_run(self, run: str) -> dict[str, Any]:
        controller = self.controllers.get(run)
        failures = controller.failures if controller else self._failures[run]
        if controller:
            waited = controller.seconds_waited()
        else:
            expiries = [r.expires_at for r in self.coordinator.requests() if r.requester == run]
            waited = self._now + EXPIRY_SECONDS - expiries[0] if expiries else 0
        return {
            "reserved": self._by_node(self.coordinator.reservation(run)),
            "cached": self._by_node(controller.reader.last if controller else None),
            "phase": _PHASES[controller.state] if controller else "away",
            "size": controller.workers if controller else 0,
            "pins": self._by_node(controller.pins if controller else None),
            "workers": self._by_node(self.cluster.group(run)),
            "waited": waited,
            "retries": min(failures, self._constants["CountedRetries"]),
        }

    def _by_node(self, slots: Slots | None) -> list[int]:
        return (
            [slots.get(node, 0) for node in self._node_ids] if slots else [0] * len(self._node_ids)
        )
