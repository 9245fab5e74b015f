"""This script shows both faults on real threads, without schedcheck."""

import os
import threading
import time

from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.background import BackgroundScheduler


def until_it_is_stopping(scheduler):
    while scheduler.running:
        time.sleep(0.01)
    time.sleep(0.1)


def hang():
    scheduler, has_begun = BackgroundScheduler(timezone="UTC"), threading.Event()

    def job():
        has_begun.set()
        until_it_is_stopping(scheduler)
        scheduler.get_jobs()

    scheduler.start()
    scheduler.add_job(job, misfire_grace_time=None)
    has_begun.wait()
    scheduler.get_jobs()  # This waits for the pass to end.
    shutdown = threading.Thread(target=scheduler.shutdown)
    shutdown.start()
    shutdown.join(1)
    print("shutdown() hangs." if shutdown.is_alive() else "shutdown() returned.", flush=True)


def crash():
    is_reading = threading.Event()

    class SlowStore(MemoryJobStore):
        def get_due_jobs(self, now):
            is_reading.set()
            until_it_is_stopping(scheduler)
            return super().get_due_jobs(now)

    threading.excepthook = lambda died: print(
        f"The thread {died.thread.name} died of {died.exc_type.__name__}.", flush=True
    )
    scheduler = BackgroundScheduler(jobstores={"default": SlowStore()}, timezone="UTC")
    scheduler.add_job(time.time, misfire_grace_time=None)
    scheduler.start()
    is_reading.wait()
    scheduler.shutdown()


crash()
hang()
os._exit(0)  # Python would otherwise wait for the two threads for ever.
