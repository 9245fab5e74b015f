------------------------------- MODULE Graphs -------------------------------
\* A graph is a record of a set `node` and a set `edge` of pairs.
EXTENDS Naturals, Sequences, FiniteSets, SequencesExt, Relation
LOCAL AsJava == INSTANCE SchedcheckOverrides
LOCAL GraphOf(nodes, edges) == [node |-> nodes, edge |-> edges]

EmptyGraph == GraphOf({}, {})
Graphs(nodes) == {GraphOf(nodes, edges) : edges \in SUBSET (nodes \X nodes)}
Transpose(graph) == GraphOf(graph.node, {<<arc[2], arc[1]>> : arc \in graph.edge})
GraphUnion(one, other) == GraphOf(one.node \cup other.node, one.edge \cup other.edge)

IsDirectedGraph(graph) == DOMAIN graph = {"node", "edge"} /\ \A arc \in graph.edge : arc \in graph.node \X graph.node
IsUndirectedGraph(graph) == IsDirectedGraph(graph) /\ Transpose(graph) = graph
DirectedSubgraph(graph) ==
    UNION {{GraphOf(nodes, edges) : edges \in SUBSET (graph.edge \cap (nodes \X nodes))} : nodes \in SUBSET graph.node}
UndirectedSubgraph(graph) == {part \in DirectedSubgraph(graph) : Transpose(part) = part}

Successors(graph, from) == {to \in graph.node : <<from, to>> \in graph.edge}
Predecessors(graph, to) == {from \in graph.node : <<from, to>> \in graph.edge}
AllSuccessors(graph, nodes) == UNION {Successors(graph, from) : from \in nodes}
AllPredecessors(graph, nodes) == UNION {Predecessors(graph, to) : to \in nodes}
InDegree(graph, to) == Cardinality(Predecessors(graph, to))
OutDegree(graph, from) == Cardinality(Successors(graph, from))
Roots(graph) == graph.node \ AllSuccessors(graph, graph.node)
Leaves(graph) == graph.node \ AllPredecessors(graph, graph.node)

Path(graph) == {path \in Seq(graph.node) : Len(path) > 0 /\ \A i \in 2..Len(path) : <<path[i - 1], path[i]>> \in graph.edge}
SimplePath(graph) == AsJava!Graphs_SimplePath(graph)
AreConnectedIn(from, to, graph) == AsJava!Graphs_AreConnectedIn(from, to, graph)
IsStronglyConnected(graph) == AsJava!Graphs_IsStronglyConnected(graph)
ConnectionsIn(graph) == ReflexiveTransitiveClosure([arc \in graph.node \X graph.node |-> arc \in graph.edge], graph.node)
Descendants(graph, from) == {to \in graph.node : \E next \in Successors(graph, from) : AreConnectedIn(next, to, graph)}
Ancestors(graph, to) == Descendants(Transpose(graph), to)

HasCycle(graph) == \E start \in graph.node : start \in Descendants(graph, start)
IsDag(graph) == IsDirectedGraph(graph) /\ ~HasCycle(graph)
\* Its edges lead towards the root.
IsTreeWithRoot(graph, root) ==
    /\ IsDirectedGraph(graph) /\ root \in graph.node
    /\ \A from \in graph.node : OutDegree(graph, from) = (IF from = root THEN 0 ELSE 1) /\ AreConnectedIn(from, root, graph)
IsBipartiteWithPartitions(graph, left, right) ==
    /\ left \cap right = {} /\ graph.node \ left \subseteq right
    /\ \A arc \in graph.edge : arc \in (left \X right) \cup (right \X left)
=============================================================================
