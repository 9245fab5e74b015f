"""`Print`, and the warning for an EXCEPT on a key that is not there."""

import pytest

ENGINES = [("check",), ("simulate", "--runs", "20"), ("check", "--engine", "tlc")]
PRINTS = """
    VARIABLE x
    Init == x = 0
    Next == x' = Print("next", (x + 1) % 3)
    Inv == IF x < 5 THEN PrintT(<<"at", x>>) ELSE PrintT("never")
"""
LINES = ['"next"  0', '"next"  1', '"next"  2', '<<"at", 0>>', '<<"at", 1>>', '<<"at", 2>>']
TYPO = """
    VARIABLES node, x
    Init == node = [n \\in 1..2 |-> [status |-> "up"]] /\\ x = 0
    Typo == x = 1 /\\ node' = [node EXCEPT ![1].state = "down"]
    Beyond == x = 2 /\\ node' = [node EXCEPT ![x + 1] = 0]
    Guarded == node' = IF x \\in DOMAIN node THEN [node EXCEPT ![x].status = "up"] ELSE node
    Unreached == x = 9 /\\ node' = [node EXCEPT ![7] = 0]
    Next == x' = (x + 1) % 3 /\\ (Typo \\/ Beyond \\/ Guarded \\/ Unreached)
    Inv == node[1].status = "up"
"""


def printed(ran):
    return sorted(line for line in ran.err.splitlines() if line.startswith(('"', "<<")))


def missing_keys(ran):
    return [text.rpartition("M.tla:")[2] for text in ran.only["warnings"] if "EXCEPT" in text]


@pytest.mark.parametrize("command", ENGINES)
def test_each_value_is_printed_once_and_not_into_the_json(ask, spec, command):
    ran = ask(*command, spec(PRINTS))
    assert (ran.only["ok"], printed(ran)) == (True, LINES)


def test_a_second_run_prints_again(ask, spec):
    path = spec(PRINTS)
    assert printed(ask("check", path)) == printed(ask("check", path)) == LINES


def test_what_is_left_to_tlc_prints_and_warns_too(ask, spec):
    body = "ASSUME TLCSet(1, 7) /\\ PrintT(<<TLCGet(1), [<<>> EXCEPT ![1] = 0]>>)"
    ran = ask("check", spec(body, ""), "--engine", "tlc")
    assert (printed(ran), len(missing_keys(ran))) == (["<<7, <<>>>>"], 1)


def test_z3_says_that_it_does_not_print(ask, spec):
    ran = ask("prove", spec(PRINTS))
    assert not printed(ran)
    assert any("Z3 ignores Print" in text for text in ran.only["warnings"])


def test_eval_prints(cli, spec):
    ran = cli("eval", spec(PRINTS), "Inv")
    assert (ran.out, printed(ran)) == ("TRUE\n", ['<<"at", 0>>'])


@pytest.mark.parametrize("command", ENGINES)
def test_only_an_except_that_misses_its_key_gets_a_warning(ask, spec, command):
    assert missing_keys(ask(*command, spec(TYPO))) == [
        '5: EXCEPT names a key, "state", that is not there, so it changes nothing.',
        "6: EXCEPT names a key that is not there, so it changes nothing.",
    ]


def test_the_kernel_warns_by_itself_and_the_cache_keeps_it(ask, spec):
    """The evaluator's sample of this search does not include the one state that misses."""
    body = """
        VARIABLES f, x
        Init == f = <<0>> /\\ x = 0
        Next == x' = (x + 1) % 5000 /\\ f' = [f EXCEPT ![IF x = 1234 THEN 2 ELSE 1] = 0]
        Inv == f[1] = 0
    """
    path = spec(body)
    first, second = ask("check", path), ask("check", path)
    assert (first.only["cross_checked"], second.only["cached"]) == ("partial", True)
    assert missing_keys(first) == missing_keys(second) != []
