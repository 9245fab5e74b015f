"""`schedcheck.toml`."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.files import read_text, shown

FILE_NAME = "schedcheck.toml"
_LONG_KEY = re.compile(r"^(?:[^.=#\n]*+\.){100}", re.MULTILINE)
Engine = Literal["explore", "tlc", "z3", "fuzz"]
ENGINES = get_args(Engine)


def _as_expression(value: Any) -> Any:
    return str(value).upper() if isinstance(value, bool | int) else value


Constants = dict[str, Annotated[str, BeforeValidator(_as_expression)]]
Depth = Annotated[int, Field(ge=0)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class DriverSettings(_Table):
    class_: str | None = Field(None, alias="class")
    command: list[str] | None = Field(None, min_length=1)
    implements: str | None = None
    internal: list[str] = []
    chosen: list[str] = []
    guarded: list[str] = []
    timeout: float = Field(20, gt=0)  # for each call, in seconds


class Size(_Table):
    about: str = ""
    constants: Constants = {}
    depth: Depth | None = None


class Expectations(_Table):
    constants: Constants = {}
    depth: Depth | None = None
    violates: list[str] = []
    reaches: list[str] = []


class Design(Expectations):
    about: str = ""
    config: str | None = None
    sizes: dict[str, Expectations] = {}  # what is added at one size


class Telling(_Table):
    """How reports tell an action. Both may name its parameters, as in `node {n} dies`."""

    actor: str | None = None
    says: str | None = None


class Survivors(_Table):
    """Changes to the spec that no property notices, and why that is right."""

    why: str = Field(min_length=1)
    changes: list[str]


class Manifest(_Table):
    format: Literal[1]
    module: str
    config: str | None = None
    engines: list[Engine] | None = Field(None, min_length=1)
    depth: Depth | None = None
    log_reader: str | None = None
    constants_reader: str | None = None
    clock: str | None = None
    picture: str | None = None
    actions: dict[str, Telling] = {}
    properties: dict[str, str] = {}  # what each means, in words
    survivors: list[Survivors] = []
    driver: DriverSettings = DriverSettings.model_validate({})
    sizes: dict[str, Size] = {}
    designs: dict[str, Design] = {}
    _file: str = PrivateAttr("")
    _text: str = PrivateAttr("")

    @classmethod
    def load(cls, path: Path) -> Self:
        file, text = shown(path), read_text(path)
        if long_key := _LONG_KEY.search(text):  # which tomllib takes quadratic time over
            at = Location(file, text.count("\n", 0, long_key.start()) + 1)
            raise InputError("not valid TOML: nested too deeply", at)
        try:
            manifest = cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            at = Location(file, int(line[1]) if line else text.rstrip().count("\n") + 1)
            raise InputError(f"not valid TOML: {error}", at) from None
        except RecursionError:
            raise InputError("not valid TOML: nested too deeply", Location(file, 1)) from None
        except ValidationError as error:
            raise _complaint(error, file, text) from None
        except ValueError as error:  # a number with thousands of digits
            raise InputError(f"not valid TOML: {error}", Location(file, 1)) from None
        manifest._file, manifest._text = file, text
        manifest._check_references()
        return manifest

    @property
    def text(self) -> str:
        return self._text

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
        for name, design in self.designs.items():
            for size in design.sizes.keys() - self.sizes.keys():
                at = self.place("designs", name, "sizes", size)
                raise InputError(f"there is no size {size}.{suggestion(size, self.sizes)}", at)


def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """The line of the last of the nested keys that can be found. tomllib keeps no lines."""
    position = 0
    for key in keys:
        pattern = rf"""^[^#\n]*?(?<![\w-])({re.escape(key)})["']?\s*[=.\],]"""
        line_start = text.rfind("\n", 0, position) + 1
        if match := re.compile(pattern, re.MULTILINE).search(text, line_start):
            position = match.start(1)
    return text.count("\n", 0, position) + 1


def _complaint(error: ValidationError, file: str, text: str) -> InputError:
    # A mistyped key is the cause of the missing one.
    problem = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
    keys = tuple(str(key) for key in problem["loc"] if not isinstance(key, int))
    name = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        tables = (Manifest, DriverSettings, Size, Design, Telling, Survivors)
        known = {info.alias or key for table in tables for key, info in table.model_fields.items()}
        cause = f"unknown key {name}.{suggestion(keys[-1], known - {keys[-1]})}"
    elif problem["type"] == "missing":
        cause = f"the key {name} is missing"
    else:
        cause = f"{name}: {problem['msg']}, but it is {problem['input']!r}"
    return InputError(cause, Location(file, _line_of(text, keys)))
