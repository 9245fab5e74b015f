"""What schedcheck costs on top of Hypothesis, and its memory."""

import time
from collections.abc import Iterator

from hypothesis import seed, settings, strategies
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import schedcheck as api
from benchmarks.measure import ROOT, print_table, schedcheck

_EXAMPLES, _STEPS = 300, 50


class Empty(RuleBasedStateMachine):
    """A machine that does nothing, to measure Hypothesis alone."""

    @rule(pick=strategies.integers(0, 2**16 - 1))
    def step(self, pick: int) -> None:
        pass


def steps_per_second(base: type[RuleBasedStateMachine]) -> float:
    steps = 0

    class Counted(base):  # type: ignore[valid-type,misc]
        @invariant()
        def count(self) -> None:
            nonlocal steps
            steps += 1

    options = settings(
        Counted.TestCase.settings, max_examples=_EXAMPLES, stateful_step_count=_STEPS
    )
    began = time.monotonic()
    run_state_machine_as_test(seed(0)(Counted), settings=options)
    return steps / (time.monotonic() - began)


def against_hypothesis() -> tuple[str, ...]:
    ours = steps_per_second(api.load(ROOT / "spec/pin", design="exact-match").machine())
    empty = steps_per_second(Empty)
    work = "Steps a second in fuzzing pin, against an empty Hypothesis machine"
    return work, f"{ours:,.0f} against {empty:,.0f}", f"{ours / empty:.2f}"


def rows() -> Iterator[tuple[str, ...]]:
    yield against_hypothesis()
    gate = schedcheck("check", "pin")
    assert all(result["ok"] for result in gate.results)
    yield "`check pin`, all its processes", f"{gate}, {gate.megabytes:,.0f} MB", ""


if __name__ == "__main__":
    print_table(["Work", "Measured", "Ratio"], rows())
