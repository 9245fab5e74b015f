-------------------------- MODULE UndirectedGraphs --------------------------
\* A graph is a record of a set `node` and a set `edge` of sets of two nodes, or of one for a loop.
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSets
LOCAL AsJava == INSTANCE SchedcheckOverrides
LOCAL GraphOf(nodes, edges) == [node |-> nodes, edge |-> edges]

UndirectedGraphs(nodes) == {GraphOf(nodes, edges) : edges \in SUBSET {{one, other} : one, other \in nodes}}
IsUndirectedGraph(graph) ==
    DOMAIN graph = {"node", "edge"} /\ \A ends \in graph.edge : ends \subseteq graph.node /\ Cardinality(ends) \in 1..2
IsLoopFreeUndirectedGraph(graph) == IsUndirectedGraph(graph) /\ \A ends \in graph.edge : Cardinality(ends) = 2
UndirectedSubgraph(graph) ==
    UNION {{GraphOf(nodes, edges) : edges \in SUBSET {ends \in graph.edge : ends \subseteq nodes}} : nodes \in SUBSET graph.node}

Path(graph) == {path \in Seq(graph.node) : Len(path) > 0 /\ \A i \in 2..Len(path) : {path[i - 1], path[i]} \in graph.edge}
SimplePath(graph) == AsJava!UndirectedGraphs_SimplePath(graph)
AreConnectedIn(from, to, graph) == AsJava!UndirectedGraphs_AreConnectedIn(from, to, graph)
ConnectedComponents(graph) == AsJava!UndirectedGraphs_ConnectedComponents(graph)
IsStronglyConnected(graph) == Cardinality(ConnectedComponents(graph)) = 1
=============================================================================
