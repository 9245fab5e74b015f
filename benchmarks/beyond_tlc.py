"""Each correct design at size large: proved by Z3, while TLC gets ten minutes for one invariant."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import print_table, schedcheck

_DESIGNS = [("gang", "kept-warm", "OneOwner"), ("partial-cancel", "repaired", "UsedExact")]


def row(model: str, design: str, invariant: str) -> tuple[str, ...]:
    options = model, "--design", design, "--size", "large"
    proof = schedcheck("prove", *options).results[-1]
    tlc = schedcheck(
        "check", *options, "--engine", "tlc", "--invariant", invariant, "--timeout", 600
    )
    proved = f"{proof['verdict']}, {proof['seconds']:.0f} s"
    return f"{model} `{design}`", proved, tlc.results[0]["message"]


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        print_table(["Design", "`prove`", "TLC"], pool.map(lambda case: row(*case), _DESIGNS))
