"""The traces of Apalache and Quint, in the names and constants of our spec."""

from collections.abc import Collection, Mapping
from typing import Any

from schedcheck.foreign.matching import as_value, matches
from schedcheck.plan.checks import Setup
from schedcheck.tla.errors import InputError, Location, suggestion
from schedcheck.tla.printing import show
from schedcheck.tla.spec import ElaboratedSpec
from schedcheck.tla.tree import named_actions
from schedcheck.tla.values import Fcn, ModelValue, State, Value, function, pairs
from schedcheck.trace.itf import SavedAction, SavedState, SavedTrace

_ACTION, _PICKS = "mbt::actionTaken", "mbt::nondetPicks"  # `quint run --mbt` writes these.
_MODEL_VALUE = "ModelValue_"  # Apalache puts this before a `.cfg` file's model values.


def constants_of(saved: SavedTrace, setup: Setup, at: Location) -> dict[str, str]:
    """Returns the trace's `params` as TLA+ expressions, where the setup may have other values."""
    known = [constant.name for constant in setup.parsed.constants]
    own = {item.name.text: item.value for item in setup.config.in_force() if not item.module}
    names, constants = setup.config.model_values(), {}
    for written in saved.params:
        name = _name_in(known, written)
        if name is None:
            hint = suggestion(written, known)
            raise InputError(f"the parameter {written} is not a constant of the spec.{hint}", at)
        data = _without_prefixes(saved.states[0].values.get(written), names)
        if _is_whole(data) and (own.get(name) is None or not matches(own[name], data)):
            constants[name] = show(with_model_values(as_value(data), names))
    return constants


def states_of(saved: SavedTrace, setup: Setup, at: Location) -> list[SavedState]:
    """Returns the states with only the spec's variables, and any action that Quint recorded."""
    spec, names, states = setup.spec, setup.config.model_values(), []
    others = {*saved.params, *(constant.name for constant in setup.parsed.constants)}
    actions = _actions(spec)
    for entry in saved.states:
        values: dict[str, Any] = {}
        for written, data in entry.values.items():
            if written in others or written.startswith("mbt::"):
                continue
            name = _name_in(spec.variables, written)
            if name is None:
                hint = suggestion(written.rpartition("::")[2], spec.variables)
                raise InputError(f"{written} is not a variable of the spec.{hint}", at)
            if name in values:
                raise InputError(f"{written} is the second value in one state for {name}", at)
            values[name] = _without_prefixes(data, names)
        meta = entry.meta if entry.meta.action else _taken(entry.values, actions)
        states.append(SavedState(values, meta))
    return states


def as_state(entry: SavedState, setup: Setup) -> State | None:
    """Guesses the state, since ITF writes a model value as a string. It needs every variable."""
    variables, names = setup.spec.variables, setup.config.model_values()
    if not entry.values.keys() >= {*variables}:
        return None
    return tuple(with_model_values(as_value(entry.values[name]), names) for name in variables)


def _name_in(known: Collection[str], written: str) -> str | None:
    """Quint puts modules' names in front, and its compiler to TLA+ joins them with `_`."""
    parts = written.split("::")
    spellings = ("_".join(parts[start:]) for start in range(len(parts)))
    return next((name for name in spellings if name in known), None)


def _actions(spec: ElaboratedSpec) -> dict[str, list[str]]:
    called = (call.definition for call in named_actions(spec.behaviour.next))
    return {item.name: [parameter.name for parameter in item.parameters] for item in called}


def _taken(values: Mapping[str, Any], actions: Mapping[str, list[str]]) -> SavedAction:
    """Quint's `admitJob` is also `AdmitJob`. A pick is an argument if it has that name."""
    written, picks = str(values.get(_ACTION, "")), values.get(_PICKS)
    by_letters = {name.replace("_", "").lower(): name for name in actions}
    letters = written.rpartition("::")[2].replace("_", "").lower()
    name = _name_in(actions, written) or by_letters.get(letters)
    if name is None:
        return SavedAction()
    picked = {
        key: option.get("value")
        for key, option in (picks.items() if isinstance(picks, dict) else ())
        if isinstance(option, dict) and option.get("tag") == "Some"
    }
    is_complete = picked.keys() >= set(actions[name])
    args = [picked[parameter] for parameter in actions[name]] if is_complete else None
    return SavedAction(action=name, args=args)


def _without_prefixes(data: Any, model_values: Collection[str]) -> Any:
    if not model_values:
        return data
    if isinstance(data, list):
        return [_without_prefixes(item, model_values) for item in data]
    if isinstance(data, dict):
        return {key: _without_prefixes(item, model_values) for key, item in data.items()}
    name = data.removeprefix(_MODEL_VALUE) if isinstance(data, str) else None
    return name if name in model_values else data


def _is_whole(data: Any) -> bool:
    """ITF has no way to write a set such as `Nat`, which is then left as the spec has it."""
    if isinstance(data, dict):
        return "#unserializable" not in data and all(map(_is_whole, data.values()))
    return all(map(_is_whole, data)) if isinstance(data, list) else data is not None


def with_model_values(value: Value, names: Collection[str]) -> Value:
    if type(value) is str and value in names:
        return ModelValue(value)
    if type(value) is frozenset:
        return frozenset(with_model_values(item, names) for item in value)
    if type(value) in (tuple, Fcn):
        return function(
            {with_model_values(k, names): with_model_values(v, names) for k, v in pairs(value)}
        )
    return value
