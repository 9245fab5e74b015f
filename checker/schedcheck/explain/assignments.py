"""The lines of the spec that gave a variable the value that a driver should have shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from schedcheck.backends.python.evaluator import Bindings, Evaluator
from schedcheck.backends.python.step import Step
from schedcheck.ir.actions import Assign, Keep, Part, Pick
from schedcheck.ir.walking import calls_of, lowered, parts_in
from schedcheck.limits import LIMITS
from schedcheck.records import replace
from schedcheck.steps.footprint import Footprint
from schedcheck.steps.interpreter import Way
from schedcheck.tla.errors import Location
from schedcheck.tla.operators import Operator
from schedcheck.tla.tree import Op, Var, walk
from schedcheck.tla.values import State
from schedcheck.trace.trace import Trace

_PLACES_SHOWN, _LINES_SHOWN = 4, 8


class _Assignments(Footprint):
    """Collects the assignments that one step went through. A forbidden step has none."""

    def __init__(self, evaluator: Evaluator, before: State, step: Step) -> None:
        self.parts: list[Assign | Pick] = []
        super().__init__(evaluator, before, step)

    def evaluated(self, part: Part, names: Bindings, way: Way) -> Iterable[Way]:
        if isinstance(part, Assign | Pick):
            self.parts.append(part)
        return super().evaluated(part, names, way)


def with_assignments(evaluator: Evaluator, trace: Trace) -> Trace:
    """Returns the trace with a departure that says where each variable that differs was set."""
    departure = trace.departure
    if departure is None or not departure.differences:
        return trace
    differing = {re.split(r"\W", item.variable)[0] for item in departure.differences}
    lines = []
    with evaluator.work_limit(LIMITS.explaining.work):
        for index, name in enumerate(evaluator.spec.variables):
            if name not in differing:
                continue
            for what, places in _settings(evaluator, trace.steps, index):
                shown = [*dict.fromkeys(places)][:_PLACES_SHOWN]
                lines += [f"{name} {what} at {at}:{_quoted(evaluator, at)}" for at in shown]
    stack = "\n".join(filter(None, (*lines, departure.stack)))
    return replace(trace, departure=replace(departure, stack=stack))


def _settings(
    evaluator: Evaluator, steps: Sequence[Step], variable: int
) -> Iterator[tuple[str, list[Location]]]:
    """Yields what the last step did with the variable, and then which step last set it."""
    for number in range(len(steps) - 1, 0, -1):
        step, is_last = steps[number], number == len(steps) - 1
        parts = _Assignments(evaluator, steps[number - 1].state, step).parts
        own = [part for part in parts if part.target.index == variable]
        if places := [part.source.at for part in own if not isinstance(part, Keep)]:
            yield f"is set in step {number}", places
            return
        if step.state[variable] != steps[number - 1].state[variable]:
            yield f"may be set in step {number}", _written_in(evaluator, step, variable)
            return
        if is_last and own:
            yield f"is kept in step {number}", [part.source.at for part in own]
        elif is_last:
            yield f"would be set by {step.action}", _written_in(evaluator, step, variable)
    yield "is set at the start", _initial_places(evaluator, variable)


def _written_in(evaluator: Evaluator, step: Step, variable: int) -> list[Location]:
    """Returns the assignments to the variable on any branch of the step's action."""
    whole = lowered(evaluator.spec, evaluator.spec.behaviour.next)
    return [
        part.source.at
        for call in calls_of(whole, step.action.name)
        for part in parts_in(call)
        if isinstance(part, Assign | Pick) and not isinstance(part, Keep)
        if part.target.index == variable
    ]


def _initial_places(evaluator: Evaluator, variable: int) -> list[Location]:
    tests = (
        node
        for node in walk(evaluator.spec.behaviour.init)
        if isinstance(node, Op) and node.name in (Operator.EQ, Operator.IN)
    )
    own = (n for n in tests if isinstance(n.args[0], Var) and n.args[0].index == variable)
    places = sorted((node.at for node in own), key=lambda at: (at.file, at.line, at.column))
    # Of several, some are mere tests, or on a branch that was not taken.
    return places if len(places) == 1 else [evaluator.spec.behaviour.init.at]


def _quoted(evaluator: Evaluator, at: Location) -> str:
    lines = (evaluator.spec.parsed.sources.quote(at) or "").split("\n")
    if len(lines) == 1:
        return f" {lines[0]}"
    if len(lines) > _LINES_SHOWN:
        lines[_LINES_SHOWN:] = ["..."]
    return "\n" + indent("\n".join(lines), "    ")
