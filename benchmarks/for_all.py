"""Proofs for every size. Only the built-in designs have lemmas.

`schedulers` takes a folder like tests/cases/schedulers. `endive` takes the `benchmarks` folder of
github.com/will62794/endive. `z3_at_size` has plain `prove` and `search` at production size.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import print_table, schedcheck

_SPEC_SECONDS, _DESIGN_SECONDS = 60, 300
# These are the constants that say how many nodes there are.
SCHEDULERS = {
    "autoscaler-departing-nodes/ScaleUp": "Pools",
    "flink-late-registration/Register": "TM",
    "flux-rankless-rack/RackTree": "NumRacks",
    "flux-reload-partial/Reload": "NumRanks",
    "karpenter-node-limit/NodeLimit": "Slots",
    "kube-stale-nomination/Nominator": "Nodes",
    "kuberay-random-delete/ScaleDown": "Pods",
    "ray-remove-awaits-reply/GroupRemoval": "NumNodes",
    "skypilot-early-refresh/LaunchLock": "Clusters",
    "slurm-unlisted-instance/Backing": "Node",
}
# Each has the model, the design, the open constants and further options.
_DESIGNS = [
    ("terminate", "repaired", ["NodeCount"], []),
    ("load-pull", "merged", ["Nodes", "InitiallyAlive"], []),
    ("gang", "kept-warm", ["Slots"], ["--using", "WarmIsExact"]),
    ("pin", "snapshot", ["Slots", "InitiallyAlive"], ["--using", "PinsFit"]),
    ("partial-cancel", "repaired", ["Tree", "Offers"], ["--const", "RanksAreInherited=TRUE"]),
]


def _answer(seconds: int, names: Sequence[str], *question: object) -> str:
    options = [word for name in names for word in ("--for-all", name)]
    ran = schedcheck("prove", *question, *options, "--timeout", seconds)
    verdict = (
        "holds" if any(item["for_all"] for item in ran.results) else ran.results[-1]["verdict"]
    )
    return f"{verdict}, {ran}"


def _schedulers(folder: Path) -> Iterator[tuple[str, ...]]:
    for name, constant in SCHEDULERS.items():
        if (module := folder / f"{name}.tla").exists():
            question = module, "--config", module.with_name("fixed.cfg")
            yield module.parent.name, constant, _answer(_SPEC_SECONDS, [constant], *question)


def endive_models(folder: Path, into: Path) -> Iterator[tuple[Path, list[str]]]:
    """Writes a model of each spec that has a proof, and yields it with its constants to open."""
    for proof in sorted(folder.glob("*_IndProofs.tla")):
        name = proof.name.removesuffix("_IndProofs.tla")
        settings = json.loads((folder / f"{name}.config.json").read_text())
        given = settings["constants"]
        constants = given if isinstance(given, str) else "\n".join(given)
        names = re.findall(r"(\w+)\s*=\s*(?:\{|\d)", constants)
        names = [own for own in names if not own.startswith("Max")]  # These only bound a search.
        quorums = re.findall(r"(\w+)\s*=\s*\{\{", constants)
        assumed = [f"ASSUME \\A Qa, Qb \\in {own} : Qa \\cap Qb # {{}}\n" for own in quorums]
        shutil.copy(folder / f"{name}.tla", into)
        module = into / f"MC{name}.tla"
        module.write_text(f"---- MODULE MC{name} ----\nEXTENDS {name}\n{''.join(assumed)}====\n")
        asked = f"INIT Init NEXT Next INVARIANT {settings['safety']} CHECK_DEADLOCK FALSE"
        module.with_suffix(".cfg").write_text(f"{constants}\n{asked}\n{settings['constraint']}\n")
        yield module, names


def _endive(folder: Path) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as temporary:
        for module, names in endive_models(folder, Path(temporary)):
            answer = _answer(_SPEC_SECONDS, names, module)
            yield module.stem.removeprefix("MC"), ", ".join(names), answer


def _designs() -> Iterator[tuple[str, ...]]:
    for model, design, names, options in _DESIGNS:
        answer = _answer(_DESIGN_SECONDS, names, model, "--design", design, *options)
        yield f"{model} `{design}`", ", ".join(names), answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    tables = {"schedulers": _schedulers, "endive": _endive}
    for job in tables:
        jobs.add_parser(job).add_argument("folder", type=Path)
    jobs.add_parser("designs")
    given = parser.parse_args()
    rows = tables[given.job](given.folder.resolve()) if given.job in tables else _designs()
    print_table(["Spec", "Open", "`prove --for-all`"], rows)


if __name__ == "__main__":
    main()
