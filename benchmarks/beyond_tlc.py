"""Each correct design at size large: proved by Z3, while TLC gets a while for one invariant.

The arguments are TLC's seconds, and the models.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import print_table, schedcheck

_DESIGNS = [("gang", "kept-warm", "OneOwner"), ("partial-cancel", "repaired", "UsedExact")]
_DESIGNS += [("terminate", "repaired", "NodeExclusive"), ("load-pull", "merged", "NoResurrection")]


def row(model: str, design: str, invariant: str) -> tuple[str, ...]:
    options = model, "--design", design, "--size", "large"
    proof = schedcheck("prove", *options).results[-1]
    tlc = schedcheck(
        "check", *options, "--engine", "tlc", "--invariant", invariant, "--timeout", sys.argv[1]
    )
    proved = f"{proof['verdict']}, {proof['seconds']:.0f} s"
    return f"{model} `{design}`", proved, tlc.results[0]["message"]


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        cases = [case for case in _DESIGNS if case[0] in sys.argv[2:]]
        print_table(["Design", "`prove`", "TLC"], pool.map(lambda case: row(*case), cases))
