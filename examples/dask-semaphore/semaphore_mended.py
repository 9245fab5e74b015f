"""On the scheduler's side, this semaphore fails the clients that wait when it is closed."""

import semaphore_driver
from distributed.semaphore import SemaphoreExtension


class MendedExtension(SemaphoreExtension):
    def close(self, name=None):
        self.events[name].set()
        super().close(name)

    def _get_lease(self, name, lease_id):
        if not self._semaphore_exists(name):
            raise RuntimeError(f"Semaphore `{name}` was closed.")
        return super()._get_lease(name, lease_id)


class Driver(semaphore_driver.Driver):
    def __init__(self, constants):
        super().__init__(constants, MendedExtension)
