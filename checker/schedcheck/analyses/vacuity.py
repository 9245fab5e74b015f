"""Parts of a spec that never come into play, so that a pass says less than it seems to."""

from collections.abc import Mapping, Sequence

from schedcheck.limits import LIMITS
from schedcheck.plan.checks import Check
from schedcheck.records import replace
from schedcheck.results import Notice, Progress, Usage, count
from schedcheck.search.graph import Explored, explored
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.operators import Operator, Quantifier
from schedcheck.tla.tree import (
    RANDOM,
    RUN,
    TEMPORAL,
    Attempt,
    Bind,
    Call,
    Let,
    Node,
    Op,
    is_op,
    named_actions,
    under,
)

DesignName = str | None


def warnings(by_design: Mapping[DesignName, Usage]) -> tuple[Notice, ...]:
    """Warns of what comes into play in none of the designs."""
    usages = by_design.values()
    used = {at for usage in usages for at in usage.used}
    idle = {item.at: item for usage in usages for item in usage.idle if item.at not in used}
    scope = " in any design that was checked" if any(by_design) else ""
    if not all(usage.is_whole for usage in usages):
        searched = count(sum(usage.states for usage in usages), "state")
        scope = f" in the {searched} searched, which are not all"
    places = sorted(idle, key=lambda at: (at.file, at.line, at.column))
    worded = (replace(idle[at], text=idle[at].text + scope) for at in places)
    return tuple({str(item): item for item in worded}.values())


def searched_warnings(
    checks: Mapping[DesignName, Check],
    known: Mapping[DesignName, Usage],
    sizes: Mapping[DesignName, int],
    progress: Progress,
) -> tuple[Notice, ...]:
    """Searches the designs that the explorer has not. `sizes` has TLC's counts of states."""
    usages, limits = dict(known), LIMITS.running
    for states in limits.vacuity_rounds:
        for design, check in checks.items():
            if design in usages and (usages[design].is_whole or not warnings(usages)):
                continue
            progress("looking for what never happens")
            most, work = states, limits.vacuity_work + limits.vacuity_work_for_a_state * states
            if states == limits.vacuity_rounds[-1] and design in sizes:
                most, work = max(states, sizes[design]), 2**62
            witnesses = Witnesses(check)
            try:
                with explored(
                    check.setup.evaluator, most, witnesses.formulas, False, work
                ) as found:
                    usages[design] = witnesses.usage(found)
            except CheckerError:
                # The warnings then say that not all states were searched.
                usages.setdefault(design, Usage((), (), 0, is_whole=False))
    return warnings(usages)


class Witnesses:
    """Has a formula for each implication in the properties, which says its left side is true.

    If the search `has_effects`, those that would set a register or draw a value are left out.
    """

    def __init__(self, check: Check, has_effects: bool = False) -> None:
        calls = named_actions(check.setup.spec.behaviour.next)
        self._actions = [*dict.fromkeys(call.definition for call in calls)]
        self._known: dict[Node, list[tuple[Location, Node]]] = {}
        self._implications = [
            (at, item.name, witness)
            for item in map(check.setup.property, check.claimed)
            for formula in (*item.always, *item.each_step, *item.liveness)
            for at, witness in self._within(formula)
            if not (has_effects and witness.reads & (RUN | RANDOM))
        ]
        self.formulas = [witness for _, _, witness in self._implications]

    def usage(self, found: Explored) -> Usage:
        parts = [
            (
                Notice(d.at, "NeverEnabled", f"action {d.name} is never enabled"),
                found.graph.has_taken(d),
            )
            for d in self._actions
        ]
        for at, name, witness in self._implications:
            text = f"in {name}, the left side of an implication is never true"
            parts.append((Notice(at, "NeverTrue", text), found.was_ever_true(witness)))
        used = tuple(notice.at for notice, is_used in parts if is_used)
        idle = tuple(notice for notice, _ in parts if notice.at not in used)
        return Usage(used, idle, found.graph.counts.expanded, found.is_whole)

    def _within(self, node: Node) -> list[tuple[Location, Node]]:
        if node not in self._known:
            self._known[node] = []  # A recursive call finds this, and ends.
            by_place: dict[Location, list[Node]] = {}
            for at, witness in self._find(node):
                by_place.setdefault(at, []).append(Attempt(at, witness))
            self._known[node] = [(at, Op(at, Operator.OR, (*w,))) for at, w in by_place.items()]
        return self._known[node]

    def _find(self, node: Node) -> list[tuple[Location, Node]]:
        parts = _parts(node)
        inside = [found for part in parts for found in self._within(part)]
        if isinstance(node, Call | Let):
            return [(at, under(node.passed, witness)) for at, witness in inside]
        if isinstance(node, Bind):
            return [(at, Bind(at, Quantifier.EXISTS, node.binders, w)) for at, w in inside]
        if is_op(node, Operator.IMPLIES) and not parts[0].reads & TEMPORAL:
            left, right = map(self._within, parts)
            guarded = [(at, Op(at, Operator.AND, (parts[0], witness))) for at, witness in right]
            return [(node.at, parts[0]), *left, *guarded]
        return inside


def _parts(node: Node) -> Sequence[Node]:
    if isinstance(node, Call | Let) or (
        isinstance(node, Bind) and node.name in (Quantifier.FORALL, Quantifier.EXISTS)
    ):
        return [node.body]
    connectives = (
        Operator.AND,
        Operator.OR,
        Operator.IMPLIES,
        Operator.IF,
        Operator.SQUARE,
        Operator.ALWAYS,
        Operator.EVENTUALLY,
    )
    return node.args if isinstance(node, Op) and node.name in connectives else ()
