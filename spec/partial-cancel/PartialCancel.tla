--------------------------- MODULE PartialCancel ---------------------------
(* Releasing part of a job in a resource tree, after Fluxion.

   Each inner vertex counts what each job holds below it, so that a search can
   skip full subtrees. Releasing some of a job's ranks must reduce each ancestor
   by what was released under that ancestor, and by nothing else. *)
EXTENDS Integers, FiniteSets, Sequences, TLC

CONSTANTS
    Tree,        \* for each vertex: its parent ("" at the root), its type, and its rank or -1
    Filters,     \* the types that are counted
    Jobs,
    LateJobs,    \* those that start in the future; all jobs overlap from then on
    Offers,      \* the sets of vertices that a job may be given
    RankSets,    \* the sets of ranks that a release may name
    Requests,    \* what may be asked for and refused: a shape, a count of nodes, and cores for each
    CancelsTwice,   \* whether a client may cancel a job that is over
    ReducesUpward,  \* counts come from one pass up the tree, and not from each rank's ancestors
    Faults

ASSUME Faults \subseteq {"A", "B1", "B2", "C", "D", "E", "F", "G", "I"}

Vertices == DOMAIN Tree
Root == CHOOSE v \in Vertices : Tree[v].parent = ""
Ranks == {Tree[v].rank : v \in Vertices} \ {-1}

RECURSIVE Ancestors(_)
Ancestors(v) == IF Tree[v].parent = "" THEN {} ELSE {Tree[v].parent} \cup Ancestors(Tree[v].parent)
Above == TLCEval([v \in Vertices |-> Ancestors(v)])
Below == TLCEval([v \in Vertices |-> {w \in Vertices : v \in Above[w]}])
Children == TLCEval([v \in Vertices |-> {w \in Below[v] : Tree[w].parent = v}])
OfType == TLCEval([t \in Filters \cup {"core"} |-> {v \in Vertices : Tree[v].type = t}])

\* For each vertex and each type that it counts, these are the vertices that it counts.
Counted == TLCEval([v \in Vertices |->
              TLCEval([t \in {t \in Filters : Below[v] \cap OfType[t] # {}} |-> Below[v] \cap OfType[t]])])
Types(v) == DOMAIN Counted[v]
Counters == {v \in Vertices : Types(v) # {}}

Nodes == {v \in Vertices : Tree[v].rank # -1 /\ \A a \in Above[v] : Tree[a].rank = -1}
Racks == {Tree[n].parent : n \in Nodes} \ {Root, ""}
CoresOf(nodes) == {c \in OfType["core"] : Above[c] \cap nodes # {}}
On(ranks) == {v \in Vertices : Tree[v].rank \in ranks}
Over(vertices) == {a \in Vertices : Below[a] \cap vertices # {}}

\* The proof for every tree overrides this with TRUE. It is then about the trees in which a vertex
\* shares its rank with all below it, as in Fluxion.
RanksAreInherited == FALSE

\* The rest is true of any tree. That proof knows nothing else of Above.
ASSUME /\ Above \in [Vertices -> SUBSET Vertices]
       /\ \E v \in Vertices : Tree[v].parent = ""
       /\ \A v \in Vertices : \A a \in Above[v] :
              Above[a] \subseteq Above[v] /\ (RanksAreInherited => Tree[a].rank \in {-1, Tree[v].rank})

-----------------------------------------------------------------------------
\* Values for the constants

\* Cluster(sizes, cores) has a rack of sizes[k] nodes for each k, and `cores` cores on each node.
RECURSIVE NodesBefore(_, _)
NodesBefore(sizes, k) == IF k = 1 THEN 0 ELSE sizes[k - 1] + NodesBefore(sizes, k - 1)
Cluster(sizes, cores) ==
    LET Named(type, i) == type \o ToString(i)
        Vertex(name, parent, type, rank) == [name |-> name, parent |-> parent, type |-> type, rank |-> rank]
        Node(k, n) == {Vertex(Named("node", n), Named("rack", k - 1), "node", n)}
                          \cup {Vertex(Named("node", n) \o Named("/core", c - 1), Named("node", n), "core", n) : c \in 1..cores}
        Rack(k) == {Vertex(Named("rack", k - 1), "cluster", "rack", -1)}
                       \cup UNION {Node(k, NodesBefore(sizes, k) + i - 1) : i \in 1..sizes[k]}
        all == {Vertex("cluster", "", "cluster", -1)} \cup UNION {Rack(k) : k \in DOMAIN sizes}
    IN  [name \in {v.name : v \in all} |-> CHOOSE v \in all : v.name = name]
SmallTree == Cluster(<<1, 1>>, 1)

AnyRanks == (SUBSET Ranks) \ {{}}
AnyVertices == (SUBSET Vertices) \ {{}}

\* These are Fluxion's shapes: whole nodes, a core on each of some shared nodes, a rack with or without its
\* nodes, and the cluster.
Shapes(rankSets) ==
    LET Whole(ranks) == (On(ranks) \cap Nodes) \cup CoresOf(On(ranks))
        WithCores(ranks) == {n \in On(ranks) \cap Nodes : CoresOf({n}) # {}}
        Shared(ranks) == {CHOOSE c \in CoresOf({n}) : TRUE : n \in WithCores(ranks)}
        WithNodes(r) == {r} \cup Whole({Tree[n].rank : n \in Children[r] \cap Nodes})
        ofNodes == UNION {{Whole(ranks), Shared(ranks)} : ranks \in rankSets}
    IN  (ofNodes \cup UNION {{{r}, WithNodes(r)} : r \in Racks} \cup {{Root}}) \ {{}}
ShapedOffers == Shapes(RankSets)
\* This is for trees with too many sets of ranks to list. It offers any nodes and cores, and so every shape.
\* The shapes on one rank and on all ranks are added by name, since a random draw would seldom meet them.
ManyOffers == (Shapes({{r} : r \in Ranks} \cup {Ranks}) \cup SUBSET (Nodes \cup OfType["core"])) \ {{}}

FewRequests == [shape : {"exclusive", "shared"}, count : {2}, cores : {1}]
AnyRequest == [shape : {"exclusive", "shared", "rack"}, count : Nat, cores : Nat]

-----------------------------------------------------------------------------
\* The first four are sets of pairs of a job and a vertex.
VARIABLES
    held,     \* the truth: what was given, less what a later request asked to release
    alloc,    \* the job owns this very vertex
    tags,     \* the job owns this vertex or something below; a full cancel follows these
    marks,    \* exclusivity marks: an exclusive request needs a vertex with none
    spans,    \* for such a pair, how many of each type the job owns below the vertex
    used, total,  \* the pruning filters' counts, for each vertex and type
    present,  \* the vertices that have not been removed
    failed    \* the last release reported failure

vars == <<held, alloc, tags, marks, spans, used, total, present, failed>>

JobsIn(pairs) == {p[1] : p \in pairs}
VerticesIn(pairs) == {p[2] : p \in pairs}
Of(pairs, j) == {v \in Vertices : <<j, v>> \in pairs}
For(j, vertices) == {<<j, v>> : v \in vertices}
Max(a, b) == IF a > b THEN a ELSE b

CountIn(vertices, v) == [t \in Types(v) |-> Cardinality(Counted[v][t] \cap vertices)]
Totals(vertices) == [v \in Counters \cap vertices |-> CountIn(vertices, v)]

RECURSIVE SumOver(_, _, _, _)
SumOver(jobs, counts, v, t) ==
    IF jobs = {} THEN 0
    ELSE LET j == CHOOSE any \in jobs : TRUE
         IN  (IF <<j, v>> \in DOMAIN counts THEN Max(counts[j, v][t], 0) ELSE 0) + SumOver(jobs \ {j}, counts, v, t)
Usage(counts, vertices) ==
    LET jobs == IF IsFiniteSet(Jobs) THEN Jobs ELSE JobsIn(DOMAIN counts)
    IN  [v \in Counters \cap vertices |-> [t \in Types(v) |-> SumOver(jobs, counts, v, t)]]

Init ==
    /\ held = {} /\ alloc = {} /\ tags = {} /\ marks = {} /\ spans = <<>> /\ failed = FALSE
    /\ present = Vertices /\ total = Totals(Vertices) /\ used = Usage(<<>>, Vertices)

-----------------------------------------------------------------------------
\* Allocation, as the scheduler sees it

HasRoomFor(vertices) ==
    \A a \in Counters \cap present : \A t \in Types(a) :
        Counted[a][t] \cap vertices # {} => used[a][t] + CountIn(vertices, a)[t] <= total[a][t]

Unclaimed == LET owned == VerticesIn(alloc) IN {v \in present \ (VerticesIn(marks) \cup owned) : Above[v] \cap owned = {}}
Available == {v \in Unclaimed : \A a \in Above[v] : Tree[v].type \in Types(a) => used[a][Tree[v].type] < total[a][Tree[v].type]}

Allocate(j, vertices) ==
    /\ j \notin JobsIn(held \cup alloc \cup tags \cup DOMAIN spans)
    /\ vertices \subseteq Unclaimed /\ HasRoomFor(vertices)
    /\ held' = held \cup For(j, vertices) /\ alloc' = alloc \cup For(j, vertices)
    /\ tags' = tags \cup For(j, vertices \cup Over(vertices))
    /\ marks' = marks \cup For(j, vertices \cup Over(vertices))
    /\ spans' = [p \in For(j, {v \in Counters : \E t \in Types(v) : Counted[v][t] \cap vertices # {}})
                     |-> CountIn(vertices, p[2])] @@ spans
    /\ used' = Usage(spans', present) /\ failed' = FALSE
    /\ UNCHANGED <<total, present>>

Fits(request, free) ==
    LET Suits(n) == /\ request.shape = "exclusive" => n \in free
                    /\ Cardinality(CoresOf({n}) \cap free) >= request.cores
    IN  Cardinality({n \in Nodes : Suits(n)}) >= request.count

\* Nothing is promised of a request for a rack.
Refuse(request) == (request.shape = "rack" \/ ~Fits(request, Available)) /\ UNCHANGED vars

-----------------------------------------------------------------------------
\* Releasing

Has(fault) == fault \in Faults

RECURSIVE CountUpward(_, _, _), SumChildren(_, _, _)
SumChildren(children, vertices, t) ==
    IF children = {} THEN 0
    ELSE LET c == CHOOSE any \in children : TRUE
         IN  (IF c \in vertices /\ Tree[c].type = t THEN 1 ELSE 0)
                 + CountUpward(c, vertices, t) + SumChildren(children \ {c}, vertices, t)
CountUpward(v, vertices, t) == SumChildren(Children[v], vertices, t)

\* Wipes `jobs` from the `wiped` vertices, and reduces the vertices above. With `walksDown`, each
\* vertex without a rank is reduced by the grand total; with `isPooled`, each job by what all held.
Released(jobs, wiped, walksDown, isPooled, reduces) ==
    LET gone == {p \in alloc : p[1] \in jobs /\ p[2] \in wiped}
        IsLeft(p) == p[1] \notin jobs \/ p[2] \notin wiped
        Freed(j) == IF isPooled THEN VerticesIn(gone) ELSE Of(gone, j)
        Amount(p, t) == LET from == IF walksDown THEN Root ELSE p[2]
                        IN  IF ReducesUpward THEN CountUpward(from, Freed(p[1]), t)
                            ELSE Cardinality(Counted[from][t] \cap Freed(p[1]))
        IsCounted(p) == p \in tags /\ p \in DOMAIN spans
        \* A count that is already zero can be reduced by any amount.
        Exceeds(p) == IsCounted(p) /\ \E t \in Types(p[2]) : spans[p][t] > 0 /\ Amount(p, t) > spans[p][t]
        visited == {p \in tags :
                       /\ reduces /\ p[1] \in jobs /\ Tree[p[2]].rank = -1
                       /\ IF walksDown THEN \A a \in Above[p[2]] : IsCounted(<<p[1], a>>) /\ ~Exceeds(<<p[1], a>>)
                          ELSE Below[p[2]] \cap wiped # {}}
        fails == \E p \in visited : Exceeds(p)
        \* A walk down goes on in the other branches. Without one, the first failure ends the whole release.
        reduced == {p \in visited : IsCounted(p) /\ IF walksDown THEN ~Exceeds(p) ELSE ~fails}
        Rest(p, t) == IF spans[p][t] > Amount(p, t) THEN spans[p][t] - Amount(p, t)
                      ELSE IF Has("E") THEN -1 ELSE 0
        emptied == {p \in reduced : \A t \in Types(p[2]) : Rest(p, t) <= 0}
        OwnsNothing(p) == \A v \in Below[p[2]] \cup {p[2]} : <<p[1], v>> \notin alloc \ gone
        untagged == {p \in visited : IF IsCounted(p) THEN p \in emptied /\ (Has("G") \/ OwnsNothing(p))
                                     ELSE ~Has("D") /\ OwnsNothing(p)}
    IN  [fails |-> fails,
         alloc |-> alloc \ gone,
         tags |-> {p \in tags \ untagged : IsLeft(p)},
         marks |-> {p \in marks \ untagged : IsLeft(p) /\ ~(Has("F") /\ p \in reduced)},
         spans |-> [p \in {p \in DOMAIN spans \ emptied : IsLeft(p)} |->
                       IF p \in reduced THEN [t \in Types(p[2]) |-> Rest(p, t)] ELSE spans[p]]]

Become(result, isRefused, removed) ==
    /\ alloc' = result.alloc /\ tags' = result.tags /\ marks' = result.marks /\ spans' = result.spans
    /\ failed' = (isRefused \/ result.fails)
    /\ present' = IF failed' THEN present ELSE present \ removed
    /\ total' = IF removed = {} THEN total ELSE Totals(present')
    /\ used' = Usage(spans', present')

PartialCancel(j, ranks) ==
    /\ j \in JobsIn(held)
    /\ LET isLost == Has("I") /\ \E r \in ranks : \A v \in On({r}) : <<j, v>> \notin tags
           reduces == ~isLost /\ ~(Has("C") /\ j \in LateJobs)
       IN  Become(Released({j}, On(ranks) \cap present, Has("A"), FALSE, reduces), isLost, {})
    /\ held' = held \ For(j, On(ranks))

RemoveRanks(ranks) ==
    /\ On(ranks) \subseteq present
    /\ LET hit == JobsIn({p \in tags \cup alloc : Tree[p[2]].rank \in ranks})
       IN  Become(Released(hit, On(ranks), Has("B1"), Has("B2"), TRUE), FALSE, On(ranks))
    /\ held' = {p \in held : Tree[p[2]].rank \notin ranks}

\* A full cancel walks down from the root, and turns back at any vertex without the job's tag.
Cancelled(j) ==
    LET found == For(j, {v \in Of(tags, j) : \A a \in Above[v] : <<j, a>> \in tags})
    IN  [fails |-> found = {},
         alloc |-> alloc \ IF found = {} THEN For(j, Vertices) ELSE found,
         tags |-> tags \ found,
         marks |-> marks \ found,
         spans |-> [p \in DOMAIN spans \ found |-> spans[p]]]

Cancel(j) ==
    /\ CancelsTwice \/ j \in JobsIn(held) \/ <<j, Root>> \in tags
    /\ Become(Cancelled(j), FALSE, {})
    /\ held' = {p \in held : p[1] # j}

Next ==
    \/ \E j \in Jobs : \/ \E vertices \in Offers : Allocate(j, vertices)
                       \/ \E ranks \in RankSets : PartialCancel(j, ranks)
                       \/ Cancel(j)
    \/ \E ranks \in RankSets : RemoveRanks(ranks)
    \/ \E request \in Requests : Refuse(request)

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
\* Properties

ShouldBeTagged == UNION {For(j, Of(held, j) \cup Over(Of(held, j))) : j \in JobsIn(held)}

UsedExact == \A v \in Counters \cap present : used[v] = CountIn(VerticesIn(held), v)

SpanExact ==
    \A j \in JobsIn(held \cup DOMAIN spans) : \A v \in Counters :
        LET truth == CountIn(Of(held, j), v)
        IN  IF <<j, v>> \in DOMAIN spans THEN spans[j, v] = truth ELSE \A t \in Types(v) : truth[t] = 0

NoStaleTag == tags \subseteq ShouldBeTagged
NoMissingTag == ShouldBeTagged \subseteq tags
AllocExact == alloc = held
TotalExact == total = Totals(present)
Exclusive == \A p, q \in held : p[1] # q[1] => q[2] # p[2] /\ q[2] \notin Below[p[2]]
ReleaseSucceeds == ~failed

\* Whatever no job holds is available, so a request that fits in it is granted.
NoFalseRefusal ==
    LET taken == VerticesIn(held)
        free == {v \in present \ taken : (Above[v] \cup Below[v]) \cap taken = {}}
    IN  free \cap (Nodes \cup OfType["core"]) \subseteq Available

\* This lemma says what else is true with no fault. With it, the properties are inductive.
Coherent ==
    Faults = {} =>
        /\ marks = tags /\ DOMAIN spans \subseteq tags /\ VerticesIn(held) \subseteq present
        /\ \A p \in DOMAIN spans : p[2] \in Counters /\ \E t \in Types(p[2]) : spans[p][t] > 0
        /\ \A v \in Vertices \ present : Tree[v].rank # -1 /\ On({Tree[v].rank}) \cap present = {}
        /\ DOMAIN used = Counters \cap present

\* Predicates to reach

Shrunk == present # Vertices
AcrossRacks == \E p, q \in held : p[1] = q[1] /\ {p[2], q[2]} \subseteq Nodes /\ Above[p[2]] # Above[q[2]]

\* The shortest way to break UsedExact is fault I, which hits one job. B2 hits two at once.
TwoJobsMiscounted == ~UsedExact /\ Cardinality(JobsIn(tags \ ShouldBeTagged)) > 1

\* The picture in reports

RECURSIVE Drawn(_)
Drawn(v) ==
    LET truth == CountIn(VerticesIn(held), v)
        wrong == IF v \in Counters \cap present THEN {t \in Types(v) : used[v][t] # truth[t]} ELSE {}
        \* A job's own count is shown only where the vertex's total hides that it is wrong.
        miscounts == {c \in {p \in DOMAIN spans : p[2] = v /\ wrong = {}} \X Types(v) :
                          spans[c[1]][c[2]] # CountIn(Of(held, c[1][1]), v)[c[2]]}
        Notes(pairs, noun, mark) == {[label |-> <<noun, p[1]>>, mark |-> mark] : p \in {p \in pairs : p[2] = v}}
        clashes == {c \in {p \in held : p[2] = v} \X held :
                        c[1][1] # c[2][1] /\ (c[2][2] = v \/ c[2][2] \in Below[v] \/ v \in Below[c[2][2]])}
        notes == {[label |-> <<"counts ", used[v][t], " ", t, " in use, truly ", truth[t]>>, mark |-> "bad"] : t \in wrong}
                     \cup {[label |-> <<"counts ", spans[c[1]][c[2]], " ", c[2], " for job ", c[1][1], ", truly ", CountIn(Of(held, c[1][1]), v)[c[2]]>>,
                            mark |-> "bad"] : c \in miscounts}
                     \cup (IF failed /\ v = Root THEN {[label |-> "the last release failed", mark |-> "bad"]} ELSE {})
                     \cup Notes(held \ {c[1] : c \in clashes}, "held by job ", "busy")
                     \cup {[label |-> <<"held by job ", c[1][1], ", while job ", c[2][1], " holds ", c[2][2]>>, mark |-> "bad"] : c \in clashes}
                     \cup Notes(tags \ ShouldBeTagged, "stale tag of job ", "bad")
                     \cup Notes(ShouldBeTagged \ tags, "lacks the tag of job ", "bad")
    IN  [label |-> v, mark |-> IF v \in present THEN "" ELSE "faded", parts |-> notes \cup {Drawn(c) : c \in Children[v]}]
Picture == Drawn(Root)
=============================================================================
