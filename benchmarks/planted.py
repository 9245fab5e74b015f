"""How many planted faults the fuzzing of `check` catches, on each of five seeds."""

import tempfile
from pathlib import Path

from benchmarks.faults import FAULTS, HELD_OUT_FAULTS, Fault
from benchmarks.measure import schedcheck

_SEEDS = 5


def score(title: str, faults: list[Fault]) -> None:
    missed: list[list[str]] = [[] for _ in range(_SEEDS)]
    for fault in faults:
        with tempfile.TemporaryDirectory() as folder:
            # With no property to check, there is one run a seed, and only conformance can fail.
            options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE"
            ran = schedcheck("check", fault.plant(Path(folder)), *options, "--seeds", str(_SEEDS))
        for seed, result in enumerate(ran.results):
            if result["property"] != "Conformance":
                missed[seed].append(fault.name)
    for seed, names in enumerate(missed):
        print(f"{title}, seed {seed}: {len(faults) - len(names)} of {len(faults)}; missed: {names}")


if __name__ == "__main__":
    score("tuned on", FAULTS)
    score("held out", HELD_OUT_FAULTS)
