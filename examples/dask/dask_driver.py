"""This driver holds dask's SpecCluster against Scaling.tla."""

from asyncio import Queue
from unittest.mock import AsyncMock, patch

from distributed.deploy.spec import ProcessInterface, SpecCluster

from schedcheck import aio

# This job starts and closes nothing. It stands for the scheduler too.
JOB = {"cls": ProcessInterface}


class Driver:
    def __init__(self, constants, kind=SpecCluster):
        self.step, self.news, self.started = constants["Step"], Queue(), None
        self.cluster = kind(scheduler=JOB, worker=JOB, asynchronous=True, shutdown_on_close=False)
        aio.spawn("start", self.start)

    async def start(self):
        rpc = AsyncMock(**{"get_metadata.return_value": {}})
        rpc.retire_workers.side_effect = lambda workers: self.observe()["connected"] and self.lose()
        rpc.live_comm.return_value.read = self.news.get  # The scheduler's messages come this way.
        self.news.put_nowait({"workers": {}})
        with patch("distributed.deploy.spec.rpc", return_value=rpc):
            await self.cluster

    def scale(self, n):
        self.cluster.scale(n)

    def connect(self):
        ((name, self.started),) = self.cluster.workers.items()
        self.news.put_nowait([("add", {"workers": {"worker": {"name": name}}})])

    def lose(self):
        self.news.put_nowait([("remove", "worker")])

    def tick(self):
        aio.advance(self.step)

    def observe(self):
        jobs = [*self.cluster.workers.values()]
        return {
            "wanted": len(self.cluster.plan),
            "job": "started" if self.started in jobs else "queued" if jobs else "none",
            "connected": bool(self.cluster.scheduler_info["workers"]),
            "timers": {round(t.seconds) for t in aio.timers() if t.name != "_sync_cluster_info"},
        }
