"""The encoding's short cuts, on wider states than the generated expressions have."""

import random

import pytest

from schedcheck.backends.smt.encoding.circuit import YES, Valuation
from schedcheck.backends.smt.encoding.symbolic import concrete
from schedcheck.engines.smt.system import System
from schedcheck.run.worker_process import deep_recursion
from schedcheck.tla.printing import show
from searches import shown
from support import checks, named

deep_recursion()
CLUSTER = """
INSTANCE FiniteSetsExt
VARIABLES a, b, load, x, mail
N == 1..12
Mail == [to : N, age : 0..1]
Init == a \\in SUBSET N /\\ b \\in SUBSET N /\\ load \\in [N -> 0..3] /\\ x \\in 0..13
        /\\ mail \\in SUBSET Mail
Next == \\E n \\in N : /\\ a' = a \\cup {n} /\\ b' = b \\ {n} /\\ x' = x
                      /\\ load' = [load EXCEPT ![n] = 3 - @] /\\ mail' = mail
Less(p, q) == IF p < q THEN p ELSE q
RECURSIVE Sum(_, _), Packed(_, _, _), Down(_), Take(_, _, _), Total(_, _), Add(_, _), Add2(_, _)
Sum(f, S) == IF S = {} THEN 0 ELSE LET n == CHOOSE m \\in S : TRUE IN f[n] + Sum(f, S \\ {n})
Packed(S, room, chosen) ==
    IF S = {} \\/ room = 0 THEN chosen
    ELSE LET n == Min(S) rest == S \\ {n}
         IN  IF load[n] <= room THEN Packed(rest, room - load[n], chosen \\cup {n})
             ELSE Packed(rest, room, chosen)
Down(S) == IF S = {} THEN <<>> ELSE <<Max(S)>> \\o Down(S \\ {Max(S)})
size[S \\in SUBSET N] == IF S = {} THEN 0 ELSE 1 + size[S \\ {CHOOSE n \\in S : TRUE}]
Take(f, left, n) ==
    IF n > 12 THEN <<>> ELSE LET m == Less(f[n], left) IN <<m>> \\o Take(f, left - m, n + 1)
Total(f, n) == IF n = 0 THEN 0 ELSE Total(f, n - 1) + f[n]
Grown(S) == S \\cup {Min((1..32) \\ S)}
Add(S, k) == IF k = 0 THEN S ELSE Add(Grown(S), k - 1)
Add2(S, k) == IF k = 0 THEN S ELSE IF k = 1 THEN Grown(S) ELSE Grown(Grown(S))
"""
EXPRESSIONS = [
    "Sum(load, a)",
    "Sum([n \\in 1..11 |-> n], a)",
    "Packed(a, x, {})",
    "Down(a \\cap b)",
    "size[a]",
    "FoldSet(LAMBDA n, text : (2 * text + n) % 7, 0, a)",
    "FoldSet(LAMBDA n, last : 6 \\div (n - x), 0, a)",
    "Add(a, x % 3)",
    "Take(load, x, 1)",
    "Total(Take(load, 20, 1), 12) - x",
    "LET f == IF 1 \\in b THEN Take(load, 9, 1) ELSE [n \\in N |-> 0] IN Take(f, x, 1)",
    "Cardinality(a) - Cardinality(b)",
    "x = Cardinality(a)",
    "(IF x \\in N THEN load[x] + Cardinality(b) ELSE Cardinality(a)) < 7",
    "(IF x \\notin N THEN Cardinality(b) ELSE load[x] + Cardinality(a)) < 7",
    "Take([n \\in N |-> IF n \\in a THEN 2 ELSE 0], x, 1)",
    "(IF x > 4 THEN x - Cardinality(a \\cap b) ELSE 0) = Cardinality(a \\ b)",
    "x + Cardinality(b) <= 12",
    "Cardinality(a) + Cardinality(b) = Cardinality(a \\cup b) + (x % 4)",
    "Cardinality(a) + Cardinality(a) + x < Cardinality(b) + 12",
    "Sum([i \\in 1..2 |-> Cardinality(<<a, b>>[i])], {1, 2} \\cap b) <= Cardinality(a) + 2",
    "{m \\in mail : m.to = x /\\ \\A other \\in mail : other.to = x => other.age <= m.age}",
    "{n \\in N : \\E m \\in mail : n = m.to /\\ m.age = 1}",
    '{m \\in mail : m.to = "one"}',
]


def translated(system, name, state):
    translator = system.translator
    node = system.spec.formula(named(name))
    value = translator.problems.under(
        YES, lambda: translator.values.stored(translator.value(node, translator.scope(state)))
    )
    return node, value, translator.problems.take()


@pytest.mark.parametrize("relates", [False, True], ids=["search", "induction"])
def test_each_has_the_evaluator_s_value(spec, relates):
    module = CLUSTER + "".join(f"E{i} == {text}\n" for i, text in enumerate(EXPRESSIONS))
    (check,) = checks(spec(module, "INIT Init NEXT Next"))
    system, chance = System(check, 1), random.Random(0)
    if relates:
        system.translator.values.relate_totals()
    start = system.transition(None)
    step = system.transition(start.state)
    inputs = [number for number, gate in enumerate(system.circuit.gates) if not gate][2:]
    draws = [{n: int(chance.random() < odds / 41) for n in inputs} for odds in range(1, 41)]
    for index, text in enumerate(EXPRESSIONS):
        for state in (start.state, step.state):
            node, value, reports = translated(system, f"E{index}", state)
            for example in (Valuation(system.circuit, draw) for draw in draws):
                assert example(start.taken) and example(step.taken)
                met = {problem.kind for problem, lit in reports if example(lit)}
                here = tuple(concrete(item, example) for item in state)
                found = None if met else show(concrete(value, example))
                assert met <= {"error"}, text
                assert found == shown(check.setup.evaluator, node, here), (text, here)


def test_a_small_recursion_costs_what_its_unrolled_form_does(spec):
    module = CLUSTER + "Recursive == Add(a, x % 3)\nUnrolled == Add2(a, x % 3)"
    (check,) = checks(spec(module, "INIT Init NEXT Next"))
    gates = {}
    for name in ("Recursive", "Unrolled"):
        system = System(check, 1)
        state = system.transition(None).state
        before = len(system.circuit.gates)
        assert not [p for p, _ in translated(system, name, state)[2] if p.kind == "recursion"]
        gates[name] = len(system.circuit.gates) - before
    assert gates["Recursive"] < 1.5 * gates["Unrolled"]
