-------------------------------- MODULE Pin --------------------------------
(* Reservations, resize decisions and node pins, after Ray Train.

   A coordinator reserves slots on nodes for each run. A run's scaling policy
   decides how many workers to start, and its controller pins them to the
   reserved nodes. When the size and the pins come from different reads of the
   reservation, the start waits out its timeout.

   Timers are in seconds, and only Wait advances them. Whatever happens between
   two Waits takes less than a tick. *)
EXTENDS Integers, Sequences

CONSTANTS
    Slots,           \* each node's slots, in the coordinator's scan order: largest first
    InitiallyAlive,  \* each other node may join once, and any node may die
    Runs,
    Priorities,      \* the priorities that a request may carry
    MinWorkers, MaxWorkers,
    Policy,          \* "elastic", or "fixed" at MaxWorkers
    SizeFrom,        \* the read that sizes a group: "cache", "fresh" or "nothing"
    PinRule,         \* "none"; a later read with "exact" or "enough" slots; the "same" read
    ReadsMayFail,    \* a failed fresh read yields the cached one
    GivesUpOnLoss,   \* a start is given up as soon as a pinned node is lost
    MaxHangs,        \* how often a controller may fall silent, so that its request expires
    CountedRetries   \* retries are unlimited, so their count stops here

TickPeriod == 20
StartTimeout == 60
RequestExpiry == 180

SmallSlots == <<2, 2, 1>>   \* for Pin.cfg, which cannot hold a sequence

Nodes == 1..Len(Slots)
Least == IF Policy = "fixed" THEN MaxWorkers ELSE MinWorkers

ASSUME /\ \A n \in Nodes : Slots[n] \in 1..Slots[1] /\ (n > 1 => Slots[n - 1] >= Slots[n])
       /\ InitiallyAlive \subseteq Nodes
       /\ 1 <= MinWorkers /\ MinWorkers <= MaxWorkers
       /\ Policy \in {"elastic", "fixed"}
       /\ SizeFrom \in {"cache", "fresh", "nothing"}
       /\ PinRule \in {"none", "exact", "enough", "same"}

VARIABLES
    alive, dead,
    view,       \* the nodes that the coordinator last saw
    queue,      \* its requests, in the order that it serves them
    reserved,   \* for each run, the slots that it holds on each node
    cached,     \* each policy's last read of its reservation
    phase,
    size,       \* the number of workers decided
    pins,       \* how many of them are pinned to each node
    workers,    \* how many run on each node
    waited,     \* seconds since the decision, or since a silent run's last renewal
    retries,    \* how many retries the timeouts have used up
    hangs,
    formerSize, \* history: the size of the group that a start replaces
    nodeLost,   \* history: whether a node has died since the decision
    room        \* history: how the available slots compared with the size during the wait

cluster == <<alive, dead>>
coordinator == <<view, queue, reserved>>
history == <<formerSize, nodeLost, room>>
start == <<phase, size, pins, workers, waited, history>>
counters == <<retries, hangs>>
vars == <<cluster, coordinator, cached, start, counters>>

-----------------------------------------------------------------------------
\* An allotment is a sequence that gives a number of slots for each node.

Min(a, b) == IF a < b THEN a ELSE b
Nothing == [n \in Nodes |-> 0]
SlotsOn(nodes) == [n \in Nodes |-> IF n \in nodes THEN Slots[n] ELSE 0]
Minus(a, b) == [n \in Nodes |-> a[n] - b[n]]
Within(a, b) == \A n \in Nodes : a[n] <= b[n]

RECURSIVE TotalTo(_, _)
TotalTo(a, n) == IF n = 0 THEN 0 ELSE TotalTo(a, n - 1) + a[n]
Total(a) == TotalTo(a, Len(Slots))

\* Take gives the first `count` slots of an allotment, or all of them if it has fewer.
RECURSIVE TakeFrom(_, _, _)
TakeFrom(a, count, n) ==
    IF n > Len(Slots) THEN <<>>
    ELSE LET here == Min(a[n], count) IN <<here>> \o TakeFrom(a, count - here, n + 1)
Take(a, count) == TakeFrom(a, count, 1)

RECURSIVE Combined(_, _)
Combined(allotments, runs) ==
    IF runs = {} THEN Nothing
    ELSE LET r == CHOOSE any \in runs : TRUE
             others == Combined(allotments, runs \ {r})
         IN  [n \in Nodes |-> allotments[r][n] + others[n]]

\* Each pass starts from total capacity, and ignores what is running.
RECURSIVE Grant(_, _, _)
Grant(r, requests, free) ==
    IF requests = <<>> THEN Nothing
    ELSE LET first == Take(free, MaxWorkers)
         IN  IF Head(requests).run = r THEN first
             ELSE Grant(r, Tail(requests), Minus(free, first))

Fresh(r) == Grant(r, queue, SlotsOn(alive))
Free == [n \in Nodes |-> IF n \in alive THEN Slots[n] - Combined(workers, Runs)[n] ELSE 0]

IsQueued(r) == \E i \in DOMAIN queue : queue[i].run = r
IsSilent(r) == phase[r] = "away" /\ IsQueued(r)
IsStarting(r) == phase[r] \in {"pinning", "placing"}
IsOnADeadNode(a) == \E n \in Nodes : a[n] > 0 /\ n \in dead
IsTraining(r) == phase[r] = "running" /\ ~IsOnADeadNode(workers[r])

\* A cache that the design never consults would only multiply the states.
UsesCache == SizeFrom = "cache" \/ (SizeFrom = "fresh" /\ (Policy = "fixed" \/ ReadsMayFail))
Kept(reservation) == IF UsesCache THEN reservation ELSE Nothing
IsStale(r) == view # alive \/ cached[r] # Kept(reserved[r])

Allotment == [Nodes -> 0..Slots[1]]
TypeOK ==
    /\ alive \subseteq Nodes /\ dead \subseteq Nodes \ alive /\ view \subseteq Nodes
    /\ queue \in Seq([run : Runs, priority : Priorities])
    /\ reserved \in [Runs -> Allotment] /\ cached \in [Runs -> Allotment]
    /\ pins \in [Runs -> Allotment] /\ workers \in [Runs -> Allotment]
    /\ phase \in [Runs -> {"away", "idle", "pinning", "placing", "running", "timedOut"}]
    /\ waited \in [Runs -> 0..RequestExpiry]

Init ==
    /\ alive = InitiallyAlive /\ dead = {}
    /\ view = InitiallyAlive /\ queue = <<>> /\ reserved = [r \in Runs |-> Nothing]
    /\ cached = [r \in Runs |-> Nothing]
    /\ phase = [r \in Runs |-> "away"] /\ size = [r \in Runs |-> 0]
    /\ pins = [r \in Runs |-> Nothing] /\ workers = [r \in Runs |-> Nothing]
    /\ waited = [r \in Runs |-> 0] /\ retries = [r \in Runs |-> 0] /\ hangs = 0
    /\ formerSize = [r \in Runs |-> 0] /\ nodeLost = [r \in Runs |-> FALSE]
    /\ room = [r \in Runs |-> {}]

-----------------------------------------------------------------------------
\* The environment

Join(n) ==
    /\ n \notin alive \cup dead
    /\ alive' = alive \cup {n}
    /\ UNCHANGED <<dead, coordinator, cached, start, counters>>

Die(n) ==
    /\ n \in alive
    /\ alive' = alive \ {n} /\ dead' = dead \cup {n}
    /\ nodeLost' = [r \in Runs |-> nodeLost[r] \/ IsStarting(r)]
    /\ UNCHANGED <<coordinator, cached, phase, size, pins, workers, waited, counters>>
    /\ UNCHANGED <<formerSize, room>>

\* The controller stops renewing its request. A new one takes over with Request.
Hang(r) ==
    /\ phase[r] = "idle" /\ hangs < MaxHangs
    /\ phase' = [phase EXCEPT ![r] = "away"] /\ hangs' = hangs + 1
    /\ cached' = [cached EXCEPT ![r] = Nothing]
    /\ UNCHANGED <<cluster, coordinator, size, pins, workers, waited, history, retries>>

-----------------------------------------------------------------------------
\* The coordinator and the policy

Reallocate(nodes, requests) ==
    /\ view' = nodes /\ queue' = requests
    /\ reserved' = [r \in Runs |-> Grant(r, requests, SlotsOn(nodes))]

\* The tick can fall anywhere between two other events.
Tick ==
    /\ view # alive /\ Reallocate(alive, queue)
    /\ UNCHANGED <<cluster, cached, start, counters>>

Read(r) == cached' = [cached EXCEPT ![r] = Kept(reserved'[r])]
ReadFresh(r) == Reallocate(alive, queue) /\ Read(r)

\* Higher priority comes first, then the older request. The node list is not read again.
Request(r, priority) ==
    /\ phase[r] = "away"
    /\ IF IsQueued(r)
         THEN /\ \E i \in DOMAIN queue : queue[i] = [run |-> r, priority |-> priority]
              /\ UNCHANGED coordinator
         ELSE Reallocate(view, SelectSeq(queue, LAMBDA q : q.priority >= priority)
                                 \o <<[run |-> r, priority |-> priority]>>
                                 \o SelectSeq(queue, LAMBDA q : q.priority < priority))
    /\ Read(r)
    /\ phase' = [phase EXCEPT ![r] = "idle"] /\ waited' = [waited EXCEPT ![r] = 0]
    /\ UNCHANGED <<cluster, size, pins, workers, history, counters>>

\* The policy's cache, which lasts a second, has run out.
Refresh(r) ==
    /\ phase[r] # "away" /\ cached[r] # Kept(reserved[r])
    /\ UNCHANGED <<cluster, coordinator, start, counters>>
    /\ Read(r)

-----------------------------------------------------------------------------
\* The controller

\* Ends the run's current start or group, and begins its next phase.
Enter(r, next, count, pinned, placed, replaced) ==
    /\ phase' = [phase EXCEPT ![r] = next] /\ size' = [size EXCEPT ![r] = count]
    /\ pins' = [pins EXCEPT ![r] = pinned] /\ workers' = [workers EXCEPT ![r] = placed]
    /\ waited' = [waited EXCEPT ![r] = 0] /\ formerSize' = [formerSize EXCEPT ![r] = replaced]
    /\ nodeLost' = [nodeLost EXCEPT ![r] = FALSE] /\ room' = [room EXCEPT ![r] = {}]

BecomeIdle(r) ==
    /\ Enter(r, "idle", 0, Nothing, Nothing, 0)
    /\ UNCHANGED <<cluster, coordinator, cached, counters>>

MayDecide(r) == phase[r] = "idle" \/ IsTraining(r)
SizeFor(seen) == IF SizeFrom = "nothing" THEN MaxWorkers ELSE Total(seen)
IsWorthStarting(r, seen) == SizeFor(seen) >= Least /\ SizeFor(seen) # size[r]

\* The old group is stopped as the new one is decided.
Resize(r, seen) ==
    Enter(r, IF PinRule \in {"exact", "enough"} THEN "pinning" ELSE "placing", SizeFor(seen),
          IF PinRule = "same" THEN seen ELSE Nothing, Nothing, size[r])

\* The fixed policy pays for a fresh read only once its cached one is enough.
MayReadFresh(r) == SizeFrom = "fresh" /\ (Policy = "fixed" => IsWorthStarting(r, cached[r]))

Decide(r) ==
    /\ MayDecide(r)
    /\ IF SizeFrom = "fresh"
         THEN /\ MayReadFresh(r) /\ ReadFresh(r)
              /\ IF IsWorthStarting(r, Fresh(r))
                   THEN Resize(r, Fresh(r))
                   ELSE IsStale(r) /\ UNCHANGED start
         ELSE /\ IsWorthStarting(r, cached[r]) /\ Resize(r, cached[r])
              /\ UNCHANGED <<coordinator, cached>>
    /\ UNCHANGED <<cluster, counters>>

DecideOnFailedRead(r) ==
    /\ ReadsMayFail /\ MayDecide(r) /\ MayReadFresh(r)
    /\ IsWorthStarting(r, cached[r]) /\ Resize(r, cached[r])
    /\ UNCHANGED <<cluster, coordinator, cached, counters>>

CanPin(r) ==
    /\ phase[r] = "pinning"
    /\ IF PinRule = "exact" THEN Total(Fresh(r)) = size[r] ELSE Total(Fresh(r)) >= size[r]

\* The controller polls its reservation once.
Pin(r) ==
    /\ phase[r] = "pinning" /\ ReadFresh(r)
    /\ IF CanPin(r)
         THEN /\ pins' = [pins EXCEPT ![r] = IF PinRule = "exact" THEN Fresh(r)
                                             ELSE Take(Fresh(r), size[r])]
              /\ phase' = [phase EXCEPT ![r] = "placing"]
         ELSE IsStale(r) /\ UNCHANGED <<pins, phase>>
    /\ UNCHANGED <<cluster, size, workers, waited, history, counters>>

CanPlace(r) ==
    /\ phase[r] = "placing"
    /\ IF PinRule = "none" THEN Total(Free) >= size[r] ELSE Within(pins[r], Free)

Place(r) ==
    /\ CanPlace(r)
    /\ Enter(r, "running", size[r], Nothing,
             IF PinRule = "none" THEN Take(Free, size[r]) ELSE pins[r], 0)
    /\ UNCHANGED <<cluster, coordinator, cached, counters>>

CanGiveUp(r) == GivesUpOnLoss /\ phase[r] = "placing" /\ IsOnADeadNode(pins[r])
GiveUp(r) == CanGiveUp(r) /\ BecomeIdle(r)

TimeOut(r) ==
    /\ IsStarting(r) /\ waited[r] = StartTimeout
    /\ phase' = [phase EXCEPT ![r] = "timedOut"]
    /\ retries' = [retries EXCEPT ![r] = Min(@ + 1, CountedRetries)]
    /\ UNCHANGED <<cluster, coordinator, cached, size, pins, workers, waited, history, hangs>>

Retry(r) == phase[r] = "timedOut" /\ BecomeIdle(r)

\* A worker's node has died, which fails its whole group.
Stop(r) == phase[r] = "running" /\ ~IsTraining(r) /\ BecomeIdle(r)

-----------------------------------------------------------------------------
\* Time

IsUrgent(r) == CanPin(r) \/ CanPlace(r) \/ CanGiveUp(r) \/ phase[r] = "timedOut"
HasTimer(r) == IsStarting(r) \/ IsSilent(r)
TimeLeft(r) == (IF phase[r] = "away" THEN RequestExpiry ELSE StartTimeout) - waited[r]
Compare(a, b) == IF a > b THEN "above" ELSE IF a < b THEN "below" ELSE "equal"

\* Time jumps to the next deadline, or to the next tick so that events can land in mid-wait.
\* Meanwhile the coordinator ticks and every cache runs out.
Wait(seconds) ==
    /\ \A r \in Runs : HasTimer(r) => seconds <= TimeLeft(r)
    /\ \E r \in Runs : \/ HasTimer(r) /\ seconds = TimeLeft(r)
                       \/ IsStarting(r) /\ seconds = TickPeriod
    /\ \A r \in Runs : ~IsUrgent(r)
    /\ LET Expires(r) == IsSilent(r) /\ seconds = TimeLeft(r)
       IN  /\ Reallocate(alive, SelectSeq(queue, LAMBDA q : ~Expires(q.run)))
           /\ waited' = [r \in Runs |-> IF HasTimer(r) /\ ~Expires(r) THEN waited[r] + seconds ELSE 0]
    /\ cached' = [r \in Runs |-> IF phase[r] = "away" THEN Nothing ELSE Kept(reserved'[r])]
    /\ room' = [r \in Runs |-> IF IsStarting(r) THEN room[r] \cup {Compare(Total(Fresh(r)), size[r])}
                                                ELSE room[r]]
    /\ UNCHANGED <<cluster, phase, size, pins, workers, formerSize, nodeLost, counters>>

\* With nothing under way, the system may rest. Standing still anywhere else is a deadlock.
Rest == (\A r \in Runs : MayDecide(r)) /\ UNCHANGED vars

-----------------------------------------------------------------------------

Environment == (\E n \in Nodes : Join(n) \/ Die(n)) \/ (\E r \in Runs : Hang(r))

Controller(r) ==
    \/ \E priority \in Priorities : Request(r, priority)
    \/ Refresh(r) \/ Decide(r) \/ DecideOnFailedRead(r) \/ Pin(r) \/ Place(r)
    \/ GiveUp(r) \/ TimeOut(r) \/ Retry(r) \/ Stop(r)

Time == \E ticks \in 1..(RequestExpiry \div TickPeriod) : Wait(ticks * TickPeriod)

System == Tick \/ (\E r \in Runs : Controller(r)) \/ Time \/ Rest

Next == Environment \/ System

Spec == /\ Init /\ [][Next]_vars
        /\ WF_vars(Tick) /\ WF_vars(Time) /\ \A r \in Runs : WF_vars(Controller(r))

-----------------------------------------------------------------------------
\* Properties

NoOverReservation == Within(Combined(reserved, Runs), Slots)

\* The policy's cache is a reservation that its run was given earlier.
PinsMatchDecision ==
    [][\A r \in Runs : (PinRule # "none" /\ phase[r] # "placing" /\ phase'[r] = "placing") =>
          /\ Total(pins'[r]) = size'[r]
          /\ Within(pins'[r], reserved'[r]) \/ Within(pins'[r], cached[r])]_vars

ReservedInView == \A r \in Runs, n \in Nodes : reserved[r][n] > 0 => n \in view

\* A run has one request, in its priority's place, until it has been silent for the expiry time.
RequestsKept ==
    /\ \A i, j \in DOMAIN queue : i < j => queue[i].run # queue[j].run /\ queue[i].priority >= queue[j].priority
    /\ \A r \in Runs : /\ phase[r] # "away" => IsQueued(r)
                       /\ phase[r] \in {"idle", "running"} => waited[r] = 0
                       /\ IsSilent(r) => waited[r] < RequestExpiry

\* Each change of phase has a cause, and updates the counters and history that go with it.
FollowsLifecycle ==
    [][\A r \in Runs :
          LET was == phase[r]
              is == phase'[r]
          IN  CASE is = was -> IsStarting(r) => waited'[r] >= waited[r]
                [] is = "away" -> was = "idle"
                [] is = "idle" -> was \in {"away", "timedOut"} \/ IsOnADeadNode(IF was = "running" THEN workers[r] ELSE pins[r])
                [] is = "running" -> was = "placing" /\ (PinRule # "none" => workers'[r] = pins[r])
                [] is = "timedOut" -> IsStarting(r) /\ waited[r] = StartTimeout /\ retries'[r] = Min(retries[r] + 1, CountedRetries)
                [] is = "placing" /\ was = "pinning" -> size'[r] = size[r]
                [] OTHER -> /\ MayDecide(r) /\ size'[r] # size[r] /\ formerSize'[r] = size[r]
                            /\ ~nodeLost'[r] /\ room'[r] = {}]_vars

SizeInBounds == \A r \in Runs : phase[r] \notin {"away", "idle"} => size[r] \in Least..MaxWorkers

NoAvoidableStall == \A r \in Runs : phase[r] = "timedOut" => nodeLost[r]

NoStall == \A r \in Runs : phase[r] # "timedOut"

EventuallyRuns == <>[](Total(SlotsOn(alive)) >= Least) => []<>(\E r \in Runs : IsTraining(r))

\* This lemma is true of `snapshot`. With it, the properties are inductive on any cluster.
PinsFit ==
    \A r \in Runs : phase[r] = "placing" =>
        /\ workers[r] = Nothing
        /\ waited[r] <= StartTimeout /\ waited[r] % TickPeriod = 0
        /\ ~nodeLost[r] => waited[r] = 0 /\ Within(pins[r], SlotsOn(alive))

\* Predicates to reach

AvoidableStall(r, how) == phase[r] = "timedOut" /\ ~nodeLost[r] /\ room[r] = {how}
GrowStall == \E r \in Runs : AvoidableStall(r, "above")
ShrinkStall == \E r \in Runs : AvoidableStall(r, "below")

\* These are the two stalls of the bug report, with its numbers.
Decided14WithRoomFor32 ==
    \E r \in Runs : /\ AvoidableStall(r, "above")
                    /\ formerSize[r] = 8 /\ size[r] = 14 /\ Total(reserved[r]) = 32
Decided12With8Left ==
    \E r \in Runs : AvoidableStall(r, "below") /\ size[r] = 12 /\ Total(reserved[r]) = 8

\* A run is granted the slots of a younger one, which keeps them since it is left with too few
\* to resize. Nothing in the system ends this, so the timeouts repeat.
RepeatingStall ==
    \E r, other \in Runs : /\ AvoidableStall(r, "equal") /\ ~Within(pins[r], Free)
                           /\ IsTraining(other) /\ Total(Fresh(other)) < Least
                           /\ \A i, j \in DOMAIN queue : queue[i].priority = queue[j].priority

Training == \E r \in Runs : IsTraining(r)

\* The picture in reports

Picture ==
    LET Count(r, n, noun, count, mark) ==
            IF count = 0 THEN {} ELSE {[label |-> <<count, noun, " for ", r>>, mark |-> IF n \in dead THEN "bad" ELSE mark]}
        Node(n) ==
            [label |-> <<"node ", n, IF n \in alive THEN "" ELSE IF n \in dead THEN " (dead)" ELSE " (not joined)">>,
             mark |-> IF n \in alive THEN "" ELSE "faded",
             parts |-> UNION {Count(r, n, " reserved", reserved[r][n], "") \cup Count(r, n, " pinned", pins[r][n], "busy")
                                  \cup Count(r, n, " running", workers[r][n], "good") : r \in Runs}]
        Run(r) == [label |-> <<"run ", r, IF phase[r] = "timedOut" THEN " has " ELSE " is ", IF phase[r] = "timedOut" THEN "timed out" ELSE phase[r],
                              ", with ", size[r], " workers decided and ", Total(reserved[r]), " slots reserved">>,
                   mark |-> IF phase[r] = "timedOut" THEN "bad" ELSE IF IsStarting(r) THEN "busy" ELSE ""]
    IN  [label |-> "", parts |-> <<[label |-> "runs", parts |-> [r \in Runs |-> Run(r)]],
                                   [label |-> "nodes", parts |-> [n \in Nodes |-> Node(n)]]>>]
=============================================================================
