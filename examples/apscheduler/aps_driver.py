"""This driver holds APScheduler's BackgroundScheduler against Shutdown.tla."""

import apscheduler.schedulers.background
from apscheduler.jobstores.memory import JobLookupError, MemoryJobStore

from schedcheck.threads import Conductor

LOOP = {"store": "reading", "Event.wait": "idle", None: "ended"}
JOB, WORKER = {"work": "running", "RLock.acquire": "blocked"}, "ThreadPoolExecutor-0_0"


class Driver:
    def __init__(self, constants, kind=apscheduler.schedulers.background.BackgroundScheduler):
        self.threads, self.store, self.crashed = Conductor(), MemoryJobStore(), False
        self.threads.patch(apscheduler)
        self.diagnose, self.close = self.threads.deadlock, self.threads.close
        due = self.store.get_due_jobs  # A read takes a while, as in a database.
        self.store.get_due_jobs = lambda now: self.threads.pause("store") or due(now)
        self.scheduler = kind(jobstores={"default": self.store}, timezone="UTC")
        self.scheduler.start()

    def add(self):
        self.scheduler.add_job(self.work, misfire_grace_time=None)

    def work(self):
        self.threads.pause("work")
        self.scheduler.get_jobs()

    def shutdown(self):
        self.threads.spawn("shutdown", self.scheduler.shutdown)

    def read(self):
        try:
            self.threads.resume("APScheduler")
        except JobLookupError:
            self.crashed = True

    def list_jobs(self):
        self.threads.resume(WORKER)

    def observe(self):
        self.threads.settle()
        at, stored = self.threads.position, bool(self.store.get_all_jobs())
        loop = "crashed" if self.crashed else LOOP[at("APScheduler")]
        stop = "waiting" if at("shutdown") else "uncalled" if self.scheduler.running else "returned"
        return {"loop": loop, "stored": stored, "job": JOB.get(at(WORKER), "none"), "stop": stop}
