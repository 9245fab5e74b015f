"""The same driver, on a provider for which a node that is gone counts as deleted."""

import gcp_driver


class MendedProvider(gcp_driver.node_provider.GCPNodeProvider):
    @gcp_driver.node_provider._retry
    def terminate_node(self, node_id: str) -> object:
        with self.lock:
            return self._thread_unsafe_terminate_node(node_id)  # Ray's own, unused, and right


class Driver(gcp_driver.Driver):
    provider = MendedProvider
