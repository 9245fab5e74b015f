---- MODULE Apalache ----
\* What Apalache's hints and operators mean to a checker that lists states.
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC
LOCAL INSTANCE SchedcheckOverrides

target := value == target = value
Skolem(formula) == formula
Expand(S) == S
ConstCardinality(formula) == formula
Guess(S) == CHOOSE member \in S : TRUE
Gen(size) == Assert(FALSE, "Gen has a value only in Apalache.")

SetAsFun(pairs) == [key \in {pair[1] : pair \in pairs} |-> (CHOOSE pair \in pairs : pair[1] = key)[2]]
MkSeq(length, Item(_)) == [i \in 1..length |-> Item(i)]
FunAsSeq(f, length, capacity) == SubSeq([i \in 1..capacity |-> f[i]], 1, length)
ApaFoldSet(Step(_, _), first, S) == FiniteSetsExt_FoldSet(LAMBDA member, total : Step(total, member), first, S)
ApaFoldSeqLeft(Step(_, _), first, s) == SequencesExt_FoldLeft(Step, first, s)
Repeat(Step(_, _), times, first) == SequencesExt_FoldLeft(Step, first, [i \in 1..times |-> i])
====
