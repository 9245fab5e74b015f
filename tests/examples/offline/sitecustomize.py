"""On the path of a Python process, this records and refuses its every try at the network."""

import os
import sys

_EVENTS = {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}


def _refuse(event, args):
    if event in _EVENTS:
        with open(os.environ["CONNECTION_LOG"], "a") as log:
            print(event, args, file=log)
        raise PermissionError(f"{event} is not allowed in this test")


sys.addaudithook(_refuse)
