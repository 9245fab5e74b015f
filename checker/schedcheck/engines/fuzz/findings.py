"""What the runs of a driver have come to."""

from dataclasses import dataclass

from schedcheck.analyses.coverage import CoverageTracker
from schedcheck.trace.trace import CONFORMANCE, Trace


@dataclass
class Findings:
    coverage: CoverageTracker
    runs: int = 0
    calls: int = 0
    shortest: Trace | None = None

    def record(self, trace: Trace) -> None:
        # Code that has left the spec matters more than any property of the spec.
        traces = [trace, self.shortest] if self.shortest else [trace]
        self.shortest = min(traces, key=lambda t: (t.property != CONFORMANCE, len(t.calls or ())))
