import pytest
from benchmarks.faults import FAULTS, Fault

# In the references' own loops and timers, which a driver that did their work would hide.
# fmt: off
IN_THE_LOOPS = [Fault(*row) for row in [
    ("never ticks", "pin", "unpinned", "loop.py", "self._coordinator.tick_if_due()", "pass"),
    ("never looks at its workers", "pin", "replan", "controller.py", " if self._is_healthy() else self.check_workers", ""),  # noqa: E501
    ("pulls before it is ready", "load-pull", "merged", "server.py", "starts_early: bool = False", "starts_early: bool = False\n\n    def __post_init__(self):\n        vars(self)['starts_early'] = True\n"),  # noqa: E501
    ("pulls only once", "load-pull", "merged", "loop.py", "            self.start()\n", ""),
    ("pulls after shutdown", "load-pull", "merged", "server.py", "timer.cancel()", "pass"),
]]
# fmt: on


@pytest.mark.parametrize("fault", FAULTS + IN_THE_LOOPS, ids=lambda fault: fault.name)
def test_the_gate_s_fuzzing_catches(ask, tmp_path, fault):
    options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE"
    ran = ask("check", fault.plant(tmp_path), *options)
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
