"""This driver holds dask's distributed Semaphore against Leases.tla."""

import logging
import warnings
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import AsyncMock

from distributed import semaphore, utils
from tornado import ioloop

from schedcheck import aio

semaphore.logger.setLevel(logging.CRITICAL + 1)  # It would log each late refresh, in every run.
warnings.filterwarnings("ignore", "Closing semaphore")


class Driver:
    def __init__(self, constants, kind=semaphore.SemaphoreExtension):
        aio.patch(semaphore, utils, ioloop)
        scheduler = SimpleNamespace(handlers={}, periodic_callbacks={})
        self.server, self.waiting = kind(scheduler), set()
        rpc = SimpleNamespace(**{n: AsyncMock(wraps=f) for n, f in scheduler.handlers.items()})
        shared = {"name": "s", "scheduler_rpc": rpc, "loop": ioloop.IOLoop.current()}
        self.clients = {c: semaphore.Semaphore(**shared) for c in constants["Clients"]}
        self.owner = semaphore.Semaphore(**shared)
        aio.spawn("register", self.owner.register())

    def acquire(self, c):
        async def acquiring():
            self.waiting.add(c)
            with suppress(RuntimeError):  # The semaphore raises this once it is closed.
                await self.clients[c].acquire()
            self.waiting.remove(c)

        aio.spawn(f"client {c}", acquiring)

    async def release(self, c):
        await self.clients[c].release()

    def stall(self, c):
        self.clients[c].refresh_leases = False

    def recover(self, c):
        self.clients[c].refresh_leases = True

    def minute(self):
        aio.advance(60)

    async def close_(self):
        await self.owner.close()

    def observe(self):
        held = {lease: c for c, client in self.clients.items() for lease in client._leases}
        return {
            "holding": {*held.values()},
            "waiting": self.waiting,
            "leases": {held[lease] for lease in self.server.leases.get("s", ())},
        }
