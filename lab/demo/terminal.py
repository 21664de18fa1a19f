"""Runs the demo's commands, and shows each with the part of its output that a newcomer needs."""

import json
import os
import re
import subprocess
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lab import LabError
from lab.cluster import Lab

_INVENTORIES = Path(__file__).parents[2] / "inventories"
_ROUTINE = re.compile(
    r"PLAY |ok: |skipping: |included: |\S+ +: ok=\d|\[(WARNING\]: )?(?i:deprecation)|[\]}]$| *\]$| *\"msg\": \[$|$"
)


class Terminal:
    def __init__(self, lab: Lab, folder: Path, inventory: str) -> None:
        self._env = os.environ | lab.env | {"ANSIBLE_INVENTORY": str(_INVENTORIES / inventory), "ANSIBLE_NOCOLOR": "1"}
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
        output: list[str] = []
        with subprocess.Popen(
            command,
            env=self._env,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in _highlights(_kept(process.stdout or [], output)):
                print(f"  {line}".rstrip(), flush=True)
        if bool(process.returncode) != refused:
            raise LabError(f"{name} ended with status {process.returncode}:\n{''.join(output)}")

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


def _kept(lines: Iterable[str], store: list[str]) -> Iterator[str]:
    for line in lines:
        store.append(line)
        yield line.rstrip()


def _highlights(lines: Iterable[str]) -> Iterator[str]:
    """What changed, what was refused, progress and reports."""
    task, in_error = "", False
    for line in lines:
        if header := re.match(r"TASK \[(?:\S+ : )?(.*)\]", line):
            task, in_error = header[1], False
        elif changed := re.match(r"changed: \[(.*?)\]", line):
            yield f"{changed[1]}: {task}"
        elif failure := re.match(r"fatal: .*? => (\{.*)", line):
            yield from textwrap.wrap(f"Refused: {json.loads(failure[1])['msg']}", 78)
        elif message := re.fullmatch(r' +(?:"msg": )?(".*"),?', line):
            yield json.loads(message[1])
        elif line.startswith("[ERROR]"):
            in_error = True
        elif not in_error and not _ROUTINE.match(line):
            yield line
