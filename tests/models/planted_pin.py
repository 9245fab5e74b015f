"""The pin reference, with one fault planted in each driver."""

from schedref.pin.cluster import first_fit
from schedref.pin.controller import State
from schedref.pin.driver import PinDriver


class _Planted(PinDriver):
    def request(self, run, priority):
        super().request(run, priority)
        self.plant(self.controllers[run])


class TimesOutUnguarded(_Planted):
    def plant(self, controller):
        def check_timeout():
            if controller.is_starting:
                controller.state = State.TIMED_OUT
                controller.failures += 1

        controller.check_timeout = check_timeout


class AcceptsSurplus(_Planted):
    def plant(self, controller):
        controller.can_pin = lambda slots, workers: slots >= workers


class KeepsDeadWorkers(_Planted):
    def plant(self, controller):
        controller.cluster.release = lambda owner: None


class PinsOneShort(_Planted):
    def plant(self, controller):
        poll = controller.poll_for_pins

        def poll_for_pins():
            poll()
            if controller.pins:
                controller.pins = first_fit(controller.pins, controller.workers - 1)

        controller.poll_for_pins = poll_for_pins


class NeverRecomputes(PinDriver):
    def _fetch(self, run, recompute):
        return super()._fetch(run, False)


class ScansSmallestFirst(PinDriver):
    def __init__(self, constants):
        super().__init__(constants)
        self.coordinator._list_nodes = lambda: self.cluster.nodes()[::-1]
