---------------------------- MODULE Combinatorics ---------------------------
EXTENDS Naturals
LOCAL AsJava == INSTANCE SchedcheckOverrides

factorial[number \in Nat] == AsJava!FiniteSetsExt_FoldSet(LAMBDA factor, total : factor * total, 1, 1..number)
choose(whole, part) == AsJava!Combinatorics_choose(whole, part)
=============================================================================
