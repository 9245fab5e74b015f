"""This scheduler stops between two passes, and waits for its jobs without the stores' lock."""

import aps_driver
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.schedulers.base import STATE_RUNNING


class MendedScheduler(BackgroundScheduler):
    def _process_jobs(self):
        with self._jobstores_lock:
            return super()._process_jobs() if self.state == STATE_RUNNING else None

    def shutdown(self, wait=True):
        with self._jobstores_lock:
            self.pause()
        for executor in self._executors.values():
            executor.shutdown(wait)
        super().shutdown(wait)


class Driver(aps_driver.Driver):
    def __init__(self, constants):
        super().__init__(constants, MendedScheduler)
