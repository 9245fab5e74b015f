"""Ties the code to the spec: a method for each action, and what can be seen of the variables."""

from collections.abc import Mapping
from typing import Any

from quota import Quota


class Driver:
    def __init__(self, constants: Mapping[str, Any]) -> None:
        self.quota = Quota(constants["Limit"])

    def pick(self, job: int) -> None:
        self.quota.pick(job)

    def admit(self, job: int) -> None:
        self.quota.admit(job)

    def finish(self, job: int) -> None:
        self.quota.finish(job)

    def observe(self) -> dict[str, Any]:
        return {"picked": self.quota.picked, "running": self.quota.running, "used": self.quota.used}
