"""What a user is shown when the code fails."""

import subprocess
import sys

import pytest

import schedcheck
from support import PARSES, edit, summary, write_spec

MANIFEST = 'format = 1\nmodule = "M.tla"\n[driver]\nclass = "code_under_test:Driver"\n'


def failures(ran):
    return [result for result in ran.results if not result["ok"]]


@pytest.mark.parametrize("options", [(), ("--engine", "explore")], ids=["all", "explore"])
def test_one_mistake_gives_one_result_and_it_is_the_shortest(ask, starter, options):
    edit(starter / "quota.py", "self.used += 1", "self.used += 1 + (job == 2)")
    ran = ask("check", *options)
    (result,) = failures(ran)
    assert (ran.status, summary(result)) == (1, ("violated", "Conformance", 2))
    assert "unanswered: " in result["message"]
    assert len([*starter.glob(".schedcheck/*/test_*Conformance*")]) == 1


def test_a_shorter_way_that_shares_no_call_with_the_first_is_found(ask, tmp_path):
    body = """
        VARIABLE x
        Init == x = 0
        Up == x < 30 /\\ x' = x + 1
        Jump(to) == x = 0 /\\ x' = to
        Next == Up \\/ \\E to \\in 100..140 : Jump(to)
        Inv == x \\notin {6, 137}
    """
    write_spec(tmp_path, body, "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE")
    (tmp_path / "schedcheck.toml").write_text(MANIFEST)
    (tmp_path / "code_under_test.py").write_text(
        "class Driver:\n"
        "    def __init__(self, constants): self.x = 0\n"
        "    def up(self): self.x += 1\n"
        "    def jump(self, to): self.x = to\n"
        "    def observe(self): return {'x': self.x}\n"
    )
    assert summary(ask("fuzz", ".").only) == ("violated", "Inv", 1)


PAIR = """
    VARIABLES x, y
    Init == /\\ x = 0
            /\\ y = [k \\in 1..2 |-> 0]
    Bump(k) == y' = [y EXCEPT
                       ![k] = 1]
    Set(k) == IF k = 1 THEN x' = 1 /\\ UNCHANGED y
                       ELSE x' = 2 /\\ Bump(k)
    Rest == x > 0 /\\ UNCHANGED <<x, y>>
    Next == Rest \\/ \\E k \\in 1..2 : Set(k)
    Inv == TRUE
"""


@pytest.mark.parametrize(
    ("calls", "shown", "lines"),
    [
        ([], (1, [0, 0]), ["x is set at the start at M.tla:4: x = 0"]),
        ([("Set", 1)], (9, [0, 0]), ["x is set in step 1 at M.tla:8: x' = 1"]),
        (
            [("Set", 2)],
            (9, [0, 0]),
            [
                "x is set in step 1 at M.tla:9: x' = 2",
                "y is set in step 1 at M.tla:6:",
                "y' = [y EXCEPT",
                "![k] = 1]",
            ],
        ),
        (
            [("Set", 1), ("Rest",)],
            (9, [0, 0]),
            [
                "x is kept in step 2 at M.tla:10: UNCHANGED <<x, y>>",
                "x is set in step 1 at M.tla:8: x' = 1",
            ],
        ),
    ],
    ids=["initial", "one arm", "a helper", "unchanged"],
)
def test_a_mismatch_shows_the_lines_that_set_each_variable(
    spec, monkeypatch, tmp_path, calls, shown, lines
):
    class Driver:
        def __init__(self, constants):
            self.states = [(0, [0, 0]), (1, [0, 0])][: len(calls)] + [shown]  # noqa: RUF005

        def set(self, *_):
            del self.states[0]

        rest = set

        def observe(self):
            return dict(zip("xy", self.states[0], strict=True))

    monkeypatch.chdir(tmp_path)
    with pytest.raises(schedcheck.Violation) as raised:
        schedcheck.load(spec(PAIR), driver=Driver, out=PARSES).replay(calls)
    after = str(raised.value).rpartition("observed")[2].splitlines()[1:]
    assert [line.strip() for line in after if line.startswith("    ")] == lines


def test_a_forbidden_call_shows_what_it_would_have_set(ask, starter):
    edit(starter / "schedcheck.toml", "[driver]", '[driver]\nguarded = ["Finish"]')
    message = ask("fuzz", ".", "--invariant", "TRUE").only["message"]
    assert "at Quota.tla:29: used' = used - 1\nused is set at the start at Quota.tla:13" in message
    assert "used would be set by Finish(" in message


@pytest.mark.parametrize("mistake", ["self.used -= 2", "self.used -= 1 // (job - job)"])
def test_pytest_shows_no_frame_but_the_user_s(starter, mistake):
    edit(starter / "quota.py", "self.used -= 1", mistake)
    load = f"schedcheck.load('.', out={str(PARSES)!r})"
    (starter / "test_it.py").write_text(f"import schedcheck\nTestIt = {load}.machine().TestCase")
    # Where `CI` is set, Hypothesis picks a profile that ignores the seed, and warns of it.
    seeded = ["--hypothesis-profile=default", "--hypothesis-seed=0"]
    command = [sys.executable, "-m", "pytest", "-q", *seeded, "test_it.py"]
    out = subprocess.run(command, cwd=starter, capture_output=True, text=True).stdout
    assert "schedcheck.Violation" in out and "1 failed" in out
    assert ("quota.py:23: ZeroDivisionError" in out) == ("//" in mistake)
    assert not any(word in out for word in ("checker/schedcheck", "hypothesis/", "unittest")), out
