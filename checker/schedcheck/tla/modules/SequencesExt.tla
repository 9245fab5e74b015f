---------------------------- MODULE SequencesExt ----------------------------
EXTENDS Sequences, Naturals, FiniteSets, FiniteSetsExt, Folds, Functions, Bags, TLC
LOCAL AsJava == INSTANCE SchedcheckOverrides

\* Folds
FoldSeq(op(_, _), base, seq) == AsJava!SequencesExt_FoldSeq(op, base, seq)
FoldLeft(op(_, _), base, seq) == AsJava!SequencesExt_FoldLeft(op, base, seq)
FoldRight(op(_, _), seq, base) == AsJava!SequencesExt_FoldRight(op, seq, base)
FoldLeftDomain(op(_, _), base, seq) == AsJava!SequencesExt_FoldLeftDomain(op, base, seq)
FoldRightDomain(op(_, _), seq, base) == AsJava!SequencesExt_FoldRightDomain(op, seq, base)

\* Sets and bags
ToSet(seq) == Range(seq)
ToBag(seq) == [item \in Range(seq) |-> Quantify(DOMAIN seq, LAMBDA i : seq[i] = item)]
SetToSeq(set) == AsJava!SequencesExt_SetToSeq(set)
SetToSeqs(set) == AsJava!SequencesExt_SetToSeqs(set)
SetToSortSeq(set, Before(_, _)) == SortSeq(SetToSeq(set), Before)
SetToAllKPermutations(set) == UNION {SetToSeqs(subset) : subset \in SUBSET set}
TupleOf(set, count) == [1..count -> set]
SeqOf(set, most) == UNION {TupleOf(set, count) : count \in 0..most}
BoundedSeq(set, most) == SeqOf(set, most)

\* Searching
Contains(seq, item) == \E i \in DOMAIN seq : item = seq[i]
IsSorted(seq, Before(_, _)) == \A later \in 2..Len(seq) : \A i \in 1..(later - 1) : Before(seq[i], seq[later])
SelectInSeq(seq, Test(_)) == AsJava!SequencesExt_SelectInSeq(seq, Test)
SelectLastInSeq(seq, Test(_)) == AsJava!SequencesExt_SelectLastInSeq(seq, Test)
SelectInSubSeq(seq, from, to, Test(_)) == AsJava!SequencesExt_SelectInSubSeq(seq, from, to, Test)
SelectLastInSubSeq(seq, from, to, Test(_)) == AsJava!SequencesExt_SelectLastInSubSeq(seq, from, to, Test)

\* Editing
Cons(item, seq) == <<item>> \o seq
Snoc(item, seq) == Append(seq, item)
Front(seq) == SubSeq(seq, 1, Len(seq) - 1)
Last(seq) == seq[Len(seq)]
Reverse(seq) == [i \in 1..Len(seq) |-> seq[Len(seq) + 1 - i]]
ReplaceSubSeqAt(index, new, old, seq) == SubSeq(seq, 1, index - 1) \o new \o SubSeq(seq, index + Len(old), Len(seq))
InsertAt(seq, index, item) == ReplaceSubSeqAt(index, <<item>>, <<>>, seq)
RemoveAt(seq, index) == SubSeq(seq, 1, index - 1) \o SubSeq(seq, index + 1, Len(seq))
ReplaceAt(seq, index, item) == [seq EXCEPT ![index] = item]
ReplaceAll(seq, old, new) == [i \in 1..Len(seq) |-> IF old = seq[i] THEN new ELSE seq[i]]
Remove(seq, item) == SelectSeq(seq, LAMBDA other : item # other)
RemoveFirstMatch(seq, Test(_)) == AsJava!SequencesExt_RemoveFirstMatch(seq, Test)
RemoveFirst(seq, item) == RemoveFirstMatch(seq, LAMBDA other : item = other)
ReplaceFirstSubSeq(new, old, seq) == AsJava!SequencesExt_ReplaceFirstSubSeq(new, old, seq)
ReplaceAllSubSeqs(new, old, seq) == AsJava!SequencesExt_ReplaceAllSubSeqs(new, old, seq)

\* Parts
IsPrefix(start, seq) == AsJava!SequencesExt_IsPrefix(start, seq)
IsStrictPrefix(start, seq) == Len(start) < Len(seq) /\ IsPrefix(start, seq)
IsSuffix(end, seq) ==
    Len(end) <= Len(seq) /\ (Len(end) = 0 \/ SubSeq(seq, Len(seq) - Len(end) + 1, Len(seq)) = end)
IsStrictSuffix(end, seq) == Len(end) < Len(seq) /\ IsSuffix(end, seq)
Prefixes(seq) == {SubSeq(seq, 1, last) : last \in 0..Len(seq)}
Suffixes(seq) == {SubSeq(seq, first, Len(seq)) : first \in 1..(Len(seq) + 1)}
LongestCommonPrefix(seqs) == AsJava!SequencesExt_LongestCommonPrefix(seqs)
CommonPrefixes(seqs) == IF seqs = {} THEN {} ELSE Prefixes(LongestCommonPrefix(seqs))
SubSeqs(seq) == UNION {Suffixes(start) : start \in Prefixes(seq)}
AllSubSeqs(seq) == AsJava!SequencesExt_AllSubSeqs(seq)
IndexFirstSubSeq(part, seq) == CHOOSE i \in 1..(Len(seq) + 1) : IsPrefix(part, SubSeq(seq, i, Len(seq)))

\* Combining
SeqMod(number, count) == (((number % count) - 1) % count) + 1
FlattenSeq(seqs) == IF Len(seqs) = 0 THEN seqs ELSE FoldLeft(LAMBDA done, seq : done \o seq, Head(seqs), Tail(seqs))
Zip(left, right) == [i \in 1..Min({Len(left), Len(right)}) |-> <<left[i], right[i]>>]
Interleave(left, right) ==
    CASE Len(left) = Len(right) ->
        IF Len(left) = 0 THEN << <<>>, <<>> >>
        ELSE [i \in 1..(2 * Len(left)) |-> <<(IF i % 2 = 1 THEN left ELSE right)[(i + 1) \div 2]>>]
=============================================================================
