from support import edit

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
