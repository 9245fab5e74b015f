------------------------------ MODULE Backlog ------------------------------
(* A queue that is a set of records, for logs with very long lines. *)
EXTENDS Naturals

VARIABLE queued

Job == [id : Nat, owner : STRING, nodes : SUBSET Nat]

Init == queued = {}
Submit(jobs) == queued' = queued \cup jobs
Start(job) == queued' = queued \ {job}
Next == (\E jobs \in SUBSET Job : Submit(jobs)) \/ \E job \in queued : Start(job)

Placed == \A job \in queued : job.nodes # {}
=============================================================================
