"""A check as a transition system over symbolic states."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from schedcheck.backends.smt.encoding.actions import Successor, Translator, Width
from schedcheck.backends.smt.encoding.circuit import NO, YES, Lit
from schedcheck.backends.smt.encoding.problems import Problem, Reports
from schedcheck.backends.smt.encoding.scopes import SymbolicState
from schedcheck.plan.checks import Check
from schedcheck.tla.tree import Node

_PARTIAL_WIDTHS: tuple[Width, ...] = "none", "some"


class ActionBranch(NamedTuple):
    """One way to take a step: whether the fresh inputs choose it, whether it is allowed, and its
    end.
    """

    is_chosen: Lit
    is_allowed: Lit
    state: SymbolicState


class Transition(NamedTuple):
    """All the steps from a symbolic state, merged into one next state."""

    taken: Lit  # the fresh inputs pick a step that the spec allows
    state: SymbolicState
    problems: Reports  # in computing any successor at all
    branches: list[ActionBranch]  # the same, for each way of getting there


class Truth(NamedTuple):
    """A formula's value, which counts only where none of its problems is met."""

    holds: Lit
    problems: Reports


def _met_for_deadlock(problem: Problem) -> Problem:
    if problem.kind != "unsupported":
        return problem
    why = "Ruling out a deadlock needs every choice here; --no-deadlock checks the rest"
    return problem._replace(cause=f"{problem.cause}. {why}")


class System:
    """Translates a check's initial states, steps, properties and constraints into one circuit."""

    def __init__(self, check: Check, recursion_factor: int) -> None:
        self.spec = check.setup.spec
        self.translator = Translator(check.setup.evaluator, recursion_factor)
        self.circuit = self.translator.circuit
        self.turn_to(check)

    def turn_to(self, check: Check) -> None:
        """Judges by this check from now on. It must be of the same setup."""
        self.check, properties = check, check.properties
        self.initially = [part for item in properties for part in item.initially]
        self.always = [part for item in properties for part in item.always]
        self.each_step = [part for item in properties for part in item.each_step]

    def transition(self, state: SymbolicState | None) -> Transition:
        """From None, to the initial states."""
        behaviour, translator = self.spec.behaviour, self.translator
        action = behaviour.init if state is None else behaviour.next
        successors = translator.steps(action, state or ())
        stuck = Successor(NO, state or (0,) * len(self.spec.variables))
        join = partial(translator.any_of, successors or [stuck])
        choices, merged = translator.counted_for(action, join)
        branches = [
            ActionBranch(lit, *successor)
            for lit, successor in zip(choices, successors, strict=False)
        ]
        return Transition(merged.guard, merged.state, translator.problems.take(), branches)

    def judge(
        self, formulas: Sequence[Node], now: SymbolicState, after: SymbolicState | None = None
    ) -> Truth:
        translator = self.translator
        scope = translator.scope(now, after)
        holds = translator.conjunction(
            partial(translator.counted_for, item, partial(translator.test, item, scope))
            for item in formulas
        )
        return Truth(holds, translator.problems.take())

    def is_live(self, state: SymbolicState, is_possible: Callable[[Lit], object]) -> Truth:
        """Whether some step is possible, if deadlock is checked. A choice among many values is
        listed whole only if trying a few of them leaves a doubt.
        """
        translator, skipped = self.translator, self.translator.choices_skipped
        if not self.check.goal.deadlock:
            return Truth(YES, [])

        def can_act(width: Width) -> Truth:
            question = self.spec.behaviour.next, translator.scope(state), width
            lit = translator.problems.under(YES, translator.can_act, *question)
            return Truth(lit or NO, translator.problems.take())

        for width in _PARTIAL_WIDTHS:
            part = can_act(width)
            if translator.choices_skipped == skipped:
                return part
            if not is_possible(is_doubtful := -self.is_sound(part)):
                return part
        rest = self.together(Truth(is_doubtful, []), can_act("all"))
        problems = [(_met_for_deadlock(problem), lit) for problem, lit in rest.problems]
        return Truth(self.circuit.either(-is_doubtful, rest.holds), problems)

    def is_within_constraints(self, before: SymbolicState | None, state: SymbolicState) -> Truth:
        of_state = self.judge(self.spec.constraints, state)
        if before is None:
            return of_state
        return self.together(of_state, self.judge(self.spec.action_constraints, before, state))

    def together(self, first: Truth, second: Truth) -> Truth:
        both = self.circuit.both
        later = [(problem, both(first.holds, lit)) for problem, lit in second.problems]
        return Truth(both(first.holds, second.holds), first.problems + later)

    def is_sound(self, truth: Truth) -> Lit:
        """Whether the formula is true and meets no problem. This is what a proof has to show."""
        return self.circuit.all([truth.holds, *(-lit for _, lit in truth.problems)])

    def may_hold(self, truth: Truth) -> Lit:
        """Whether the formula is true or has an unknown value. A proof may assume this much."""
        doubts = [lit for problem, lit in truth.problems if problem.kind != "error"]
        return self.circuit.any([self.is_sound(truth), *doubts])
