"""The tables of `schedcheck.toml`, and how the file is read and checked."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, field

from schedcheck.plan.engines import EngineName
from schedcheck.plan.log_settings import LogSettings
from schedcheck.plan.toml_tables import BadKey, ExpressionText, converted
from schedcheck.records import replace
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import read_text, shown

FILE_NAME = "schedcheck.toml"
_LONG_KEY = re.compile(r"^(?:[^.=#\n]*+\.){100}", re.MULTILINE)
_NOT_EMPTY = Meta(min_length=1)
_Depth = Annotated[int, Meta(ge=0)]
Constants = dict[str, ExpressionText]


class DriverSettings(Struct, frozen=True):
    """The `[driver]` table says which code is tested, and how it relates to the actions."""

    class_: str | None = field(default=None, name="class")
    command: Annotated[list[str], _NOT_EMPTY] | None = None
    build: Annotated[list[str], _NOT_EMPTY] | None = None  # It runs before `command`.
    implements: str | None = None
    internal: list[str] = field(default_factory=list)
    chosen: list[str] = field(default_factory=list)
    guarded: list[str] = field(default_factory=list)
    settles: bool = False  # The code is idle whenever it answers.
    interleave: bool = False  # The fuzzer picks the schedule within a call, and lets calls overlap.
    timeout: Annotated[float, Meta(gt=0)] = 20  # for each call, in seconds
    time: Literal["real", "virtual"] = "real"
    known_failures: dict[str, str] = field(default_factory=dict)  # a reason for each name


class Size(Struct, frozen=True):
    """A size gives the constants that scale the model."""

    about: str = ""
    constants: Constants = field(default_factory=dict)
    depth: _Depth | None = None


class Expectations(Struct, frozen=True):
    """These are the constants of a design, and what its checks are expected to find."""

    constants: Constants = field(default_factory=dict)
    depth: _Depth | None = None
    violates: list[str] = field(default_factory=list)
    reaches: list[str] = field(default_factory=list)


class Design(Expectations, frozen=True):
    """A design is one variant of the protocol."""

    about: str = ""
    config: str | None = None
    known_failures: dict[str, str] = field(default_factory=dict)  # besides those of `[driver]`
    for_all: list[str] = field(default_factory=list)  # `check` proves it for all their values.
    sizes: dict[str, Expectations] = field(default_factory=dict)  # what is added at one size


class Telling(Struct, frozen=True):
    """This is how reports word an action. Both may name its parameters: `node {n} dies`."""

    actor: str | None = None
    says: str | None = None


class Survivors(Struct, frozen=True):
    """This lists changes to the spec that no property notices, and says why that is right."""

    why: Annotated[str, _NOT_EMPTY]
    changes: list[str]


class Manifest(Struct, frozen=True):
    """The whole file. It keeps its text, so that an error can name the line of a key."""

    format: Literal[1]
    module: str
    config: str | None = None
    engines: Annotated[list[EngineName], _NOT_EMPTY] | None = None
    depth: _Depth | None = None
    log_reader: str | None = None
    constants_reader: str | None = None
    clock: str | None = None
    picture: str | None = None
    actions: dict[str, Telling] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)  # what each means, in words
    survivors: list[Survivors] = field(default_factory=list)
    driver: DriverSettings = field(default_factory=DriverSettings)
    log: LogSettings | None = None
    sizes: dict[str, Size] = field(default_factory=dict)
    designs: dict[str, Design] = field(default_factory=dict)
    # These are no keys of the file.
    _file: str = ""
    _text: str = ""

    @classmethod
    def load(cls, path: Path) -> Self:
        import tomllib

        file, text = shown(path), read_text(path)
        if long_key := _LONG_KEY.search(text):  # which tomllib takes quadratic time over
            at = Location(file, text.count("\n", 0, long_key.start()) + 1)
            raise InputError("not valid TOML: nested too deeply", at)
        try:
            manifest: Self = converted(cls, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            at = Location(file, int(line[1]) if line else text.rstrip().count("\n") + 1)
            raise InputError(f"not valid TOML: {error}", at) from None
        except RecursionError:
            raise InputError("not valid TOML: nested too deeply", Location(file, 1)) from None
        except BadKey as error:
            raise InputError(error.cause, Location(file, _line_of(text, error.keys))) from None
        except ValueError as error:  # a number with thousands of digits
            raise InputError(f"not valid TOML: {error}", Location(file, 1)) from None
        manifest = replace(manifest, _file=file, _text=text)
        manifest._check_references()
        return manifest

    @property
    def text(self) -> str:
        return self._text

    @property
    def has_known_failures(self) -> bool:
        of_designs = (design.known_failures for design in self.designs.values())
        return bool(self.driver.known_failures) or any(of_designs)

    def place(self, *keys: str) -> Location:
        return Location(self._file, _line_of(self._text, keys))

    def check_actions(self, known: Collection[str]) -> None:
        for role in ("internal", "chosen", "guarded"):
            for name in getattr(self.driver, role):
                if name not in known:
                    cause = f"{name} is not an action of the spec.{suggestion(name, known)}"
                    raise InputError(cause, self.place("driver", role))

    def _check_references(self) -> None:
        implemented = self.driver.implements
        if implemented and implemented not in self.designs:
            hint = suggestion(implemented, self.designs)
            at = self.place("driver", "implements")
            raise InputError(f"there is no design {implemented}.{hint}", at)
        if self.driver.class_ and self.driver.command:
            raise InputError("give a class or a command, not both", self.place("driver", "command"))
        if self.driver.build and not self.driver.command:
            raise InputError("`build` needs a `command` to run", self.place("driver", "build"))
        if self.driver.command and self.driver.interleave:
            raise InputError(
                "`interleave` is for a class, not a command", self.place("driver", "interleave")
            )
        if self.driver.command and self.driver.time == "virtual":
            raise InputError(
                "virtual time is for a class, not a command", self.place("driver", "time")
            )
        for name, design in self.designs.items():
            for size in design.sizes.keys() - self.sizes.keys():
                at = self.place("designs", name, "sizes", size)
                raise InputError(f"there is no size {size}.{suggestion(size, self.sizes)}", at)


@lru_cache
def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """The line of the last of the nested keys that can be found. tomllib keeps no lines."""
    position = 0
    for key in keys:
        pattern = rf"""^[^#\n]*?(?<![\w-])({re.escape(key)})["']?\s*[=.\],]"""
        line_start = text.rfind("\n", 0, position) + 1
        if match := re.compile(pattern, re.MULTILINE).search(text, line_start):
            position = match.start(1)
    return text.count("\n", 0, position) + 1
