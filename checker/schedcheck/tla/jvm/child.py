"""This child process starts a JVM, runs SANY or TLC in its working folder, and exits."""

import gc
import json
import os
import signal
import sys
import zipfile
from pathlib import Path

gc.disable()  # This process makes few cycles, and does not live long.
sys.modules["numpy"] = None  # type: ignore[assignment]  # JPype would load it, to no use

import jpype  # noqa: E402

from schedcheck.tla.jvm.lifetime import die_with, leave_if_orphaned  # noqa: E402
from schedcheck.tla.jvm.pcal import translate  # noqa: E402
from schedcheck.tla.jvm.runtime import STACK_BYTES, jvm_library  # noqa: E402
from schedcheck.tla.jvm.sany import export  # noqa: E402
from schedcheck.tla.symbols import escaped  # noqa: E402

_RECORDER = "util/TLAFlightRecorder.class"


def _start_jvm(jar: str, folder: Path, task: str, options: list[str]) -> None:
    # A parser needs none of the patched classes, and its archive fits only this class path.
    classpath = [jar] if task == "parse" else [str(folder / "classes"), jar]
    jpype.startJVM(*options, jvmpath=jvm_library(), classpath=classpath, convertStrings=True)


def _silence_flight_recorder(jar: str) -> None:
    """Keeps an old jar from starting the JDK's flight recorder, which takes as long as a parse.

    The jar goes on without one if the classes of its events are missing, so it is given a copy of
    its own class that asks for them under another name.
    """
    with zipfile.ZipFile(jar) as archive:
        if _RECORDER not in archive.namelist():
            return
        code = archive.read(_RECORDER)
    if b"NoClassDefFoundError" in code:
        handles = jpype.JClass("java.lang.invoke.MethodHandles")
        package = handles.privateLookupIn(jpype.JClass("util.ToolIO"), handles.lookup())
        package.defineClass(code.replace(b"$MessageEvent", b"$MissingEvent"))


def _check(names: list[str], *arguments: str) -> None:
    # TLC orders strings by when it first met them, so this gives any jar the checker's order.
    meet = jpype.JClass("util.UniqueString").uniqueStringOf
    for name in names:
        meet(escaped(name))
    tlc = jpype.JClass("tlc2.TLC")()
    if tlc.handleParameters(list(arguments)):
        tlc.setResolver(jpype.JClass("util.SimpleFilenameToStream")())
        tlc.process()


def main() -> None:
    request = json.loads(sys.argv[1])
    folder = Path.cwd().parent
    die_with(request["parent"], folder)
    _start_jvm(request["jar"], folder, request["task"], request["options"])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.setrecursionlimit(100_000)

    def work() -> None:
        try:
            _silence_flight_recorder(request["jar"])
            if request["task"] == "parse":
                root, algorithms = json.loads(sys.stdin.readline())
                answers = {
                    name: translate(name, is_missing) for name, is_missing in algorithms.items()
                }
                tree = {**export(root), "translations": answers}
                (folder / "tree.json").write_text(json.dumps(tree))
            else:
                _check(*json.loads(sys.stdin.readline()))
        # The exit status reports it, since a full disk leaves no room to print.
        except OSError as error:
            os._exit(error.errno or 1)
        except Exception as error:
            # The parent's death shows here first, as the end of the input.
            leave_if_orphaned(request["parent"], folder)
            print(f"{type(error).__name__}: {error}", flush=True)
        jpype.JClass("java.lang.System").out.flush()
        os._exit(0)

    # The work runs in a Java thread, because that can be given a deep stack.
    task = jpype.JProxy("java.lang.Runnable", {"run": work})
    thread = jpype.JClass("java.lang.Thread")(None, task, "work", STACK_BYTES)
    thread.start()
    thread.join()
    os._exit(1)


if __name__ == "__main__":
    main()
