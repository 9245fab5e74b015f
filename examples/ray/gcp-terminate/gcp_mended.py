"""This is the same driver, on a provider for which a node that is gone counts as deleted."""

import gcp_driver


class MendedProvider(gcp_driver.node_provider.GCPNodeProvider):
    @gcp_driver.node_provider._retry
    def terminate_node(self, node_id: str) -> object:
        with self.lock:
            # Ray has this correct method, but never calls it.
            return self._thread_unsafe_terminate_node(node_id)


class Driver(gcp_driver.Driver):
    provider = MendedProvider
