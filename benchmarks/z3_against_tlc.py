"""Z3 against TLC with two workers: whole processes, on the same spec, with no cache."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import ROOT, Measured, plain_tlc, print_table, schedcheck

_CASES = ROOT / "tests/cases"
_RESIZE = _CASES / "scale/Resize.tla"
_TLC_SECONDS = 120


def _row(work: str, ours: Measured, tlc: Measured) -> tuple[str, ...]:
    (result,) = ours.results
    ratio = f"{'' if tlc.is_finished else 'over '}{tlc.seconds / ours.seconds:.3g}"
    return work, result["verdict"], f"{ours}, {ours.megabytes:.0f} MB", str(tlc), ratio


def _tlc(module: Path, config: str, wrapper: str = "") -> Measured:
    measured = plain_tlc(module, config, 2, _TLC_SECONDS, wrapper)
    assert not measured.is_finished or "distinct states found" in measured.output
    return measured


def _same_files(
    command: str, module: Path, config: Path, *more: object
) -> tuple[Measured, Measured]:
    return schedcheck(command, module, "--config", config, *more), _tlc(module, config.read_text())


def _pin(design: str, size: str, invariant: str) -> Measured:
    folder = ROOT / "spec/pin"
    manifest = tomllib.loads((folder / "schedcheck.toml").read_text())
    constants = manifest["sizes"][size]["constants"] | manifest["designs"][design]["constants"]
    lines = (folder / "Pin.cfg").read_text().partition("INVARIANTS")[0].splitlines()
    config = [line for line in lines if line.split()[0] not in constants]
    config += [f"{name} <- Given{name}" for name in constants] + [f"INVARIANT {invariant}"]
    wrapper = "\n".join(f"Given{name} == {text}" for name, text in constants.items())
    return _tlc(folder / "Pin.tla", "\n".join(config), wrapper)


def rows() -> Iterator[tuple[str, ...]]:
    bug, fixed = _RESIZE.with_name("bug.cfg"), _RESIZE.with_name("fixed.cfg")
    yield _row("Resize's bug, 96 nodes", *_same_files("search", _RESIZE, bug))
    twelve = _tlc(_RESIZE, fixed.read_text().replace("96", "12"))
    proof = schedcheck("prove", _RESIZE, "--config", fixed)
    yield _row("Resize's fix: proved at 96 nodes, explored by TLC at 12", proof, twelve)
    stall = "NoAvoidableStall"
    for command, design, size in (
        ("search", "exact-match", "large"),
        ("prove", "snapshot", "large"),
        ("search", "exact-match", "small"),
        ("prove", "snapshot", "small"),
    ):
        ours = schedcheck(command, "pin", "--design", design, "--size", size, "--invariant", stall)
        yield _row(f"`{command}` pin `{design}`, `{size}`", ours, _pin(design, size, stall))
    small = _CASES / "field/ray-second-node-death/Reschedule.tla"
    yield _row(
        "Reschedule's fix, 654 states, depth 20",
        *_same_files("search", small, small.with_name("fixed.cfg")),
    )
    deep = ROOT / "benchmarks/Drift.tla"
    yield _row(
        "A bug 60 steps deep",
        *_same_files("search", deep, deep.with_suffix(".cfg"), "--depth", 60, "--timeout", 60),
    )


def doubling() -> Iterator[tuple[object, ...]]:
    for command, config in (("search", "bug.cfg"), ("prove", "fixed.cfg")):
        before = None
        for nodes in (48, 96, 192):
            options = "--config", _RESIZE.with_name(config), "--const", f"N={nodes}"
            ours = schedcheck(command, _RESIZE, *options)
            growth = f"{ours.seconds / before.seconds:.1f}" if before else ""
            yield (
                f"`{command}`",
                nodes,
                ours.results[0]["verdict"],
                ours,
                growth,
                f"{ours.megabytes:.0f} MB",
            )
            before = ours


if __name__ == "__main__":
    print_table(["Work", "Verdict", "Z3", "TLC", "TLC / Z3"], rows())
    print()
    print_table(["Resize", "Nodes", "Verdict", "Time", "Growth", "Memory"], doubling())
