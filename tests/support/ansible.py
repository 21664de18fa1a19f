"""Run the collection's playbooks and modules as separate processes, as Ansible's users do."""

import json
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from .forked import fresh_module_result, module_result
from .forked_playbook import ForkedPlaybook
from .runs import Run

CHECKOUT = Path(__file__).parents[2]
LAB_INVENTORY = CHECKOUT / "inventories" / "lab"
_OUTPUT = {
    "PYTHONUNBUFFERED": "1",  # Ansible does not flush a pipe, and tests read progress as it comes.
    "ANSIBLE_SHOW_CUSTOM_STATS": "1",
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0",
}


def lab_inventory(everywhere=None, **hosts):
    """The lab's inventory with variables laid over it. A host given as None is left out."""
    inventory = yaml.safe_load((LAB_INVENTORY / "hosts.yml").read_text())
    inventory["all"]["vars"] |= everywhere or {}
    members = inventory["all"]["hosts"]
    for host, variables in hosts.items():
        if variables is None:
            del members[host]
        else:
            members[host] = members.get(host, {}) | variables
    return inventory


def kill(process):
    """End a started playbook and all its children at once, as a lost machine would."""
    parent = psutil.Process(process.pid)
    parent.suspend()
    for member in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.communicate()


def _real_command(command, env, folder):
    return subprocess.Popen(
        command,
        env=env,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


class Ansible:
    """Playbooks are forked from a server, unless `forked` is false. Then they run as the command on the `PATH`."""

    def __init__(self, env, folder, *, forked=True):
        self.env = env
        self._is_forked = forked
        self._folder = folder
        self._started = []

    def start(self, playbook, *arguments, inventory=None, env=None, **variables):
        """`playbook` is one of the collection's by its short name, or a list of plays."""
        name = f"gatehouse.kueue.{playbook}" if isinstance(playbook, str) else self._written(playbook)
        source = self._written(inventory) if isinstance(inventory, dict) else inventory or LAB_INVENTORY
        command = ["ansible-playbook", name, "-i", source, "-e", json.dumps(variables), *arguments]
        start = ForkedPlaybook if self._is_forked else _real_command
        process = start(command, self.env | _OUTPUT | (env or {}), self._folder)
        self._started.append(process)
        return process

    def kill_all(self):
        """End the runs that a failed test has left."""
        for process in self._started:
            if process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    kill(process)

    def playbook(self, playbook, *arguments, **options):
        """Run it to its end. Without -v, none of the collection's playbooks may print a wall of JSON."""
        process = self.start(playbook, *arguments, **options)
        output, _ = process.communicate()
        run = Run(process.returncode, output)
        if isinstance(playbook, str) and not run.is_verbose:
            assert run.walls == [], output
        return run

    def module(self, module, /, *, check=False, diff=False, env=None, **arguments):
        """The module's result, failed or not."""
        modes = {"_ansible_check_mode": check, "_ansible_diff": diff}
        run = fresh_module_result if "PYTHONPATH" in (env or {}) else module_result
        return run(module, arguments | modes, self.env | (env or {}), self._folder)

    def succeeds(self, module, /, **arguments):
        result = self.module(module, **arguments)
        assert not result.get("failed"), result["msg"]
        return result

    def fails(self, module, /, *words, **arguments):
        result = self.module(module, **arguments)
        assert result.get("failed"), result
        assert all(word in result["msg"] for word in words), result["msg"]
        return result

    def _written(self, document):
        with tempfile.NamedTemporaryFile("w", suffix=".yml", dir=self._folder, delete=False) as file:
            yaml.safe_dump(document, file, sort_keys=False)
        return file.name
