------------------------------ MODULE Scaling ------------------------------
(* A cluster manager keeps no batch job, or one. The job waits in a queue before its *)
(* worker connects. When a worker leaves, a timer gives it a while to come back, and *)
(* then closes its job.                                                              *)
EXTENDS Naturals

CONSTANTS
    Timeout,    \* how many seconds a lost worker has to come back
    Step,       \* how many seconds one tick takes
    GoesByName  \* whether a timer finds its job by the worker's name, which is reused

VARIABLES
    wanted,     \* the last number given to scale()
    job,        \* "none", "queued", or "started" once its worker has connected
    connected,
    timers,     \* the seconds left on each lost-worker timer
    own         \* the timers that this job's worker set off
vars == <<wanted, job, connected, timers, own>>

Init == wanted = 0 /\ job = "none" /\ connected = FALSE /\ timers = {} /\ own = {}

Scale(n) ==
    /\ wanted' = n
    /\ IF n = 0
         THEN /\ job' = "none" /\ connected' = FALSE /\ own' = {}
              /\ timers' = IF connected THEN timers \cup {Timeout} ELSE timers
         ELSE /\ job' = IF job = "none" THEN "queued" ELSE job
              /\ UNCHANGED <<connected, timers, own>>

Connect ==
    /\ job # "none" /\ ~connected
    /\ job' = "started" /\ connected' = TRUE
    /\ UNCHANGED <<wanted, timers, own>>

Lose ==
    /\ connected /\ connected' = FALSE
    /\ timers' = timers \cup {Timeout} /\ own' = own \cup {Timeout}
    /\ UNCHANGED <<wanted, job>>

Later(set) == {left - Step : left \in set \ {Step}}

Tick ==
    /\ timers' = Later(timers)
    /\ IF ~connected /\ Step \in (IF GoesByName THEN timers ELSE own)
         THEN job' = "none" /\ own' = {}
         ELSE job' = job /\ own' = Later(own)
    /\ UNCHANGED <<wanted, connected>>

Next == (\E n \in 0..1 : Scale(n)) \/ Connect \/ Lose \/ Tick

Spec == Init /\ [][Next]_vars

NoWrongKill == [][job = "queued" /\ wanted' = 1 => job' # "none"]_vars

LostJobClosed == wanted = 1 /\ job = "none"
=============================================================================
