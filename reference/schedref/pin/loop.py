"""The control loop, which runs the coordinator and each run's controller as time passes."""

from collections.abc import Callable

from schedref.pin.cluster import Clock
from schedref.pin.controller import Controller
from schedref.pin.coordinator import Coordinator

POLL_SECONDS = 1


class ControlLoop:
    def __init__(
        self, coordinator: Coordinator, clock: Clock, sleep: Callable[[float], None]
    ) -> None:
        self._coordinator, self._clock, self._sleep = coordinator, clock, sleep
        self.controllers: dict[str, Controller] = {}

    def add(self, controller: Controller) -> None:
        self.controllers[controller.name] = controller
        controller.renew_request()
        controller.reader.read()

    def run(self, seconds: float) -> None:
        end = self._clock() + seconds
        while self._clock() < end:
            for controller in self.controllers.values():
                while controller.step() and controller.is_starting:
                    pass  # a start goes as far as it can at once
                controller.check_timeout()
            self.wait(POLL_SECONDS)

    def wait(self, seconds: float) -> None:
        """Sleeps, and then does what has come due: renewals, the tick, and reads."""
        self._sleep(seconds)
        for controller in self.controllers.values():
            if not controller.is_starting:  # as upstream, where only decision calls renew
                controller.renew_request()
        self._coordinator.tick_if_due()
        for controller in self.controllers.values():
            controller.reader.read()
