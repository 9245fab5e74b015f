"""A cold `check` of every built-in model against plain TLC on MCBakery, and the same again."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, Measured, measure, plain_tlc, print_table

_YARDSTICK = "Bakery-Boulangerie/MCBakery.tla"
_PROOF_MODULE = ROOT / "checker/schedcheck/tla/modules/TLAPS.tla"  # which no jar has
_ROUNDS = 5  # TLC's time varies by a fifth from run to run, so the two take turns for a median.


def _check(out: str) -> Measured:
    command = [sys.executable, "-m", "schedcheck", "check", "spec", "--json", "--out", out]
    ran = measure(command, ROOT, 7200)
    for result in ran.results:
        if not result["ok"] or result["warnings"]:
            print(result, file=sys.stderr)
    return ran


def _as_expected(ran: Measured) -> str:
    return f"{sum(result['ok'] for result in ran.results)} of {len(ran.results)} as expected"


def yardstick(examples: Path, jar: Path) -> Measured:
    module = examples / _YARDSTICK
    with tempfile.TemporaryDirectory() as folder:
        for path in (*module.parent.glob("*.tla"), _PROOF_MODULE):
            shutil.copy(path, folder)
        config = module.with_suffix(".cfg").read_text()
        ran = plain_tlc(Path(folder, module.name), config, 2, 600, jar=jar)
    assert "No error has been found" in ran.output, ran.output
    return ran


def _median(runs: list[Measured]) -> Measured:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _spread(runs: list[Measured]) -> str:
    seconds = [run.seconds for run in runs]
    return f"{_median(runs)} ({min(seconds):.1f} to {max(seconds):.1f})"


def _rows(examples: Path, jar: Path) -> Iterator[tuple[str, str, str]]:
    plains, colds = [], []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(_ROUNDS):
            out = f"{folder}/{number}"
            plains.append(yardstick(examples, jar))
            colds.append(_check(out))
        warm = _check(out)
    plain, cold = _median(plains), _median(colds)
    yield "TLC on MCBakery, with two workers", _spread(plains), "1"
    work, ratio = f"Cold, {_as_expected(cold)}", f"{cold.seconds / plain.seconds:.1f}"
    yield work, f"{_spread(colds)}, {cold.megabytes:.0f} MB", ratio
    for engine in dict.fromkeys(result["engine"] for result in cold.results):
        own = [result["seconds"] for result in cold.results if result["engine"] == engine]
        yield f"Its {len(own)} `{engine}` checks, added up", f"{sum(own):.0f} s", ""
    fresh = Counter(result["engine"] for result in warm.results if not result["cached"])
    listed = ", ".join(f"{number} `{engine}`" for engine, number in fresh.items()) or "none"
    work = f"Again, unchanged, {_as_expected(warm)}; not cached: {listed}"
    yield work, str(warm), f"{warm.seconds / plain.seconds:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the specifications of tlaplus/Examples")
    parser.add_argument("jar", type=Path, help="a current tla2tools.jar, for plain TLC alone")
    given = parser.parse_args()
    print_table(["Work", "Measured", "Times TLC"], _rows(given.examples, given.jar.resolve()))
