"""`mutate` on gang's kept-warm against plain TLC on MCBakery, and on every built-in design."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gate import yardstick
from benchmarks.measure import Measured, print_table, schedcheck


def _tally(ran: Measured, model: str) -> tuple[object, ...]:
    own = [result for result in ran.results if result["model"] == model]
    noticed = sum(result["verdict"] == "violated" for result in own)
    same = sum("It changes no step" in result["message"] for result in own)
    unexplained = sum(not result["ok"] for result in own)
    return model, len(own), noticed, same, len(own) - noticed - same - unexplained, unexplained


def _timed(work: str, ran: Measured, plain: Measured) -> tuple[str, ...]:
    mutants = f"{work}: {len(ran.results)} mutants"
    return mutants, f"{ran}, {ran.megabytes:.0f} MB", f"{ran.seconds / plain.seconds:.1f}"


def _times(plain: Measured, whole: Measured) -> Iterator[tuple[str, ...]]:
    yield "TLC on MCBakery, with two workers", str(plain), "1"
    yield _timed("gang `kept-warm`", schedcheck("mutate", "gang", "--design", "kept-warm"), plain)
    yield _timed("Every design of every model", whole, plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the specifications of tlaplus/Examples")
    parser.add_argument("jar", type=Path, help="a current tla2tools.jar, for plain TLC alone")
    given = parser.parse_args()
    whole = schedcheck("mutate", "spec")
    plain = yardstick(given.examples, given.jar.resolve())
    print_table(["Work", "Measured", "Times TLC"], _times(plain, whole))
    headings = ["Model", "Mutants", "Noticed", "Change no step", "Explained", "Not explained"]
    models = dict.fromkeys(result["model"] for result in whole.results)
    print_table(headings, (_tally(whole, model) for model in models))
    for result in whole.results:
        for problem in [*result["warnings"], *[result["message"]] * (not result["ok"])]:
            print(problem)


if __name__ == "__main__":
    main()
