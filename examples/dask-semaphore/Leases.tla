------------------------------- MODULE Leases -------------------------------
(* Clients share a semaphore of one lease, which the scheduler keeps. A holder refreshes *)
(* its lease, unless it has stalled, and the scheduler takes back one that is stale.     *)
EXTENDS Naturals, FiniteSets

CONSTANTS
    Clients,
    RefreshRevives,  \* whether refreshing a lease that was taken back grants it again
    CloseWakes       \* whether close() fails the clients that wait

VARIABLES
    holding,  \* the clients whose acquire() has returned, and that have not released
    waiting,  \* the clients that are inside acquire()
    leases,   \* the clients whose lease the scheduler counts
    stalled,  \* the clients whose refreshes do not get through
    open
vars == <<holding, waiting, leases, stalled, open>>

Init == holding = {} /\ waiting = {} /\ leases = {} /\ stalled = {} /\ open = TRUE

\* If no lease is held, any one of the clients that ask gets it.
Grant(held, asking, kept) ==
    IF kept = {} /\ asking # {} /\ open
      THEN \E c \in asking : holding' = held \cup {c} /\ waiting' = asking \ {c} /\ leases' = {c}
      ELSE holding' = held /\ waiting' = asking /\ leases' = kept

Acquire(c) ==
    /\ open /\ c \notin holding \cup waiting
    /\ Grant(holding, waiting \cup {c}, leases)
    /\ UNCHANGED <<stalled, open>>

Release(c) ==
    /\ open /\ c \in holding \ stalled
    /\ Grant(holding \ {c}, waiting, leases \ {c})
    /\ UNCHANGED <<stalled, open>>

Stall(c) ==
    /\ c \in holding \ stalled /\ stalled' = stalled \cup {c}
    /\ UNCHANGED <<holding, waiting, leases, open>>

Recover(c) ==
    /\ c \in stalled /\ stalled' = stalled \ {c}
    /\ UNCHANGED <<holding, waiting, leases, open>>

\* A minute is long enough for a stale lease to be taken back, which nobody does after close().
Minute ==
    /\ LET revived == IF RefreshRevives THEN holding \ stalled ELSE {}
           stale == IF open THEN stalled ELSE {}
       IN  Grant(holding, waiting, (leases \ stale) \cup revived)
    /\ UNCHANGED <<stalled, open>>

Close ==
    /\ open /\ open' = FALSE /\ leases' = {}
    /\ waiting' = IF CloseWakes THEN {} ELSE waiting
    /\ UNCHANGED <<holding, stalled>>

Next ==
    \/ \E c \in Clients : Acquire(c) \/ Release(c) \/ Stall(c) \/ Recover(c)
    \/ Minute \/ Close

Spec == Init /\ [][Next]_vars /\ WF_vars(Minute)

NotOverbooked == Cardinality(leases) <= 1
CloseEndsWaits == ~open ~> waiting = {}

TakenBack == open /\ holding \ leases # {}
=============================================================================
