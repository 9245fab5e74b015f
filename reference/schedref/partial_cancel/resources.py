"""The resource tree, and the operations on it. Each of Fluxion's faults can be switched on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

import networkx

from schedref.partial_cancel.planner import Planner, Span
from schedref.partial_cancel.topology import NO_RANK, Vertex, as_tree

Amounts = dict[str, Counter[str]]  # for each vertex, so many of each type


class Fault(Enum):
    CANCELS_BY_GRAND_TOTAL = "A"
    REMOVES_BY_GRAND_TOTAL = "B1"
    POOLS_JOBS = "B2"
    READS_SPANS_AT_ZERO = "C"
    KEEPS_TAG_WITHOUT_SPAN = "D"
    READS_MINUS_ONE = "E"
    DROPS_MARK = "F"
    DROPS_TAG_WITH_SPAN = "G"
    FAILS_ON_UNHELD_RANK = "I"


@dataclass
class Resource:
    vertex: Vertex
    owners: set[int] = field(default_factory=set)
    tags: set[int] = field(default_factory=set)
    marks: set[int] = field(default_factory=set)
    planner: Planner = field(default_factory=Planner)
    # How many vertices each job owns at or below this one, of whatever type.
    stakes: Counter[int] = field(default_factory=Counter)

    def span_of(self, job: int) -> Span | None:
        return self.planner.spans.get(job) if job in self.tags else None

    def untag(self, job: int) -> None:
        self.tags.discard(job)
        self.marks.discard(job)


class ResourceTree:
    """Exclusivity ignores time: no two jobs share a vertex, even at different times."""

    def __init__(
        self,
        vertices: Iterable[Vertex],
        filters: Collection[str],
        faults: Collection[Fault] = (),
        reduces_upward: bool = False,
    ) -> None:
        self._graph = as_tree(vertices)
        self._filters, self._faults, self._reduces_upward = filters, faults, reduces_upward
        self.resources = {name: Resource(vertex) for name, vertex in self._graph.nodes("vertex")}
        self._root = next(name for name, item in self.resources.items() if not item.vertex.parent)
        self._by_rank: dict[int, list[str]] = defaultdict(list)
        for name, item in self.resources.items():
            self._by_rank[item.vertex.rank].append(name)
        for name, amounts in self._amounts(self.resources).items():
            self.resources[name].planner.total = amounts
        self._starts: dict[int, int] = {}

    def _above(self, name: str) -> Iterator[Resource]:
        while (parent := self.resources[name].vertex.parent) is not None:
            yield self.resources[name := parent]

    def _amounts(self, names: Collection[str]) -> Amounts:
        """For each ancestor of the vertices, how many of them are below it."""
        amounts: Amounts = defaultdict(Counter)
        counted = [self.resources[name].vertex for name in names]
        counted = [vertex for vertex in counted if vertex.type in self._filters]
        if not self._reduces_upward:
            for vertex in counted:
                for ancestor in self._above(vertex.name):
                    amounts[ancestor.vertex.name][vertex.type] += 1
            return amounts
        own = {vertex.name: Counter([vertex.type]) for vertex in counted}
        involved = self._graph.subgraph({*own, *self._ancestors(own)})
        for name in reversed(list(networkx.topological_sort(involved))):
            if (parent := self.resources[name].vertex.parent) is not None:
                amounts[parent] += amounts.get(name, Counter()) + own.get(name, Counter())
        return amounts

    def _ancestors(self, names: Iterable[str]) -> set[str]:
        return {ancestor.vertex.name for name in names for ancestor in self._above(name)}

    def can_allocate(self, names: Collection[str], start: int, end: int) -> bool:
        if not all(name in self.resources for name in names):
            return False
        wanted = [self.resources[name] for name in names]
        if any(item.marks or item.owners for item in wanted):
            return False
        if any(self.resources[name].owners for name in self._ancestors(names)):
            return False
        amounts = self._amounts(names).items()
        return all(self.resources[v].planner.has_room(row, start, end) for v, row in amounts)

    def match(
        self, count: int, cores: int, is_exclusive: bool, start: int, end: int
    ) -> list[str] | None:
        """The vertices for `count` nodes with so many cores each, lowest rank first."""
        found = []
        for rank in sorted(self._by_rank.keys() - {NO_RANK}):
            names = self._by_rank[rank]
            free = [name for name in names if self.can_allocate([name], start, end)]
            node = next(name for name in names if self.resources[name].vertex.parent not in names)
            its_cores = [name for name in free if self.resources[name].vertex.type == "core"]
            if len(its_cores) >= cores and (node in free or not is_exclusive):
                found.append([node] * is_exclusive + its_cores[:cores])
        return [name for part in found[:count] for name in part] if len(found) >= count else None

    def allocate(self, job: int, names: Collection[str], start: int, end: int) -> bool:
        if not self.can_allocate(names, start, end):
            return False
        for name in names:
            self.resources[name].owners.add(job)
            for item in (self.resources[name], *self._above(name)):
                item.tags.add(job)
                item.marks.add(job)
                item.stakes[job] += 1
        for name, amounts in self._amounts(names).items():
            planner = self.resources[name].planner
            planner.spans[job] = Span(start, end, {kind: amounts[kind] for kind in planner.total})
        self._starts[job] = start
        return True

    def _disown(self, job: int, name: str) -> bool:
        if job not in self.resources[name].owners:
            return False
        self.resources[name].owners.remove(job)
        for item in (self.resources[name], *self._above(name)):
            item.stakes[job] -= 1
            if not item.stakes[job]:
                del item.stakes[job]
        return True

    def _wipe(self, job: int, names: Iterable[str]) -> list[str]:
        """Returns those that the job owned."""
        owned = []
        for name in names:
            self.resources[name].untag(job)
            self.resources[name].planner.spans.pop(job, None)
            owned += [name] * self._disown(job, name)
        return owned

    def _on(self, ranks: Iterable[int]) -> list[str]:
        return [name for rank in set(ranks) - {NO_RANK} for name in self._by_rank.get(rank, ())]

    def partial_cancel(self, job: int, ranks: Collection[int]) -> bool:
        names = self._on(ranks)
        held = {self.resources[n].vertex.rank for n in names if job in self.resources[n].tags}
        owned = self._wipe(job, names)
        if Fault.FAILS_ON_UNHELD_RANK in self._faults and held != set(ranks):
            return False
        if Fault.READS_SPANS_AT_ZERO in self._faults and self._starts.get(job):
            return True
        return self._reduce({job: owned}, names, Fault.CANCELS_BY_GRAND_TOTAL in self._faults)

    def remove_ranks(self, ranks: Collection[int]) -> bool:
        names = self._on(ranks)
        jobs = {
            job for name in names for job in self.resources[name].tags | self.resources[name].owners
        }
        owned = {job: self._wipe(job, names) for job in jobs}
        if Fault.POOLS_JOBS in self._faults:
            pooled = list({name for part in owned.values() for name in part})
            owned = dict.fromkeys(jobs, pooled)
        if not self._reduce(owned, names, Fault.REMOVES_BY_GRAND_TOTAL in self._faults):
            return False
        for name, amounts in self._amounts(names).items():
            self.resources[name].planner.total.subtract(amounts)
        self._graph.remove_nodes_from(names)
        for name in names:
            self._by_rank.pop(self.resources.pop(name).vertex.rank, None)
        return True

    def _reduce(self, owned: dict[int, list[str]], wiped: list[str], by_grand_total: bool) -> bool:
        """Takes what each job owned among the wiped vertices off the vertices above."""
        cuts: list[tuple[int, Resource, Counter[str]]] = []
        for job, names in owned.items():
            amounts = self._amounts(names)
            if by_grand_total:
                cuts += self._walk_down(job, self._root, amounts[self._root])
            else:
                above = [self.resources[name] for name in self._ancestors(wiped)]
                cuts += [
                    (job, item, amounts[item.vertex.name]) for item in above if job in item.tags
                ]
        possible = [cut for cut in cuts if _can_take(*cut)]
        for cut in possible if by_grand_total or len(possible) == len(cuts) else ():
            self._take(*cut)
        return len(possible) == len(cuts)

    def _walk_down(
        self, job: int, name: str, amounts: Counter[str]
    ) -> Iterator[tuple[int, Resource, Counter[str]]]:
        item = self.resources[name]
        if job in item.tags and item.vertex.rank == NO_RANK:
            yield job, item, amounts
            for child in (
                self._graph[name] if item.span_of(job) and _can_take(job, item, amounts) else ()
            ):
                yield from self._walk_down(job, child, amounts)

    def _take(self, job: int, item: Resource, amounts: Counter[str]) -> None:
        span, faults = item.span_of(job), self._faults
        if span is None:
            if not item.stakes[job] and Fault.KEEPS_TAG_WITHOUT_SPAN not in faults:
                item.untag(job)
            return
        nothing = -1 if Fault.READS_MINUS_ONE in faults else 0
        span.counts = {
            t: n - amounts[t] if n > amounts[t] else nothing for t, n in span.counts.items()
        }
        if Fault.DROPS_MARK in faults:
            item.marks.discard(job)
        if max(span.counts.values()) <= 0:
            del item.planner.spans[job]
            if not item.stakes[job] or Fault.DROPS_TAG_WITH_SPAN in faults:
                item.untag(job)

    def cancel(self, job: int) -> bool:
        self._starts.pop(job, None)
        if job not in self.resources[self._root].tags:
            for name in self.resources:
                self._disown(job, name)
            return False
        tagged = [self._root]
        for name in tagged:
            tagged += [child for child in self._graph[name] if job in self.resources[child].tags]
        self._wipe(job, tagged)
        return True


def _can_take(job: int, item: Resource, amounts: Counter[str]) -> bool:
    span = item.span_of(job)
    return span is None or span.can_lose(amounts)
