"""The front end reads a spec as SANY does, or leaves it to SANY."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from schedcheck.tla import retranslation
from schedcheck.tla.errors import InputError
from schedcheck.tla.frontend import LeftToSany
from schedcheck.tla.frontend.reading import read
from schedcheck.tla.gathering import gather
from schedcheck.tla.jvm.jar import find_jar
from schedcheck.tla.parse import parse
from support import CASES, ROOT, edit

SEEDS = int(os.environ.get("SCHEDCHECK_SEEDS", 1))
SYNTAX = CASES / "syntax"


def compared(*arguments, before=""):
    """Runs the tool in a process of its own, since it hosts a JVM. Returns its counts."""
    script = f"{before}\nfrom tools.compare_parsers import main\nmain()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    counts = {what: int(n) for n, what in re.findall(r"(\d+) ([\w ]+)", printed.splitlines()[-1])}
    return counts, printed


def sources_of(path):
    return gather(path, [], find_jar().modules)


def test_each_form_and_each_shipped_spec_is_read_as_sany_reads_it():
    folders = SYNTAX, ROOT / "spec", ROOT / "examples", ROOT / "checker/schedcheck/tla/parts"
    counts, printed = compared(*folders, "--verbose")
    assert counts == {"read alike": sum(len([*f.rglob("*.tla")]) for f in folders)}, printed


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_damaged_spec_is_read_as_sany_reads_it_or_not_at_all(seed):
    counts, printed = compared(SYNTAX, "--damaged", 400, "--seed", seed)
    assert counts.keys() == {"read alike", "left to SANY"}, printed
    assert counts["read alike"] > 50


@pytest.mark.parametrize(
    "fault",
    [
        "operators.INFIX['*'] = operators.INFIX['*']._replace(low=9, high=9)",
        "expressions.string_value = lambda literal: literal[1:-1]",
        "levels.BUILT_INS[chr(39)] = levels.BUILT_INS['SUBSET']",
    ],
)
def test_the_comparison_notices_a_fault_in_the_front_end(tmp_path, fault):
    shutil.copytree(SYNTAX, tmp_path, dirs_exist_ok=True)
    (tmp_path / "Twice.tla").write_text("---- MODULE Twice ----\nVARIABLE x\nA == x''\n====\n")
    before = f"from schedcheck.tla.frontend import expressions, levels, operators\n{fault}"
    assert compared(tmp_path, before=before)[0]["read differently"] == 1


@pytest.mark.parametrize(
    "line",
    [
        "A == 1 = 2 = 3",
        "A == TRUE /\\ FALSE \\/ TRUE",
        "A == Missing",
        "A(x) == x",
        "A == Len(1, 2)",
        "A == @",
        "A == (x')'",
        "A == [](x' = x)",
        "ASSUME x = 0",
        "A == [a |-> 1, a |-> 2]",
        "A == \\E n \\in {1} : one:: n = 1",
        "RECURSIVE A(_)",
        "A == -. 1",
        "I(n) == INSTANCE Sequences A == I!Len(1, <<>>)",
        "A == x[x \\in {}]",
        "RECURSIVE A(_), B(_) A(n) == n B(n) == x ASSUME A(1) = 1",
    ],
)
def test_a_mistake_is_left_to_sany_which_names_its_line(spec, line):
    sources, jar = sources_of(spec(f"VARIABLE x\n{line}")), find_jar()
    with pytest.raises(LeftToSany):
        read(sources, jar.standard_modules)
    with pytest.raises(InputError) as refusal:
        parse(sources, jar, None)
    assert refusal.value.at.line == 4


def test_the_arguments_of_nested_instances_cannot_move_from_one_to_the_next(spec):
    spec("B(y) == INSTANCE Sequences", name="Outer")
    for call in ("A!B(1, 2)!Len(<<>>)", "B!Len(2, <<>>)"):
        path = spec(f"A(x) == INSTANCE Outer\nINSTANCE Outer\nLength == {call}")
        with pytest.raises(LeftToSany):
            read(sources_of(path), find_jar().standard_modules)


@pytest.mark.parametrize("definition", ["\\h10", "16 \\* é\n---- MODULE Inner ----\nB == 1\n===="])
def test_a_rare_construct_is_read_by_sany(spec, definition):
    sources, jar = sources_of(spec(f"A == {definition}")), find_jar()
    with pytest.raises(LeftToSany):
        read(sources, jar.standard_modules)
    assert parse(sources, jar, None).root_scope["A"].body.value == 16


def test_an_everyday_spec_starts_no_process(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    assert "Inv" in parse(sources_of(SYNTAX / "Proved.tla"), find_jar(), None).root_scope


def test_a_mistake_in_a_proof_stops_only_tlc_which_names_it(ask, tmp_path):
    shutil.copy(SYNTAX / "Proved.tla", tmp_path)
    (tmp_path / "Proved.cfg").write_text("INIT Init NEXT Next INVARIANT Inv")
    edit(tmp_path / "Proved.tla", "BY SMT DEF Init", "BY SMT DEF Innit")
    assert ask("check", "Proved.tla").only["verdict"] == "holds"
    refused = ask("check", "Proved.tla", "--engine", "tlc").only
    assert refused["verdict"] == "error"
    assert re.match(r"Proved.tla:12: .*Innit", refused["message"])


@pytest.fixture
def algorithm(tmp_path):
    """A module whose translation is fresh."""
    path = shutil.copy(CASES / "language/StaleTranslation.tla", tmp_path / "StaleTranslation.tla")
    edit(path, "x := 5", "x := 1")
    return path


def test_a_translation_that_was_begun_ahead_is_not_taken_for_a_later_text(algorithm):
    with retranslation.translating_ahead([algorithm]):
        edit(algorithm, "x := 1", "x := 5")
        with pytest.raises(InputError, match="A is not what the PlusCal algorithm translates to"):
            parse(sources_of(algorithm), find_jar(), None)


@pytest.mark.parametrize("how", ["ahead", "cached"])
def test_an_algorithm_is_translated_only_once(algorithm, tmp_path, monkeypatch, how):
    cache = tmp_path / "cache"
    if how == "cached":
        parse(sources_of(algorithm), find_jar(), cache)
    with retranslation.translating_ahead([algorithm] if how == "ahead" else []):
        monkeypatch.setattr(subprocess, "Popen", None)
        assert parse(sources_of(algorithm), find_jar(), cache).doubts == ()
