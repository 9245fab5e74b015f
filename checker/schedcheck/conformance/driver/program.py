"""A driver that is a program of its own, and speaks JSON Lines."""

import json
import os
import shlex
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from schedcheck.conformance.driver.session import DriverRaised, method_name
from schedcheck.conformance.driver.watchdog import Stacks
from schedcheck.limits import LIMITS
from schedcheck.plan import strict_json
from schedcheck.tla.errors import InputError, Location, OutOfResources, suggestion
from schedcheck.tla.printing import clipped

_STDERR_BYTES = 4_000
_ENDINGS: list[Callable[[], object]] = []
_REPLY = {
    "state": dict,
    "actions": list,
    "disabled": list,
    "steps": list,
    "refused": bool,
    "error": str,
}


def as_json(data: Any) -> Any:
    """Returns a call's arguments or constants in the form in which a program is sent them."""
    if isinstance(data, AbstractSet):
        return sorted(
            map(as_json, data), key=lambda x: (type(x) is not int, type(x) is int and x, str(x))
        )
    if isinstance(data, Mapping):
        if all(type(key) in (int, str) for key in data):
            return {str(key): as_json(item) for key, item in data.items()}
        return {"#map": [as_json(pair) for pair in data.items()]}
    return [*map(as_json, data)] if isinstance(data, tuple | list) else data


def _end(process: "subprocess.Popen[bytes]", stderr: IO[bytes]) -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        for stream in filter(None, (stderr, process.stdin)):
            stream.close()


def end_programs() -> None:
    """Ends every program, so that the next check's finds its port or its lock file free."""
    while _ENDINGS:
        _ENDINGS.pop()()


class Program:
    """Talks to a driver program. One process serves every run, and is restarted if it fails."""

    def __init__(self, command: Sequence[str], folder: Path, at: Location) -> None:
        self._command, self._folder, self._at = command, folder, at
        self._process: subprocess.Popen[bytes] | None = None
        self._actions: dict[str, str] = {}  # by method
        self._reply: dict[str, Any] = {}
        self.instance = None

    def _start(self) -> "subprocess.Popen[bytes]":
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115  (it lives with the process)
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._command, cwd=self._folder, stdin=pipe, stdout=pipe, stderr=self._stderr
            )
        except OSError as error:
            cause = f"cannot run {shlex.join(self._command)}: {error.strerror}"
            raise InputError(cause, self._at) from None
        self._end = weakref.finalize(self, _end, process, self._stderr)
        _ENDINGS.append(self._end)
        return process

    def _failure(self, cause: str) -> DriverRaised:
        error = DriverRaised(f"the program {cause}", self._standard_error())
        self._process = None
        self._end()
        return error

    def _unreadable(self, what: str, why: str) -> OutOfResources:
        """The answer may be right, so a limit of the checker does not blame the program."""
        self._process = None
        self._end()
        return OutOfResources(f"the program's answer to {what} {why}, so it was not read", self._at)

    def _standard_error(self) -> str:
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - _STDERR_BYTES))
        text = self._stderr.read().decode(errors="replace").strip()
        return f"Its standard error:\n{text}" if text else "Its standard error is empty."

    def _ask(self, what: str, request: dict[str, Any]) -> None:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with suppress(OSError):  # If the program has died, the read shows that.
            process.stdin.write(f"{json.dumps(request)}\n".encode())
            process.stdin.flush()
        while (line := process.stdout.readline(LIMITS.language.line_length)).isspace():
            pass
        if not line:
            with suppress(subprocess.TimeoutExpired):
                process.wait(LIMITS.conformance.seconds_to_exit)
            status = process.poll()
            ending = "closed its output" if status is None else f"exited with status {status}"
            raise self._failure(f"{ending} instead of answering {what}")
        if len(line) == LIMITS.language.line_length and line.lstrip().startswith(b"{"):
            raise self._unreadable(what, f"is over {LIMITS.language.line_length >> 20} MB long")
        try:
            self._reply = _checked(*strict_json.parse(line))
        except RecursionError:
            raise self._unreadable(what, "is nested too deeply") from None
        except ValueError as error:
            why = "is not JSON" if type(error) is not ValueError else error
            said = clipped(line.decode(errors="replace").strip(), 200)
            raise self._failure(f"answered {what} with a line that {why}: {said}") from None
        if "error" in self._reply:
            cause = f"the program answered {what} with an error: {self._reply['error']}"
            raise DriverRaised(cause, self._standard_error())

    def begin(self, constants: Mapping[str, Any]) -> None:
        self._ask("new", {"call": "new", "constants": as_json(constants)})

    def methods_among(self, actions: Sequence[str]) -> dict[str, str]:
        """Returns the method name of each action that the answer to `new` lists."""
        listed = self._reply.get("actions")
        if listed is None:
            raise InputError('the answer to new must list the "actions" that it takes', self._at)
        for name in listed:
            if name not in actions:
                hint = suggestion(str(name), actions)
                raise InputError(
                    f"the program lists {name}, which is not an action.{hint}", self._at
                )
        self._actions = {method_name(name): name for name in listed}
        return {name: method for method, name in self._actions.items()}

    def has(self, method: str) -> bool:
        return method == "enabled"

    def call(self, method: str, *args: Any) -> Any:
        if method == "observe":
            return self._reply["state"]
        if method == "enabled":
            return args[0] not in self._reply.get("disabled", ())
        name = self._actions[method]
        self._ask(name, {"call": "act", "action": name, "args": as_json(args)})
        if self._reply.get("refused"):
            raise DriverRaised(f"the program refused {name}", is_refusal=True)
        return self._reply.get("steps")

    def hung(self, stacks: Stacks) -> str:
        return self._failure("hangs").stack

    def suspect(self) -> None:
        """Returns None, since a program's background work cannot be seen."""

    def misuse(self, error: BaseException | None) -> None:
        """Returns None, since a program does not call the checker's Python API."""

    def close(self) -> None:
        """Does nothing, since the next `new` makes the program start afresh."""


def _checked(reply: Any, repeats: Sequence[strict_json.KeyPath]) -> dict[str, Any]:
    if type(reply) is not dict:
        raise ValueError("is not a JSON object")
    if repeats:
        raise ValueError(f"has {strict_json.repeated(repeats[0])}")
    given = {key: value for key, value in reply.items() if value is not None}
    for key, value in given.items():
        if key not in _REPLY:
            raise ValueError(f'has the unknown key "{key}"{suggestion(key, _REPLY)}')
        if type(value) is not _REPLY[key]:
            raise ValueError(f'has the wrong kind of value for "{key}"')
    if not all(type(step) is dict and "action" in step for step in given.get("steps", ())):
        raise ValueError('has a step with no "action"')
    if not given.keys() & {"state", "error"}:
        raise ValueError('has no "state"')
    return given
