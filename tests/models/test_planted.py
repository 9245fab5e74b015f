import pytest
from benchmarks.faults import FAULTS


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_the_gate_s_fuzzing_catches(ask, tmp_path, fault):
    options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE"
    ran = ask("check", fault.plant(tmp_path), *options)
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
