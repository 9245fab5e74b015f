import pytest
from benchmarks.faults import FAULTS

TOO_DEEP = ("ignores round numbers",)


def cases():
    for fault in FAULTS:
        marks = [pytest.mark.xfail(reason="too deep for the budget")] * (fault.name in TOO_DEEP)
        yield pytest.param(fault, id=fault.name, marks=marks)


@pytest.mark.parametrize("fault", [*cases()])
def test_the_gate_s_fuzzing_catches(ask, tmp_path, fault):
    options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE"
    ran = ask("check", fault.plant(tmp_path), *options)
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
