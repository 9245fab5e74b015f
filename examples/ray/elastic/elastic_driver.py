"""This driver holds Ray Train's controller, elastic policy and coordinator against Pin.tla."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock, patch

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # A call that escapes the fakes then starts no cluster.

import ray
from elastic_fakes import Cluster, Handle
from pyarrow.fs import LocalFileSystem
from ray.data._internal.cluster_autoscaler import default_autoscaling_coordinator as coordination
from ray.train import CheckpointConfig, FailureConfig, ScalingConfig
from ray.train.v2._internal.execution.controller import controller as control
from ray.train.v2._internal.execution.failure_handling import create_failure_policy
from ray.train.v2._internal.execution.scaling_policy import autoscaling_coordinator_client as client
from ray.train.v2._internal.execution.scaling_policy import elastic

from schedcheck import Refused

_PHASES = {
    control.InitializingState: "idle",
    control.RestartingState: "idle",
    control.SchedulingState: "placing",
    control.RunningState: "running",
    control.ResizingState: "running",
    control.ReschedulingState: "timedOut",  # Ray's retry is not a step of its own.
}
Steps = list[dict[str, Any]]
logging.getLogger("ray").setLevel(logging.CRITICAL)
logging.getLogger("ray.train").setLevel(logging.CRITICAL)


class Driver:
    policy = elastic.ElasticScalingPolicy

    def __init__(self, constants: Mapping[str, Any]) -> None:
        self._constants = constants
        (self._run,) = constants["Runs"]
        self._cluster = cluster = Cluster()
        for node in constants["InitiallyAlive"]:
            self.join(node)
        self._coordinator = coordination._AutoscalingCoordinatorActor(
            self._now, lambda *_, **__: None, cluster.nodes
        )
        self._last_tick, self._decided_at, self._size = 0.0, 0.0, 0
        self._controller: Any = None
        self._patches = ExitStack()
        for owner, name, fake in (
            (ray, "get", lambda value, timeout=None: value),
            (client, "get_or_create_autoscaling_coordinator", lambda: Handle(self._coordinator)),
            (client, "time", SimpleNamespace(monotonic=self._now)),
            (elastic, "time_monotonic", self._now),
            (control, "time_monotonic", self._now),
            (control, "asyncio", SimpleNamespace(sleep=self._sleep)),
            (control, "LoggingManager", Mock()),
            (control.TrainController, "worker_group_cls", cluster),
        ):
            self._patches.enter_context(patch.object(owner, name, fake))

    def _now(self) -> float:
        return self._cluster.now

    async def _sleep(self, seconds: float) -> None:
        self.wait(seconds)

    def join(self, node: int) -> None:
        self._cluster.cpus[node] = self._constants["Slots"][node - 1]

    def die(self, node: int) -> None:
        del self._cluster.cpus[node]

    def tick(self) -> None:
        self._last_tick = self._now()
        self._coordinator._tick()

    def wait(self, seconds: float) -> None:
        self._cluster.now += seconds
        if self._now() - self._last_tick >= self._coordinator.TICK_INTERVAL_S:
            self.tick()

    def request(self, run: str, priority: int) -> None:
        scaling = ScalingConfig(
            num_workers=(self._constants["MinWorkers"], self._constants["MaxWorkers"])
        )
        no_checkpoints = Mock(
            storage_filesystem=LocalFileSystem(), checkpoint_manager_snapshot_path="/dev/null/none"
        )
        settings = Mock(
            checkpoint_config=CheckpointConfig(), storage_context=no_checkpoints, health_config=None
        )
        context = Mock(run_id=run, scaling_config=scaling, run_config=settings, backend_config=None)
        failures = create_failure_policy(FailureConfig(max_failures=-1))
        self._controller = control.TrainController(None, context, self.policy(scaling), failures)

    async def _iterate(self) -> Steps:
        """Runs one iteration of Ray's control loop, and returns it as the spec's steps."""
        view, phase = self._view(), self._phase()
        await self._controller._run_control_loop_iteration()
        steps: Steps = [{"action": "Tick"}] if self._view() != view else []
        if self._phase() == "placing":
            self._size = self._controller.get_state().scaling_decision.num_workers
            self._decided_at = self._now()
            steps.append({"action": "Decide"})
        elif phase == "placing":
            steps.append({"action": "Place" if self._phase() == "running" else "TimeOut"})
        elif (phase, self._phase()) == ("running", "idle"):
            steps.append({"action": "Stop"})
        return steps

    async def stop(self, run: str) -> Steps:
        """Ray decides for itself whether a poll stops the group, resizes it or does nothing."""
        if self._phase() in ("away", "placing"):
            raise Refused
        return await self._iterate()

    async def decide(self, run: str) -> Steps:
        # A running group is reconsidered only once a minute.
        until, steps = self._now() + 64, await self.stop(run)
        while self._phase() == "running" and self._now() < until:
            steps += await self._iterate()
        return steps

    async def place(self, run: str) -> Steps:
        """The cluster decides whether a start succeeds, goes on waiting or times out."""
        if self._phase() != "placing" or self._cluster.keeps_waiting(self._size, self._decided_at):
            raise Refused
        return await self._iterate()

    time_out = place

    def _phase(self) -> str:
        return _PHASES[type(self._controller.get_state())] if self._controller else "away"

    def _view(self) -> set[int]:
        return {
            int(n) for nodes in self._coordinator._cluster_node_resources.values() for n in nodes
        }

    def observe(self) -> dict[str, Any]:
        reserved = self._coordinator.get_reserved_resources(f"train-{self._run}")
        nodes = range(1, len(self._constants["Slots"]) + 1)
        return {
            "view": self._view(),
            "reserved": {self._run: [reserved.get(f"{n:04}", {}).get("CPU", 0) for n in nodes]},
            "phase": {self._run: self._phase()},
            "size": {self._run: 0 if self._phase() in ("away", "idle") else self._size},
        }

    def close(self) -> None:
        self._patches.close()
