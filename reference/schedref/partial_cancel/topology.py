"""A resource tree's fixed part, and how the spec is told of it."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import networkx

NO_RANK = -1
MAX_DEPTH = 100


class Vertex(NamedTuple):
    name: str
    parent: str | None
    type: str
    rank: int = NO_RANK


def as_tree(vertices: Iterable[Vertex]) -> networkx.DiGraph:
    """Raises ValueError unless the vertices form one tree in which each rank is a subtree."""
    tree, listed = networkx.DiGraph(), list(vertices)
    for vertex in listed:
        if vertex.name in tree or not vertex.name:
            raise ValueError(f"two vertices are named {vertex.name!r}, or one has no name")
        if type(vertex.rank) is not int or not NO_RANK <= vertex.rank < 2**31:
            raise ValueError(f"the vertex {vertex.name} has no usable rank: {vertex.rank!r}")
        tree.add_node(vertex.name, vertex=vertex)
    for vertex in listed:
        if vertex.parent is not None and vertex.parent not in tree:
            raise ValueError(f"the parent of {vertex.name}, {vertex.parent}, is not a vertex")
    tree.add_edges_from((v.parent, v.name) for v in listed if v.parent is not None)
    if not networkx.is_directed_acyclic_graph(tree):
        cycle = " -> ".join(source for source, _ in networkx.find_cycle(tree))
        raise ValueError(f"the graph has a cycle: {cycle}")
    if (roots := sum(vertex.parent is None for vertex in listed)) != 1:
        raise ValueError(f"the graph must have one root, but it has {roots}")
    if networkx.dag_longest_path_length(tree) > MAX_DEPTH:
        raise ValueError(f"the graph is more than {MAX_DEPTH} levels deep")
    for above, below in tree.edges:
        if tree.nodes[above]["vertex"].rank not in (NO_RANK, tree.nodes[below]["vertex"].rank):
            raise ValueError(f"{below} is in {above}, so it must have the same rank")
    return tree


def quoted(text: str) -> str:
    """As a TLA+ string."""
    if not text.isascii() or not text.isprintable():
        raise ValueError(f"TLC cannot hold the name {text!r}, which is not printable ASCII")
    return json.dumps(text)


def as_constant(vertices: Iterable[Vertex]) -> str:
    """The spec's `Tree`."""
    return " @@\n".join(
        f"{quoted(v.name)} :> [parent |-> {quoted(v.parent or '')}, "
        f"type |-> {quoted(v.type)}, rank |-> {v.rank:d}]"
        for v in vertices
    )
