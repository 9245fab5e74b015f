"""This module gives `IOEnv` its value. As in TLC that is every variable, so it may hold secrets."""

import os

from schedcheck.tla.values import Fcn, Value, function

# These values have been given to specs in this process. Messages leave them out.
_given: list[Fcn] = []


def environment() -> Value:
    value = function(dict(sorted(os.environ.items())))
    if type(value) is Fcn and value not in _given:
        _given.append(value)
    return value


def beyond_the_environment(value: Value) -> dict[Value, Value] | None:
    """Returns the pairs that the value adds to `IOEnv`, or None if it is not built on that."""
    for given in _given if type(value) is Fcn else ():
        if len(value) >= len(given) and given.keys() <= value.keys():
            return {key: item for key, item in value.items() if given.get(key) != item}
    return None
