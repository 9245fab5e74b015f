import pytest
from benchmarks.faults import FAULTS

TOO_DEEP = "ignores executors on their way", "ignores round numbers"


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """One folder for all, so that each spec is parsed once."""
    return tmp_path_factory.mktemp("out")


def cases():
    """The first of each model is quick enough for CI."""
    firsts = {fault.model: fault for fault in reversed(FAULTS[1:])}.values()
    for fault in FAULTS:
        marks = [] if fault in firsts else [pytest.mark.slow]
        marks += [pytest.mark.xfail(reason="too deep for the budget")] * (fault.name in TOO_DEEP)
        yield pytest.param(fault, id=fault.name, marks=marks)


@pytest.mark.parametrize("fault", [*cases()])
def test_the_gate_s_fuzzing_catches(ask, tmp_path, out, fault):
    options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE", "--out", out
    ran = ask("check", fault.plant(tmp_path), *options)
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
