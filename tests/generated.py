"""Random TLA+, from a seed. It is well typed, but may apply a function outside its domain."""
# ruff: noqa: E501

import os
import random
import re

VARIABLES = {"int": "x", "set": "s", "seq": "q", "fun": "f", "rec": "r", "mix": "m", "bag": "b"}

# <type> is an expression of that type, and $ a name that is bound to an integer in <type$>.
_FORMS = {
    "int": [
        *("<int> + <int>", "<int> - <int>", "<int> * <int>", "-<int>", "<int> % 3", "<int> \\div 2"),
        *("<int> \\div <int>", "<int> % <int>", "Cardinality(<set>)", "Cardinality(<bag>)"),
        *("Len(<seq>)", "Head(<seq> \\o <<1>>)", "<seq>[<int>]", "<fun>[1 + (<int> % 3)]", "<rec>.a"),
        *("CHOOSE $ \\in <set> \\cup {2} : $ = 2 \\/ <bool$>", "CHOOSE $ \\in <set> : <bool$>"),
        *("Sum(<set>)", "Twice(LAMBDA $ : <int$>, <int>)", "LET $ == <int> IN <int$>"),
        *("CASE <bool> -> <int> [] <bool> -> <int> [] OTHER -> <int>", "Cardinality(<sets>)"),
        "(CHOOSE $r \\in <bag> \\cup {[a |-> 1, s |-> {}]} : TRUE).a",
    ],
    "bool": [
        *("<int> < <int>", "<int> >= <int>", "<int> = <int>", "<int> \\in <set>", "~<bool>"),
        *("<bool> /\\ <bool>", "<bool> \\/ <bool>", "<bool> => <bool>", "<bool> <=> <bool>"),
        *("<set> \\subseteq <set>", "<set> = <set>", "<seq> = <seq>", "<fun> = <seq>"),
        *("<rec> = <rec>", "<mix> = NULL", "<mix> = <int>", "<rec> \\in <bag>", "<set> \\in <sets>"),
        *("\\E $ \\in <set> : <bool$>", "\\A $ \\in <set> : <bool$>", "<fun> \\in [1..3 -> <set>]"),
        *("<seq> \\in Seq(<set>)", "<rec> \\in [a : <set>, s : <sets>]", "<int> \\in Nat"),
        *("<<<int>, <int>>> \\in <set> \\X <set>", '\\E $r \\in <bag> : "t" \\in DOMAIN $r'),
    ],
    "set": [
        *("{<int>, <int>}", "<set> \\cup <set>", "<set> \\cap <set>", "<set> \\ <set>", "<rec>.s"),
        *("(<int> % 3)..(<int> % 5)", "{$ \\in <set> : <bool$>}", "{<int$> : $ \\in <set>}"),
        *("DOMAIN Append(<seq>, 0)", "UNION <sets>", "{$r.a : $r \\in <bag>}", "CHOOSE $s \\in <sets> \\cup {{0, 1}} : TRUE"),
    ],
    "sets": ["SUBSET (<set> \\cap (0..2))", "{<set>, <set>}", "{<set$> : $ \\in <set>}"],
    "seq": [
        *("<<<int>, <int>>>", "Append(<seq>, <int>)", "Tail(<seq>)", "<seq> \\o <seq>", "<fun>"),
        *("SubSeq(<seq>, 1, <int> % 2)", "SelectSeq(<seq>, LAMBDA $ : <bool$>)"),
        *("[$ \\in 1..(<int> % 3) |-> <int$>]", "SortSeq(<seq>, <)"),
    ],
    "fun": ["[$ \\in 1..3 |-> <int$>]", "[<fun> EXCEPT ![1 + (<int> % 3)] = @ + 1]", "(2 :> <int>) @@ <fun>"],
    "rec": ["[a |-> <int>, s |-> <set>]", "[<rec> EXCEPT !.a = <int>]", "[<rec> EXCEPT !.s = @ \\cup {1}]"],
    "mix": ["IF <bool> THEN NULL ELSE <int>", "<int>"],
    "bag": ["<bag> \\cup {<rec>}", "<bag> \\ {<rec>}", "{$r \\in <bag> : $r.a < <int>}", '<bag> \\cup {[a |-> <int>, t |-> "x"]}'],
}  # fmt: skip
_LEAVES = {
    "int": ["0", "1", "2", "3", "(-1)"],
    "bool": ["TRUE", "FALSE", "(x < 1)", "(1 \\in s)"],
    "set": ["{}", "{0, 2}", "(1..3)"],
    "sets": ["{s}", "{{}, {1}}"],
    "seq": ["<<>>", "<<2, 0>>"],
    "fun": ["<<0, 1, 0>>"],
    "rec": ["[a |-> 0, s |-> {}]"],
    "mix": ["NULL"],
    "bag": ["{}"],
}
_TESTS = ["x = 0", "s = {}", "q = <<>>", "m = NULL", "f[1] = 0", "Len(q) = 2", "x > 1"]
# P is a test of a state, and Q any formula. ACT# is one of the spec's three actions.
_TEMPORAL_FORMS = [
    *("<>Q", "[]<>P", "<>[]P", "P ~> Q", "<>[]P => []<>P", "[](P => <>[]P)", "<>P /\\ <>Q"),
    *("<>P \\/ [](P => <>Q)", "WF_vars(ACT#)", "SF_vars(ACT#)", "[]<><<ACT#>>_vars \\/ <>[]P"),
]
SPECS, INVARIANTS, PROPERTIES = 12, 24, 6
PRELUDE = f"""
CONSTANT NULL
VARIABLES {", ".join(VARIABLES.values())}
vars == <<{", ".join(VARIABLES.values())}>>
RECURSIVE Sum(_)
Sum(S) == IF S = {{}} THEN 0 ELSE LET e == CHOOSE any \\in S : TRUE IN e + Sum(S \\ {{e}})
Twice(F(_), n) == F(F(n))
"""

# SCHEDCHECK_SEEDS=100 makes a longer hunt.
SEEDS = range(int(os.environ.get("SCHEDCHECK_SEEDS", "4")))
CONFIG = "CONSTANT NULL = NULL INIT Init NEXT Next CHECK_DEADLOCK FALSE"
VARIED = """
Init == /\\ x \\in -1..2 /\\ s \\in {{}, {1}, {0, 2, 3}}
        /\\ q = IF x = 0 THEN <<>> ELSE IF 1 \\in s THEN <<x>> ELSE <<3, x, 1>>
        /\\ f = [i \\in 1..3 |-> IF i \\in s THEN x ELSE i] /\\ r = [a |-> 1 - x, s |-> s]
        /\\ m = (IF x < 1 THEN NULL ELSE x)
        /\\ b = IF s = {} THEN {} ELSE {r, [a |-> 2, t |-> "x"]}
Next == UNCHANGED vars
"""
START = "Init == x = 0 /\\ s = {} /\\ q = <<>> /\\ f = <<0, 0, 0>> /\\ m = NULL /\\ b = {}"
START += " /\\ r = [a |-> 1, s |-> {2}]\n"


class Writer:
    variables, forms, leaves = VARIABLES, _FORMS, _LEAVES

    def __init__(self, seed):
        self.random = random.Random(seed)
        self._names = 0

    def expression(self, kind, depth, bound=()):
        pick = self.random
        if depth == 0 or pick.random() < 0.15:
            names = self.variables
            own = [names[kind], *bound * (kind == "int")] * 3 if kind in names else []
            return pick.choice(self.leaves[kind] + own)
        form = pick.choice(self.forms[kind])
        if pick.random() < 0.08:
            form = f"IF <bool> THEN <{kind}> ELSE <{kind}>"
        return self.filled_in(form, depth, bound)

    def filled_in(self, form, depth, bound=()):
        self._names += 1
        name = f"v{self._names}"

        def filled(hole):
            return self.expression(hole[1], depth - 1, (*bound, name) if hole[2] else bound)

        return f"({re.sub(r'<([a-z]+)([$]?)>', filled, form).replace('$', name)})"

    def any_expression(self, depth):
        return self.expression(self.random.choice([*_FORMS, "int", "bool", "set"]), depth)

    def action(self):
        """It keeps every variable within a few values, so that the states stay few."""
        write = lambda kind: self.expression(kind, 2, ("n",))  # noqa: E731
        updates = {
            "x": f"x' = {write('int')} % 4",
            "s": f"s' = {write('set')} \\cap (0..2)",
            "q": f"q' = IF Len(q) < 2 THEN Append(q, {write('int')} % 2) ELSE Tail(q)",
            "f": f"f' = [f EXCEPT ![1 + n] = {write('int')} % 2]",
            "m": f"m' \\in {{NULL, {write('int')} % 2}}",
        }
        changed = self.random.sample(sorted(updates), 2)
        kept = ", ".join(name for name in VARIABLES.values() if name not in changed)
        guard = self.expression("bool", 1, ("n",))
        parts = [f"(n = 0 \\/ {guard})", *(f"({updates[name]})" for name in changed)]
        return "\\E n \\in 0..1 : " + " /\\ ".join([*parts, f"UNCHANGED <<{kept}>>"])

    def expressions(self, count):
        """A module that defines E0, E1 and so on over a dozen states, and their texts."""
        texts = [self.any_expression(3) for _ in range(count)]
        return PRELUDE + VARIED + "".join(f"E{i} == {t}\n" for i, t in enumerate(texts)), texts

    def temporal(self, depth):
        pick = self.random
        if depth == 0:
            return f"({pick.choice(['', '~'])}({pick.choice(_TESTS)}))"
        form = pick.choice(_TEMPORAL_FORMS).replace("#", str(pick.randrange(3)))
        return f"({re.sub('[PQ]', lambda hole: self._part(hole[0], depth), form)})"

    def _part(self, hole, depth):
        formula = self.temporal(self.random.randrange(depth) if hole == "Q" else 0)
        return self.temporal(0) if "ACT" in formula else formula  # TLC takes no action inside

    def specs(self):
        """A module with SPECS behaviours S0, S1..., and for each, invariants and properties."""
        pick, lines = self.random, [PRELUDE, START]
        for index in range(INVARIANTS):
            a, b, c = (self.expression("bool", 2) for _ in range(3))
            lines.append(f"I{index} == {a} \\/ {b} \\/ ~{c}")
        for spec in range(SPECS):
            parts = [f"A{spec}_{i}" for i in range(3)]
            lines += [f"{name} == {self.action()}" for name in parts]
            lines.append(f"N{spec} == " + " \\/ ".join(parts))
            fairness = "".join(
                f" /\\ {pick.choice('WS')}F_vars({a})" for a in pick.sample(parts, 2)
            )
            lines.append(f"S{spec} == Init /\\ [][N{spec}]_vars{fairness}")
            for index in range(PROPERTIES):
                formula = self.temporal(1 + index % 2).replace("ACT", f"A{spec}_")
                lines.append(f"L{spec}_{index} == {formula}")
        return "\n".join(lines)
