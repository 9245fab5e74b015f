"""The explorer on each built-in fix at its size `exhaustive`, and then with one node more.

That size is the largest that finishes in a minute on two cores. One that does so only in some runs
does not count.
"""

import argparse

from benchmarks.measure import ROOT, print_table, schedcheck

_SECONDS = 60
# Each model has its fixed design, and the constants that add a node.
_MODELS = {
    "gang": ("kept-warm", ["Slots=6"]),
    "load-pull": ("merged", ["Nodes=1..6", "InitiallyAlive=1..5"]),
    "partial-cancel": ("repaired", ["Tree=Cluster(<<4, 4>>, 1)"]),
    "pin": ("snapshot", ["Slots=<<2, 2, 2, 2, 1, 1, 1, 1>>"]),
    "terminate": ("repaired", ["NodeCount=21"]),
}


def _explored(model: str, design: str, constants: list[str]) -> str:
    options = ["--design", design, "--size", "exhaustive", "--engine", "explore"]
    options += [f"--const={constant}" for constant in constants]
    ran = schedcheck("check", ROOT / "spec" / model, *options, limit=_SECONDS)
    if not ran.is_finished:
        return str(ran)
    assert all(result["ok"] for result in ran.results), ran.results
    states = max(result["distinct_states"] or 0 for result in ran.results)
    return f"{states:,} states in {ran}, {ran.megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*_MODELS])
    rows = (
        (f"{model} `{design}`", _explored(model, design, []), _explored(model, design, more))
        for model in parser.parse_args().models
        for design, more in [_MODELS[model]]
    )
    print_table(["Design", "At `exhaustive`", "With one node more"], rows)


if __name__ == "__main__":
    main()
