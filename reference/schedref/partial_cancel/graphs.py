"""Reads a JGF graph, or an Rv1 file that holds one, as the spec's constants."""

import json
from typing import Any

import networkx

from schedref.partial_cancel.topology import NO_RANK, Vertex, as_constant, as_tree

_MAX_RANKS_FOR_EVERY_SHAPE = 8
MAX_VERTICES = 5_000


def read(text: str) -> dict[str, str]:
    vertices = read_vertices(text)
    as_tree(vertices)  # which raises unless they are one
    ranks = {vertex.rank for vertex in vertices} - {NO_RANK}
    if not ranks:
        raise ValueError("no vertex has a rank of 0 or more, so nothing can be released by rank")
    offers = {"Offers": "ManyOffers"} if len(ranks) > _MAX_RANKS_FOR_EVERY_SHAPE else {}
    return {"Tree": as_constant(vertices), "RankSets": "AnyRanks", **offers}


def read_vertices(text: str) -> list[Vertex]:
    graph = _graph_in(json.loads(text))
    nodes = {str(node["id"]): node["metadata"] for node in graph["nodes"]}
    if len(nodes) != len(graph["nodes"]):
        raise ValueError("two vertices have the same id")
    if len(nodes) > MAX_VERTICES:
        raise ValueError(f"the graph has {len(nodes):,} vertices; the limit is {MAX_VERTICES:,}")
    edges = networkx.DiGraph()
    edges.add_nodes_from(nodes)
    for edge in filter(_contains, graph.get("edges", ())):
        source, target = str(edge["source"]), str(edge["target"])
        for end in {source, target} - nodes.keys():
            raise ValueError(
                f"the edge from {source} to {target} leads nowhere: no vertex has the id {end}"
            )
        edges.add_edge(source, target)
    if not networkx.is_directed_acyclic_graph(edges):
        cycle = " -> ".join(source for source, _ in networkx.find_cycle(edges))
        raise ValueError(f"the graph has a cycle, through the ids {cycle}")
    for key in (key for key in nodes if edges.in_degree(key) > 1):
        raise ValueError(f"the vertex with the id {key} has more than one parent")
    names = {key: str(node.get("paths", {}).get("containment", key)) for key, node in nodes.items()}
    return [
        Vertex(
            names[key],
            next((names[p] for p in edges.pred[key]), None),
            str(node["type"]),
            node.get("rank", NO_RANK),
        )
        for key, node in nodes.items()
    ]


def _graph_in(document: Any) -> dict[str, Any]:
    for keys in (("graph",), ("scheduling", "graph")):
        found = document
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        if isinstance(found, dict) and isinstance(found.get("nodes"), list) and found["nodes"]:
            return found
    raise ValueError('it holds no graph: expected JGF nodes under "graph" or "scheduling"')


def _contains(edge: dict[str, Any]) -> bool:
    """Older files name the relation, and list each edge in both directions."""
    metadata = edge.get("metadata") or {}
    if isinstance(metadata.get("name"), dict):
        return bool(metadata["name"].get("containment") == "contains")
    return bool(metadata.get("subsystem", "containment") == "containment")
