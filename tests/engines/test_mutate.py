import os

import pytest

from support import CASES, edit

COUNTER = """
    VARIABLES x, log
    Init == x = 0 /\\ log = 0
    Up == /\\ x < 2
          /\\ x >= 0
          /\\ x' = x + 1
          /\\ log' = 1
    Reset == x = 2 /\\ x' = 0 /\\ UNCHANGED log
    Next == Up \\/ Reset
    Spec == Init /\\ [][Next]_<<x, log>> /\\ WF_x(Next)
    Inv == x <= 2
    Returns == []<>(x = 2)
"""


def fates(ran):
    return {
        result["message"].split(". ")[0]: (result["property"] or result["verdict"], result["ok"])
        for result in ran.results
    }


def test_each_change_is_noticed_or_listed_with_its_line(ask, spec):
    ran = ask("mutate", spec(COUNTER, "SPECIFICATION Spec INVARIANT Inv"))
    assert ran.status == 1
    found = fates(ran)
    assert found["M.tla:5: Up: drop x < 2"] == ("Inv", True)
    assert found["M.tla:5: Up: use <= in x < 2"] == ("Inv", True)
    assert found["M.tla:6: Up: use > in x >= 0"] == ("Deadlock", True)
    assert found["M.tla:6: Up: drop x >= 0"] == ("holds", True)  # it changes no step
    assert found["M.tla:7: Up: skip the update of x"] == ("holds", False)
    assert found["M.tla:8: Up: skip the update of log"] == ("holds", False)
    stronger = fates(
        ask("mutate", spec(COUNTER, "SPECIFICATION Spec INVARIANT Inv PROPERTY Returns"))
    )
    assert stronger["M.tla:7: Up: skip the update of x"] == ("Returns", True)


def test_a_spec_that_fails_already_kills_no_mutant(ask, spec):
    ran = ask(
        "mutate", spec(COUNTER.replace("x <= 2", "x <= 1"), "SPECIFICATION Spec INVARIANT Inv")
    )
    assert (ran.status, ran.only["verdict"]) == (2, "error")


def test_a_mutant_with_no_end_is_undecided_not_noticed(ask, spec):
    found = fates(ask("mutate", spec(COUNTER, "SPECIFICATION Spec")))
    assert found["M.tla:5: Up: drop x < 2"] == ("unknown", False)


def test_the_manifest_explains_survivors(ask, cli, starter):
    names = [
        r["message"].split(": ", 1)[1].split(". No")[0]
        for r in ask("mutate", ".").results
        if not r["ok"]
    ]
    assert "Pick: drop used < Limit" in names
    table = f'[[survivors]]\nwhy = "Admit looks again."\nchanges = {[*names, "Gone: drop y"]}\n'
    edit(starter / "schedcheck.toml", "[driver]", table.replace("\\\\", "\\") + "[driver]")
    ran = cli("mutate", ".")
    assert ran.status == 0
    assert "Admit looks again." in ran.out
    assert "no such change survives: Gone: drop y" in ran.err


def test_a_view_and_the_level_bound_each_mutant_s_search(ask):
    found = fates(ask("mutate", CASES / "language/Viewed.tla"))
    assert {name.split(": ", 1)[1]: fate for name, fate in found.items()}["Up: drop x < 2"][
        0
    ] == "Inv"
    assert "unknown" not in [fate for fate, _ in found.values()]
    assert ask("mutate", CASES / "language/Levelled.tla").only["verdict"] == "bounded"


def test_a_second_run_is_cached_until_the_spec_changes(ask, starter):
    cold, warm = (ask("mutate", ".") for _ in range(2))
    assert [{r["cached"] for r in ran.results} for ran in (cold, warm)] == [{False}, {True}]
    assert fates(warm) == fates(cold)
    edit(starter / "Quota.tla", "Next == ", "Next ==  ")
    assert not any(result["cached"] for result in ask("mutate", ".").results)


SHARED = """
    VARIABLES x, seen
    Low(n) == n < 2
    Targets == {n \\in 0..3 : Low(n)}
    Init == x = 0 /\\ seen = {}
    Move == \\E n \\in Targets : Low(x) /\\ n # x /\\ x' = n /\\ seen' \\in {seen, seen \\cup {n}}
    Next == Move
    Spec == Init /\\ [][Next]_<<x, seen>> /\\ WF_x(Move)
    Inv == Low(x)
    Returns == []<>(x = 1)
"""


def test_a_mutant_changes_a_constant_that_uses_it_but_no_property(ask, spec):
    found = fates(ask("mutate", spec(SHARED, "SPECIFICATION Spec INVARIANT Inv")))
    assert found["M.tla:4: Low: use <= in n < 2"] == ("Inv", True)
    assert found["M.tla:7: Move: skip the update of seen"] == ("holds", False)


@pytest.mark.parametrize("body", [COUNTER, SHARED])
def test_with_no_kernel_the_evaluator_gives_the_same(ask, spec, tmp_path, body):
    path = spec(body, "SPECIFICATION Spec INVARIANT Inv PROPERTY Returns")
    env = {**os.environ, "SCHEDCHECK_KERNEL": str(tmp_path / "absent.so")}
    slowly, natively = (ask("mutate", path, "--no-cache", **how) for how in ({"env": env}, {}))
    assert slowly.results == natively.results


def test_a_mutant_that_times_out_is_not_cached_and_loses_no_other(ask, spec):
    """The evaluator takes the random value, and has no limit on its work."""
    endless = "\\A a, b \\in 1..999999 : RandomElement({TRUE})"
    slow = COUNTER.replace("log' = 1", f"log' = IF x \\in {{7}} /\\ {endless} THEN 0 ELSE 1")
    for _ in range(2):
        ran = ask("mutate", spec(slow, "SPECIFICATION Spec"), "--timeout", 4)
        (late,) = (result for result in ran.results if "Timed out" in result["message"])
        assert "drop x < 2" in late["message"] and not late["cached"]
    assert sum(result["cached"] for result in ran.results) == len(ran.results) - 1
