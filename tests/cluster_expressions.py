"""Random expressions over a small cluster, in the forms that the encoding's rewritings look for.

They have negative numbers, and partial operators both under guards and bare.
"""
# ruff: noqa: E501

from generated import Writer

MODULE = """
VARIABLES x, y, z, a, b, load, mail, owner
N == 1..4
Init == /\\ x \\in -2..2 /\\ y \\in -3..4 /\\ z \\in 0..2 /\\ a \\in SUBSET N /\\ b \\in SUBSET N /\\ load \\in [N -> 0..2]
        /\\ mail \\in SUBSET [to : 1..3, age : 0..1] /\\ \\E d \\in SUBSET N : owner \\in [d -> -1..1]
Next == \\E n \\in N : /\\ a' = a \\cup {n} /\\ b' = b \\ {n} /\\ load' = [load EXCEPT ![n] = 2 - @]
                      /\\ x' = -x /\\ UNCHANGED <<y, z, mail, owner>>
Least(p, q) == IF p < q THEN p ELSE q
Most(p, q) == IF p <= q THEN q ELSE p
RECURSIVE Sum(_, _), Fits(_, _, _), Take(_, _, _), Total(_, _), Down(_)
Sum(f, S) == IF S = {} THEN 0 ELSE LET n == CHOOSE m \\in S : TRUE IN f[n] + Sum(f, S \\ {n})
Fits(S, room, count) ==
    IF S = {} THEN count
    ELSE LET n == CHOOSE m \\in S : TRUE
         IN  IF n <= room THEN Fits(S \\ {n}, room - n, count + Cardinality(S)) ELSE Fits(S \\ {n}, room, count)
Take(f, left, n) == IF n > 4 THEN <<>> ELSE LET m == Least(f[n], left) IN <<m>> \\o Take(f, left - m, n + 1)
Total(f, n) == IF n = 0 THEN 0 ELSE Total(f, n - 1) + f[n]
All(f) == f[1] + f[2] + f[3] + f[4]
Down(k) == IF k <= 0 THEN 0 ELSE 1 + Down(k - 1)
"""
_NUMBERS = [
    *("<int> + <int>", "<int> - <int>", "<int> * <int>", "-<int>", "<int> \\div <int>", "<int> % <int>"),
    *("<int> \\div (-2)", "(-7) \\div <int>", "Least(<int>, <int>)", "Most(<int>, <int>)"),
    *("LET $ == <int> IN IF $ # 0 THEN <int$> \\div $ ELSE <int$>", "LET $ == <int> IN IF $ > 0 THEN <int$> % $ ELSE $"),
    *("LET $ == <int> IN IF $ \\in DOMAIN owner THEN owner[$] ELSE <int$>", "LET $ == <int> IN IF $ \\in N THEN <row>[$] ELSE $"),
    *("LET $ == <part> IN IF <safe> THEN (z + $) - $ ELSE <int>", "LET $ == <part> IN IF <safe> THEN (<int> + $) - $ ELSE <int>", "LET $ == <part> IN IF <safe> THEN $ ELSE z"),
    *("LET $ == 60 \\div (2 - z) IN IF z # 2 THEN (z + $) - $ ELSE 0", "IF z >= 2 THEN <int> ELSE -9"),
    *("IF <safe> THEN z - <part> ELSE y", "IF <safe> THEN Least(<part>, <int>) ELSE <int>", "IF <safe> THEN <part> ELSE <int>"),
]  # fmt: skip
_COMPARISONS = [
    *("<int> < <int>", "<int> >= <int>", "<int> = <int>", "~<bool>", "<bool> /\\ <bool>", "<bool> \\/ <bool>"),
    *("<safe> => <part> < <int>", "\\E $ \\in {<int>, <int>} : 4 \\div $ < <int$>"),
]  # fmt: skip


class ClusterWriter(Writer):
    variables = {"int": "x", "set": "a", "row": "load", "mail": "mail"}  # noqa: RUF012
    forms = {  # noqa: RUF012
        "int": [
            *_NUMBERS,
            *("Cardinality(<set>)", "Cardinality(<set>) - Cardinality(<set>)", "Cardinality(<mail>)", "Sum(<row>, <set> \\cap N)"),
            *("Fits(N \\ (N \\ <set>), <int>, 0)", "Total(<row>, 4)", "All(IF <bool> THEN <row> ELSE <row>)", "Down(<int> % 4)"),
            *("(IF <bool> THEN [$ \\in -1..1 |-> 6 \\div $] ELSE <row>)[1]", 'Len(IF <bool> THEN "ab" ELSE <row>)'),
        ],
        "bool": [
            *_COMPARISONS,
            *("Cardinality(<set>) + <int> <= Cardinality(<set>)", "<int> = Cardinality(<set>)", "<int> \\in <set>"),
            *("Cardinality(<set>) + Cardinality(<set>) = Cardinality(<set>)", "<set> \\subseteq <set>", "<mix> = <mix>"),
            *("\\E $m \\in <mail> : $m.to = <int> /\\ <bool>", "\\A $m \\in <mail> : $m.to = <int> => $m.age < <int>"),
            *("\\A $ \\in <set> : <bool$>", "\\E $s \\in SUBSET (<set> \\cap N) : Cardinality($s) = <int>"),
            *("\\E $s \\in SUBSET ((a \\cap b) \\cup {-$ : $ \\in a \\ b}) : <int> \\in $s", "<int> \\in {$ \\in y..3 : $ # <int>}"),
            "ENABLED (<bool> \\/ (x' = 1 /\\ <bool>))", "ENABLED (<bool> /\\ x' = <int>)",
        ],
        "set": [
            *("<set> \\cup {<int> % 5}", "<set> \\ {<int>}", "<set> \\cap <set>", "<set> \\ <set>", "{$ \\in <set> : <bool$>}"),
            *("{$m.to : $m \\in <mail>}", "IF <safe> THEN {$ \\in 0..3 : $ < <part>} ELSE <set>", "IF <safe> THEN {<part>} ELSE {}"),
            "UNION {IF $ # x THEN {$k \\in 1..3 : $k < 4 \\div ($ - x)} ELSE {} : $ \\in 1..2}",
        ],
        "row": ["Take(<row>, <int> % 6, 1)", "[$ \\in N |-> <int$> % 3]", "[<row> EXCEPT ![<int>] = 1]"],
        "mail": ["LET $ == <int> IN {$m \\in <mail> : $m.to = $ /\\ <bool$>}", "LET $ == y IN {$m \\in mail : $m.to = $ /\\ $m.age < $ - 1} \\cup {$k \\in mail : $k.to = 2 /\\ $k.age < y}", "<mail> \\cup {[to |-> <int> % 4, age |-> 0]}"],
        "mix": ["IF <bool> THEN <mix> ELSE <mix>", "IF 1 \\in a THEN <mix> ELSE <mix>"],
        "part": ["2 \\div (2 - z)"],
        "safe": ["z # 2"],
    }  # fmt: skip
    leaves = {  # noqa: RUF012
        "int": ["0", "1", "2", "(-1)", "(-3)", "y", "y", "z"],
        "bool": ["TRUE", "(x < 1)", "(1 \\in a)", "(z >= 2)", "(y < 0)"],
        "set": ["b", "b", "N", "{}", "(DOMAIN owner)"],
        "row": ["<<1, 0, 2, 1>>"],
        "mail": [],
        "mix": ["(IF 1 \\in a THEN NULL ELSE <<x>>)", "(IF 1 \\in a THEN <<y>> ELSE NULL)"],
        "part": ["(2 \\div (2 - z))", "(60 \\div (2 - z))", "(<<0, 1>>[z + 1])"],
        "safe": ["(z # 2)", "(z < 2)"],
    }

    def module(self):
        """A module that defines E0, E1 and so on, and their texts. Each form heads two of them."""
        forms = [form for kind in self.forms.values() for form in kind]
        texts = [self.filled_in(form, depth) for depth in (1, 3) for form in forms]
        self.random.shuffle(texts)
        definitions = "".join(f"E{index} == {text}\n" for index, text in enumerate(texts))
        return f"CONSTANT NULL{MODULE}{definitions}", texts


class ArithmeticWriter(ClusterWriter):
    """Only what can be translated when x and y have no bound."""

    forms = {"int": _NUMBERS, "bool": _COMPARISONS, "row": ["load"], "part": ["7 \\div (z - 2)"], "safe": ["z # 2"]}  # noqa: RUF012  # fmt: skip
