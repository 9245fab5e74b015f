---- MODULE DyadicRationals ----
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC

LOCAL Lowest(top, bottom) ==
  LET divisor[a \in Nat, b \in Nat] == IF b = 0 THEN a ELSE divisor[b, a % b]
      common == divisor[bottom, top % bottom]
  IN [num |-> top \div common, den |-> bottom \div common]

Zero == [num |-> 0, den |-> 1]
One == [num |-> 1, den |-> 1]
IsDyadicRational(r) == \E power \in 0..30 : r.den = 2^power
Half(r) == Lowest(r.num, 2 * r.den)
Add(a, b) ==
  LET bottom == IF a.den < b.den THEN b.den ELSE a.den
  IN IF a = Zero THEN b ELSE Lowest(a.num * (bottom \div a.den) + b.num * (bottom \div b.den), bottom)
PrettyPrint(r) == IF r \in {Zero, One} THEN ToString(r.num) ELSE ToString(r.num) \o "/" \o ToString(r.den)
====
