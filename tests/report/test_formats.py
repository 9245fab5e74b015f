import json
import re
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from schedcheck.report.markdown import MAX_COMMENT


def test_junit_and_sarif_point_at_the_property(hostile):
    (case,) = ElementTree.parse(hostile / "junit.xml").iter("testcase")
    assert (case.get("file"), case.get("line")) == ("M.tla", "7")
    assert "</script><img" in case.find("failure").text
    sarif = json.loads((hostile / "results.sarif").read_text())
    line = (hostile.parent / "M.tla").read_text().splitlines()[6]
    (run,) = sarif["runs"]
    (result,) = run["results"]
    assert (sarif["version"], [r["id"] for r in run["tool"]["driver"]["rules"]]) == (
        "2.1.0",
        ["Inv"],
    )
    assert (result["ruleId"], result["level"]) == ("Inv", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "M.tla"},
        "region": {"startLine": 7, "startColumn": 1, "endLine": 7, "endColumn": len(line) + 1},
    }


def test_an_error_is_reported_in_every_format(cli, tmp_path):
    (tmp_path / "my model").mkdir()
    (tmp_path / "my model/schedcheck.toml").write_text("format = 1\nmodul = 2")
    assert cli("check").status == 2
    out = tmp_path / ".schedcheck"
    assert ElementTree.parse(out / "junit.xml").getroot().get("errors") == "1"
    assert '"uri": "my%20model/schedcheck.toml"' in (out / "results.sarif").read_text()
    assert "Did you mean module?" in (out / "index.html").read_text()


def test_text_stays_text_in_markdown_and_mermaid(hostile):
    page = next(hostile.glob("*/*.md")).read_text()
    assert page in (hostile.parent / "summary.md").read_text()
    rendered = MarkdownIt("commonmark").enable("table").render(page)
    assert not re.search("<img|</script", rendered)
    assert rendered.count("<h1>") == 1
    assert rendered.count("<td>") == 3 * 3
    diagram = re.search(r"```mermaid\n(.*?)\n```", page, re.DOTALL)[1]
    assert len(diagram.splitlines()) == 5
    assert not set("<;%`@") & set(re.sub(r"#\d+;", "", diagram))


def test_a_long_trace_fits_in_a_comment(long):
    page = next(long.glob("*/*.md")).read_text()
    assert len(page.encode()) <= MAX_COMMENT
    assert "1000. Step(0)" in page
    assert page.endswith(".itf.json\n```\n")


def test_a_replay_leaves_the_reports_of_a_run_alone(starter, cli, ask):
    def reports(folder):
        return {path.name: path.read_bytes() for path in (starter / folder).glob("*.*")}

    trace = ask("check", "Quota.tla", "--const", "Rechecks=FALSE").only["trace"]
    before = reports(".schedcheck")
    ran = cli("replay", "Quota.tla", trace, "--const", "Rechecks=TRUE")
    assert ran.out.endswith("all as expected. Report: .schedcheck/replay/index.html\n")
    assert cli("replay", "Quota.tla", "absent.itf.json").status == 2
    assert reports(".schedcheck") == before and len(before) == 4
    # In a folder of their own, each replay's reports replace the last one's.
    cli("replay", "Quota.tla", trace, "--const", "Rechecks=TRUE", "--out", "own")
    cli("replay", "Quota.tla", trace, "--out", "own")
    assert b'failures="1"' in reports("own")["junit.xml"]
