"""This script shows the fault on a real event loop, without schedcheck."""

import asyncio
import logging
from types import SimpleNamespace

from distributed.semaphore import SemaphoreExtension


async def main():
    server = SemaphoreExtension(SimpleNamespace(handlers={}, periodic_callbacks={}))
    server.create("s", max_leases=1, lease_timeout=None)
    await server.acquire("s", lease_id="first")
    second = asyncio.create_task(server.acquire("s", lease_id="second"))
    await asyncio.sleep(0.01)
    server.close("s")
    server.create("s", max_leases=1, lease_timeout=None)  # Not even a new one ends the wait.
    await asyncio.wait([second], timeout=1)
    print("acquire() has ended." if second.done() else "acquire() still waits.")
    logging.disable()  # The task is about to be cancelled, which would be logged.


asyncio.run(main())
