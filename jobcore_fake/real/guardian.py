"""A program that leads a control plane's process group, and outlives whoever started it.

The end of its input, which also comes if its parent is killed, makes it kill the group and remove
the folder that its argument names.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

if __name__ == "__main__":
    sys.stdin.buffer.read()
    group = os.getpid()
    if os.fork():  # A leader cannot leave its group, and so dies with it.
        os.wait()
    else:
        os.setsid()
        os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(OSError):
            for _ in range(50):  # A process that is dying may still write a file.
                os.killpg(group, 0)
                time.sleep(0.02)
        shutil.rmtree(sys.argv[1], ignore_errors=True)
