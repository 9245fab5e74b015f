---- MODULE Channel ----
EXTENDS Naturals
LOCAL INSTANCE Sequences
CONSTANTS Data, Accepts(_)
VARIABLE queue
ASSUME Some == Data # {}
LOCAL Room == 3 - Len(queue)
Send(d) == Accepts(d) /\ Room > 0 /\ queue' = Append(queue, d)
Receive == queue # <<>> /\ queue' = Tail(queue)
THEOREM Fits == [](Room >= 0)
====
