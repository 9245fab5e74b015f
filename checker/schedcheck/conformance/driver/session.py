"""Loading a driver class, and calling instances of it."""

import inspect
import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from schedcheck import Refused
from schedcheck.conformance.driver.background import Background, BackgroundErrors, BackgroundFailure
from schedcheck.conformance.driver.calls import InRealTime, InVirtualTime
from schedcheck.conformance.driver.interleaving import (
    InterleavedTasks,
    InterleavedThreads,
    Interleaver,
    Invocation,
)
from schedcheck.conformance.driver.stacks import described, shown_stack, where_raised
from schedcheck.conformance.driver.watchdog import Abandoned, Stacks, Watchdog
from schedcheck.limits import LIMITS
from schedcheck.plan.readers import load
from schedcheck.tla.errors import InputError, Location
from schedcheck.tla.sets import elements
from schedcheck.tla.values import Boolean, Fcn, LazySet, ModelValue, Value
from schedcheck.virtual import affinity, patching
from schedcheck.virtual.clock import Stalled
from schedcheck.virtual.misuse import fits, is_an_unknown_name
from schedcheck.virtual.stillness import Unconducted

_RESERVED = ("observe", "enabled", "close")


class DriverRaised(Exception):
    """The driver's code failed: it raised, refused a call, hung, or died in the background."""

    def __init__(
        self,
        cause: str,
        stack: str = "",
        is_refusal: bool = False,
        error: BaseException | None = None,
        is_hang: bool = False,
    ) -> None:
        """Without a `stack`, that of the `error` is shown."""
        super().__init__(cause)
        self._stack, self.is_refusal, self.error = stack, is_refusal, error
        self.is_hang = is_hang

    @property
    def stack(self) -> str:
        """It is written only on demand, since most refusals are expected and never shown."""
        return self._stack or (where_raised(self.error) if self.error else "")


def load_class(reference: str | type, folders: Sequence[Path], at: Location) -> type:
    found = load(reference, folders, at) if isinstance(reference, str) else reference
    if not callable(getattr(found, "observe", None)):
        raise InputError(f"{reference} has no observe() method", at)
    driver: type = found
    return driver


def method_name(action: str) -> str:
    """`TimeOut` is `time_out`. A name that Python or the contract has taken gains a `_`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|!", "_", action).lower()
    return f"{words}_" if keyword.iskeyword(words) or words in _RESERVED else words


class _Mapping(dict[Any, Any]):
    """A dictionary that is hashable, so that a record can be in a set."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def to_python(value: Value) -> Any:
    """Returns a value of the spec as the plain Python data that a driver is given."""
    if type(value) in (int, str):
        return value
    if type(value) is Boolean:
        return bool(value)
    if type(value) is ModelValue:
        return value.name
    if type(value) is tuple:
        return tuple(map(to_python, value))
    if type(value) is Fcn:
        return _Mapping((to_python(key), to_python(item)) for key, item in value.items())
    if isinstance(value, LazySet) and (
        not value.is_finite() or value.least_size() > LIMITS.language.set_members
    ):
        return value.describe()
    return frozenset(map(to_python, elements(value)))


class ClassSession:
    """Holds one instance of a driver class, and raises `DriverRaised` if its code fails."""

    def __init__(
        self,
        driver: type,
        background: Background,
        is_virtual: bool,
        interleaver: Interleaver | None,
    ) -> None:
        self._driver, self._background = driver, background
        self._errors = BackgroundErrors(background)
        self._calls: InRealTime | InVirtualTime
        if interleaver:
            kind = InterleavedTasks if is_virtual else InterleavedThreads
            self._calls = kind(self._errors, interleaver)
        else:
            self._calls = (InVirtualTime if is_virtual else InRealTime)(self._errors)
        self._earlier_patches = [*patching.ACTIVE]
        self.instance: Any = None

    def begin(self, constants: Mapping[str, Any]) -> None:
        # The constructor of an async driver may start tasks, so it runs in the loop too.
        construct = partial(_construct, self._driver) if is_async(self._driver) else self._driver
        self._thread = current_thread()
        if self._thread is not main_thread():  # That one would stay pinned if nothing closed this.
            affinity.allow()
        self._errors.open()
        try:
            self.instance = self._guarded("__init__", self._calls.make, construct, dict(constants))
        except DriverRaised as raised:
            self._note_a_wrong_signature(raised, self._driver, constants)
            raise

    def has(self, method: str) -> bool:
        return hasattr(self.instance, method)

    def call(self, method: str, *args: Any) -> Any:
        function = getattr(self.instance, method)
        try:
            result = self._guarded(method, self._calls.make, function, *args)
        except DriverRaised as raised:
            self._note_a_wrong_signature(raised, function, *args)
            raise
        if method != "diagnose":  # It is asked about that very failure.
            self._raise(self._errors.failure)
        return result

    def overlap(self, first: Invocation, second: Invocation) -> None:
        """Makes the first call, and the second during it if the schedule says so.

        It raises only for a failure in the background. `answer` gives what each call did.
        """
        assert isinstance(self._calls, InterleavedTasks | InterleavedThreads)
        self._guarded(first.method, self._calls.overlap, first, second)
        self._raise(self._errors.failure)

    def answer(self, call: Invocation) -> Any:
        """Returns or raises as `call` would have."""
        try:
            return self._guarded(call.method, call.answer)
        except DriverRaised as raised:
            self._note_a_wrong_signature(raised, getattr(self.instance, call.method), *call.args)
            raise

    def _note_a_wrong_signature(self, raised: DriverRaised, function: Any, *args: Any) -> None:
        """A method that cannot take its action's arguments has not run any code under test."""
        if isinstance(raised.error, TypeError) and not fits(function, *args):
            self._errors.misuses.append(raised.error)

    def misuse(self, error: BaseException | None) -> BaseException | None:
        """Returns the driver's own mistake in this run, if any. `error` is what ended the run."""
        if self._errors.misuses:
            return self._errors.misuses[0]
        return error if error and is_an_unknown_name(error) else None

    def _guarded(self, method: str, function: Any, *args: Any) -> Any:
        try:
            return function(*args)
        except BaseException as error:
            if _is_an_interruption(error):
                raise
            self._raise(self._errors.failure)  # That came first, and may be the reason.
            if isinstance(error, Stalled):
                raise self._stalled(method, error) from None
            cause, is_refusal = f"{method}() raised {described(error)}", isinstance(error, Refused)
            raise DriverRaised(cause, is_refusal=is_refusal, error=error) from None

    def _stalled(self, method: str, error: Stalled) -> DriverRaised:
        stack = where_raised(error) or self._calls.what_each_awaits()
        if isinstance(error, Unconducted):
            stack, Watchdog.has_left_a_thread = shown_stack(error.stack), True
        cause = f"a call did not return: {method}() cannot go on, since {error}".removesuffix(".")
        return DriverRaised(cause, stack, error=error, is_hang=error.is_slow)

    def _raise(self, failure: BackgroundFailure | None) -> None:
        if failure:
            self._background.reset_waiting_time()
            raise DriverRaised(failure.cause, where_raised(failure.error), error=failure.error)

    def suspect(self) -> BackgroundFailure | None:
        """Returns a failure in the background, which may explain a wrong state or a hang."""
        return self._errors.failure or self._errors.unread()

    def hung(self, stacks: Stacks) -> str:
        """Gives up on the run, and returns where the call and the driver's other threads are."""
        call, *others = stacks
        parts = [shown_stack(stacks[call]), self._calls.what_each_awaits()]
        parts += [f"Thread {name}:\n{s}" for name in others if (s := shown_stack(stacks[name]))]
        self._errors.close()
        for patch in self._patches():
            patch.undo()
        return "\n".join(filter(None, parts))

    def _patches(self) -> list[patching.Patch]:
        new = (patch for patch in patching.ACTIVE if patch not in self._earlier_patches)
        return [patch for patch in new if patch.thread is self._thread]

    def close(self) -> None:
        """Ends the run. Only then is it known that an exception in a future was never read."""
        stages: list[Callable[[], object]] = [self._calls.linger, self._errors.begin_to_end]
        if self.has("close"):
            stages.append(partial(self._calls.make, self.instance.close))
        stages += [self._calls.end, self._close_conductors, affinity.release]
        stages.append(self._errors.wait_for_threads)
        errors = []
        with closing(self._errors):
            for stage in stages:
                try:
                    self._guarded("close", stage)
                except DriverRaised as error:
                    errors.append(error)
            if errors:
                raise errors[0]
            self._raise(self.suspect())

    def _close_conductors(self) -> None:
        """Undoes the patches of this run, so that the next run finds the real modules."""
        with ExitStack() as each:
            for patch in self._patches():
                each.callback(patch.close)


def _is_an_interruption(error: BaseException) -> bool:
    """Ctrl-C reaches the main thread alone."""
    is_ctrl_c = isinstance(error, KeyboardInterrupt) and current_thread() is main_thread()
    return is_ctrl_c or isinstance(error, Abandoned)


@cache
def is_async(driver: type) -> bool:
    """Says whether any method of the class is async."""
    return bool(inspect.getmembers(driver, inspect.iscoroutinefunction))


async def _construct(driver: type, constants: Mapping[str, Any]) -> Any:
    return driver(constants)
