"""Sorts a graph's edges into classes that are likely to exercise the same code (partition testing).

Edges that change the same variables are of one kind, which usually means one branch of one action.
Each kind is a class. It is also divided into smaller classes in several independent ways:

- by the kind of the edge before it;
- for each field of a variable that it reads, by the value there. If `Finish` reads `jobs`, then the
  edges at which some job has `state = "paused"` are one class.

Each way of dividing should get about the same number of test edges. So a class that is one of n
is due only every n turns, and a field with many values does not crowd out a field with two.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import compress
from operator import eq, itemgetter

from schedcheck.conformance.driver.contract import Contract
from schedcheck.conformance.paths.call_graph import CallGraph
from schedcheck.limits import LIMITS
from schedcheck.tla.values import Fcn, LazySet, Value

# A function on more strings than this is taken for a table, whose keys are not told apart.
_MOST_FIELDS = 7
# Sets and sequences of this size or more are in one class.
_LARGEST_SIZE = 3
# A whole kind is due every other turn.
_INTERVAL_OF_A_KIND = 2
# Classes by the edge before are due this many times less often, since the state says more.
_COST_OF_A_PAIR = 3

# A leaf is a path of field names into a value, and a scalar that is found there.
_Leaf = tuple[tuple[str, ...], Value]


@dataclass(eq=False)
class EdgeClass:
    """A set of similar edges, and the turn at which a test path should next take one of them."""

    # Few of the edges are ever asked for, so they are picked out only then, and each once.
    edges: Iterator[int]
    interval: int  # Each edge that is taken puts the next turn off by this much.
    turn: float
    is_pair: bool  # Its edges count only after a certain kind of edge.


def kind_of_step(before: Sequence[Hashable], after: Sequence[Hashable]) -> bytes:
    """Returns which variables stay the same. Two actions or branches seldom agree in that."""
    return bytes(map(eq, before, after))


class EdgeClasses:
    """All the classes of a graph's edges. An edge belongs to several."""

    def __init__(
        self,
        contract: Contract,
        graph: CallGraph,
        edges: Sequence[int],
        arrivals: Mapping[int, Sequence[int]],
    ) -> None:
        self._actions, self._graph = contract.actions, graph
        self._order = contract.evaluator.spec.order
        self._leaves, self.by_value = cache(self._find_leaves), cache(self._by_value)
        self._leaves_by_key: dict[Hashable, frozenset[_Leaf]] = {}
        self.all: list[EdgeClass] = []
        row, sources, targets = graph.rows.__getitem__, graph.sources, graph.targets
        self.kinds = [*map(kind_of_step, map(row, sources), map(row, targets))]
        self._wholes: dict[bytes, EdgeClass] = {}
        self._pairs: dict[bytes, dict[Hashable, EdgeClass]] = {}
        self._values: dict[bytes, dict[int, dict[Hashable, list[EdgeClass]]]] = {}
        first = {state: self.kinds[ways[0]] for state, ways in arrivals.items()}
        by_kind = defaultdict(list)
        for edge in edges:
            by_kind[self.kinds[edge]].append(edge)
        for kind, own in by_kind.items():
            starts = [*map(sources.__getitem__, own)]
            rows = [*map(row, starts)]
            self._pairs[kind] = self._by_pairs(own, [*map(first.get, starts)])
            self._values[kind] = {
                variable: self._by_leaves(own, [*map(itemgetter(variable), rows)], variable)
                for variable in self._variables_read(own)
            }
            self._wholes[kind] = self._add(iter(own), _INTERVAL_OF_A_KIND)

    def _add(self, edges: Iterator[int], interval: int, is_pair: bool = False) -> EdgeClass:
        self.all.append(EdgeClass(edges, interval, interval, is_pair))
        return self.all[-1]

    def _variables_read(self, edges: Sequence[int]) -> list[int]:
        sample = edges[: LIMITS.fuzzing.edges_to_identify_a_kind]
        steps = filter(None, map(self._graph.step, sample))
        return sorted(
            {i for step in steps for i in self._actions.variables_of(step.action.name)[0]}
        )

    def _by_pairs(
        self, edges: Sequence[int], kinds_before: Sequence[Hashable]
    ) -> dict[Hashable, EdgeClass]:
        distinct = dict.fromkeys(kinds_before)
        interval = _COST_OF_A_PAIR * len(distinct)
        return {
            kind: self._add(_having(edges, kinds_before, {kind}), interval, is_pair=True)
            for kind in distinct
        }

    def _by_leaves(
        self, edges: Sequence[int], keys: Sequence[Hashable], variable: int
    ) -> dict[Hashable, list[EdgeClass]]:
        """Returns the classes of the edges that start with each value of the variable.

        For each edge, `keys` has what stands for that value in the graph's rows.
        """
        graph, keys_with = self._graph, defaultdict(set)
        classes: dict[Hashable, list[EdgeClass]] = {key: [] for key in dict.fromkeys(keys)}
        for key in classes if len(classes) > 1 else ():
            if key not in self._leaves_by_key:
                value = graph.state(graph.sources[edges[keys.index(key)]])[variable]
                self._leaves_by_key[key] = self._leaves(value)
            for leaf in self._leaves_by_key[key]:
                keys_with[leaf].add(key)
        sizes = Counter(place for place, _ in keys_with)
        for leaf in sorted(keys_with, key=lambda leaf: (leaf[0], self._order.key(leaf[1]))):
            if len(wanted := keys_with[leaf]) < len(classes):
                new = self._add(_having(edges, keys, wanted), sizes[leaf[0]])
                for key in wanted:
                    classes[key].append(new)
        return classes

    def _find_leaves(self, value: Value) -> frozenset[_Leaf]:
        """Indexes are left out, so states that differ only in which node has a role are alike."""
        if type(value) is Fcn:
            is_record = len(value) <= _MOST_FIELDS and all(type(key) is str for key in value)
            parts = [(key if is_record else "", item) for key, item in value.items()]
        elif type(value) in (tuple, frozenset):
            parts = [("#", min(len(value), _LARGEST_SIZE)), *(("", item) for item in value)]
        else:
            return frozenset([] if isinstance(value, LazySet) else [((), value)])
        return frozenset(((n, *at), x) for n, item in parts for at, x in self._leaves(item))

    def _by_value(self, edge: int) -> list[EdgeClass]:
        row, kind = self._graph.rows[self._graph.sources[edge]], self.kinds[edge]
        found = [self._wholes[kind]]
        for variable, classes in self._values[kind].items():
            found += classes[row[variable]]
        return found

    def of(self, edge: int, before: int | None) -> list[EdgeClass]:
        """Returns the classes of the edge when it is taken after the edge `before`."""
        pair = self._pairs[self.kinds[edge]].get(None if before is None else self.kinds[before])
        return [pair, *self.by_value(edge)] if pair else self.by_value(edge)


def _having(edges: Iterable[int], keys: Iterable[Hashable], wanted: Set[Hashable]) -> Iterator[int]:
    """Yields the edges whose keys are wanted."""
    return compress(edges, map(wanted.__contains__, keys))
