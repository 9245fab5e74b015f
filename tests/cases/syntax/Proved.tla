---- MODULE Proved ----
EXTENDS Naturals, TLAPS
VARIABLE x
Init == x = 0
Next == x' = (x + 1) % 3
LEMMA Small == ASSUME NEW n \in Nat, NEW F(_), n < 3 PROVE n + 1 <= 3
  OBVIOUS
USE DEF Init
THEOREM Init /\ [][Next]_x => [](x < 3)
<1> DEFINE Typed == x \in 0..2
<1>1. Init => Typed
  BY SMT DEF Init
<1>2. Typed /\ [Next]_x => Typed'
  <2> SUFFICES ASSUME Typed, [Next]_x PROVE Typed'
    OBVIOUS
  <2>a. PICK k \in Nat : k = x
    OMITTED
  <2>b. CASE Next
    BY <2>a, <2>b, Small DEFS Next, Typed
  <2> HIDE DEF Typed
  <2> QED
    BY ONLY <2>b
<1>. QED
  PROOF BY <1>1, <1>2, PTL
Inv == x < 3
====
