"""Run a command, and write its times and its peak memory to a file.

This is a process of its own because Linux starts a child's peak at the size of its parent.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started_at, started = time.time(), time.monotonic()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    with open(report, "w") as file:
        print(started_at, time.monotonic() - started, usage.ru_maxrss / 1024, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
