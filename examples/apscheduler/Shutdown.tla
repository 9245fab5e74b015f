------------------------------ MODULE Shutdown ------------------------------
(* A scheduler's thread reads the due jobs from a store, hands them to a pool and  *)
(* removes them, all under the store's lock. A job asks for the list of jobs, which *)
(* takes that lock too. Another thread shuts the scheduler down.                    *)
CONSTANTS
    StopsBetweenPasses,  \* whether the state turns to "stopped" only under the lock
    WaitsWithoutLock     \* whether shutdown() lets go of the lock while it waits for a job

VARIABLES
    loop,    \* the scheduler's thread: "idle", "reading" the store, "ended" or "crashed"
    stored,  \* a job is in the store, and due
    job,     \* the job in the pool: "none", "running", or "blocked" on the lock
    stop     \* shutdown(): "uncalled", "waiting" or "returned"
vars == <<loop, stored, job, stop>>

Init == loop = "reading" /\ stored = FALSE /\ job = "none" /\ stop = "uncalled"

Add ==
    /\ stop = "uncalled" /\ loop = "idle" /\ job = "none"
    /\ stored' = TRUE /\ loop' = "reading"
    /\ UNCHANGED <<job, stop>>

\* With the lock free, shutdown() waits for the job, wakes the thread, and joins it.
GoOn(thread) ==
    CASE job' # "none" -> loop' = thread /\ stop' = "waiting"
      [] job' = "none" /\ thread = "idle" /\ ~StopsBetweenPasses ->
            loop' = "reading" /\ stop' = "waiting"  \* one last pass
      [] OTHER -> loop' = (IF thread = "crashed" THEN thread ELSE "ended") /\ stop' = "returned"

Shutdown ==
    /\ stop = "uncalled"
    /\ UNCHANGED <<stored, job>>
    /\ IF loop = "reading" THEN stop' = "waiting" /\ loop' = loop ELSE GoOn(loop)

\* Once stopped, the scheduler looks for a job among those not yet stored, and fails to remove it.
Read ==
    /\ loop = "reading"
    /\ job' = IF stored THEN "running" ELSE job
    /\ stored' = (stored /\ stop = "waiting" /\ ~StopsBetweenPasses)
    /\ IF stop = "uncalled"
         THEN loop' = "idle" /\ stop' = stop
         ELSE GoOn(IF StopsBetweenPasses THEN "idle" ELSE IF stored THEN "crashed" ELSE "ended")

ListJobs ==
    /\ job = "running"
    /\ CASE stop = "uncalled" -> job' = "none" /\ UNCHANGED <<loop, stored, stop>>
         [] stop = "waiting" /\ WaitsWithoutLock -> job' = "none" /\ stored' = FALSE /\ GoOn(loop)
         [] OTHER -> job' = "blocked" /\ UNCHANGED <<loop, stored, stop>>

Next == Add \/ Shutdown \/ Read \/ ListJobs

Spec == Init /\ [][Next]_vars

NoHang == ~(stop = "waiting" /\ job = "blocked")
NoCrash == loop # "crashed"

ShutDown == stop = "returned"
=============================================================================
