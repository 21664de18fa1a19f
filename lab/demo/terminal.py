"""Runs the demo's commands, and shows each with its output."""

import json
import os
import subprocess
import textwrap
from pathlib import Path
from typing import Any

from lab import LabError
from lab.cluster import Lab

_INVENTORIES = Path(__file__).parents[2] / "inventories"
_OUTPUT = {"ANSIBLE_STDOUT_CALLBACK": "gatehouse.kueue.brief", "ANSIBLE_NOCOLOR": "1", "PYTHONUNBUFFERED": "1"}


class Terminal:
    def __init__(self, lab: Lab, folder: Path, inventory: str) -> None:
        self._env = os.environ | lab.env | _OUTPUT | {"ANSIBLE_INVENTORY": str(_INVENTORIES / inventory)}
        self._folder = folder
        self._chapters = 0

    def chapter(self, title: str, explanation: str) -> None:
        self._chapters += 1
        print(f"\n== {self._chapters}. {title} ==\n{textwrap.fill(explanation, 80)}", flush=True)

    def write(self, name: str, document: object) -> str:
        (self._folder / name).write_text(json.dumps(document))
        return name

    def playbook(self, name: str, *arguments: str, refused: bool = False) -> None:
        command = ["ansible-playbook", f"gatehouse.kueue.{name}", *arguments]
        print(f"\n$ {' '.join(command)}", flush=True)
        with subprocess.Popen(
            command,
            env=self._env,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in process.stdout or []:
                print(f"  {line}".rstrip(), flush=True)
        if bool(process.returncode) != refused:
            raise LabError(f"{name} ended with status {process.returncode}.")

    def kubectl(self, *arguments: str) -> str:
        output = self._kubectl(*arguments)
        print(f"\n$ kubectl {' '.join(arguments)}\n{textwrap.indent(output.strip(), '  ')}", flush=True)
        return output

    def items(self, kind: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = json.loads(self._kubectl("get", kind, "--all-namespaces", "-o", "json"))["items"]
        return items

    def _kubectl(self, *arguments: str) -> str:
        done = subprocess.run(
            ["kubectl", *arguments], env=self._env, cwd=self._folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise LabError(f"kubectl {' '.join(arguments)} failed: {done.stderr}")
        return done.stdout
