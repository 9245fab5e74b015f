import pytest

from support import edit

FINISH = "        self.quota.finish(job)\n"
HANGS = {
    "blocked": "        __import__('threading').Event().wait()\n",
    "spinning": "        while True: pass\n",
}


@pytest.mark.parametrize("how", HANGS)
def test_a_call_that_does_not_return_is_reported_with_its_stack(ask, starter, how):
    edit(starter / "driver.py", FINISH, HANGS[how])
    edit(starter / "schedcheck.toml", "[driver]", "[driver]\ntimeout = 1")
    result = ask("fuzz", ".", "--invariant", "TRUE").only
    assert (result["verdict"], result["property"]) == ("violated", "Conformance")
    assert "finish took over 1 s" in result["message"]
    assert "driver.py:20 in finish" in result["message"]


def test_an_async_call_shows_where_it_awaits(ask, starter):
    edit(starter / "driver.py", "def finish", "async def finish")
    edit(starter / "driver.py", FINISH, "        await __import__('asyncio').Event().wait()\n")
    edit(starter / "schedcheck.toml", "[driver]", "[driver]\ntimeout = 1")
    result = ask("search", ".", "--design", "recheck", "--invariant", "[][used' >= used]_used").only
    assert "driver.py:20 in finish" in result["message"]
