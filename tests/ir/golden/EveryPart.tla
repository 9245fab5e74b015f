---- MODULE EveryPart ----
EXTENDS Integers, TLC
VARIABLES x, y, z

RECURSIVE Ping(_), Pong(_), Retry(_)
Ping(n) == IF n = 0 THEN y ELSE Pong(n - 1)
Pong(n) == IF n = 0 THEN z ELSE Ping(n - 1)

Set(v, n) == v' = n
Choose == x' \in 1..3 /\ UNCHANGED <<y, z>>
Branch == LET big == x > 1 IN /\ IF big THEN Set(y, 0) ELSE y' = y
                              /\ (big => z' = 1) /\ x' = y'
Again == UNCHANGED x /\ x' = 1 /\ y' = TLCGet("level") /\ z' = 0
Every == (\A n \in 1..2 : x' = n \/ x' = 0) /\ UNCHANGED <<y, z>>
Mutual == x' = Ping(2) /\ y' = 0 /\ z' = 0
Blocked == ~ENABLED (z' = y) /\ UNCHANGED <<x, y, z>>
Retry(n) == IF n = 0 THEN Choose ELSE Retry(n - 1)

Init == x = 0 /\ y = 0 /\ z = 0
Next == Choose \/ Branch \/ Again \/ Every \/ Mutual \/ Blocked \/ \E <<m, n>> \in {<<1, 2>>} : Retry(n)
====
