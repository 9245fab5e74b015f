"""The argument for a `.cfg` file's SYMMETRY and VIEW, given the properties that are checked.

Each reduction is shown to be a bisimulation that keeps the properties. Two bisimulations together
are one too, so neither argument has to mention the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.search.soundness.obstacles import ReductionObstacle
from schedcheck.search.soundness.symmetry import symmetry_findings
from schedcheck.search.soundness.view import ViewAnalysis
from schedcheck.search.symmetry import generators_of
from schedcheck.tla.errors import Location
from schedcheck.tla.spec import Property
from schedcheck.tla.tree import Node

Keyword = Literal["SYMMETRY", "VIEW"]


class Doubt(NamedTuple):
    """Why a reduction may be unsound."""

    keyword: Keyword
    obstacle: ReductionObstacle
    is_of_a_property: bool


@dataclass
class Argument:
    """The reductions are sound if there is no doubt, and a reduced search meets the conditions."""

    doubts: list[Doubt] = field(default_factory=list)
    choices: dict[Location, Doubt] = field(default_factory=dict)  # None may ever be ambiguous.
    conditions: list[tuple[Node, Doubt]] = field(default_factory=list)  # Each must be invariant.

    @property
    def conditional_doubts(self) -> list[Doubt]:
        return [*self.choices.values(), *(doubt for _, doubt in self.conditions)]

    @property
    def conditional_keywords(self) -> set[Keyword]:
        return {doubt.keyword for doubt in self.conditional_doubts}

    def unsettled(self, keyword: Keyword) -> Doubt | None:
        """What keeps a reduction from being sound for a caller that does not search."""
        doubts = [*self.doubts, *self.conditional_doubts]
        return next((doubt for doubt in doubts if doubt.keyword == keyword), None)


def argument_for(evaluator: Evaluator, properties: Sequence[Property]) -> Argument:
    """The doubts that come from a property are listed first."""
    argument, config = Argument(), evaluator.spec.config
    if config.one("SYMMETRY"):
        _add_symmetry(argument, evaluator, properties)
    if config.one("VIEW"):
        _add_view(argument, evaluator, properties)
    argument.doubts.sort(key=lambda doubt: not doubt.is_of_a_property)
    return argument


def _add_symmetry(argument: Argument, evaluator: Evaluator, properties: Sequence[Property]) -> None:
    spec, generators = evaluator.spec, generators_of(evaluator)
    for item in properties:
        if item.liveness:
            obstacle = ReductionObstacle(item.at, "is a liveness property")
            argument.doubts.append(Doubt("SYMMETRY", obstacle, True))
    steps = [spec.behaviour.next, *spec.constraints, *spec.action_constraints]
    claims = [formula for item in properties for formula in item.safety]
    for formulas, is_claimed in (steps, False), (claims, True):
        obstacles, choices = symmetry_findings(evaluator, generators, formulas)
        argument.doubts += [Doubt("SYMMETRY", item, is_claimed) for item in obstacles[:1]]
        for at, obstacle in choices.items():
            argument.choices.setdefault(at, Doubt("SYMMETRY", obstacle, is_claimed))


def _add_view(argument: Argument, evaluator: Evaluator, properties: Sequence[Property]) -> None:
    spec = evaluator.spec
    view = ViewAnalysis(spec)

    def add(obstacle: ReductionObstacle | None, is_claimed: bool) -> None:
        argument.doubts += [Doubt("VIEW", obstacle, is_claimed)] if obstacle else []
        argument.conditions += [(t, Doubt("VIEW", why, is_claimed)) for t, why in view.conditions]
        view.conditions.clear()

    add(view.in_next() or view.in_tests([*spec.constraints, *spec.action_constraints]), False)
    for item in properties:
        add(view.in_tests([*item.initially, *item.always, *item.liveness]), True)
        for formula in item.each_step:
            add(view.in_step_property(formula), True)
    if any(item.liveness for item in properties):
        add(view.in_fairness(), False)
