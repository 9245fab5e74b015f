"""The pages in headless Chromium."""

import json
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

    def go(path, width=1280, height=720):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert not problems


def test_the_stall_looks_like_a_stall_and_can_be_stepped(visit):
    page = visit(next(ROOT.glob("reports/pin/exact-match.*.Decided12With8Left.*.html")))
    heights = [event.bounding_box()["height"] for event in page.locator(".event").all()]
    assert page.locator(".wait").inner_text().startswith("60 s")
    assert (
        page.locator(".wait").bounding_box()["height"] == max(heights) > 1.5 * sorted(heights)[-2]
    )
    assert sorted(page.locator("th.lane").all_inner_texts()) == ["cluster", "coordinator", "run A"]
    assert page.locator("path.race").bounding_box()["width"] > 0
    page.keyboard.press("Home")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    assert page.inner_text("#position") == "After step 3 of 7: node 3 dies"
    assert page.locator("#state .changed th").all_inner_texts() == ["alive", "dead"]
    assert page.locator(".excerpt:visible pre").inner_text().startswith("Die(n) ==")
    assert "node 3 (dead)" in page.inner_text("#picture")


def test_a_liveness_failure_shows_its_loop(visit):
    page = visit(next(ROOT.glob("reports/gang/reported.*.SmallSessionRuns.*.html")))
    assert "forever" in page.inner_text("#loop")
    assert page.locator(".step.looping").count() > 0


def test_the_index_leads_to_a_conformance_failure_and_its_command_works(visit, cli, starter):
    edit(starter / "quota.py", "self.used -= 1", "pass")
    cli("fuzz", ".", "--invariant", "TRUE", "--out", "my out")
    artifact = (starter / "my out").rename(starter / "it's build #7 (100%)")
    page = visit(artifact / "index.html")
    page.click(".failed a")
    assert page.locator("#differences td").all_inner_texts() == ["used", "0", "1"]
    assert page.inner_text("#expectation").startswith("Not expected")
    ran = cli(*shlex.split(page.inner_text("#command"))[1:], "--json")
    assert (ran.status, ran.only["property"]) == (1, "Conformance")
    assert (artifact / page.inner_text("#test")).is_file()


def test_the_address_follows_the_stepper_and_survives_a_reload(visit):
    page = visit(next(ROOT.glob("reports/terminate/pool.*.html")))
    visited = page.evaluate("history.length")
    page.keyboard.press("Home")
    page.click("#forward")
    assert page.url.endswith("#step-1")
    page.click("#step-3")
    page.reload()
    assert page.inner_text("#position").startswith("After step 3 ")
    assert page.evaluate("history.length") == visited


def test_the_index_and_the_pages_explain_themselves(visit):
    page = visit(ROOT / "reports/index.html")
    words = page.locator("#legend dt").all_inner_texts()
    assert {"holds", "violated", "deadlock", "explore"} <= {*words} and "fuzz" not in words
    page.get_by_text("deadlock in 4 steps, as expected").click()
    assert page.inner_text("h1").endswith("a deadlock is reached in 4 steps")
    assert page.inner_text("#expectation").startswith("Expected")


# Steps through a page, and returns what a reader could not see or read.
FLAWS = """(wanted) => {
  const flaws = new Set(), panel = document.querySelector("aside");
  const inView = (element, top, bottom) => {
    const box = element.getBoundingClientRect();
    return box.top >= top - 1 && box.bottom <= bottom + 1;
  };
  const chopped = (root) => {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w{2,24}/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) flaws.add(`${word[0]} is chopped`);
    }
  };
  for (const part of document.querySelectorAll("h1, .cards, #timeline, .results")) chopped(part);
  if (document.documentElement.scrollWidth > innerWidth) flaws.add("it scrolls sideways");
  for (const [number, row] of [...document.querySelectorAll(".step")].entries()) {
    dispatchEvent(new KeyboardEvent("keydown", { key: number ? "ArrowRight" : "Home" }));
    const box = panel.getBoundingClientRect();
    const isBelow = box.left < row.getBoundingClientRect().right;
    if (!inView(row, 0, isBelow ? box.top : innerHeight)) flaws.add(`step ${number} is hidden`);
    for (const part of panel.querySelectorAll(wanted))
      if (!inView(part, Math.max(box.top, 0), Math.min(box.bottom, innerHeight)))
        flaws.add(`${part.textContent} is hidden at step ${number}`);
    chopped(panel);
  }
  return [...flaws];
}"""


@pytest.mark.parametrize(
    ("width", "height", "in_view"),
    [
        (390, 844, "nav, #changes li:nth-child(-n+8)"),  # half a phone has no room for more
        (960, 800, "nav, #changes li, #picture"),
        (1280, 800, "nav, #changes li, #picture, #state .changed"),
    ],
)
def test_the_state_stays_in_view_and_no_word_is_chopped(visit, width, height, in_view):
    pages = [ROOT / "reports/index.html", *sorted(ROOT.glob("reports/*/*.html"))]
    flaws = {path.name: visit(path, width, height).evaluate(FLAWS, in_view) for path in pages}
    assert not any(flaws.values()), json.dumps({k: v for k, v in flaws.items() if v}, indent=1)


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
