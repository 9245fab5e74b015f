"""What the scheduler thinks each session should hold, from one snapshot."""

from dataclasses import dataclass

from schedref.gang.store import SessionSpec, Store


@dataclass
class Counters:
    spec: SessionSpec
    pending: int
    running: int
    held: int
    leaving: int
    cap: int

    @property
    def gang(self) -> int:
        return self.spec.batch_size if self.spec.is_gang and self.pending else 0

    @property
    def demand(self) -> int:
        return max(self.pending + self.running, self.spec.min_instances, self.gang)


class Plugins:
    """MinMax, behind either Priority or DRF."""

    def __init__(
        self, store: Store, uses_drf: bool, keeps_warm: bool, has_floor: bool = True
    ) -> None:
        self._has_floor = has_floor  # DRF leaves a session its minimum
        self._uses_drf, self._keeps_warm, self._slots = uses_drf, keeps_warm, store.slots
        self.counters: dict[str, Counters] = {}
        owners = [executor.owner for executor in store.executors.values() if executor.owner]
        for name in dict.fromkeys([*store.sessions, *owners]):
            session, owned = store.sessions.get(name), store.owned_by(name)
            spec = session.spec if session else SessionSpec()
            limits = spec.max_instances, store.application_max
            self.counters[name] = Counters(
                spec,
                pending=session.pending if session else 0,
                running=sum(executor.has_task for executor in owned),
                held=len(owned),
                leaving=sum(executor.is_interrupted for executor in owned),
                cap=min(limit for limit in limits if limit is not None),
            )

    def underused(self) -> list[str]:
        """In the order in which they are served."""
        counters = self.counters
        names = [name for name, item in counters.items() if item.held < min(item.demand, item.cap)]
        if self._uses_drf:
            return sorted(names, key=lambda name: counters[name].held)
        waiting = [item.spec.priority for item in counters.values() if item.pending]
        names = [name for name in names if all(p <= counters[name].spec.priority for p in waiting)]
        return sorted(names, key=lambda name: -counters[name].spec.priority)

    def is_satisfied(self, name: str, staged: int) -> bool:
        item = self.counters[name]
        kept_warm = item.spec.min_instances if self._keeps_warm and item.spec.is_gang else 0
        return item.held + staged >= min(max(item.gang, kept_warm), item.cap)

    def is_overused(self, name: str) -> bool:
        item = self.counters[name]
        staying = item.held - item.leaving
        if staying > min(item.demand, item.cap):
            return True
        # Its max-min fair share is the level at which the cluster is full.
        at_one_fewer = sum(min(other.demand, staying - 1) for other in self.counters.values())
        floor = item.spec.min_instances if self._has_floor else 0
        return self._uses_drf and staying > floor and at_one_fewer >= self._slots
