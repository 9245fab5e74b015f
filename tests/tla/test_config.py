"""All that a `.cfg` file asks is checked, and it means what it means to a current TLC."""

import os
import signal

import pytest

from schedcheck.engines import tlc
from schedcheck.engines.tlc.output import Output
from schedcheck.tla.config import parse_config
from schedcheck.tla.errors import InputError
from schedcheck.tla.jvm import process
from support import checks, edit, quiet, summary

CYCLE = "VARIABLE x\nInit == x = 0\nNext == x' = (x + 1) % 4\nSafe == x < 2\n"
BOTH = "INIT Init NEXT Next INVARIANT Safe PROPERTY Safe"
ENGINES = [("check",), ("check", "--engine", "tlc"), ("search",), ("prove",), ("simulate",)]


@pytest.mark.parametrize("command", ENGINES, ids=" ".join)
def test_an_invariant_that_is_also_a_property_is_checked_in_every_state(ask, spec, command):
    assert summary(ask(*command, spec(CYCLE, BOTH)).only) == ("violated", "Safe", 2)


def test_a_manifest_may_expect_that_invariant_to_fail(ask, spec, tmp_path):
    spec(CYCLE, BOTH)
    manifest = 'format = 1\nmodule = "M.tla"\n[designs.a]\nviolates = ["Safe"]\nreaches = ["Safe"]'
    (tmp_path / "schedcheck.toml").write_text(manifest)
    ran = ask("check")
    assert ran.status == 0
    assert {result["steps"] for result in ran.results if result["property"]} == {0, 2}


def test_an_expected_deadlock_does_not_hide_an_invariant_of_that_name(ask, spec, tmp_path):
    body = "VARIABLE x\nInit == x = 0\nNext == x < 3 /\\ x' = x + 1\nDeadlock == x < 2"
    spec(body, "INIT Init NEXT Next INVARIANT Deadlock")
    manifest = 'format = 1\nmodule = "M.tla"\n[designs.a]\nviolates = ["Deadlock"]'
    (tmp_path / "schedcheck.toml").write_text(manifest)
    assert ask("check", "--engine", "explore").status == 1


# The embedded jar cannot read a table such as `F(1) = 1`, so it must not give a verdict.
@pytest.mark.parametrize(("engine", "verdict"), [("explore", "holds"), ("tlc", "unknown")])
def test_overrides_give_the_values_that_tlc_gives(ask, spec, engine, verdict):
    body = """
        CONSTANTS A, B, C, D, E, F(_), G(_), H, S
        One == 1
        Two == 2
        Three == 3
        Off(n) == n = n
        Given(n) == 0
        Four == 4
        VARIABLE x
        Init == x = <<A, B, C, D, E, F(1), G(1), Off(1), Given(1), H, S>>
        Next == UNCHANGED x
        Inv == x = <<2, 1, 1, 2, 7, 1, TRUE, FALSE, 2, 1, {TRUE, FALSE}>>
    """
    config = """
        CONSTANTS A = 1 A = 2  B <- One B = 3  C = 3 C <- One  D <- One D <- Two
        E <- Three Three = 7  F(1) = 1 F(1) = 2  G <- TRUE  Off <- FALSE  Given <- A
        H <- Four Four <- One  S <- BOOLEAN
        INIT Init NEXT Next INVARIANT Inv
    """
    result = ask("check", spec(body, config), "--engine", engine).only
    assert result["verdict"] == verdict, result["message"]


@pytest.mark.parametrize("command", ENGINES, ids=" ".join)
def test_an_action_is_switched_off(ask, spec, command):
    body = CYCLE.replace("Next == x' = (x + 1) % 4", "Up(n) == x' = n\nNext == Up(2) \\/ x' = 1")
    path = spec(body, "CONSTANT Up <- FALSE INIT Init NEXT Next INVARIANT Safe")
    assert ask(*command, path).only["verdict"] in ("holds", "bounded")


def test_an_assignment_without_effect_is_known():
    config = parse_config("CONSTANTS N <- Big N = 1 M = 1 M = 1 F(1) = 1 F(2) = 2 F(1) = 3", "c")
    pairs = [(lost.render(), used.render()) for lost, used in config.overruled()]
    assert pairs == [("N = 1", "N <- Big"), ("F( 1 ) = 3", "F( 1 ) = 1")]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("CHECK_DEADLOCK TRUE\nCHECK_DEADLOCK FALSE", "c:2: CHECK_DEADLOCK is given twice"),
        ("VIEW A\nVIEW B", "c:2: VIEW is given twice"),
        ("\nCONSTANTS A <- B B <- A", "c:2: B is replaced by a name that is in turn replaced by B"),
    ],
)
def test_what_contradicts_itself_is_refused(config, said):
    with pytest.raises(InputError, match=said):
        parse_config(config, "c").render()


def reading_the_environment(spec, limit):
    body = f"INSTANCE IOUtils\nCONSTANT Name\nLimit == {limit}\n"
    body += CYCLE.replace("x < 2", "x < Limit")
    return spec(body, 'CONSTANT Name = "QUOTA" INIT Init NEXT Next INVARIANT Safe')


@pytest.mark.parametrize(
    "limit",
    [
        "IF Name \\in DOMAIN IOEnv THEN atoi(IOEnv[Name]) ELSE 9",
        'atoi((IOEnv @@ [LIMIT_1 |-> "9"])["LIMIT_" \\o ToString(1)])',
        'IF \\E name \\in DOMAIN IOEnv : IOEnv[name] = "3" THEN 3 ELSE 9',
    ],
)
def test_every_environment_variable_is_seen_and_no_answer_goes_stale(ask, spec, limit):
    path = reading_the_environment(spec, limit)
    for value, verdict in [("8", "holds"), ("3", "violated")]:
        env = {"PATH": os.environ["PATH"], "QUOTA": value, "LIMIT_1": value}
        assert ask("check", path, env=env).only["verdict"] == verdict


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ('(IOEnv @@ [a |-> "1"]).UNSET', "is not in the function's domain"),
        ('Len(IOEnv @@ [a |-> "1"])', "@@ IOEnv"),
        ("IF IOEnv = [a |-> 1] THEN 9 ELSE 1", "violated"),
        ("[env |-> IOEnv]", "would hold all of IOEnv"),
    ],
)
def test_no_report_lists_the_environment(cli, spec, tmp_path, limit, said):
    path = reading_the_environment(spec, limit)
    if "env |->" in limit:
        edit(path, "Init == x = 0", "Init == x = Limit")
    ran = cli("check", path, env={**os.environ, "AAA_TOKEN": "hunter2"})
    assert said in ran.out + ran.err
    reports = [file.read_text() for file in (tmp_path / ".schedcheck").rglob("*.*")]
    assert "hunter2" not in "".join([ran.out, ran.err, *reports])


@pytest.mark.parametrize(("invariant", "verdict"), [("Safe", "violated"), ("", "error")])
def test_a_crash_of_tlc_is_called_one(spec, monkeypatch, invariant, verdict):
    (check,) = checks(spec(CYCLE, f"INIT Init NEXT Next INVARIANT {invariant}"), engine="tlc")
    monkeypatch.setattr(process.Child, "begin", lambda child, *_: child.process.kill())
    outcome = tlc.run(check, quiet)
    assert outcome.verdict == verdict
    assert outcome.message.startswith(f"TLC was ended by signal {signal.SIGKILL:d}")


def test_a_jvm_that_cannot_start_is_quoted():
    crash = Output("Could not reserve enough space\n", 1).crash
    assert crash == "TLC crashed (exit status 1: Could not reserve enough space)"
