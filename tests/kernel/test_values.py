"""The kernel gives each expression the evaluator's value, and fails where the evaluator does."""
# ruff: noqa: E501

import pytest

from generated import CONFIG, SEEDS, Writer
from schedcheck.backends.native.system import Kernel
from schedcheck.tla.values import Fcn
from searches import shown
from support import checks, named, write_spec

PRELUDE = r"""
CONSTANTS a, b
VARIABLE x
Init == x = 3
Next == x' = x
Never == Head(<<>>)
First(p, q) == p
Fib[n \in Nat] == IF n < 2 THEN n ELSE Fib[n - 1] + Fib[n - 2]
Inverse[n \in 0..x] == 6 \div n
Shifted[n \in 1..2] == n + x
Apply(g, n) == g[n]
Scaled == [n \in Nat |-> n * x]
RECURSIVE Count(_, _), IsEven(_), IsOdd(_)
Count(n, unused) == IF n = 0 THEN 0 ELSE 1 + Count(n - 1, Never)
IsEven(n) == n = 0 \/ IsOdd(n - 1)
IsOdd(n) == n # 0 /\ (IsEven(n - 1) \/ x = 0)
B == INSTANCE Bags
"""
# Each line is an expression, then its value where x = 3, or nothing if it has none.
TABLE = r"""
2147483644 + x ==> 2147483647
2147483645 + x ==>
-2147483645 - x ==> -2147483648
-2147483646 - x ==>
1073741821 + x ==> 1073741824
(1073741821 + x) - 1 = 1073741823 ==> TRUE
{1073741821 + x, x, -1073741822 - x} = {-1073741825, 3, 1073741824} ==> TRUE
CHOOSE n \in {1073741821 + x, x, -1073741822 - x} : TRUE ==> -1073741825
(65533 + x) * 32768 ==>
(-7) \div x ==> -3
7 \div (-x) ==> -3
6 \div (x - 3) ==>
(-7) % x ==> 2
7 % (-x) ==>
x ^ 19 ==> 1162261467
x ^ 20 ==>
(2 - x) ^ 1001 ==> -1
(x - 3) ^ 0 ==>
2 ^ (-x) ==>
x + "1" ==>
x < TRUE ==>
x = "3" ==>
x = a ==> FALSE
{x} = <<x>> ==>
{x} = a ==> FALSE
[k |-> x] = <<x>> ==> FALSE
[k |-> x].k = "s" ==>
[k |-> x].k = a ==> FALSE
x /\ TRUE ==>
IF x THEN 1 ELSE 2 ==>
x = 3 \/ Never ==> TRUE
x = 4 => Never ==> TRUE
x = 3 <=> x ==>
CASE x = 1 -> 1 [] x = 2 -> 2 ==>
First(x, Never) ==> 3
First(Never, x) ==>
LET unused == <<>>[x] IN x ==> 3
Count(x + 200, Never) ==> 203
IsEven(x + 7) ==> TRUE
Fib[x + 30] ==> 3524578
Fib[-x] ==>
Inverse[2] ==> 3
Inverse ==>
Apply(Inverse, x) ==> 2
Shifted ==> <<4, 5>>
DOMAIN Inverse ==> {0, 1, 2, 3}
[n \in 0..x |-> 6 \div n][2] ==> 3
Scaled[5] ==> 15
[Scaled EXCEPT ![2] = @ + 1][2] + [Scaled EXCEPT ![2] = 0][1] ==> 10
{Scaled} ==>
LET low == CHOOSE n \in {} : x > 0 g[n \in 0..x] == IF n < 9 THEN n ELSE low IN g[2] ==> 2
LET g[s \in SUBSET (1..x), n \in 0..1] == IF s = {} THEN n ELSE 1 + g[s \ {CHOOSE e \in s : TRUE}, n] IN g[{1, 3}, 1] ==> 3
<<1, 2>>[x] ==>
<<1, 2>>[x - 3] ==>
<<1, 2>>[-x] ==>
[k |-> x].j ==>
x[1] ==>
[<<1, 2>> EXCEPT ![x] = Never] ==> <<1, 2>>
[[k |-> <<1, x>>] EXCEPT !.k[2] = @ * 2, !.j = 0] ==> [k |-> <<1, 6>>]
[x EXCEPT ![1] = 0] ==>
[n \in 1..x |-> 0] = <<0, 0, 0>> ==> TRUE
[n \in 2..x |-> 0] ==> (2 :> 0 @@ 3 :> 0)
(1 :> x) @@ (2 :> 0) @@ (1 :> 9) ==> <<3, 0>>
[m \in {a}, n \in 2..x |-> n] ==> (<<a, 2>> :> 2 @@ <<a, 3>> :> 3)
[<<m, n>> \in {<<1, x>>} |-> m + n][1, 3] ==> 4
[s \in SUBSET {x} |-> 1][x..x] ==> 1
\E <<m, n>> \in {<<1, 2, x>>} : TRUE ==>
\A m \in {}, n \in {<<>>[x]} : TRUE ==>
{m + n : m \in 1..2, n \in {10, 10 * x}} ==> {11, 12, 31, 32}
\E n \in {x, 7} : 1 \div (7 - n) = 0 ==> TRUE
\E n \in Nat : n = x ==>
\E s \in SUBSET (1..10 * x) : s = {2, 3} ==> TRUE
CHOOSE s \in SUBSET (1..5 * x) : Cardinality(s) = 2 /\ 1 \notin s ==> {2, 3}
CHOOSE g \in [1..x -> 1..200] : g[2] > 1 ==> <<1, 2, 1>>
CHOOSE n \in x..1000000000 : n > 9000 ==> 9001
CHOOSE v \in {b, a, x} : TRUE ==> a
CHOOSE s \in {{x}, {1, 2}, {4}} : TRUE ==> {3}
CHOOSE r \in {[k |-> x], [k |-> 2], [k |-> 9, j |-> 0]} : TRUE ==> [k |-> 2]
CHOOSE t \in {"yz" \o ToString(x), "ya" \o ToString(x), "zz"} : TRUE ==> "zz"
CHOOSE n \in 1..x : n > x ==>
Cardinality([1..x -> SUBSET (1..10)]) ==> 1073741824
Cardinality((1..x) \X {} \X Nat) ==> 0
Cardinality((SUBSET (1..x)) \ {{}}) ==> 7
Cardinality(UNION {[1..n -> 1..2] : n \in 0..x}) ==> 15
Cardinality({n * n : n \in 1..100 * x} \cup {n * n * n : n \in 1..100}) ==> 394
Cardinality(Nat \ {x}) ==>
IsFiniteSet(Seq({x})) \/ ~IsFiniteSet(Seq({})) ==> FALSE
<<x, 0>> \in Seq(Nat \ {0}) ==> FALSE
[k |-> {x}] \in [k : SUBSET Int] \cup [j : STRING] ==> TRUE
[k |-> x] \in [j : Nat] ==> FALSE
-x \in Nat \/ "s" \in Nat \/ a \in 1..x ==> FALSE
x \in {n \in Nat : n % x = 0} /\ 4 \notin {n \in Nat : n % x = 0} ==> TRUE
(1..x) \cap Nat \cap (2..900) ==> {2, 3}
{1, 70} \subseteq {n \in 1..100 : n # x} /\ x \notin {n \in 1..100 : n # x} ==> TRUE
SUBSET {x} = {{}, {3}} ==> TRUE
{[k : {x}]} = {{[k |-> 3]}} ==> TRUE
x \in 3 ==>
{1} \cup x ==>
UNION {{1}, x} ==>
Tail(<<x>>) \o Append(<<>>, x) ==> <<3>>
Tail(Tail(<<x>>)) ==>
Len([k |-> x]) ==>
SubSeq(<<1, 2, x>>, 2, 3) \o SubSeq(<<1>>, 9, x) ==> <<2, 3>>
SubSeq(<<1>>, 1, x) ==>
SelectSeq(<<1, 5, x, 4>>, LAMBDA n : n > x) ==> <<5, 4>>
SortSeq(<<1, 5, x, 4>>, >) ==> <<5, 4, 3, 1>>
ToString(<<x, {b, a}, "é">>) ==> "<<3, {a, b}, \"é\">>"
ToString(<<-2147483645 - x, x > 0, <<>>, {}, "a\"b", SUBSET {x}>>) ==> "<<-2147483648, TRUE, <<>>, {}, \"a\\\"b\", {{}, {3}}>>"
ToString([zebra |-> x, ant_1 |-> [n \in {0, x} |-> b]]) ==> "[zebra |-> 3, ant_1 |-> (0 :> b @@ 3 :> b)]"
ToString(<<"1_2" :> x, "é" :> x, "p q" :> x, "" :> x, a :> x>>) ==> "<<(\"1_2\" :> 3), (\"é\" :> 3), (\"p q\" :> 3), (\"\" :> 3), (a :> 3)>>"
ToString(<<x, Nat>>) ==> "<<3, Nat>>"
Len(Tail("né" \o ToString(x))) ==> 2
Len("😀" \o ToString(x)) ==> 3
SubSeq("東😀京", 2, x) \o SubSeq("😀", 1, 1) \o Tail("😀") = "😀😀" ==> TRUE
"n" \o <<x>> ==>
Cardinality(Permutations(1..x)) ==> 6
B!SubBag(a :> x - 1) ==> {<<>>, (a :> 1), (a :> 2)}
Assert(x = 3, "no") /\ PrintT(x) /\ Print(x, TRUE) ==> TRUE
Assert(x = 4, "no") ==>
ENABLED (x' \in 1..x /\ x' > 2) /\ ~ENABLED (x' = 1 /\ x' = x) ==> TRUE
ENABLED (x' > 2) ==>
"""
ROWS = [[part.strip() for part in line.split("==>")] for line in TABLE.strip().split("\n")]


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    module = PRELUDE + "".join(f"E{i} == {text}\n" for i, (text, _) in enumerate(ROWS))
    config = "CONSTANTS a = a b = b INIT Init NEXT Next"
    return checks(write_spec(tmp_path_factory.mktemp("table"), module, config))[0].setup


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[text for text, _ in ROWS])
def test_the_right_value(setup, index):
    node, expected = setup.spec.formula(named(f"E{index}")), ROWS[index][1] or None
    with Kernel(setup.spec) as kernel:
        # Twice, since the second answer may come from a memo.
        found = [shown(system, node, (3,)) for system in (setup.evaluator, kernel, kernel)]
    assert found == [expected] * 3


def test_functions_are_ordered_by_their_domains_first(setup):
    functions = (5, 5), Fcn({1: 9, 3: 0}), Fcn({1: 0, 4: 0})
    with Kernel(setup.spec) as kernel:
        members = kernel.codec.parts(kernel.codec.encode(frozenset(functions)))
        assert kernel.decode(members) == setup.spec.order.sort(functions) == functions


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_expressions(spec, seed):
    module, texts = Writer(seed).expressions(150)
    setup = checks(spec(module, CONFIG))[0].setup
    states, errors = [*setup.evaluator.initial_states()], 0
    with Kernel(setup.spec) as kernel:
        assert [*kernel.initial_states()] == states
        for index, text in enumerate(texts):
            node = setup.spec.formula(named(f"E{index}"))
            expected = [shown(setup.evaluator, node, state) for state in states]
            assert [shown(kernel, node, state) for state in states] == expected, text
            errors += expected.count(None)
    assert errors


def test_a_product_that_is_gone_through_once_is_not_kept(tmp_path):
    module = r"""
VARIABLE x
Init == x = 0
Next == x' = x
Near == {n \in 1..40 : n # x % 40 /\ n # x \div 40}
Joined == Cardinality({pair \in Near \X Near : pair[1] = pair[2]})
"""
    spec = checks(write_spec(tmp_path, module, "INIT Init NEXT Next"))[0].setup.spec
    with Kernel(spec) as kernel:
        joined = spec.formula(named("Joined"))
        sizes = {kernel.value(joined, (x,)) for x in range(400)}
        assert sizes == {38, 39, 40}
        assert kernel.value_bytes < 400 * 38 * 38  # Each member of a kept product takes 4 bytes.


def test_a_large_set_that_is_gone_through_often_gives_the_same_for_less_work(tmp_path):
    module = r"""
VARIABLE x
Init == x = 0
Next == x' = x
Matching == Cardinality({f \in [1..4 -> 0..9] : f[1] + f[4] = x})
"""
    spec = checks(write_spec(tmp_path, module, "INIT Init NEXT Next"))[0].setup.spec
    with Kernel(spec) as kernel:
        matching, work = spec.formula(named("Matching")), [0]
        for x in range(19):
            assert kernel.value(matching, (x,)) == 100 * (10 - abs(x - 9))
            work.append(kernel.allow_work())
    assert work[-1] - work[-2] < work[1] / 2
