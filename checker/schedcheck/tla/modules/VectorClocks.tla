---- MODULE VectorClocks ----
EXTENDS Naturals, Sequences, Functions
LOCAL INSTANCE SchedcheckOverrides

IsCausalOrder(log, Clock(_)) ==
  LET Time(event, node) == IF node \in DOMAIN Clock(event) THEN Clock(event)[node] ELSE 0
  IN \A i, j \in DOMAIN log : i < j => \E node \in DOMAIN Clock(log[j]) : Time(log[i], node) < Time(log[j], node)
CausalOrder(log, Clock(_), Node(_), Nodes(_)) == VectorClocks_CausalOrder(log, Clock, Node, Nodes)
====
