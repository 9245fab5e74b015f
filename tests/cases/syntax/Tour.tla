This module has each form of expression and of unit that the front end reads.
------------------------------ MODULE Tour ------------------------------
EXTENDS Integers, Sequences, FiniteSets, TLC
CONSTANTS Node, Cost(_), _ ++ _
VARIABLES pc, inbox,
          queue
vars == <<pc, inbox, queue>>
ASSUME Named == Node \subseteq STRING /\ Cardinality(Node) \in 1..10
ASSUMPTION \A n \in Node : Cost(n) >= 0  (* A comment (* may nest *) here. *)
--------------------------------------------------------------------------
a (+) b == a + 2 * b - 1
s ^+ == s \cup {-1}
Sums == (1 - 2 - 3 + 4 * 5 + 6 \div 7 ^ 2) (+) 3 = (8 % 3) ++ (-9)
Logic == ~ TRUE /\ ~ 1 = 2 => (FALSE <=> 1 /= 2) \/ 3 \notin {1}^+
Sets == (SUBSET Node) \ {{}} = UNION {{x} : x \in SUBSET Node} \/ Node \X Node \X {1} = {}
Comprehensions == {<<m, n>> \in Node \X Node : m # n} \cup {<<m, n>> : m, n \in Node, k \in {1}}
Records == [kind |-> "a \"quoted\" word", at |-> 1].kind \in DOMAIN [kind : {"ack"}, at : Nat]
Functions == [m \in Node, <<i, j>> \in {<<1, 2>>} |-> i + j] \in [Node -> Int]
Depth[n \in Nat] == IF n = 0 THEN 0 ELSE 1 + Depth[n - 1]
Table[m, n \in Node] == m = n
Chosen == <<CHOOSE n \in Node : Table[n, n], CHOOSE v : v \notin Node, Depth[3]>>
RECURSIVE Fold(_, _), Odd(_)
Fold(S, total) ==
    IF S = {} THEN total
    ELSE LET x == CHOOSE y \in S : TRUE
             RECURSIVE Twice(_)
             Twice(k) == IF k = 0 THEN 0 ELSE 2 + Twice(k - 1)
         IN  Fold(S \ {x}, total + Twice(x))
Odd(n) == CASE n = 0 -> FALSE [] n = 1 -> TRUE [] OTHER -> Odd(n - 2)
Apply(F(_, _), x) == F(x, x)
Operators == Apply(+, 1) + Apply(LAMBDA x, y : x * y, 2) + Len(SelectSeq(<<1>>, Odd))
Shared == INSTANCE Channel WITH Data <- Node, Accepts <- LAMBDA d : d # "none"
Of(n) == INSTANCE Channel WITH Data <- {n}, queue <- inbox[n], Accepts <- Odd
Init == /\ pc = [n \in Node |-> [step |-> "idle", tries |-> 0]]
        /\ Empty:: \/ inbox = [n \in Node |-> <<>>]
                   \/ /\ inbox \in [Node -> {<<1>>}]
                      /\ \E n \in Node : TRUE
        /\ queue = <<>>
Try(n) ==
	/\ pc' = [pc EXCEPT ![n].tries = @ + 1, ![n] = [@ EXCEPT !.step = "busy"]]
	/\ Of(n)!Send(1) \/ Shared!Receive
	/\ UNCHANGED <<queue>>
Next == \E n \in Node : Try(n) \cdot Try(n)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next) /\ \A n \in Node : SF_<<pc, inbox>>(Try(n))
Live == /\ (ENABLED Next) ~> <><<Next>>_pc
        /\ \EE hidden : [](hidden = queue) /\ \A k : \exists j : \forall i \in {j} : \exists h \in {k} : h = i
THEOREM Spec => Live /\ Shared!Fits
==========================================================================
