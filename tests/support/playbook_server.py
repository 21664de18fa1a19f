"""Forks runs of ansible-playbook from a process that has loaded Ansible and the collection, which is slow to do.

`python -m tests.support.playbook_server FD` serves on that socket until its other end closes. A request is the
command, its environment and its folder, with two pipes: one for the output, and one for the pid and then the exit code.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

import ansible.cli
from ansible import constants
from ansible.cli.playbook import main as ansible_playbook
from ansible.plugins import loader
from ansible.utils.path import cleanup_tmp_file

_PLUGINS = Path(__file__).parents[2] / "plugins"
_COLLECTION = "gatehouse.kueue"
_LARGEST_REQUEST = 2**20
# What most runs use. Filters and tests would otherwise be loaded again by each worker.
_BUILT_IN = {
    loader.action_loader: "debug fail include_vars normal set_fact set_stats validate_argument_spec",
    loader.cache_loader: "memory",
    loader.callback_loader: "default",
    loader.connection_loader: "local ssh psrp winrm",
    loader.filter_loader: "ansible.builtin.combine",
    loader.inventory_loader: "auto host_list ini script toml yaml",
    loader.lookup_loader: "ansible.builtin.env ansible.builtin.file",
    loader.shell_loader: "sh",
    loader.strategy_loader: "linear",
    loader.test_loader: "ansible.builtin.defined",
}


def load():
    loader.init_plugin_loader()
    ansible.cli.init_plugin_loader = lambda *_: None  # It warns when it is called again.
    importlib.import_module("cryptography.x509")
    importlib.import_module("kubernetes.config")
    for path in _PLUGINS.rglob("*.py"):
        parts = path.relative_to(_PLUGINS).with_suffix("").parts
        importlib.import_module(
            ".".join(["ansible_collections", _COLLECTION, "plugins", *parts]).removesuffix(".__init__")
        )
    for plugins, names in _BUILT_IN.items():
        for name in names.split():
            plugins.get(name, class_only=True)
    gc.freeze()
    gc.set_threshold(100_000)  # A run is short, and a collection makes a worker copy every page that it looks at.


def serve(requests):
    """Returns only in a run's own process, with its request."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, pipes, _, _ = socket.recv_fds(requests, _LARGEST_REQUEST, 2)
        if not request:
            sys.exit()
        if not os.fork():
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _fork_and_report(*pipes)
            return json.loads(request)
        for pipe in pipes:
            os.close(pipe)


def _fork_and_report(output, status):
    if pid := os.fork():
        os.close(output)
        os.write(status, b"%d\n" % pid)
        try:
            os.write(status, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.dup2(output, sys.stdout.fileno())
    os.dup2(output, sys.stderr.fileno())
    os.close(output)
    os.close(status)


def run(command, env, folder):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    # Ansible made a temporary folder as it loaded. That one is the server's.
    atexit.unregister(cleanup_tmp_file)
    constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
    atexit.register(cleanup_tmp_file, constants.DEFAULT_LOCAL_TMP)
    sys.argv = command
    try:
        ansible_playbook(command)
    except SystemExit as end:
        # An ordinary exit would go on to free every object that was loaded.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(end.code))


if __name__ == "__main__":
    load()
    run(**serve(socket.socket(fileno=int(sys.argv[1]))))
