"""This cluster's lost-worker timer remembers which job it was set for."""

import asyncio

import dask
import dask_driver
from dask.utils import parse_timedelta
from distributed.deploy.cluster import Cluster
from distributed.deploy.spec import SpecCluster


class MendedCluster(SpecCluster):
    def _update_worker_status(self, op, msg):
        if op == "remove":
            name = self.scheduler_info["workers"][msg]["name"]
            delay = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
            asyncio.get_running_loop().call_later(delay, self._lost, name, self.workers.get(name))
        Cluster._update_worker_status(self, op, msg)

    def _lost(self, name, job):
        is_back = name in (worker["name"] for worker in self.scheduler_info["workers"].values())
        if job is not None and self.workers.get(name) is job and not is_back:
            self._futures.add(asyncio.ensure_future(self.workers.pop(name).close()))


class Driver(dask_driver.Driver):
    def __init__(self, constants):
        super().__init__(constants, MendedCluster)
