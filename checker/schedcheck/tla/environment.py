"""The value of `IOEnv`. It holds every variable, as in TLC, so it may hold secrets."""

import os

from schedcheck.tla.values import Fcn, Value, function

# Each value that a spec has been given in this process, so that messages can leave it out.
_given: list[Fcn] = []


def environment() -> Value:
    value = function(dict(sorted(os.environ.items())))
    if type(value) is Fcn and value not in _given:
        _given.append(value)
    return value


def beyond_the_environment(value: Value) -> dict[Value, Value] | None:
    """If the value is `IOEnv`, perhaps with pairs added or changed, those pairs. Else None."""
    for given in _given if type(value) is Fcn else ():
        if len(value) >= len(given) and given.keys() <= value.keys():
            return {key: item for key, item in value.items() if given.get(key) != item}
    return None
