"""This module compiles actions for kernel/choices.c, which finds some steps without listing all."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from schedcheck.backends.native.actions import ActionCompiler
from schedcheck.backends.native.assembly import SlotScope
from schedcheck.backends.native.library import Opcode, Policy, StepsQuestion, Words, words
from schedcheck.backends.native.system import Kernel
from schedcheck.backends.python.actions import branches
from schedcheck.backends.python.runtime import UNKNOWN_ARGUMENT
from schedcheck.backends.python.step import Path, Step
from schedcheck.ir.actions import Invoke, Part
from schedcheck.ir.alternatives import NamedAction, alternatives, can_branch
from schedcheck.limits import LIMITS
from schedcheck.tla.tree import Call
from schedcheck.tla.values import State

_CHOOSING = {
    Opcode.EITHER: Opcode.ANY_BRANCH,
    Opcode.PICK: Opcode.ANY_PICK,
    Opcode.SOME: Opcode.ANY_MEMBER,
}


class SiteChoice(NamedTuple):
    """A step took this branch or member at one choice point, or site, of the program."""

    site: int
    handle: int  # This is the handle of a member, or of a branch's index.


class StepRecord(NamedTuple):
    """A record is one step as the kernel reports it, with handles in place of values."""

    action: int
    packed_choices: Sequence[int]  # Each site is followed by its handle.
    labels: Sequence[int]
    state: Sequence[int]

    @property
    def choices(self) -> list[SiteChoice]:
        return [*map(SiteChoice, self.packed_choices[::2], self.packed_choices[1::2])]


class ChoosingActions(ActionCompiler):
    """This compiles `Next` one alternative at a time, with nodes that ask the kernel's chooser."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel.compiler)
        self.kernel = kernel
        self._labels: list[Call] = []
        self._path = lru_cache(LIMITS.steps.remembered_states)(self._path_of)
        self.branch_sites: set[int] = set()
        self.alternatives = alternatives(kernel.compiler.lower(kernel.spec.behaviour.next))
        self.procedures = [self.procedure(item.part, True) for item in self.alternatives]
        self.init = self.procedure(kernel.compiler.lower(kernel.spec.behaviour.init), False)
        self.next = kernel.compiler.procedure((self, "next"), [], self._any_action)
        kernel.load()

    def _any_action(self, _: SlotScope) -> int:
        calls = (self.add(Opcode.INVOKE, self._return, each) for each in self.procedures)
        return self.add(Opcode.EITHER, *calls)

    def _choice(self, opcode: Opcode, *children: int, a: int = 0) -> int:
        site = self._expressions.assembly.next_number
        if opcode is Opcode.EITHER:
            self.branch_sites.add(site)
        return self.add(_CHOOSING[opcode], *children, a=a, b=site)

    def _remembered(self, parts: Sequence[Part], then: int, scope: SlotScope) -> int | None:
        """Memoizes only parts that cannot branch, since a memo would list every outcome."""
        return None if any(map(can_branch, parts)) else super()._remembered(parts, then, scope)

    def _invocation(self, part: Invoke, then: int, is_first: bool, scope: SlotScope) -> int:
        body = super()._invocation(part, then, is_first, scope)
        if not isinstance(part, NamedAction):
            return body
        self._labels.append(part.source)
        arguments = [self.value(argument, scope) for argument in part.source.written]
        return self.add(Opcode.LABEL, body, *arguments, a=len(self._labels) - 1)

    def records(self, handles: Sequence[int]) -> Iterator[StepRecord]:
        position, width = 0, len(self.kernel.spec.variables)
        while position < len(handles):
            action, count = handles[position : position + 2]
            pairs = handles[position + 2 : (position := position + 2 + 2 * count)]
            labels = handles[position + 1 : (position := position + 1 + handles[position])]
            state = handles[position : (position := position + width)]
            yield StepRecord(action, pairs, labels, state)

    def step(self, record: StepRecord) -> Step:
        return Step(self.kernel.decode(record.state), self._path(*record.labels))

    def _path_of(self, *labels: int) -> Path:
        path, rest, decode = [], iter(labels), self.kernel.codec.decode
        for number in rest:
            call = self._labels[number]
            handles = [next(rest) for _ in call.written]
            args = tuple(decode(handle) if handle else UNKNOWN_ARGUMENT for handle in handles)
            path.append((call.definition.name, args, branches(call.body)))
        return tuple(reversed(path))

    def find(
        self, state: State, procedures: Sequence[int], policy: Policy, tries: int, seed: int = 0
    ) -> list[StepRecord] | None:
        """Returns every step, or None if that takes more tries.

        A random policy gives at most one.
        """
        kernel, found = self.kernel, Words()
        question = StepsQuestion(words(procedures), seed, len(procedures), policy, tries)
        size = kernel.library.kernel_steps(
            kernel.address, question, kernel.encode(state), kernel.level or 0, ctypes.byref(found)
        )
        if size < 0:
            kernel.fail()
        is_cut = question.is_partial and policy is not Policy.RANDOM_CHOICES
        return None if is_cut else [*self.records(found[:size])]
