"""The code and the models that are checked are the ones that the user meant."""

import subprocess
import sys

import pytest

import schedcheck
from schedcheck.plan import targets
from support import PARSES, copy_starter, edit

CALLS = [("Pick", 1), ("Admit", 1), ("Finish", 1)]
EAGER = "from quota import Quota\n"


def beside(folder):
    return folder / "quota.py"


def moved(folder, to, imported):
    (folder / to).parent.mkdir(exist_ok=True)
    edit(folder / "driver.py", EAGER, imported)
    return (folder / "quota.py").rename(folder / to)


def in_a_namespace(folder):
    return moved(folder, "lib/quota.py", "from lib.quota import Quota\n")


def in_a_package(folder):
    return moved(folder, "quota/__init__.py", EAGER)


def on_a_path_of_its_own(folder):
    insert = f"import sys\nsys.path.insert(0, {str(folder / 'src')!r})\n"
    return moved(folder, "src/quota.py", insert + EAGER)


def imported_late(folder):
    edit(folder / "driver.py", EAGER, "")
    edit(folder / "driver.py", "        self.quota = ", f"        {EAGER}        self.quota = ")
    return folder / "quota.py"


def under_a_shared_driver(folder):
    (folder / "driver.py").rename(folder.parent / "common" / "common_driver.py")
    edit(folder / "schedcheck.toml", '"driver:', '"common_driver:')
    return folder / "quota.py"


def two_models(top, layout=beside):
    """The code of `bad` is wrong."""
    (top / "common").mkdir()
    for name in ("good", "bad"):
        (top / name).mkdir()
        copy_starter(top / name)
        code = layout(top / name)
    edit(code, "self.used -= 1", "self.used -= 2")
    return top / "good", top / "bad"


@pytest.mark.parametrize(
    "layout",
    [
        beside,
        in_a_namespace,
        in_a_package,
        on_a_path_of_its_own,
        imported_late,
        under_a_shared_driver,
    ],
)
def test_two_models_in_one_process_each_get_their_own_modules(tmp_path, monkeypatch, layout):
    good, bad = (schedcheck.load(folder, out=PARSES) for folder in two_models(tmp_path, layout))
    monkeypatch.syspath_prepend(tmp_path / "common")
    for _ in range(2):
        good.replay(CALLS)
        with pytest.raises(schedcheck.Violation, match="used: expected"):
            bad.replay(CALLS)


def test_a_machine_imports_from_its_own_model_whichever_was_loaded_last(tmp_path):
    folders = two_models(tmp_path, imported_late)
    machines = [schedcheck.load(folder, out=PARSES).machine() for folder in folders]
    for folder, machine in [*zip(folders, machines, strict=True)] * 2:
        assert machine().driver.quota.finish.__code__.co_filename == str(folder / "quota.py")


def test_a_missing_module_is_not_borrowed_from_another_model(tmp_path):
    good, bad = two_models(tmp_path)
    (bad / "quota.py").unlink()
    schedcheck.load(good, out=PARSES).replay(CALLS)
    with pytest.raises(schedcheck.Error, match="No module named 'quota'"):
        schedcheck.load(bad, out=PARSES).replay(CALLS)


def test_a_reader_s_modules_do_not_reach_the_next_model_s_driver(ask, tmp_path):
    good, bad = two_models(tmp_path)
    for folder in (good, bad):
        (folder / "reader.py").write_text("import quota\nread = lambda text: {}\n")
        edit(folder / "schedcheck.toml", "depth = 8", 'constants_reader = "reader:read"')
    options = "--engine", "fuzz", "--examples", 2, "--constants-from", "good/Quota.cfg"
    ran = ask("check", "bad", "good", *options)
    assert {result["model"] for result in ran.results if not result["ok"]} == {"bad"}


def test_under_pytest_each_folder_has_its_own_modules_and_a_misspelt_manifest_fails(tmp_path):
    for folder in two_models(tmp_path):
        edit(folder / "schedcheck.toml", "depth = 8", 'engines = ["fuzz"]')
        (folder / f"test_{folder.name}.py").write_text(
            f"import quota\ndef test_it():\n    assert quota.__file__ == {str(beside(folder))!r}\n"
        )
    (tmp_path / "common" / "schedcheck.tml").write_text('module = "Quota.tla"')
    command = [sys.executable, "-m", "pytest", "-v", "--continue-on-collection-errors"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FAILED bad/schedcheck.toml::recheck-fuzz" in out and "FAILED good" not in out, out
    assert out.count("::test_it PASSED") == 2, out
    assert "ERROR common/schedcheck.tml" in out


def manifest_in(folder, name="schedcheck.toml"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text('format = 1\nmodule = "M.tla"\n')
    return folder / name


@pytest.mark.parametrize(
    "name", ["schedcheck.tml", "Schedcheck.toml", "schedchek.toml", "schedcheck.toml.txt"]
)
def test_a_misspelt_manifest_is_an_error(cli, tmp_path, name):
    manifest_in(tmp_path / "gang", name)
    manifest_in(tmp_path / "other")
    for target in ("gang", "."):
        ran = cli("list", target)
        assert ran.status == 2
        assert f"gang/{name}: a manifest must be named schedcheck.toml" in ran.err


def test_what_is_only_named_like_a_manifest_is_passed_over(tmp_path):
    real = manifest_in(tmp_path / "a")
    manifest_in(tmp_path / "a", "schedcheck.tml")
    manifest_in(tmp_path / "b", "schedcheck.toml.off")
    (tmp_path / "schedcheck.yml").write_text("on: push\n")
    assert targets.find(str(tmp_path)) == [real]


def test_a_folder_with_a_spec_is_not_taken_for_the_built_in_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(schedcheck.Error, match="no such file"):
        schedcheck.load("./gang")
    (tmp_path / "gang").mkdir()
    (tmp_path / "gang" / "driver.py").touch()
    assert targets.find("gang") == [targets.built_in_models()["gang"]]
    (tmp_path / "gang" / "Gang.tla").touch()
    with pytest.raises(schedcheck.Error, match=r"no schedcheck\.toml is in"):
        schedcheck.load("gang")
    monkeypatch.chdir(tmp_path / "gang")
    with pytest.raises(schedcheck.Error, match=r"no schedcheck\.toml is in"):
        schedcheck.load("gang", near=tmp_path / "test_it.py")


def test_linked_folders_are_followed_once_and_cycles_are_not(tmp_path):
    repo, shared = tmp_path / "repo", tmp_path / "shared"
    real = manifest_in(repo / "real")
    manifest_in(shared / "far")
    manifest_in(tmp_path / "unrelated")
    (repo / "twin").mkdir()
    links = {
        repo / "alias": repo / "real",
        repo / "linked": shared,
        repo / "linked-again": shared,
        repo / "up": tmp_path,
        repo / "itself": repo / "itself",
        shared / "far" / "back": repo,
        shared / "far" / "round": shared,
        repo / "twin" / "schedcheck.toml": real,
    }
    for link, goal in links.items():
        link.symlink_to(goal)
    found = [str(path.parent.relative_to(repo)) for path in targets.find(str(repo))]
    assert found == ["linked/far", "real", "twin"]
