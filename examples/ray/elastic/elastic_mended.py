"""This is the same driver, on a policy that decides from a fresh node list."""

from typing import Any

import elastic_driver


class FreshPolicy(elastic_driver.elastic.ElasticScalingPolicy):
    def _get_reserved_resources(self) -> Any:
        read = self._autoscaling_coordinator.get_reserved_resources
        return elastic_driver.ray.get(read.remote(self._requester_id, recompute=True))


class Driver(elastic_driver.Driver):
    policy = FreshPolicy
