import pytest
from benchmarks.faults import FAULTS


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """One folder for all, so that each spec is parsed once."""
    return tmp_path_factory.mktemp("out")


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_the_gate_s_fuzzing_catches(ask, tmp_path, out, fault):
    options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE", "--out", out
    ran = ask("check", fault.plant(tmp_path), *options)
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
