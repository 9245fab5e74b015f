"""No input to a parser of ours gives anything but a value or an `InputError`."""

import json
import os

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from schedcheck.plan import targets
from schedcheck.plan.manifest import Manifest
from schedcheck.plan.readers import Log, read_constants
from schedcheck.tla.config import parse_config
from schedcheck.tla.errors import InputError
from schedcheck.tla.files import read_text
from schedcheck.tla.gathering import gather
from schedcheck.trace import itf
from support import CASES, ROOT, STARTER

FLUXION = targets.load(ROOT / "spec/partial-cancel/schedcheck.toml")
PIN = targets.load(ROOT / "spec/pin/schedcheck.toml")
GRAPH = {
    "nodes": [
        {"id": "0", "metadata": {"type": "cluster", "rank": -1}},
        {"id": "1", "metadata": {"type": "node", "rank": 0, "paths": {"containment": "/c/n"}}},
    ],
    "edges": [{"source": "0", "target": "1"}],
}
FORMATS = {
    "config": ((ROOT / "spec/pin/Pin.cfg").read_text(), lambda p: parse_config(read_text(p), "f")),
    "module": ((STARTER / "Quota.tla").read_text(), lambda p: gather(p, [], frozenset()).words()),
    "manifest": ((STARTER / "schedcheck.toml.in").read_text(), Manifest.load),
    "trace": (
        '{"#meta": {"design": "a"}, "loop": 0, "states": [{"x": {"#bigint": "1"}}]}',
        itf.load,
    ),
    "log": ('{"action": "Join", "args": [3], "state": {"alive": [1]}}\n', lambda p: [*Log(PIN, p)]),
    "recording": (
        (CASES / "fluxion/minimal/after/rack-leaked.jsonl").read_text(),
        lambda p: [*Log(FLUXION, p)],
    ),
    "graph": (json.dumps({"graph": GRAPH}), lambda p: read_constants(FLUXION, p)),
}
PIECES = [
    *'{}[]()"\\,=\n\0-.:*',
    "<<",
    "(*",
    "..",
    "null",
    "9" * 11,
    "9" * 5000,
    "1..2000000000",
    "é",
]
PIECES += [opener * 3_000 for opener in ("[", "{", "(*", "<<", "-", "a.", " ")]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=4),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_file_is_read_or_refused(tmp_path, kind):
    sample, read = FORMATS[kind]
    path = tmp_path / "Quota.tla"

    @seed(0)
    @settings(
        max_examples=int(os.environ.get("SCHEDCHECK_SEEDS", "1")) * 150,
        deadline=None,
        database=None,
    )
    @given(EDITS)
    def attempt(edits):
        data = sample.encode()
        for where, length, piece in edits:
            start = int(where * len(data))
            data = data[:start] + piece + data[start + length :]
        path.write_bytes(data)
        try:
            read(path)
        except InputError as error:
            assert error.at is not None

    attempt()


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("config", " " * (5 << 20), "larger than 4 MB"),
        ("config", "CONSTANT x = " + "{" * 9_999, "nested more than"),
        ("config", "CONSTANT x = 1..2000000000", "cannot hold"),
        ("config", "-" * 300_000, "not a keyword"),
        ("config", '"' + '\\"' * 300_000, "never closed"),
        ("module", "-" * 999_000, "no `---- MODULE"),
        ("manifest", "a = " + "[" * 99_999, "nested too deeply"),
        ("manifest", "depth = " + "9" * 9_999, "not valid TOML"),
        ("manifest", "a." * 99_999 + "a = 1", "nested too deeply"),
    ],
    ids=lambda text: text[:16],
)
def test_what_is_past_a_limit_is_refused(tmp_path, kind, text, cause):
    (tmp_path / "f").write_text(text)
    with pytest.raises(InputError, match=cause):
        FORMATS[kind][1](tmp_path / "f")
