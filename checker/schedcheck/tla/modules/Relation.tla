------------------------------ MODULE Relation ------------------------------
\* A relation on a set is a function from its pairs to Booleans. Each `Under` takes an operator in its place.
EXTENDS Naturals, FiniteSets
LOCAL AsJava == INSTANCE SchedcheckOverrides

IsReflexiveUnder(Rel(_, _), set) == \A a \in set : Rel(a, a)
IsIrreflexiveUnder(Rel(_, _), set) == ~\E a \in set : Rel(a, a)
IsSymmetricUnder(Rel(_, _), set) == \A a, b \in set : Rel(a, b) => Rel(b, a)
IsAntiSymmetricUnder(Rel(_, _), set) == \A a, b \in set : a # b /\ Rel(a, b) => ~Rel(b, a)
IsAsymmetricUnder(Rel(_, _), set) == \A a, b \in set : Rel(a, b) => ~Rel(b, a)
IsTransitiveUnder(Rel(_, _), set) == \A a, b \in set : Rel(a, b) => \A c \in set : Rel(b, c) => Rel(a, c)
IsStrictlyPartiallyOrderedUnder(Rel(_, _), set) == IsAsymmetricUnder(Rel, set) /\ IsTransitiveUnder(Rel, set)
IsPartiallyOrderedUnder(Rel(_, _), set) ==
    IsReflexiveUnder(Rel, set) /\ IsAntiSymmetricUnder(Rel, set) /\ IsTransitiveUnder(Rel, set)
LOCAL ComparesAll(Rel(_, _), set) == \A a, b \in set : a = b \/ Rel(a, b) \/ Rel(b, a)
IsStrictlyTotallyOrderedUnder(Rel(_, _), set) == IsStrictlyPartiallyOrderedUnder(Rel, set) /\ ComparesAll(Rel, set)
IsTotallyOrderedUnder(Rel(_, _), set) == IsPartiallyOrderedUnder(Rel, set) /\ ComparesAll(Rel, set)

IsReflexive(rel, set) == IsReflexiveUnder(LAMBDA a, b : rel[a, b], set)
IsIrreflexive(rel, set) == IsIrreflexiveUnder(LAMBDA a, b : rel[a, b], set)
IsSymmetric(rel, set) == IsSymmetricUnder(LAMBDA a, b : rel[a, b], set)
IsAntiSymmetric(rel, set) == IsAntiSymmetricUnder(LAMBDA a, b : rel[a, b], set)
IsAsymmetric(rel, set) == IsAsymmetricUnder(LAMBDA a, b : rel[a, b], set)
IsTransitive(rel, set) == IsTransitiveUnder(LAMBDA a, b : rel[a, b], set)
IsStrictlyPartiallyOrdered(rel, set) == IsStrictlyPartiallyOrderedUnder(LAMBDA a, b : rel[a, b], set)
IsPartiallyOrdered(rel, set) == IsPartiallyOrderedUnder(LAMBDA a, b : rel[a, b], set)
IsStrictlyTotallyOrdered(rel, set) == IsStrictlyTotallyOrderedUnder(LAMBDA a, b : rel[a, b], set)
IsTotallyOrdered(rel, set) == IsTotallyOrderedUnder(LAMBDA a, b : rel[a, b], set)

\* Warshall's algorithm, on the pairs that are related.
TransitiveClosure(rel, set) ==
    LET Through(via, known) == known \cup {pair \in set \X set : <<pair[1], via>> \in known /\ <<via, pair[2]>> \in known}
        closed == AsJava!FiniteSetsExt_FoldSet(Through, {pair \in set \X set : rel[pair]}, set)
    IN  [pair \in set \X set |-> pair \in closed]
ReflexiveTransitiveClosure(rel, set) == TransitiveClosure([a, b \in set |-> a = b \/ rel[a, b]], set)
IsConnected(rel, set) == LET closed == ReflexiveTransitiveClosure(rel, set) IN \A pair \in set \X set : closed[pair]
=============================================================================
