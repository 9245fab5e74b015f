"""Which of the user's expressions the gates come from, to say why a search is slow."""

from collections import Counter
from collections.abc import Callable

from schedcheck.backends.smt.encoding.circuit import Circuit
from schedcheck.tla.errors import Location
from schedcheck.tla.printing import clipped
from schedcheck.tla.sources import Sources

_FIRST_REPORT = 200_000  # gates
_MOST_NAMED, _WIDTH = 3, 50


class Origins:
    """A gate counts for the innermost quantifier, call or assignment that is being translated."""

    def __init__(self, circuit: Circuit, sources: Sources) -> None:
        self._circuit, self._sources, self._files = circuit, sources, sources.users_files()
        self._gates: Counter[Location | None] = Counter()
        self._counted, self._next_report = 0, _FIRST_REPORT
        self.current: Location | None = None
        self.on_growth: Callable[[], None] = lambda: None

    def turn_to(self, at: Location | None) -> None:
        if at is not None and at.file not in self._files:
            return
        total = len(self._circuit.gates)
        if total > self._counted:
            self._gates[self.current] += total - self._counted
            self._counted = total
        self.current = at
        if total >= self._next_report:
            self._next_report = 2 * total
            self.on_growth()

    def summary(self) -> str:
        self.turn_to(self.current)
        parts, covered = list[str](), 0
        for at, gates in self._gates.most_common():
            if at and len(parts) < _MOST_NAMED and 2 * covered < self._counted:
                text = clipped(" ".join((self._sources.quote(at) or "").split()), _WIDTH)
                parts.append(f"{gates / self._counted:.0%} from {at} ({text})")
                covered += gates
        return ", ".join([f"the formula has {self._counted:,} gates", *parts])
