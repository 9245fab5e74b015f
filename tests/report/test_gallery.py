import json
import re

import pytest

from support import CASES, ROOT

GALLERY = ROOT / "reports"
TRACES = sorted(GALLERY.glob("*/*.itf.json"))
# What users stored with a release must open in every later one.
RELEASED = sorted(CASES.glob("releases/*/*/*.itf.json"))
DISTINCT = {trace.read_text(): trace for trace in (*TRACES, *RELEASED)}


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.mark.parametrize("trace", DISTINCT.values(), ids=lambda t: f"{t.parts[-3]}-{t.name}")
def test_every_trace_replays(ask, out, trace):
    saved = json.loads(trace.read_text())
    result = ask("replay", trace.parent.name, trace, "--out", out).only
    assert result["verdict"] in ("violated", "reached")
    assert (result["property"], result["steps"]) == (
        saved["#meta"]["property"],
        len(saved["states"]) - 1,
    )


def test_every_protocol_is_there_and_no_link_is_broken():
    assert {trace.parent.name for trace in TRACES} == {
        "pin",
        "gang",
        "partial-cancel",
        "terminate",
        "load-pull",
    }
    for page in (GALLERY / "README.md", ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page}: {link}"
