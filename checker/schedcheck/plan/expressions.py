"""TLA+ expressions from a manifest or an option, parsed with the spec in a generated module."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from schedcheck.records import replace
from schedcheck.tla.config import Assignment, Config, Name, parse_config
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.jvm.jar import Jar
from schedcheck.tla.parse import parse
from schedcheck.tla.parsed import Parsed
from schedcheck.tla.sources import Module, Sources
from schedcheck.tla.symbols import respelt

_ROOT, _EXPRESSIONS = "SchedcheckRoot", "SchedcheckExpressions"
_NAME = r"\w*[A-Za-z]\w*"
_SCALAR = re.compile(r'\d{1,9}|TRUE|FALSE|"[\w -]*"', re.ASCII)
_SET_OF_NAMES = re.compile(rf"\{{\s*{_NAME}(\s*,\s*{_NAME})*\s*\}}", re.ASCII)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# For each module that an expression may draw on: its symbols, then its names.
_STANDARD_MODULES = {
    "Integers": (
        r"(?<!\|)-(?!>)|[+*%^]|\.\.|(?<![<|:=>-])[<>](?![<>])|=<|\\(div|[lg]eq)",
        "Nat Int",
    ),
    "Sequences": (r"\\o\b", "Seq Len Append Head Tail SubSeq SelectSeq"),
    "FiniteSets": (r"$^", "Cardinality IsFiniteSet"),
    "TLC": (r":>|@@", "Permutations SortSeq ToString TLCEval TLCGet Print PrintT Assert Any"),
}
_SYMBOLS = {"Integers": {"-."}, "Sequences": {"\\o"}, "FiniteSets": set(), "TLC": {":>", "@@"}}


class Expressions:
    """Parses a spec once, with every expression that any of its checks will need."""

    def __init__(
        self,
        sources: Sources,
        constants: Mapping[tuple[str, str], Location],
        predicates: Mapping[str, Location],
        model_values: Collection[str],
    ) -> None:
        self._sources = sources
        self._words = sources.words()
        self._model_values = frozenset(model_values)
        # One constant's expression may use the model values that another's set brings in.
        for name, text in constants:
            if _SET_OF_NAMES.fullmatch(text.strip()) and self._is_literal(name, text):
                self._model_values |= set(re.findall(_NAME, text)) - {"TRUE", "FALSE"}
        self._declared: list[str] = []
        self._origins = {
            **{
                text: at
                for (name, text), at in constants.items()
                if not self._is_literal(name, text)
            },
            **predicates,
        }
        for text, at in self._origins.items():
            if not text.strip():
                raise InputError("the expression is empty", at)
        self._names = {text: f"Schedcheck_{index}" for index, text in enumerate(self._origins, 1)}

    def _is_literal(self, name: str, text: str) -> bool:
        """Whether a `.cfg` file can hold it. Fresh names in a set are model values, as there."""
        if _SET_OF_NAMES.fullmatch(text.strip()):
            return not (set(re.findall(_NAME, text)) - self._model_values) & self._words
        return text.strip() == name or bool(_SCALAR.fullmatch(text.strip()))

    def parse(self, jar: Jar, cache: Path | None) -> Parsed:
        if not self._origins:
            return parse(self._sources, jar, cache)
        try:
            # Guessing the spec's names from its text usually saves a JVM.
            return parse(self._extended(self._words), jar, cache)
        except InputError:
            defined = parse(self._sources, jar, cache).root_scope
            return parse(self._extended(defined.keys()), jar, cache)

    def _extended(self, defined: Collection[str]) -> Sources:
        texts = "\n".join(self._origins)
        lines, self._declared = module_head(
            _EXPRESSIONS, self._sources, texts, defined, self._model_values
        )
        origins = [(0, next(iter(self._origins.values())))]
        for text, at in self._origins.items():
            # SANY reports an unfinished expression at the token after it.
            origins.append((len(lines) + 1, at))
            lines += [f"{self._names[text]} == (", *(f"  {line}" for line in text.split("\n")), ")"]
        module = Module("", "\n".join([*lines, "====\n"]), tuple(origins))
        return with_module(self._sources, _EXPRESSIONS, module)

    def name(self, text: str) -> Name:
        return Name(self._names[text], self._origins[text])

    def configure(self, parsed: Parsed, config: Config, constants: Mapping[Name, str]) -> Config:
        """Returns the `.cfg` file with these constants in place of its own."""
        given = {name.text for name in constants}
        assignments = [
            item for item in config.assignments if item.module or item.name.text not in given
        ]
        for name, text in constants.items():
            symbol = parsed.root_scope.get(name.text)
            if symbol is None or symbol.kind == "variable":
                hint = suggestion(name.text, [constant.name for constant in parsed.constants])
                raise InputError(f"{name.text} is not a constant of the spec.{hint}", name.at)
            if self._is_literal(name.text, text):
                assignments.append(_literal(name, text))
            else:
                assignments.append(Assignment(name, replacement=self._names[text], expression=text))
        return with_model_values(replace(config, assignments=assignments), self._declared)


def module_head(
    name: str, spec: Sources, text: str, defined: Collection[str], model_values: Collection[str]
) -> tuple[list[str], list[str]]:
    """The lines that a module with this text must start with, and the model values they declare."""
    code = respelt(_STRING.sub("", text))
    undefined = set(re.findall(_NAME, code)).difference(defined)
    declared = sorted(undefined.intersection(model_values))
    # Only what is needed: a module's names could clash, and they shift TLC's order of strings.
    extended = [spec.root] + [
        module
        for module, (symbols, names) in _STANDARD_MODULES.items()
        if undefined & set(names.split())
        or (re.search(symbols, code) and not _SYMBOLS[module].issubset(defined))
    ]
    lines = [f"---- MODULE {name} ----", f"EXTENDS {', '.join(extended)}"]
    return [*lines, *(f"CONSTANT {value}" for value in declared)], declared


def with_module(spec: Sources, name: str, module: Module) -> Sources:
    """The spec is read first, so that it keeps its own order of strings."""
    root = f"{name}Root" if _ROOT in spec.modules else _ROOT
    text = f"---- MODULE {root} ----\nEXTENDS {spec.root}, {name}\n====\n"
    generated = {name: module, root: Module("", text, ((0, spec.locate(spec.root)),))}
    return Sources(root, {**spec.modules, **generated})


def with_model_values(config: Config, declared: Sequence[str]) -> Config:
    assigned, at = {item.name.text for item in config.assignments}, Location(config.file)
    added = [_literal(Name(name, at), name) for name in declared if name not in assigned]
    return replace(config, assignments=[*config.assignments, *added])


def _literal(name: Name, text: str) -> Assignment:
    return replace(parse_config(f"CONSTANT x = {text}", name.at.file).assignments[0], name=name)
