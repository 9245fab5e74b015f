"""What the command does before the rest of it has loaded."""

import gc
import io
import sys
from pathlib import Path

from schedcheck.cli import ending


def main() -> None:
    ending.stop_on_signals()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A spec's strings may not fit its encoding.
            stream.reconfigure(errors="backslashreplace")
    gc.disable()  # Loading makes many objects and no garbage.
    try:
        ending.forget_the_last_run(sys.argv[1:])  # The process may be killed while it loads.
        from schedcheck.tla.retranslation import translating_ahead

        # The translator's JVM takes about as long as the rest of the command takes to load.
        with translating_ahead(Path(word) for word in sys.argv[2:] if word.endswith(".tla")):
            from schedcheck.cli import main as commands

            gc.freeze()
            gc.set_threshold(20_000)
            gc.enable()
            commands.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # This spares the collection at exit.
