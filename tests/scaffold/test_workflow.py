import subprocess

import pytest
import yaml

from schedcheck.scaffold import workflow

URL = "https://example.org/team/schedcheck.git"


def test_it_needs_nothing_that_a_fork_s_pull_request_lacks(cli, tmp_path):
    ran = cli("init", ".")
    text, source = (tmp_path / workflow.PATH).read_text(), workflow.installed_from()
    document = yaml.safe_load(text)
    assert "pull_request" in document[True]  # as YAML 1.1 reads `on`
    assert document["permissions"] == {"contents": "read"}
    assert "vars." not in text and "secrets." not in text
    steps = [step for step in document["jobs"]["check"]["steps"] if "run" in step]
    assert [(step["run"], step.get("env")) for step in steps] == [
        ('pip install pytest "$SOURCE"', {"SOURCE": source}),
        ("schedcheck check", None),
        ("pytest", None),
    ]
    assert ("Set SOURCE in" in ran.out) != workflow.is_on_the_web(source)


def test_a_model_without_tests_does_not_run_pytest():
    assert "run: pytest" not in workflow.workflow(URL, has_tests=False)


@pytest.mark.parametrize(
    ("record", "source"),
    [
        ({"url": URL, "vcs_info": {"commit_id": "abc"}}, f"git+{URL}@abc"),
        (
            {"url": URL.replace("https://", "ssh://git@"), "vcs_info": {"commit_id": "abc"}},
            f"git+{URL}@abc",
        ),
        ({"url": "https://example.org/s.whl", "archive_info": {}}, "https://example.org/s.whl"),
        ({"url": "file:///my%20wheels/s.whl", "archive_info": {}}, "/my wheels/s.whl"),
    ],
)
def test_it_installs_from_where_this_copy_came(record, source):
    assert workflow.source_in(record) == source


@pytest.mark.parametrize(
    "remote", [URL.replace("//", "//me:password@"), "git@example.org:team/schedcheck.git"]
)
def test_a_clone_stands_for_its_remote_without_a_password(tmp_path, remote):
    for command in ["init"], ["remote", "add", "origin", remote]:
        subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)
    assert workflow.source_in({"url": tmp_path.as_uri(), "dir_info": {}}) == f"git+{URL}"
