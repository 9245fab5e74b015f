"""How many planted faults the fuzzing of `check` catches, on each of five seeds."""

import tempfile
from pathlib import Path

from benchmarks.faults import FAULTS
from benchmarks.measure import schedcheck

_SEEDS = 5


def main() -> None:
    missed: list[list[str]] = [[] for _ in range(_SEEDS)]
    for fault in FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            # With no property to check, there is one run a seed, and only conformance can fail.
            options = "--design", fault.design, "--engine", "fuzz", "--invariant", "TRUE"
            ran = schedcheck("check", fault.plant(Path(folder)), *options, "--seeds", str(_SEEDS))
        for seed, result in enumerate(ran.results):
            missed[seed] += [fault.name] * (result["property"] != "Conformance")
    for seed, names in enumerate(missed):
        print(f"seed {seed}: {len(FAULTS) - len(names)} of {len(FAULTS)}; missed: {names}")


if __name__ == "__main__":
    main()
