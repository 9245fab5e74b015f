"""The controller, which takes one run from a decision to a running group."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from schedref.pin.cluster import Clock, Cluster, Slots, first_fit
from schedref.pin.policies import Policy, ReservationReader

START_TIMEOUT_SECONDS = 60

# Whether a reservation of so many slots can pin so many workers.
PinTest = Callable[[int, int], bool]


class State(Enum):
    IDLE = auto()
    PINNING = auto()
    PLACING = auto()
    RUNNING = auto()
    TIMED_OUT = auto()


@dataclass
class Controller:
    """`step` is one turn of the control loop. What it calls does nothing unless it is due."""

    name: str
    policy: Policy
    reader: ReservationReader
    cluster: Cluster
    clock: Clock
    renew_request: Callable[[], None]
    can_pin: PinTest | None  # None where the controller does not poll for pins
    gives_up_on_loss: bool
    failures: int = 0

    def __post_init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self.cluster.release(self.name)
        self.state = State.IDLE
        self.workers = 0
        self.pins: Slots | None = None
        self.decided_at: float | None = None

    @property
    def is_starting(self) -> bool:
        return self.state in (State.PINNING, State.PLACING)

    def _is_healthy(self) -> bool:
        return self.cluster.are_alive(self.cluster.group(self.name))

    def _has_lost_a_pin(self) -> bool:
        return bool(self.gives_up_on_loss and self.pins and not self.cluster.are_alive(self.pins))

    def next_step(self) -> Callable[[], None]:
        match self.state:
            case State.IDLE:
                return self.decide
            case State.PINNING:
                return self.poll_for_pins
            case State.PLACING:
                return self.check_pins if self._has_lost_a_pin() else self.place
            case State.RUNNING:
                return self.decide if self._is_healthy() else self.check_workers
            case State.TIMED_OUT:
                return self.retry

    def step(self) -> bool:
        """Whether it got anywhere."""
        before = self.state
        self.next_step()()
        return self.state is not before

    def decide(self) -> None:
        if self.state not in (State.IDLE, State.RUNNING) or not self._is_healthy():
            return
        self.renew_request()
        decision = self.policy.decide(self.workers)
        if decision is not None:
            self._reset()
            self.workers, self.pins, self.decided_at = decision.workers, decision.pins, self.clock()
            self.state = State.PINNING if self.can_pin else State.PLACING

    def poll_for_pins(self) -> None:
        if self.state is State.PINNING and self.can_pin:
            reserved = self.reader.refresh(recompute=True)
            if self.can_pin(reserved.total(), self.workers):
                self.pins = first_fit(reserved, self.workers)
                self.state = State.PLACING

    def place(self) -> None:
        if self.state is State.PLACING and self.cluster.try_place(
            self.name, self.workers, self.pins
        ):
            self.state, self.pins, self.decided_at = State.RUNNING, None, None

    def check_pins(self) -> None:
        if self.state is State.PLACING and self._has_lost_a_pin():
            self._reset()

    def seconds_waited(self) -> float:
        return 0 if self.decided_at is None else self.clock() - self.decided_at

    def check_timeout(self) -> None:
        if self.is_starting and self.seconds_waited() >= START_TIMEOUT_SECONDS:
            self.state = State.TIMED_OUT
            self.failures += 1

    def retry(self) -> None:
        if self.state is State.TIMED_OUT:
            self._reset()

    def check_workers(self) -> None:
        if self.state is State.RUNNING and not self._is_healthy():
            self._reset()
