"""The rules of `Spec.machine()`, and what a failure prints."""

import hypothesis
import pytest
from hypothesis import strategies
from hypothesis.stateful import Bundle, invariant, rule, run_state_machine_as_test

import schedcheck
from support import PARSES, write_spec

AWKWARD = """
    CONSTANT Nodes
    VARIABLE x
    Init == x = 0
    Teardown(self, from) == x = 0 /\\ x' = 1
    Rules(target) == x = 1 /\\ x' = 2
    Driver(n) == x = 2 /\\ x' = 3
    Shut(k) == x = 0 /\\ x' = 0
    Next == \\/ \\E s \\in {{[id |-> 1, on |-> {2}]}}, f \\in [{2, 5} -> {TRUE}] : Teardown(s, f)
            \\/ \\E t \\in {<<1, {}>>} : Rules(t)
            \\/ \\E n \\in Nodes : Driver(n)
            \\/ \\E k \\in {7} : Shut(k)
"""
DRIVER = """
from schedcheck import Refused
class Driver:
    def __init__(self, constants): self.x = 0
    def teardown(self, s, f): self.x = 1
    def rules(self, t): self.x = 2
    def driver(self, n): self.x = 3
    def shut(self, k):
        if self.x == 3: self.x = 9
        elif self.x: raise Refused
    def observe(self): return {"x": self.x}
"""
QUICK = hypothesis.settings(
    max_examples=30,
    stateful_step_count=8,
    database=None,
    deadline=None,
    derandomize=True,
    phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
)


@pytest.fixture
def machine(tmp_path):
    write_spec(tmp_path, AWKWARD, "INIT Init NEXT Next CONSTANT Nodes = {a} CHECK_DEADLOCK FALSE")
    (tmp_path / "awkward.py").write_text(DRIVER)
    (tmp_path / "schedcheck.toml").write_text(
        'format = 1\nmodule = "M.tla"\n[driver]\nclass = "awkward:Driver"\nguarded = ["Shut"]\n'
    )
    return schedcheck.load(tmp_path, out=PARSES).machine()


def printed_calls(machine, failure):
    with pytest.raises(failure) as raised:
        run_state_machine_as_test(machine, settings=QUICK)
    return [line for line in raised.value.__notes__ if line.startswith("state")]


def test_a_failure_prints_as_calls_that_fail_when_pasted(machine):
    lines = printed_calls(machine, schedcheck.Violation)
    assert lines[1:] == [
        "state.teardown_(self_=[{'id': 1, 'on': [2]}], from_={'2': True, '5': True})",
        "state.rules_(target=[1, []])",
        "state.driver_(n='a')",
        "state.shut(k=7)",
        "state.teardown()",
    ]
    with pytest.raises(schedcheck.Violation, match="forbids Shut"):
        exec("\n".join(lines), {machine.__name__: machine})


def test_a_pasted_call_that_the_spec_does_not_allow_is_an_error(machine):
    state = machine()
    with pytest.raises(schedcheck.Error, match="does not allow Driver"):
        state.driver_("a")
    state.teardown()


def test_an_own_invariant_sees_every_call_and_hides_no_action(machine):
    class Own(machine):
        @invariant()
        def rules_(self):
            assert self.driver.x != 2

    assert printed_calls(Own, AssertionError)[-3:-1] == [
        "state.rules__(target=[1, []])",
        "state.rules_()",
    ]


def test_own_rules_take_strategies_and_bundles(machine):
    class Own(machine):
        numbers = Bundle("numbers")

        @rule(target=numbers, n=strategies.just(4))
        def add(self, n):
            return n

        @rule(n=numbers)
        def use(self, n):
            raise LookupError

        def __init__(self):
            super().__init__()
            self.driver.shut = lambda k: None  # This hides the driver's own fault.

    with pytest.raises(LookupError):
        run_state_machine_as_test(Own, settings=hypothesis.settings(QUICK, stateful_step_count=30))
