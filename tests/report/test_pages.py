"""The pages in headless Chromium."""

import shlex
import shutil

import pytest

from support import ROOT, edit

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    # Chromium looks up its maker's hosts at every start, unless no name resolves.
    flags = ["--disable-quic", "--no-pings", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright.sync_playwright() as library:
        yield library.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: problems.extend([] if r.is_navigation_request() else [r.url]))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert not problems


def test_the_stall_looks_like_a_stall_and_can_be_stepped(visit):
    page = visit(next(ROOT.glob("reports/pin/exact-match.*.NoAvoidableStall.*.html")))
    heights = [event.bounding_box()["height"] for event in page.locator(".event").all()]
    assert page.locator(".wait").inner_text().startswith("60 s")
    assert (
        page.locator(".wait").bounding_box()["height"] == max(heights) > 1.5 * sorted(heights)[-2]
    )
    assert sorted(page.locator("th.lane").all_inner_texts()) == ["cluster", "coordinator", "run A"]
    assert page.locator("path.race").bounding_box()["width"] > 0
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#position") == "After step 1 of 5: node 1 dies"
    assert page.locator("#state .changed th").all_inner_texts() == ["alive", "dead"]
    assert page.locator(".excerpt:visible pre").inner_text().startswith("Die(n) ==")
    assert "node 1 (dead)" in page.inner_text("#picture")


def test_a_liveness_failure_shows_its_loop(visit):
    page = visit(next(ROOT.glob("reports/gang/task-gated.*.SmallSessionRuns.*.html")))
    assert "forever" in page.inner_text("#loop")
    assert page.locator(".step.looping").count() > 0


def test_the_index_leads_to_a_conformance_failure_and_its_command_works(visit, cli, starter):
    edit(starter / "quota.py", "self.used -= 1", "pass")
    cli("fuzz", ".", "--invariant", "TRUE", "--out", "my out")
    page = visit(starter / "my out/index.html")
    page.click(".failed a")
    assert page.locator("#differences td").all_inner_texts() == ["used", "0", "1"]
    assert cli(*shlex.split(page.inner_text("#command"))[1:]).status == 1


def test_text_stays_text(visit, hostile):
    page = visit(next(hostile.glob("*/*.html")))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    for part in ("#picture", "#state", "th.lane", "#position"):
        assert "</script><img" in page.inner_text(part)


def test_a_thousand_steps(visit, long):
    page = visit(next(long.glob("*/*.html")))
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#position").startswith("After step 999 of 1000")
    playwright.expect(page.locator("#step-999")).to_be_in_viewport()
    playwright.expect(page.locator("#state")).to_be_in_viewport()
