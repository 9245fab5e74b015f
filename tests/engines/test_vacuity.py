from support import edit


def test_what_never_happens_is_named_with_its_line(ask, spec):
    body = """
        VARIABLE x
        Init == x = 0
        Up == x' = (x + 1) % 300
        Down == x > 400 /\\ x' = 0
        Next == Up \\/ Down
        Inv == /\\ x = 299 => x > 0
               /\\ \\A i \\in 1..3 : x = -i => FALSE
        Steps == [][x' < x => x' = 0]_x /\\ [][x' = x + 2 => FALSE]_x
    """
    ran = ask("check", spec(body, "INIT Init NEXT Next INVARIANT Inv PROPERTY Steps"))
    assert (ran.status, ran.only["verdict"]) == (0, "holds")
    assert ran.only["warnings"] == [
        "M.tla:6: action Down is never enabled",
        "M.tla:9: in Inv, the left side of an implication is never true",
        "M.tla:10: in Steps, the left side of an implication is never true",
    ]
    assert "warning: M.tla:6" in ran.err


def test_an_action_that_some_design_uses_is_no_cause_for_a_warning(ask, starter):
    edit(
        starter / "Quota.tla",
        "Next == ",
        "Over == used > Limit /\\ UNCHANGED vars\nNext == Over \\/ ",
    )
    assert "warning" not in ask("check", "--engine", "z3").err
    assert "Over is never enabled" in ask("check", "--engine", "z3", "--design", "recheck").err
