"""Runs command after command, each in a forked process, to spare the tests a second of imports."""

import gc
import importlib
import json
import os
import sys
import tempfile
import traceback

from schedcheck.cli.main import main
from support import share_parses

ENGINES = [f"schedcheck.engines.{name}" for name in ("explore", "tlc", "smt", "fuzz")]
for name in ("networkx", "jinja2", "rich.console", *ENGINES):
    importlib.import_module(name)
share_parses()
del sys.modules["support"]  # or the cache would take it for part of a driver's code
gc.freeze()  # or each command would walk, and so copy, all that was loaded
sys.path.pop(0)


def command(folder, arguments, out, err):
    status = 1
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(out.fileno(), 1)
        os.dup2(err.fileno(), 2)
        os.chdir(folder)
        sys.argv = ["schedcheck", *arguments]
        main()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(status)


for line in sys.stdin:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = os.fork() or command(*json.loads(line), out, err)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        print(json.dumps([status, out.read(), err.read()]), flush=True)
