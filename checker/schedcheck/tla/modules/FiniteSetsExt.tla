---------------------------- MODULE FiniteSetsExt ---------------------------
EXTENDS Integers, FiniteSets, Folds, Functions
LOCAL AsJava == INSTANCE SchedcheckOverrides

FoldSet(op(_, _), base, set) == AsJava!FiniteSetsExt_FoldSet(op, base, set)
ReduceSet(op(_, _), set, base) == FoldSet(op, base, set)
MapThenSumSet(map(_), set) == FoldSet(LAMBDA member, total : map(member) + total, 0, set)
SumSet(set) == MapThenSumSet(LAMBDA member : member, set)
ProductSet(set) == FoldSet(LAMBDA member, total : member * total, 1, set)

FlattenSet(sets) == UNION sets
SymDiff(left, right) == (left \cup right) \ (left \cap right)
Quantify(set, Test(_)) == Cardinality({member \in set : Test(member)})
kSubset(size, set) == AsJava!FiniteSetsExt_kSubset(size, set)

Max(numbers) == CHOOSE greatest \in numbers : \A other \in numbers : other <= greatest
Min(numbers) == CHOOSE least \in numbers : \A other \in numbers : least <= other

\* Each way to take one member of every set.
Choices(sets) == FoldSet(LAMBDA set, ways : {way \cup {member} : way \in ways, member \in set}, {{}}, sets)
ChooseUnique(set, Test(_)) == CHOOSE only \in set : {member \in set : Test(member)} = {only}
=============================================================================
