"""This script shows the fault on a real event loop, without schedcheck."""

import asyncio
from unittest.mock import AsyncMock, patch

import dask
from distributed.deploy.spec import ProcessInterface, SpecCluster


async def main():
    news = asyncio.Queue()  # The scheduler's messages go here.
    news.put_nowait({"workers": {}})
    rpc = AsyncMock(**{"get_metadata.return_value": {}})
    rpc.live_comm.return_value.read = news.get
    rpc.retire_workers.side_effect = lambda workers: news.put_nowait([("remove", "old worker")])
    job = {"cls": ProcessInterface}
    with patch("distributed.deploy.spec.rpc", return_value=rpc):
        cluster = await SpecCluster(None, job, job, asynchronous=True, shutdown_on_close=False)

    cluster.scale(1)
    await cluster
    news.put_nowait([("add", {"workers": {"old worker": {"name": 0}}})])
    await asyncio.sleep(0.01)
    cluster.scale(0)
    await cluster
    cluster.scale(1)
    await cluster
    new_job = cluster.workers[0]
    print(f"The new job is {new_job.status.name}.")
    await asyncio.sleep(1)  # The job waits in the batch queue.
    print(f"A second later it is {new_job.status.name}: {len(cluster.workers)} of 1 jobs are left.")


with dask.config.set({"distributed.deploy.lost-worker-timeout": "500ms"}):  # The default is 15 s.
    asyncio.run(main())
