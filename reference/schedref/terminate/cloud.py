"""What the provider needs of a cloud."""

from typing import Protocol


class CloudError(Exception):
    pass


class NotFound(CloudError):
    pass


class Client(Protocol):
    """Not thread-safe. Any call may raise `BrokenPipeError` after it has had its effect."""

    def create(self, node: int) -> None: ...

    def delete(self, node: int) -> None: ...

    def list(self) -> set[int]: ...
