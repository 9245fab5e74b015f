"""Reads a JGF graph, or an Rv1 file that holds one, as the spec's constants."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import networkx

from schedref.partial_cancel.topology import NO_RANK, Vertex, as_constant, as_tree

_MAX_RANKS_FOR_EVERY_SUBSET = 3
_MAX_RANKS_FOR_EVERY_SHAPE = 8
MAX_VERTICES = 5_000


def read(text: str) -> dict[str, Any]:
    vertices = read_vertices(text)
    tree = as_tree(vertices)
    ranks_by_rack = defaultdict(list)
    for vertex in vertices:
        is_node = vertex.parent is None or tree.nodes[vertex.parent]["vertex"].rank == NO_RANK
        if vertex.rank != NO_RANK and is_node:
            ranks_by_rack[vertex.parent].append(vertex.rank)
    if not ranks_by_rack:
        raise ValueError("no vertex has a rank of 0 or more, so nothing can be released by rank")
    sets = (f"{{{', '.join(map(str, ranks))}}}" for ranks in _rank_sets([*ranks_by_rack.values()]))
    sampled = {"RankSets": "AnyRanks"}
    if sum(map(len, ranks_by_rack.values())) > _MAX_RANKS_FOR_EVERY_SHAPE:
        sampled["Offers"] = "ManyOffers"
    return {"Tree": as_constant(vertices), "RankSets": f"{{{', '.join(sets)}}}", "sampled": sampled}


def _rank_sets(racks: list[list[int]]) -> Iterator[list[int]]:
    """Of many ranks there are too many sets to list: one of each kind, in the first two racks."""
    ranks = [rank for rack in racks for rank in rack]
    if len(ranks) <= _MAX_RANKS_FOR_EVERY_SUBSET:
        for bits in range(1, 1 << len(ranks)):
            yield [rank for index, rank in enumerate(ranks) if bits >> index & 1]
        return
    first, last = racks[0], racks[min(1, len(racks) - 1)]
    yield from ([first[0]], [last[-1]], first[:2], [first[0], last[-1]], first[:2] + last[-2:])
    yield from (first, ranks)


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
