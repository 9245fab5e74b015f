"""A pruning filter: how much of each type each job holds below a vertex, over time."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Span:
    start: int
    end: int
    counts: dict[str, int]

    def counts_at(self, time: int) -> dict[str, int]:
        return self.counts if self.start <= time < self.end else dict.fromkeys(self.counts, 0)

    def can_lose(self, amounts: Counter[str]) -> bool:
        """A type that is at zero absorbs anything."""
        return all(count <= 0 or amounts[kind] <= count for kind, count in self.counts.items())


@dataclass
class Planner:
    total: Counter[str] = field(default_factory=Counter)  # its keys are the types that it counts
    spans: dict[int, Span] = field(default_factory=dict)

    def used_at(self, time: int) -> dict[str, int]:
        rows = [span.counts_at(time) for span in self.spans.values()]
        return {kind: sum(max(row[kind], 0) for row in rows) for kind in self.total}

    def has_room(self, wanted: Counter[str], start: int, end: int) -> bool:
        changes = {start, *(span.start for span in self.spans.values() if start < span.start < end)}
        return all(
            used + wanted[kind] <= self.total[kind]
            for time in changes
            for kind, used in self.used_at(time).items()
            if wanted[kind]
        )
