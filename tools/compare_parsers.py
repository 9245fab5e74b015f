"""Holds the front end against the embedded SANY, on specs and on damaged copies of them.

Whatever the front end reads, SANY must read too, and both must give the same graph. A module with
a proof is not damaged, since the front end does not check proofs.
"""

import argparse
import os
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import jpype

from schedcheck.records import replace
from schedcheck.tla.errors import CheckerError, Location
from schedcheck.tla.exported import ExportedTree
from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.operators import ANY_FIXITY
from schedcheck.tla.frontend.reading import read
from schedcheck.tla.frontend.tokens import KEYWORDS, PUNCTUATION
from schedcheck.tla.gathering import gather
from schedcheck.tla.jvm import sany
from schedcheck.tla.jvm.jar import Jar, find_jar
from schedcheck.tla.jvm.runtime import jvm_library
from schedcheck.tla.names import names_in_order
from schedcheck.tla.nesting import room_to_recurse
from schedcheck.tla.parsed import Expression, SemanticGraph, Symbol
from schedcheck.tla.scanning import code_only, outline
from schedcheck.tla.sources import Sources

_TOKEN = re.compile(r"\w+|\\\w+|[^\w\s()\[\]{},]+|\S")
_PROOF = re.compile(r"\b(BY|USE|HIDE|PROVE|QED)\b")
_INSERTED = sorted({*ANY_FIXITY, *PUNCTUATION, *KEYWORDS, "1", "\n"} - {"USE", "HIDE"})


class Difference(Exception):
    """The two parsers disagree."""


class _Matching:
    """Pairs each symbol and expression of our graph with one of SANY's, and never with two."""

    def __init__(self) -> None:
        self._theirs: dict[object, object] = {}
        self._ours: dict[object, object] = {}
        self._pending: list[tuple[Any, Any]] = []

    def check(self, ours: object, theirs: object, where: str) -> None:
        self._match(ours, theirs, where)
        while self._pending:
            left, right = map(_comparable, self._pending.pop())
            for name in (field.name for field in fields(left)):
                self._match(getattr(left, name), getattr(right, name), f"{_brief(right)}.{name}")

    def _match(self, ours: Any, theirs: Any, where: str) -> None:
        if isinstance(ours, Symbol | Expression) and type(theirs) is type(ours):
            self._pair(ours, theirs, where)
        elif isinstance(ours, tuple) and isinstance(theirs, tuple) and len(ours) == len(theirs):
            for left, right in zip(ours, theirs, strict=True):
                self._match(left, right, where)
        elif isinstance(ours, dict) and ours.keys() == theirs.keys():
            for name in ours:
                self._match(ours[name], theirs[name], f"{where} {name}")
        elif isinstance(ours, dict):
            raise Difference(f"{where}: only one has {sorted(ours.keys() ^ theirs.keys())}")
        elif ours != theirs:
            raise Difference(f"{where}: {_brief(ours)} against SANY's {_brief(theirs)}")

    def _pair(self, ours: Symbol | Expression, theirs: Symbol | Expression, where: str) -> None:
        if isinstance(ours, Symbol) and ours.kind == "builtin":
            self._match(ours.name, getattr(theirs, "name", ""), where)
        elif isinstance(ours, Expression):
            self._pending.append((ours, theirs))
        elif ours not in self._theirs and theirs not in self._ours:
            self._theirs[ours], self._ours[theirs] = theirs, ours
            self._pending.append((ours, theirs))
        elif self._theirs.get(ours) is not theirs:
            raise Difference(f"{where}: {ours.name} means something else")


def _brief(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"
    if isinstance(value, Location):
        return f"{value}:{value.column} to {value.end_line}:{value.end_column}"
    return str(getattr(value, "name", None) or getattr(value, "op", None) or repr(value))


def _comparable(node: Any) -> Any:
    """Sorts what SANY takes from a hash table."""
    if isinstance(node, Symbol) or node.op not in ("let", "substitute"):
        return node
    order = sorted(range(len(node.symbols)), key=lambda index: node.symbols[index].name)
    args = node.args if node.op == "let" else tuple(node.args[index] for index in order)
    return replace(node, symbols=tuple(node.symbols[index] for index in order), args=args)


def _by_sany(sources: Sources) -> SemanticGraph:
    """SANY reads from the working folder."""
    for file in Path().glob("*.tla"):
        file.unlink()
    sources.stage(Path())
    tree = sany.export(sources.root)
    if "symbols" not in tree:
        raise Difference(f"SANY refuses it: {' '.join(str(tree.get('failure')).split())[-300:]}")
    tree["bodies"] = {str(uid): body for uid, body in tree["bodies"].items()}
    return ExportedTree(tree, sources).graph()


def compare(sources: Sources, jar: Jar) -> None:
    """Raises `LeftToSany` or `Difference`, unless both parsers read the spec alike."""
    ours, theirs = read(sources, jar.standard_modules), _by_sany(sources)
    _Matching().check(ours[:-1], theirs[:-1], sources.root)
    orders = [names_in_order(sources, graph.scopes, graph.literals) for graph in (ours, theirs)]
    if orders[0] != orders[1]:
        raise Difference("the strings are in another order")


def damaged(sources: Sources, chance: random.Random) -> tuple[str, Sources]:
    """Deletes, replaces or inserts one token of the root module, and says which."""
    module = sources.modules[sources.root]
    tokens = [*_TOKEN.finditer(code_only(module.text), 0, outline(module.text)[1])]
    token, other = chance.choice(tokens), chance.choice(tokens)[0]
    new = chance.choice([other, chance.choice(_INSERTED)])
    new = chance.choice(["", new, new, f"{new} {token[0]}", f" {token[0]}", f"({token[0]})"])
    text = module.text[: token.start()] + new + module.text[token.end() :]
    line = module.text.count("\n", 0, token.start()) + 1
    modules = {**sources.modules, sources.root: replace(module, text=text)}
    return f"with {new!r} for {token[0]!r} on line {line}", replace(sources, modules=modules)


def _cases(files: Sequence[Path], copies: int, seed: int) -> Iterator[tuple[str, Sources]]:
    for file in files:
        try:
            sources = gather(file, [], find_jar().modules)
        except CheckerError:
            continue
        if not copies:
            yield str(file), sources
        elif not _PROOF.search(code_only(sources.modules[sources.root].text)):
            chance = random.Random(f"{seed} {file.name}")
            for damage, copy in (damaged(sources, chance) for _ in range(copies)):
                yield f"{file} {damage}", copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="modules, or folders that hold them")
    parser.add_argument("--damaged", type=int, default=0, help="so many copies, in place of each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="say why a spec is left to SANY")
    args, jar, counts = parser.parse_args(), find_jar(), Counter[str]()
    files = [f.resolve() for path in args.paths for f in sorted(path.rglob("*.tla")) or [path]]
    with tempfile.TemporaryDirectory() as folder, room_to_recurse():
        os.chdir(folder)
        jpype.startJVM(
            *(f"-Djava.io.tmpdir={folder}", "-Xss64m", "--enable-native-access=ALL-UNNAMED"),
            jvmpath=jvm_library(),
            classpath=[str(jar.path)],
            convertStrings=True,
        )
        for name, sources in _cases(files, args.damaged, args.seed):
            try:
                compare(sources, jar)
                counts["read alike"] += 1
            except (LeftToSany, Difference) as error:
                is_wrong = isinstance(error, Difference)
                counts["read differently" if is_wrong else "left to SANY"] += 1
                if is_wrong or args.verbose:
                    print(f"{name}: {type(error).__name__}: {error}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    sys.exit(bool(counts["read differently"]))


if __name__ == "__main__":
    main()
