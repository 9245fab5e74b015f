------------------------ MODULE SchedcheckOverrides ------------------------
(* The operators that the community modules compute in Java, with the results that Java gives.
   Those can differ from the modules' own text. Module_Name stands for Name in Module.
   A set is gone through in TLC's order, in which CHOOSE takes the least. *)
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSets

LOCAL Least(set) == CHOOSE member \in set : TRUE
LOCAL From(seq, index) == SubSeq(seq, index, Len(seq))
  \* Count folds step(index, total) over the indexes from the first to the last, up or down.
\* Each step(index, total) from the first index to the last, or down to it.
LOCAL Count(step(_, _), base, first, last, stride) ==
    LET RECURSIVE Go(_, _)
        Go(index, total) == IF (last - index) * stride < 0 THEN total ELSE Go(index + stride, step(index, total))
    IN  Go(first, base)

LOCAL Find(Test(_), first, last, stride) ==
    LET RECURSIVE Go(_)
        Go(index) == IF (last - index) * stride < 0 THEN 0 ELSE IF Test(index) THEN index ELSE Go(index + stride)
    IN  Go(first)

\* The checker decides this from how the set is written. CHOOSE takes a kSubset in an order of its own.
LOCAL IsKSubset(set) == FALSE

FiniteSetsExt_FoldSet(op(_, _), base, set) ==
    LET RECURSIVE Go(_, _)
        Go(rest, total) ==
            IF rest = {} THEN total
            ELSE LET next == IF IsKSubset(set) THEN CHOOSE member \in set : member \in rest ELSE Least(rest)
                 IN  Go(rest \ {next}, op(next, total))
    IN  Go(set, base)

FiniteSetsExt_kSubset(size, set) ==
    LET Grown(ignored, subsets) == UNION {{subset \cup {member} : member \in set \ subset} : subset \in subsets}
        Sized(count) == Count(Grown, {{}}, 1, count, 1)
        whole == Cardinality(set)
    IN  IF size < 0 \/ size > whole THEN {}
        ELSE IF 2 * size <= whole THEN Sized(size) ELSE {set \ others : others \in Sized(whole - size)}

Functions_FoldFunctionOnSet(op(_, _), base, function, keys) ==
    FiniteSetsExt_FoldSet(LAMBDA key, total : op(function[key], total), base, keys)
Functions_FoldFunction(op(_, _), base, function) == Functions_FoldFunctionOnSet(op, base, function, DOMAIN function)

BagsExt_FoldBag(op(_, _), base, bag) ==
    LET Copies(member, start) == Count(LAMBDA copy, total : op(total, member), start, 1, bag[member], 1)
    IN  FiniteSetsExt_FoldSet(Copies, base, DOMAIN bag)

SequencesExt_SetToSeq(set) == FiniteSetsExt_FoldSet(LAMBDA member, seq : Append(seq, member), <<>>, set)
SequencesExt_SetToSeqs(set) ==
    LET Longer(ignored, seqs) ==
            UNION {{Append(seq, member) : member \in set \ {seq[i] : i \in DOMAIN seq}} : seq \in seqs}
    IN  Count(Longer, {<<>>}, 1, Cardinality(set), 1)

SequencesExt_FoldSeq(op(_, _), base, seq) == Functions_FoldFunction(op, base, seq)
SequencesExt_FoldLeft(op(_, _), base, seq) == Count(LAMBDA i, total : op(total, seq[i]), base, 1, Len(seq), 1)
SequencesExt_FoldRight(op(_, _), seq, base) == Count(LAMBDA i, total : op(seq[i], total), base, Len(seq), 1, -1)
SequencesExt_FoldLeftDomain(op(_, _), base, seq) == Count(LAMBDA i, total : op(total, i), base, 1, Len(seq), 1)
SequencesExt_FoldRightDomain(op(_, _), seq, base) == Count(op, base, Len(seq), 1, -1)

\* These give an index of the whole sequence, and not of the part.
SequencesExt_SelectInSubSeq(seq, from, to, Test(_)) ==
    LET part == SubSeq(seq, from, to) IN Find(LAMBDA i : Test(part[i - from + 1]), from, to, 1)
SequencesExt_SelectLastInSubSeq(seq, from, to, Test(_)) ==
    LET part == SubSeq(seq, from, to) IN Find(LAMBDA i : Test(part[i - from + 1]), to, from, -1)
SequencesExt_SelectInSeq(seq, Test(_)) == Find(LAMBDA i : Test(seq[i]), 1, Len(seq), 1)
SequencesExt_SelectLastInSeq(seq, Test(_)) == Find(LAMBDA i : Test(seq[i]), Len(seq), 1, -1)

SequencesExt_RemoveFirstMatch(seq, Test(_)) ==
    LET index == SequencesExt_SelectInSeq(seq, Test)
    IN  IF index = 0 THEN seq ELSE SubSeq(seq, 1, index - 1) \o From(seq, index + 1)

SequencesExt_AllSubSeqs(seq) ==
    SequencesExt_FoldLeft(LAMBDA parts, item : parts \cup {Append(part, item) : part \in parts}, {<<>>}, seq)

\* From here on, a sequence may be a string.
SequencesExt_IsPrefix(start, seq) == Len(start) <= Len(seq) /\ SubSeq(seq, 1, Len(start)) = start

SequencesExt_LongestCommonPrefix(seqs) ==
    LET one == Least(seqs)
        Differs(count) == \E seq \in seqs : ~SequencesExt_IsPrefix(SubSeq(one, 1, count), seq)
        first == Find(Differs, 1, Len(one), 1)
    IN  IF first = 0 THEN one ELSE SubSeq(one, 1, first - 1)

LOCAL Occurrence(part, seq) ==
    Find(LAMBDA i : SubSeq(seq, i, i + Len(part) - 1) = part, 1, Len(seq) - Len(part) + 1, 1)

SequencesExt_ReplaceFirstSubSeq(new, old, seq) ==
    LET index == IF Len(old) = 0 THEN 1 ELSE Occurrence(old, seq)
    IN  IF index = 0 THEN seq ELSE SubSeq(seq, 1, index - 1) \o new \o From(seq, index + Len(old))

SequencesExt_ReplaceAllSubSeqs(new, old, seq) ==
    LET RECURSIVE Go(_)
        Go(rest) == LET index == Occurrence(old, rest)
                    IN  IF index = 0 THEN rest ELSE SubSeq(rest, 1, index - 1) \o new \o Go(From(rest, index + Len(old)))
        Between(i, done) == done \o new \o SubSeq(seq, i, i)
    IN  IF Len(old) > 0 THEN Go(seq) ELSE IF Len(seq) = 0 THEN new
        ELSE Count(Between, new \o SubSeq(seq, 1, 1), 2, Len(seq), 1)

\* This works in two's complement. `bit` gives a result's bit from the operands' sum.
LOCAL Bitwise(bit(_), left, right) ==
    LET RECURSIVE Go(_, _)
        Go(x, y) == LET low == bit((x % 2) + (y % 2))
                    IN  IF {x, y} \subseteq {0, -1} THEN -low ELSE 2 * Go(x \div 2, y \div 2) + low
    IN  Go(left, right)
Bitwise_And(x, y, ignored, unused) == Bitwise(LAMBDA sum : sum \div 2, x, y)
Bitwise_Or(x, y, ignored, unused) == Bitwise(LAMBDA sum : (sum + 1) \div 2, x, y)
Bitwise_Xor(x, y, ignored, unused) == Bitwise(LAMBDA sum : sum % 2, x, y)
Bitwise_Not(number) ==
    LET RECURSIVE Go(_)
        Go(x) == IF x <= 0 THEN 0 ELSE 2 * Go(x \div 2) + 1 - (x % 2)
    IN  Go(number)
\* The shift is unsigned, on 32 bits.
Bitwise_shiftR(number, places) ==
    IF places % 32 = 0 THEN number
    ELSE LET half == IF number >= 0 THEN number \div 2 ELSE (number \div 2) + 2147483647 + 1
         IN  half \div 2 ^ ((places % 32) - 1)

Combinatorics_choose(n, k) ==
    LET RECURSIVE Divisor(_, _)
        Divisor(a, b) == IF b = 0 THEN a ELSE Divisor(b, a % b)
        \* It divides first, so that only a result that is too large overflows.
        Next(i, total) == LET common == Divisor(total, i) IN (total \div common) * ((n - i + 1) \div (i \div common))
    IN  IF n < 0 \/ k < 0 THEN Least({}) ELSE IF k > n THEN 0
        ELSE Count(Next, 1, 1, IF 2 * k > n THEN n - k ELSE k, 1)

LOCAL Paths(nodes, IsEdge(_, _)) ==
    LET Longer(path) == {Append(path, next) : next \in {n \in nodes \ {path[i] : i \in DOMAIN path} : IsEdge(path[Len(path)], n)}}
        RECURSIVE Go(_)
        Go(paths) == IF paths = {} THEN {} ELSE paths \cup Go(UNION {Longer(path) : path \in paths})
    IN  Go({<<start>> : start \in nodes})

LOCAL Reached(start, nodes, IsEdge(_, _)) ==
    LET RECURSIVE Go(_, _)
        Go(seen, fresh) == IF fresh = {} THEN seen
                           ELSE LET all == seen \cup fresh IN Go(all, {n \in nodes \ all : \E m \in fresh : IsEdge(m, n)})
    IN  Go({}, {start} \cap nodes)

Graphs_SimplePath(graph) == Paths(graph.node, LAMBDA m, n : <<m, n>> \in graph.edge)
Graphs_AreConnectedIn(from, to, graph) == to \in Reached(from, graph.node, LAMBDA m, n : <<m, n>> \in graph.edge)
Graphs_IsStronglyConnected(graph) ==
    \A start \in graph.node : Reached(start, graph.node, LAMBDA m, n : <<m, n>> \in graph.edge) = graph.node

LOCAL Component(start, graph) == Reached(start, graph.node, LAMBDA m, n : {m, n} \in graph.edge)
UndirectedGraphs_SimplePath(graph) == Paths(graph.node, LAMBDA m, n : {m, n} \in graph.edge)
UndirectedGraphs_AreConnectedIn(from, to, graph) == to \in Component(from, graph)
UndirectedGraphs_ConnectedComponents(graph) == {Component(start, graph) : start \in graph.node}

\* An event's clock adds up to more than that of any event that came before it.
VectorClocks_CausalOrder(log, Clock(_), Node(_), Nodes(_)) ==
    LET Ticks(event) == Functions_FoldFunctionOnSet(+, 0, Clock(event), Nodes(Clock(event)))
        ticks == [i \in DOMAIN log |-> Ticks(log[i])]
        order == SequencesExt_SetToSeq({<<ticks[i], i>> : i \in DOMAIN log})
    IN  [i \in DOMAIN log |-> log[order[i][2]]]
=============================================================================
