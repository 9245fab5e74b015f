---- MODULE GraphViz ----
LOCAL INSTANCE SchedcheckJava

DotDiGraph(graph, NodeLabel(_), EdgeLabel(_)) == InJava("DotDiGraph")
====
