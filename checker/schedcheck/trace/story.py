"""A trace in words: what each report shows, free of any format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from schedcheck.tla.evaluation.evaluator import Evaluator, Step
from schedcheck.tla.evaluation.explore import DEADLOCK
from schedcheck.tla.printing import in_reading_order, show
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import Node
from schedcheck.tla.values import State, Value, is_function, pairs
from schedcheck.trace.blame import Blame, blame
from schedcheck.trace.confirm import step_between
from schedcheck.trace.trace import Departure, Trace

_SHORT_VALUE = 24


class Change(NamedTuple):
    name: str
    before: str | None
    after: str

    def __str__(self) -> str:
        if self.before is not None:
            return f"{self.name}: {self.before} -> {self.after}"
        has_verb = " " in self.name.rpartition("]")[2]
        return f"{self.name} {self.after}" if has_verb else f"{self.name} = {self.after}"


class Scene(NamedTuple):
    action: str
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Story:
    scenes: tuple[Scene, ...]
    ending: str = ""
    blame: Blame | None = None
    departure: Departure | None = None


def scenes(names: Sequence[str], steps: Sequence[Step]) -> tuple[Scene, ...]:
    start = zip(names, steps[0].state, strict=True)
    told = [Scene("Init", tuple(Change(name, None, show(value)) for name, value in start))]
    for before, step in pairwise(steps):
        parts = zip(names, before.state, step.state, strict=True)
        told.append(Scene(str(step.action), tuple(c for part in parts for c in _changes(*part))))
    return tuple(told)


def tell(evaluator: Evaluator, trace: Trace, properties: Sequence[Property]) -> Story:
    broken = next((item for item in properties if item.name == trace.property), None)
    culprit = _culprit(evaluator, trace, broken) if broken else None
    told = scenes(evaluator.spec.variables, trace.steps)
    return Story(told, _ending(evaluator, trace), culprit, trace.departure)


def _changes(name: str, before: Value, after: Value) -> Iterator[Change]:
    if before == after:
        return
    if is_function(before) and is_function(after):
        old, new = dict(pairs(before)), dict(pairs(after))
        # A short row of numbers reads best whole.
        is_row = len(new) > 1 and all(type(item) is int for item in (*new, *new.values()))
        if old.keys() == new.keys() and not (is_row and len(show(after)) <= _SHORT_VALUE):
            for key in in_reading_order(old):
                part = f".{key}" if type(key) is str and key.isidentifier() else f"[{show(key)}]"
                yield from _changes(name + part, old[key], new[key])
            return
        if (
            old.keys() != new.keys()
            and type(after) is not tuple
            and len(show(after)) > _SHORT_VALUE
        ):
            for key in in_reading_order(old.keys() | new.keys()):
                part = f"{name}[{show(key)}]"
                if key in old and key in new:
                    yield from _changes(part, old[key], new[key])
                else:
                    yield Change(
                        part,
                        show(old[key]) if key in old else None,
                        show(new[key]) if key in new else "gone",
                    )
            return
    is_long_set = type(before) is type(after) is frozenset and len(show(before)) > _SHORT_VALUE
    if is_long_set and before & after:
        edits = [("gains", after - before), ("loses", before - after)]
        yield from (Change(f"{name} {verb}", None, show(part)) for verb, part in edits if part)
    else:
        yield Change(name, show(before), show(after))


def _ending(evaluator: Evaluator, trace: Trace) -> str:
    last = len(trace.steps) - 1
    if trace.loop is None:
        return "No action is possible after this." if trace.property == DEADLOCK else ""
    if trace.loop == last:
        return "The run then stays in this state forever, and no fairness condition forbids that."
    closing = step_between(evaluator, trace.steps[last].state, trace.steps[trace.loop].state)
    action = closing.action if closing else "A stuttering step"
    return (
        f"{action} then leads back to the state after step {trace.loop}, and this repeats forever."
    )


def _culprit(evaluator: Evaluator, trace: Trace, broken: Property) -> Blame | None:
    states = trace.states()
    if trace.loop is not None:
        text = evaluator.spec.parsed.sources.quote(broken.at)
        return Blame(broken.at, text or broken.name, False, ())
    last = states[-1], ()
    formulas: list[tuple[Node, tuple[State, State]]] = [(item, last) for item in broken.always]
    if len(states) > 1:
        formulas += [(formula, (states[-2], states[-1])) for formula in broken.each_step]
    else:
        formulas += [(formula, last) for formula in broken.initially]
    for formula, step in formulas:
        if not evaluator.holds(formula, *step):
            return blame(evaluator, formula, *step) or Blame(broken.at, broken.name, False, ())
    return None
