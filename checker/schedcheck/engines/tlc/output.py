"""Reading what `tlc -tool` prints. A run is judged by message codes, never by prose."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass

from schedcheck.tla.errors import EvalError, InputError, Location, Unsupported
from schedcheck.tla.literals import Reader
from schedcheck.tla.parse_with_sany import SPAN
from schedcheck.tla.printing import clipped
from schedcheck.tla.sources import Sources
from schedcheck.tla.symbols import unescaped
from schedcheck.tla.values import State

_MESSAGE = re.compile(r"@!@!@STARTMSG (-?\d+):(\d+) @!@!@\n(.*?)\n?@!@!@ENDMSG \1 @!@!@", re.DOTALL)
_ERROR_CLASSES = (1, 2)  # These stand for an error and for a bug in TLC.
_OUT_OF_MEMORY = (1001, 1002, 1003)
_VIOLATED_INITIALLY = (2107, 2108)
_VIOLATIONS = (*_VIOLATED_INITIALLY, 2110, 2112, 2114, 2116)
_BEFORE_A_TRACE = (2121, 2264)
_STATES = (2216, 2217)
_NESTED_EXPRESSIONS, _BACK_TO_STATE, _STUTTERING = 2103, 2122, 2218
_STARTING, _MISSING_KEY, _PARSING_FAILED = 2185, 2144, 3002
_SUCCESS, _DEPTH, _TOTALS, _PROGRESS = 2193, 2194, 2199, 2200


@dataclass(frozen=True)
class Message:
    """One of TLC's numbered messages."""

    code: int
    is_error: bool
    text: str


class Output:
    """What TLC has printed, and the exit status of its process if that has ended."""

    def __init__(self, text: str, status: int | None = None) -> None:
        self._text, self._status = unescaped(text), status
        self._messages = [
            Message(int(code), int(severity) in _ERROR_CLASSES, body)
            for code, severity, body in _MESSAGE.findall(self._text)
        ]

    def _with(self, *codes: int) -> list[Message]:
        return [message for message in self._messages if message.code in codes]

    @property
    def is_pass(self) -> bool:
        # An old jar reports success even after an error in liveness checking.
        has_error = any(message.is_error for message in self._messages)
        return bool(self._with(_SUCCESS) and self._with(_TOTALS)) and not has_error

    @property
    def is_violation(self) -> bool:
        errors = [message.code for message in self._messages if message.is_error]
        return bool(errors) and errors[0] in _VIOLATIONS

    @property
    def has_failed_to_parse(self) -> bool:
        return bool(self._with(_PARSING_FAILED))

    @property
    def is_out_of_memory(self) -> bool:
        outside_messages = _MESSAGE.sub("", self._text)
        is_fatal = "Terminating due to java.lang.OutOfMemoryError" in outside_messages
        return is_fatal or bool(self._with(*_OUT_OF_MEMORY))

    @property
    def crash(self) -> str | None:
        """How the process ended, if it did so with neither a verdict nor an error of TLC's."""
        if self._status is None or self.is_pass or any(m.is_error for m in self._messages):
            return None
        if self._status < 0:
            return f"TLC was ended by signal {-self._status} ({signal.strsignal(-self._status)})"
        said = " ".join(_MESSAGE.sub("", self._text).strip().split("\n")[-3:])
        details = [f"exit status {self._status}"] if self._status else []
        details += [clipped(" ".join(said.split()), 300)] if said else []
        return f"TLC crashed ({': '.join(details)})" if details else "TLC crashed"

    @property
    def printed_lines(self) -> list[str]:
        """What the spec has printed, which TLC writes between its messages once it has started."""
        _, _, since = self._text.partition(f"@!@!@ENDMSG {_STARTING} @!@!@")
        return [line for line in _MESSAGE.sub("", since).splitlines() if line.strip()]

    def missing_keys(self, sources: Sources) -> list[Location]:
        """Where an EXCEPT named a key that was not there."""
        spans = (SPAN.search(message.text) for message in self._with(_MISSING_KEY))
        return [sources.locate(span[5], *map(int, span.groups()[:4])) for span in spans if span]

    def _figure(self, pattern: str, *codes: int) -> int | None:
        found = [re.search(pattern, message.text) for message in self._with(*codes)]
        return next((int(match[1].replace(",", "")) for match in reversed(found) if match), None)

    @property
    def distinct_states(self) -> int | None:
        return self._figure(r"([\d,]+) distinct states? found", _TOTALS, _PROGRESS)

    @property
    def generated_states(self) -> int | None:
        return self._figure(r"([\d,]+) states? generated", _TOTALS)

    @property
    def queued_states(self) -> int:
        return self._figure(r"([\d,]+) states? left on queue", _TOTALS) or 0

    @property
    def depth(self) -> int | None:
        return self._figure(r"(\d+)", _DEPTH)

    @property
    def level(self) -> int:
        """This is the depth that TLC last said it had reached."""
        return self._figure(r"Progress\((\d+)\)", _PROGRESS) or 0

    def states(self, variables: Sequence[str]) -> list[State]:
        printed = self._with(*_VIOLATED_INITIALLY) or self._with(*_STATES)
        try:
            return [_state(message.text.partition("\n")[2], variables) for message in printed]
        except (InputError, KeyError) as error:
            raise Unsupported(f"TLC printed a state that cannot be read back ({error})") from None

    def loop(self, length: int) -> int | None:
        """The index of the state that a liveness counterexample returns to."""
        if self._with(_STUTTERING):
            return length - 1
        number = self._figure(r"(\d+)", _BACK_TO_STATE)
        return None if number is None else number - 1

    def failure(self, sources: Sources) -> EvalError:
        """TLC's own account of what went wrong."""
        skipped = (_NESTED_EXPRESSIONS, *_BEFORE_A_TRACE)
        errors = [m.text for m in self._messages if m.is_error and m.code not in skipped]
        text = errors[0] if errors else _MESSAGE.sub("", self._text).strip()[-300:]
        files = sources.users_files()
        nested = "\n".join(message.text for message in self._with(_NESTED_EXPRESSIONS))
        spans = [*SPAN.finditer(text), *reversed([*SPAN.finditer(nested)])]
        span = next((span for span in spans if sources.locate(span[5]).file in files), None)
        at = sources.locate(span[5], int(span[1])) if span else sources.locate(sources.root)
        text = re.sub(
            r"(?s)^TLC threw an unexpected exception.*?The exception was a \S+\s*:?", "", text
        )
        text = re.sub(r"\n\s+at .*|@!@!@.*?@!@!@|java\.lang\.\w+:?", "", text)
        cause = " ".join(text.split()) or "it ended without a result"
        return EvalError(f"TLC: {clipped(cause, 600)}", at)


def _state(text: str, variables: Sequence[str]) -> State:
    reader = Reader(text, "TLC's output")
    values = {}
    while reader.next.kind != "end":
        reader.accept("/\\")
        name = reader.name().text
        reader.expect("=")
        values[name] = reader.value()
    return tuple(values[name] for name in variables)
