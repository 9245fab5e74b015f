"""Faults to plant in the reference implementations, each as one edit of the source."""

import shutil
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Fault(NamedTuple):
    name: str
    model: str
    design: str
    file: str
    old: str
    new: str

    def plant(self, folder: Path) -> Path:
        """A copy of the model, with the faulty reference beside its manifest."""
        model = Path(shutil.copytree(ROOT / "spec" / self.model, folder / self.model))
        shutil.copytree(ROOT / "reference" / "schedref", model / "schedref")
        source = model / "schedref" / self.model.replace("-", "_") / self.file
        text = source.read_text()
        if text.count(self.old) != 1:
            raise ValueError(f"{self.name}: {self.file} must have {self.old!r} once")
        source.write_text(text.replace(self.old, self.new))
        return model


# fmt: off
FAULTS = [Fault(*row) for row in [
    ("times out early", "pin", "replan", "controller.py", " and self.seconds_waited() >= START_TIMEOUT_SECONDS", ""),
    ("keeps dead workers", "pin", "replan", "controller.py", "self.cluster.release(self.name)", "pass"),
    ("pins one short", "pin", "tolerant", "controller.py", "first_fit(reserved, self.workers)", "first_fit(reserved, self.workers - 1)"),
    ("never recomputes", "pin", "replan", "coordinator.py", "if recompute:", "if False:"),
    ("scans smallest first", "pin", "replan", "cluster.py", "(-node.slots, node.id)", "(node.slots, node.id)"),
    ("misses a lost pin", "pin", "replan", "cluster.py", "slots.keys() <= self._nodes.keys()", "not slots or bool(slots.keys() & self._nodes.keys())"),
    ("forgets to keep warm", "gang", "kept-warm", "plugins.py", "max(item.gang, kept_warm)", "item.gang"),
    ("accepts a small minimum", "gang", "kept-warm", "store.py", "not in (0, size) or", "> size or"),
    ("keeps a discarded statement", "gang", "kept-warm", "cycle.py", "                self.statement = []\n", ""),
    ("binds to a closed session", "gang", "kept-warm", "store.py", " or name not in self.sessions", ""),
    ("leaves tasks running on close", "gang", "kept-warm", "store.py", "        self.finish_tasks(name)\n", ""),
    ("ignores executors on their way", "gang", "kept-warm", "cycle.py", "[self._coming :]", ""),
    ("keeps the total after a removal", "partial-cancel", "repaired", "resources.py", "planner.total.subtract(amounts)", "planner.total.subtract({})"),
    ("allocates under an owner", "partial-cancel", "repaired", "resources.py", "if any(self.resources[name].owners for name in self._ancestors(names)):", "if False:"),
    ("leaves a mark", "partial-cancel", "repaired", "resources.py", "        self.marks.discard(job)\n", ""),
    ("keeps an empty span", "partial-cancel", "repaired", "resources.py", "del item.planner.spans[job]", "pass"),
    ("cancels one level deep", "partial-cancel", "repaired", "resources.py", "for name in tagged:", "for name in tagged[:1]:"),
    ("reduces one job only", "partial-cancel", "repaired", "resources.py", "for job, names in owned.items():", "for job, names in [*owned.items()][:1]:"),
    ("shares the client", "terminate", "repaired", "provider.py", "if not self._settings.client_per_thread:", "if True:"),
    ("swallows errors", "terminate", "repaired", "pool.py", "errors[item] = error", "pass"),
    ("never retries", "terminate", "repaired", "provider.py", "TRIES = 5", "TRIES = 1"),
    ("creates with no lock", "terminate", "repaired", "provider.py", "with self.locks.creating(node):", "if True:"),
    ("joins one thread", "terminate", "repaired", "pool.py", "for name in self._names]:", "for name in self._names][:1]:"),
    ("locks in the pool", "terminate", "repaired", "provider.py", "self._delete if settings.holds_lock_for_batch else ", ""),
    ("resurrects a node", "load-pull", "merged", "server.py", "report.node in self.loads and ", ""),
    ("leaks clients", "load-pull", "merged", "puller.py", "self.evict(self.polled - nodes)", "pass"),
    ("applies on the pull thread", "load-pull", "merged", "server.py", "self.main.post(partial(self.apply, reports))", "self.apply(reports)"),
    ("captures the puller", "load-pull", "merged", "puller.py", "lambda load: deliver([report(load)])", "lambda load: (self._lifetime.touch(), deliver([report(load)]))"),
    ("keeps a dead node's entry", "load-pull", "merged", "server.py", "self.table.loads.pop(node, None)", "pass"),
    ("ignores round numbers", "load-pull", "batched", "server.py", " and not is_stale", ""),
]]

# These are of other kinds, and the fuzzer is never tuned on them. Their score therefore estimates
# how it does on faults that it has not seen.
HELD_OUT_FAULTS = [Fault(*row) for row in [
    ("caches the node list for good", "pin", "replan", "coordinator.py", "self.nodes = self._list_nodes()", "self.nodes = getattr(self, 'nodes', None) or self._list_nodes()"),
    ("swaps two arguments", "pin", "tolerant", "controller.py", "self.can_pin(reserved.total(), self.workers)", "self.can_pin(self.workers, reserved.total())"),
    ("reuses a live executor's id", "gang", "kept-warm", "store.py", "key = min(set(range(1, len(self.executors) + 2)) - self.executors.keys())", "key = len(self.executors) + 1"),
    ("puts a task before an interrupt", "gang", "kept-warm", "store.py", "if executor.is_interrupted:", "if executor.is_interrupted and not (session and session.pending):"),
    ("assigns where it should add", "partial-cancel", "repaired", "resources.py", "item.stakes[job] += 1", "item.stakes[job] = 1"),
    ("reads a generator twice", "partial-cancel", "repaired", "resources.py", "return [name for rank in set(ranks) - {NO_RANK} for name in self._by_rank.get(rank, ())]", "return (name for rank in set(ranks) - {NO_RANK} for name in self._by_rank.get(rank, ()))"),
    ("catches the wrong exception", "terminate", "repaired", "provider.py", "except NotFound:", "except KeyError:"),
    ("tells only one thread to stop", "terminate", "repaired", "pool.py", "*(None for _ in self._names)", "None"),
    ("binds a loop variable late", "load-pull", "merged", "puller.py", "partial(Report, node, self.round)", "lambda load: Report(node, self.round, load)"),
    ("shuts down in the wrong order", "load-pull", "merged", "server.py", "last = [self.main.stop, self._destroy]", "last = [self._destroy, self.main.stop]"),
]]
# fmt: on
