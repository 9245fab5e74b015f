"""TLC's registers and random values in the explorer."""

import pytest

from schedcheck.engines.explore import engine
from schedcheck.tla.errors import EvalError
from support import checks, configured, quiet, write_spec

MODULE = r"""
R == INSTANCE Randomization
VARIABLE x
ASSUME TLCSet(0, 0) /\ TLCSet(1, 0)
Init == x = 0
Up == x < 3 /\ x' = x + 1
Down == x > 0 /\ x' = x - 1
Next == Up \/ (Down \cdot Down)
Tally == x = 3 => TLCSet(0, TLCGet(0) + 1)
Tallied == TLCGet(0) > 0
Peak == IF x > TLCGet(1) THEN TLCSet(1, x) ELSE TRUE
Visits == TLCSet(0, TLCGet(0) + 1)
Unset == TLCSet(2, TLCGet(2) + 1)
Ratio == TLCSet(0, TLCGet(0) + 1 \div (2 - x))
PeakIsThree == TLCGet(1) = 3
PeakIsTwo == TLCGet(1) = 2
FourVisits == TLCGet("all")[0] = <<4>>
Lazily == TLCSet(1, IF x = 3 THEN Nat ELSE x) /\ TLCSet(300, x) /\ TLCSet(0, TLCGet(300))
EndsLazily == 7 \in TLCGet(1) /\ TLCGet(0) = 3
Endless == x' = x + 1
Rationed == Visits /\ TLCGet(0) <= 10
Steered == Rationed /\ Endless
Costly == \E n \in 1..3 : x' = 0 /\ \A k \in 1..5 : k + n > 0 /\ TLCSet(0, TLCGet(0) + k \div k)
Fifteen == TLCGet(0) = 15
Roll == x' = RandomElement(0..1000)
Drawn == RandomElement(1..1000)
Jump == x' = Drawn
Jumps == Init /\ [][Jump]_x /\ WF_x(Jump)
Doubled == 2 * Drawn
Hop == x' = Doubled
IsDoubled == x \in {0, 2 * Drawn}
Lands == <>[](x = Drawn)
Sample == x \in R!RandomSubset(50, [1..20 -> 0..9])
Stay == x' = x
Small == x < 1
Spread == x' = (x + RandomElement(1..1000000)) % 1000003
"""


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    (check,) = checks(write_spec(tmp_path_factory.mktemp("m"), MODULE, "INIT Init NEXT Next"))

    def answered(config):
        asked = configured(check, f"CHECK_DEADLOCK FALSE {config}")
        return next(engine.run_together([asked], quiet))[1]

    return answered


@pytest.mark.parametrize(
    ("config", "verdict", "states", "cross_checked"),
    [
        ("INIT Init NEXT Next INVARIANT Tally", "holds", 4, "full"),
        ("INIT Init NEXT Next CONSTRAINT Tally", "bounded", 4, "full"),
        ("INIT Init NEXT Next INVARIANT Peak POSTCONDITION PeakIsThree", "holds", 4, "full"),
        ("INIT Init NEXT Next INVARIANT Visits POSTCONDITION FourVisits", "holds", 4, "full"),
        ("INIT Init NEXT Next INVARIANT Lazily POSTCONDITION EndsLazily", "holds", 4, "full"),
        ("INIT Init NEXT Costly POSTCONDITION Fifteen", "holds", 1, "full"),
        ("INIT Init NEXT Endless CONSTRAINT Rationed", "bounded", 10, "none"),
        ("INIT Init NEXT Steered", "bounded", 11, "none"),
        ("INIT Init NEXT Jump", "bounded", 2, "full"),
        ("INIT Init NEXT Hop INVARIANT IsDoubled", "bounded", 2, "full"),
        ("SPECIFICATION Jumps PROPERTY Lands", "bounded", 2, "full"),
        ("INIT Sample NEXT Stay", "bounded", 50, "none"),
    ],
)
def test_a_pass_claims_only_what_the_order_cannot_change(
    answer, config, verdict, states, cross_checked
):
    found = answer(config)
    assert (found.verdict, found.distinct_states) == (verdict, states)
    assert found.cross_checked == cross_checked


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("INVARIANT Peak POSTCONDITION PeakIsTwo", "POSTCONDITION PeakIsTwo is false"),
        ("INVARIANT Ratio", "division by 0"),
        ("INVARIANT Unset", "TLCGet(2) comes before any TLCSet"),
    ],
)
def test_an_error_in_a_register_is_met(answer, config, said):
    found = answer(f"INIT Init NEXT Next {config}")
    assert isinstance(found, EvalError) and said in str(found)


def test_a_search_with_registers_knows_which_actions_it_took(answer):
    usage = answer("INIT Init NEXT Next CONSTRAINT Tally POSTCONDITION Tallied").usage
    assert usage.used and not usage.idle and usage.is_whole


def test_draws_are_seeded(answer):
    first, second = (answer("INIT Init NEXT Roll") for _ in range(2))
    assert first == second and first.distinct_states > 5


def test_a_random_violation_is_confirmed(answer):
    assert len(answer("INIT Init NEXT Roll INVARIANT Small").trace.steps) == 2


def test_a_violation_that_does_not_happen_again_is_unknown(answer):
    found = answer("INIT Init NEXT Spread INVARIANT Small")
    assert found.verdict == "unknown" and "depends on random values" in found.message


@pytest.mark.parametrize(("test", "is_true"), [("n % 2 < 2", True), ("n % 2 = 0", False)])
def test_an_assumption_about_a_random_constant_is_judged(ask, spec, test, is_true):
    text = rf"""
R == INSTANCE Randomization
Picked == R!RandomSubset(400, 1..1000)
Tested == \A n \in Picked, m \in Picked : m > 0 /\ {test}
ASSUME Tested
VARIABLE x
Init == x = 0
Next == x' = x
"""
    result = ask("check", spec(text, "INIT Init NEXT Next")).only
    assert result["ok"] == is_true
    assert is_true or "ASSUME" in result["message"]


@pytest.mark.parametrize("also", ["", "POSTCONDITION Counted INVARIANT Count"])
def test_what_is_defined_from_a_random_constant_has_its_draw(ask, spec, also):
    text = r"""
Number == RandomElement(1..100000)
Members == {RandomElement(1..100000)}
Table == [key \in 1..2 |-> RandomElement(1..100000)]
Alias == Number
AliasOfAlias == Alias
Local == LET own == Number IN own
Same(value) == value
Passed == Same(Number)
Picked == CHOOSE member \in Members : TRUE
IsPicked == Picked \in Members
Entry == Table[2]
Shifted[key \in 1..2] == Table[key] + 1
ASSUME TLCSet(0, 0)
VARIABLE x
Init == x = Number
Next == x' = x
Agree == /\ {Alias, AliasOfAlias, Local, Passed} = {x}
         /\ IsPicked /\ Entry = Table[2] /\ Shifted[2] = Entry + 1
Count == TLCSet(0, TLCGet(0) + 1)
Counted == TLCGet(0) > 0
"""
    result = ask("check", spec(text, f"INIT Init NEXT Next INVARIANT Agree {also}")).only
    assert (result["verdict"], result["engine"]) == ("bounded", "explore")
    assert result["cross_checked"] == "full"


REDUCED = r"""
CONSTANTS Node, first
VARIABLES load, ticks
ASSUME TLCSet(0, 0)
Init == load = [n \in Node |-> 0] /\ ticks = 0
Next == \E n \in Node : load[n] < 2 /\ load' = [load EXCEPT ![n] = @ + 1] /\ ticks' = ticks + 1
Spec == Init /\ [][Next]_<<load, ticks>>
Alike == Permutations(Node)
Loads == load
Tally == (\E n \in Node : load[n] = 2) => TLCSet(0, TLCGet(0) + 1)
Tallied == TLCGet(0) > 0
Counted == Tally /\ TLCGet(0) >= 0
Busiest == CHOOSE n \in Node : \A m \in Node : load[m] <= load[n]
Bounded == load[Busiest] <= 2
FirstLeads == \A n \in Node : load[n] = 2 => load[first] > 0
Fills == <>(\A n \in Node : load[n] = 2)
"""


@pytest.fixture
def reduced(ask, spec):
    def answered(config):
        head = "CONSTANTS Node = {a, b} first = a SPECIFICATION Spec CHECK_DEADLOCK FALSE"
        return ask("check", spec(REDUCED, f"{head} {config}")).only

    return answered


@pytest.mark.parametrize(
    ("config", "states", "is_doubted"),
    [
        ("SYMMETRY Alike INVARIANT Tally POSTCONDITION Tallied", 6, False),
        ("VIEW Loads INVARIANT Tally POSTCONDITION Tallied", 9, False),
        ("SYMMETRY Alike INVARIANT Tally Bounded POSTCONDITION Tallied", 6, True),
        ("SYMMETRY Alike INVARIANT Counted", 6, True),
        ("VIEW Loads INVARIANT Counted", 9, True),
    ],
)
def test_a_tally_does_not_stand_in_the_way_of_a_reduction(reduced, config, states, is_doubted):
    result = reduced(config)
    assert (result["verdict"], result["distinct_states"]) == ("holds", states)
    assert ("is not shown to be sound" in result["message"]) == is_doubted


@pytest.mark.parametrize(
    ("claim", "name"), [("INVARIANT FirstLeads", "FirstLeads"), ("PROPERTY Fills", "Fills")]
)
def test_a_violation_that_is_found_without_the_symmetry_is_confirmed(reduced, claim, name):
    result = reduced(f"SYMMETRY Alike CONSTRAINT Tally {claim}")
    assert (result["verdict"], result["property"]) == ("violated", name)


def test_a_new_evaluator_has_the_registers_that_the_assumptions_set(tmp_path):
    (check,) = checks(write_spec(tmp_path, MODULE, "INIT Init NEXT Next INVARIANT Tally"))
    evaluator, (tally,) = check.setup.evaluator, check.properties[0].always
    assert evaluator.holds(tally, (3,)) and evaluator.holds(tally, (3,))
    assert evaluator.run.registers == {0: 2, 1: 0}


def test_an_assumption_that_sets_no_register_is_not_run_for_their_sake(tmp_path):
    module = MODULE + 'ASSUME TLCGet("duration") >= 0\n'  # Only TLC can answer that.
    (check,) = checks(write_spec(tmp_path, module, "INIT Init NEXT Next INVARIANT Tally"))
    (tally,) = check.properties[0].always
    assert check.setup.evaluator.holds(tally, (3,))
