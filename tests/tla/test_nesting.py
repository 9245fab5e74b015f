"""Deep nesting is checked, or refused with its place."""

import pytest

from schedcheck.limits import LIMITS
from support import summary

REST = "Init == x = 0\nNext == x' = Deep + 1\nInv == x = 0"
TOO_DEEP = LIMITS.language.expression_depth + 1


def chain(length):
    lines = [f"D{i} == D{i - 1} + 0" for i in range(1, length + 1)]
    return "\n".join(["VARIABLE x", "D0 == x", *lines, f"Deep == D{length}", REST])


def test_a_long_chain_of_definitions_is_checked(ask, cli, spec):
    path = spec(chain(1_400))
    assert summary(ask("check", path).only) == ("violated", "Inv", 1)
    assert cli("eval", path, "Deep").out == "0\n"


@pytest.mark.parametrize("command", [("check",), ("prove",), ("eval", "Deep"), ("step",)])
def test_a_longer_one_is_refused_at_a_line_of_it(cli, spec, command):
    ran = cli(
        command[0], spec(chain(LIMITS.language.expression_depth // 2 + 10)).name, *command[1:]
    )
    assert ran.status == 2
    assert "M.tla:1" in ran.err
    assert "nested more than 3,000 levels deep" in ran.err


@pytest.mark.parametrize(
    "deep",
    [
        pytest.param("(" * TOO_DEEP + "x" + ")" * TOO_DEEP, id="parentheses"),
        pytest.param("x" + " + x" * TOO_DEEP, id="operators"),
        pytest.param("CASE " + "FALSE -> 0 [] " * TOO_DEEP + "OTHER -> x", id="arms"),
    ],
)
def test_a_deep_expression_is_refused_at_its_line(cli, spec, deep):
    ran = cli("check", spec(f"VARIABLE x\nDeep == {deep}\n{REST}").name)
    assert "M.tla:4: this expression is nested more than" in ran.err
