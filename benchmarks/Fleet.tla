---- MODULE Fleet ----
(* Nodes that go round their life cycle on their own: a model that is only large. *)
EXTENDS Integers
CONSTANT Nodes
VARIABLES phase, waiting, leader, epoch
Phases == <<"off", "booting", "ready", "busy", "draining">>

Init == phase = [n \in Nodes |-> "off"] /\ waiting = 0 /\ leader = 0 /\ epoch = 0
Advance(n) == \E i \in 1..5 : /\ phase[n] = Phases[i]
                              /\ phase' = [phase EXCEPT ![n] = Phases[(i % 5) + 1]]
                              /\ UNCHANGED <<waiting, leader, epoch>>
Submit == waiting' = (waiting + 1) % 10 /\ UNCHANGED <<phase, leader, epoch>>
Elect == leader' = (leader + 1) % 8 /\ UNCHANGED <<phase, waiting, epoch>>
Restart == epoch' = (epoch + 1) % 8 /\ UNCHANGED <<phase, waiting, leader>>
Next == Submit \/ Elect \/ Restart \/ \E n \in Nodes : Advance(n)

TypeOK == phase \in [Nodes -> {Phases[i] : i \in 1..5}] /\ waiting \in 0..9
====
