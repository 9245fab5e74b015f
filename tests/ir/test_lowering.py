"""`Next` as the IR has it. SCHEDCHECK_UPDATE_GOLDEN=1 writes the listings again."""

import os
from pathlib import Path

import pytest

from schedcheck.ir.lowering import Lowering
from schedcheck.ir.printer import listing
from schedcheck.ir.reads import Reads
from support import STARTER, checks

GOLDEN = Path(__file__).with_name("golden")


@pytest.mark.parametrize(
    "module", [GOLDEN / "EveryPart.tla", STARTER / "Quota.tla"], ids=["every", "quota"]
)
def test_the_listing(module):
    spec = checks(module)[0].setup.spec
    text = listing(Lowering(Reads(len(spec.variables))).lower(spec.behaviour.next), spec.variables)
    golden = GOLDEN / f"{module.stem}.txt"
    if os.environ.get("SCHEDCHECK_UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()
