"""What each action of `Next` is to a driver: a call, an internal step, or neither."""

from collections.abc import Collection, Sequence
from functools import cache, reduce
from typing import NamedTuple

from schedcheck.backends.python.step import Action, Step
from schedcheck.ir.actions import Access, Part
from schedcheck.ir.reads import variables_in
from schedcheck.ir.walking import (
    action_names,
    calls_of,
    lowered,
    name_of,
    parts_in,
    towards_actions,
)
from schedcheck.plan.manifest import DriverSettings
from schedcheck.steps.instances import passed_on_by
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import variables_of


class Dependencies(NamedTuple):
    """The variables that matter to an action and to the internal steps around it, by index."""

    reads: frozenset[int]
    writes: frozenset[int]
    written_internally: frozenset[int]


class DriverActions:
    """Sorts the actions of `Next` into calls, internal steps, and those that are neither."""

    def __init__(
        self, spec: ElaboratedSpec, with_methods: Collection[str], settings: DriverSettings
    ) -> None:
        self.next = lowered(spec, spec.behaviour.next)
        self._with_methods = with_methods
        self.internal, self.chosen = settings.internal, settings.chosen
        self.guarded = frozenset(settings.guarded)
        self.variables_of = cache(self._variables_of)
        self.dependencies = cache(self._dependencies)
        outer = [*parts_in(self.next, self.below)]
        # An action is called if it has a method, and is inside no other action with one.
        self.driven = [name for name in dict.fromkeys(map(name_of, outer)) if name in with_methods]
        # These change the state, but are neither called nor internal. None stands for the unnamed.
        unmatched = [part for part in outer if part.access.writes and not self._is_matched(part)]
        self.unmatched: list[str | None] = [
            *dict.fromkeys(name_of(p) for p in unmatched if action_names(p) == {name_of(p)})
        ]
        if any(not towards_actions(part) for part in unmatched):
            self.unmatched.append(None)

    def _is_matched(self, part: Part) -> bool:
        return name_of(part) in self._with_methods or name_of(part) in self.internal

    def below(self, part: Part) -> Sequence[Part]:
        """Returns the parts that lead on to actions, and stops at a call or an internal one."""
        return () if self._is_matched(part) else towards_actions(part)

    def _variables_of(self, name: str) -> tuple[list[int], list[int]]:
        """Returns the indexes of the variables that the action reads, and of those it writes."""
        parts: Sequence[Part] = calls_of(self.next, name) or [self.next]
        access = reduce(Access.beside, (part.access for part in parts))
        read, written = (
            sorted({index for index, _ in variables_in(bits)})
            for bits in (access.reads, access.writes)
        )
        return read, written

    def _dependencies(self, name: str) -> Dependencies:
        read, written = self.variables_of(name)
        around = (p for p in parts_in(self.next, towards_actions) if name in action_names(p))
        ranges = (i for part in around for node in passed_on_by(part) for i in variables_of(node))
        internal = (index for action in self.internal for index in self.variables_of(action)[1])
        return Dependencies(frozenset({*read, *ranges}), frozenset(written), frozenset(internal))

    def call_for(self, step: Step) -> Action | None:
        """Returns the call that takes the step, which is its outermost action with a method."""
        for name, args, _ in step.path:
            if name in self.internal:
                return None
            if name in self._with_methods:
                return Action(name, () if name in self.chosen else args)
        return None

    def internal_in(self, step: Step) -> frozenset[str]:
        """Returns the internal actions that the step goes through."""
        return frozenset(name for name, _, _ in step.path if name in self.internal)

    def is_internal(self, step: Step) -> bool:
        return not self.call_for(step) and any(name in self.internal for name, _, _ in step.path)
