------------------------------- MODULE Drift -------------------------------
\* Few states, and a bug that is far from the start: each of three racks drifts by one a step.
EXTENDS Naturals
VARIABLE drift
Racks == 1..3
Init == drift = [rack \in Racks |-> 0]
Next == \E rack \in Racks : drift' = [drift EXCEPT ![rack] = @ + 1]
SomeRackIsClose == \E rack \in Racks : drift[rack] < 20
=============================================================================
