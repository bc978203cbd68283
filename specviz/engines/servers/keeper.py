"""Runs a program for as long as this script's standard input stays open and silent.

specviz holds the other end, which the system closes however specviz ends. This imports nothing of specviz.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from functools import partial

_PR_SET_PDEATHSIG = 1


def main(command: list[str]) -> None:
    die_with_parent = None
    if sys.platform == "linux":
        # This covers the case in which this script is killed along with specviz.
        die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    program = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent)
    told_to_end = threading.Event()

    def end() -> None:
        os.read(0, 1)
        told_to_end.set()
        program.kill()

    threading.Thread(target=end, daemon=True).start()
    status = program.wait()
    if sys.platform != "win32" and told_to_end.is_set():
        # The program may be a script that has started the real one.
        os.killpg(os.getpid(), signal.SIGKILL)
    # A program that was killed by a signal is reported as a shell would report it.
    os._exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(sys.argv[1:])
