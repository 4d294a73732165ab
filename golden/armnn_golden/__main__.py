"""Starts the command line. Until a command is loaded, Ctrl-C ends it at once: an import cannot be unwound."""

import atexit
import gc
import os
import signal
import sys


def leave_at_once(*_: object) -> None:
    os.write(2, b"Error: interrupted\n")
    os._exit(2)


def start(*words: str) -> None:
    is_interruptible = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_interruptible:
        signal.signal(signal.SIGINT, leave_at_once)
    from armnn_golden.cli import main

    def loaded() -> None:
        if is_interruptible:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    # Python would search all that a long run has made for cycles, only to end.
    atexit.register(gc.freeze)
    main([*words, *sys.argv[1:]], prog_name="armnn-golden", obj=loaded)


def update_goldens() -> None:
    start("update-goldens")


if __name__ == "__main__":
    start()
