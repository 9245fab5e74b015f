import json

import pytest

from support import summary

BODY = """
CONSTANT Most
VARIABLE x
Init == x = 0
Next == x < Most /\\ x' = x + 1
Small == x < 2
Tiny == x < 1
Five == x = 5
"""
CONFIG = "CONSTANT Most = 1 INIT Init NEXT Next INVARIANTS Small Tiny"


@pytest.fixture
def model(spec, tmp_path):
    def write(tables):
        spec(BODY, CONFIG)
        (tmp_path / "schedcheck.toml").write_text(f'format = 1\nmodule = "M.tla"\n{tables}')

    return write


def test_an_expected_violation_does_not_cut_the_other_checks_short(model, ask):
    model('[designs.a]\nconstants = { Most = "3" }\nviolates = ["Tiny", "Deadlock"]')
    ran = ask("check")
    assert ran.status == 1
    assert [(*summary(result), result["ok"]) for result in ran.results] == 2 * [
        ("violated", "Tiny", 1, True),
        ("violated", "Deadlock", 3, True),
        ("violated", "Small", 2, False),
    ]


def test_what_is_expected_must_be_found(model, ask):
    model('[designs.a]\nviolates = ["Tiny", "Deadlock"]')
    assert (ask("check").status, ask("check", "--strict").status) == (0, 1)
    model('[designs.a]\nviolates = ["Tiny", "Deadlock", "Small"]\nreaches = ["Five"]')
    ran = ask("check")
    assert ran.status == 1
    assert [result["property"] for result in ran.results if not result["ok"]] == 2 * [
        "Small",
        "Five",
    ]


def test_later_constants_win(model, ask):
    model(
        '[sizes.small]\nconstants = { Most = "1 + 1" }\n'
        '[designs.plain]\n[designs.own]\nconstants = { Most = "Len(<<-1, 0, 1>>)" }'
    )

    def maxima(*more):
        return [
            result["maximum"] for result in ask("search", ".", "--maximize", "x", *more).results
        ]

    assert maxima() == [2, 3]
    assert maxima("--const", "Most=2 * 2") == [4, 4]


def test_modules_are_found_in_libraries(spec, ask, tmp_path):
    (tmp_path / "my lib").mkdir()
    (tmp_path / "my lib/Limits.tla").write_text("---- MODULE Limits ----\nLimit == 2\n====")
    path = spec("INSTANCE Limits\nVARIABLE x\nInit == x = 0\nNext == x' = x + 1\nInv == x < Limit")
    assert ask("check", path, "--lib", "my lib").only["steps"] == 2


def test_list(ask):
    pin = next(item for item in json.loads(ask("list").out)["models"] if item["model"] == "pin")
    assert (len(pin["designs"]), pin["sizes"]) == (9, ["small", "incident", "exhaustive", "large"])


def test_each_design_that_lacks_a_constant_has_one_error(model, ask, tmp_path):
    model('[designs.a]\nconstants = { Most = "0" }\n[designs.b]\n[designs.c]')
    (tmp_path / "M.cfg").write_text("INIT Init NEXT Next CHECK_DEADLOCK FALSE")
    failed = [result for result in ask("check").results if not result["ok"]]
    assert [result["design"] for result in failed] == ["b", "c"]
    assert all("Most" in result["message"] for result in failed)
