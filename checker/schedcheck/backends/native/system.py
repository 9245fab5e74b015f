"""This module presents the native kernel as a transition system."""

import ctypes
import weakref
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any, NoReturn, Self

from schedcheck.backends.native import resources
from schedcheck.backends.native.actions import KernelCompiler
from schedcheck.backends.native.library import Foreign, Halt, Relay, Settings, Words, library, words
from schedcheck.backends.native.operators import Question, SetQuery
from schedcheck.backends.native.values import Codec
from schedcheck.backends.python.evaluator import Evaluator
from schedcheck.backends.python.library import call as call_library
from schedcheck.backends.python.operators import FUNCTIONS, TESTS, truth
from schedcheck.backends.python.runtime import print_values
from schedcheck.backends.system import TransitionSystem
from schedcheck.tla.errors import EvalError, OutOfResources
from schedcheck.tla.forms import is_defined_function
from schedcheck.tla.operators import Operator
from schedcheck.tla.printing import show
from schedcheck.tla.remarks import report_missing_key
from schedcheck.tla.sets import Functions
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import Except, Node, Op, is_op
from schedcheck.tla.values import TRUE, State, Value, boolean

_ENDLESS_WORK = 2**63
_REMEMBERED_VALUES = 50_000
_RELAY = Relay(lambda function, argument: function(argument))  # See kernel/callbacks.h.


class NoValue(EvalError):
    """An expression has no value in the kernel. The evaluator says why, when asked the same."""


class Halted(OutOfResources):
    """The kernel was stopped, or ran out of memory or work."""

    def __init__(self, why: Halt) -> None:
        super().__init__(why.name.lower().replace("_", " "))
        self.why = why


class Kernel(TransitionSystem):
    """A kernel holds one spec's compiled program and its values.

    It raises `Unsupported` if this installation has no kernel, or for what it cannot compile.

    An `unordered` quantifier or `ENABLED` goes on after its value is known, and such a `CHOOSE` has
    no value if it has two candidates. Such a `+` or `*` has none if its fold might overflow in
    another order.

    Only with `effects` does it take TLC's registers and random values, which that evaluator keeps
    and draws. If the search `is_in_order`, there is one thread. If not, a `TLCSet` stores nothing,
    and only a constant may be random.
    """

    def __init__(
        self,
        spec: ElaboratedSpec,
        threads: int = 1,
        unordered: Collection[Node] = (),
        effects: Evaluator | None = None,
        is_in_order: bool = False,
    ) -> None:
        threads = 1 if is_in_order else threads
        self.spec, self.library = spec, library()
        self._callback_error: Exception | None = None
        self._foreign = Foreign(self._answer)  # This reference keeps the callback alive.
        self.budget = resources.budget(threads)
        settings = Settings(len(spec.variables), threads, *self.budget, self._foreign, _RELAY)
        self.address: int = self.library.kernel_new(ctypes.byref(settings))
        if not self.address:
            raise Halted(Halt.OUT_OF_MEMORY)
        self._free = weakref.finalize(self, self.library.kernel_free, self.address)
        self._free.atexit = False  # An abandoned thread may still be in the kernel at exit.
        self.codec = Codec(self.address, spec.order)
        # The states of a run are made of few values.
        self._encode = lru_cache(_REMEMBERED_VALUES)(self.codec.encode)
        self._decode = lru_cache(_REMEMBERED_VALUES)(self.codec.decode)
        self.compiler = KernelCompiler(spec, self.codec)
        self.compiler.unordered, self.compiler.effects = unordered, effects
        self.compiler.is_in_order = is_in_order
        self._actions: dict[Node, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._free()

    def switch(self, number: int) -> None:
        """Turns on one switch, drops the search, and lets a kernel that ran out of work go on."""
        self.switched_on = number
        self.library.kernel_restart(self.address, number)

    def allow_work(self, more: int = _ENDLESS_WORK) -> int:
        """Allows more work, and returns the work so far. On one thread, that is deterministic."""
        done: int = self.library.kernel_allow_work(self.address, more)
        return done

    @property
    def value_bytes(self) -> int:
        """Returns the memory that values take. It only grows, since no value is ever freed."""
        used: int = self.library.kernel_value_bytes(self.address)
        return used

    def _answer(self, worker: int, which: int, argument: int) -> int:
        """Answers a callback. Handle 0 tells the kernel that the question has no value."""
        try:
            question = self.compiler.questions[which]
            if question is SetQuery.REPRESENTATIVE:
                return self.codec.representative(argument, worker)
            return self.codec.encode(self._foreign_value(question, argument), worker)
        except Exception as error:  # It cannot be raised through C, so `fail` passes it on.
            self._callback_error = error
            return 0

    def _foreign_value(self, question: Question, argument: int) -> Value:
        if isinstance(question, Op) and not is_op(question, Operator.PRINT, Operator.PRINT_T):
            return self._effect(question.name, self.codec.decode(argument))
        if isinstance(question, Op):
            values = map(self.codec.printable, self.codec.parts(argument))
            print_values(self.spec.order, question.at, *values)
            return TRUE
        value = self.codec.decode(argument)
        match question:
            case Except():
                report_missing_key(question, value)
                return TRUE
            case SetQuery.IS_FINITE_SET:
                return boolean(TESTS[Operator.IS_FINITE_SET](value))
            case SetQuery.SUBSETEQ:
                return boolean(TESTS[Operator.SUBSETEQ](*value))
            case Operator.TO_STRING:
                return show(value, self.spec.order.sort)
            case Operator.LIBRARY:
                return call_library(self.spec.order, value)
        assert isinstance(question, Operator)
        return FUNCTIONS[question](value)

    def _effect(self, name: Operator, arguments: Value) -> Value:
        assert self.compiler.effects
        if isinstance(arguments, Functions):  # A draw has its counts, each in a set, and its set.
            *counts, members = arguments.ranges.values()
            arguments = *(count for (count,) in counts), members
        return self.compiler.effects.run.namespace[f"op_{name.value}"](*arguments)

    def stop(self) -> None:
        """Makes the running call and every later one raise `Halted`. Any thread may call this."""
        self.library.kernel_halt(self.address, Halt.STOPPED)

    def raise_if_halted(self) -> None:
        if halt := self.library.kernel_halt(self.address, Halt.RUNNING):
            raise Halted(Halt(halt))

    def fail(self) -> NoReturn:
        """Raises the error that explains why the last call into the kernel failed."""
        self.raise_if_halted()
        cause, self._callback_error = self._callback_error, None
        raise NoValue("the kernel finds no value") from cause

    def load(self) -> None:
        """Gives the kernel what has been compiled since the last time."""
        if not self.compiler.assembly.has_new:
            return
        program, count = self.compiler.assembly.take_new()
        if not self.library.kernel_load(self.address, words(program), count):
            self.fail()

    def action(self, node: Node) -> int:
        if node not in self._actions:
            self._actions[node] = self.compiler.action(node, node is not self.spec.behaviour.init)
        return self._actions[node]

    def costly_constants(self) -> dict[Node, int]:
        """Returns the handles of the constants that would take the evaluator far too long."""
        self.load()
        return {
            node: self.library.kernel_constant(self.address, once)
            for node, once in self.compiler.constants.items()
            if self.library.kernel_is_noted(self.address, once) and not is_defined_function(node)
        }

    def encode(self, state: State) -> Any:
        if not state:
            return (ctypes.c_uint32 * len(self.spec.variables))()
        return words([*map(self._encode, state)])

    def decode(self, handles: Iterable[int]) -> State:
        return tuple(map(self._decode, handles))

    def _steps(self, action: Node, state: State) -> Iterator[State]:
        procedure, found, width = self.action(action), Words(), len(self.spec.variables)
        self.load()
        size = self.library.kernel_successors(
            self.address, procedure, self.encode(state), self.level or 0, ctypes.byref(found)
        )
        if size < 0:
            self.fail()
        handles = found[:size]
        return (self.decode(handles[start : start + width]) for start in range(0, size, width))

    def initial_states(self) -> Iterator[State]:
        return self._steps(self.spec.behaviour.init, ())

    def successors(self, state: State) -> Iterator[State]:
        return self._steps(self.spec.behaviour.next, state)

    def _handle(self, node: Node, state: State = (), after: State = ()) -> int:
        procedure = self.compiler.expression(node)
        self.load()
        step = self.encode(state), self.encode(after)
        handle: int = self.library.kernel_evaluate(self.address, procedure, *step, self.level or 0)
        return handle or self.fail()

    def value(self, node: Node, state: State = (), after: State = ()) -> Value:
        return self.codec.decode(self._handle(node, state, after))

    def holds(self, node: Node, state: State = (), after: State = ()) -> bool:
        return truth(self.value(node, state, after))
