"""Start ansible-playbook from the playbook server, with the part of `subprocess.Popen` that tests use."""

import atexit
import functools
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

# Python and Ansible read these as they load, so runs that differ in them cannot share a server.
_READ_AT_START = ("ANSIBLE_", "PYTHON", "COVERAGE_", "HOME", "LANG", "LC_", "PATH")


class ForkedPlaybook:
    """Standard error is joined to `stdout`, which is text."""

    def __init__(self, command, env, folder):
        server = _server(frozenset(item for item in env.items() if item[0].startswith(_READ_AT_START)))
        (output, their_output), (status, their_status) = os.pipe(), os.pipe()
        command = [shutil.which(command[0], path=env["PATH"]), *command[1:]]
        request = json.dumps({"command": command, "env": env, "folder": folder}, default=os.fspath)
        socket.send_fds(server, [request.encode()], [their_output, their_status])
        os.close(their_output)
        os.close(their_status)
        self.stdout = open(output)  # noqa: SIM115
        self._status = open(status, "rb", buffering=0)  # noqa: SIM115
        self.returncode = None
        pid = self._status.readline()
        assert pid, "the playbook server has ended, and says why on standard error"
        self.pid = int(pid)

    def poll(self):
        has_ended = self.returncode is not None or select.select([self._status], [], [], 0)[0]
        return self.wait() if has_ended else None

    def wait(self):
        if self.returncode is None:
            with self._status:
                self.returncode = int(self._status.readline())
        return self.returncode

    def communicate(self):
        output = "" if self.stdout.closed else self.stdout.read()
        self.stdout.close()
        self.wait()
        return output, None

    def kill(self):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


@functools.cache
def _server(env):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", "-m", "tests.support.playbook_server", str(theirs.fileno())]
        server = subprocess.Popen(command, env=dict(env), cwd="/", stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours
