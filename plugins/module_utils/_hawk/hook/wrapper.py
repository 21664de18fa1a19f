"""Make inspect-k8s-sandbox install each sandbox as the module `sandbox` would, and wait its turn for quota."""

from __future__ import annotations

import asyncio
import inspect
import logging
import os
import re
import signal
import socket
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import cache, reduce
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from ..._base.documents import parse_documents, read_data_file
from ..._base.errors import ClusterError, InvalidInput
from ..._base.objects import JSON, merged
from ..._helm.static_chart import INSTALL_FLAGS, StaticChart
from ..._kube import Cluster
from ..._kueue.kinds import POD
from ..._records.names import JobLabels
from ..job_names import SANDBOX_CHART, Site
from ..library import PACKAGE, VERSION
from ..sandboxes.admission import objects_to_install, read_runner
from ..sandboxes.release import Sandbox, queue_labels_of
from ..sandboxes.resources import added_resources, added_text
from ..sandboxes.rules import INSTANCE_LABEL
from .patience import Admitted, Wait, wait_of

_VALUE_FLAGS = ("--set=", "--set-string=")
# What the hook uses of the library's module `_helm`, and how it calls each function.
_NEEDED_VALUES = ("DEFAULT_CHART", "Release.context_name", "Release.namespace", "Release._raise_not_ready_error")
_NEEDED_CALLS = {"_run_subprocess": ["cmd", "args", "capture_output"], "_get_timeout": []}


def why_not_wrappable(library: Any) -> str | None:
    """Say what this version of the library lacks that the hook needs. `library` is its module `_helm`, or None."""

    def find(name: str) -> Any:
        return reduce(lambda holder, part: getattr(holder, part, None), name.split("."), library)

    def takes(function: Any, parameters: list[str]) -> bool:
        try:
            inspect.signature(function).bind(**dict.fromkeys(parameters))
        except TypeError:
            return False
        return True

    lacking = [name for name in _NEEDED_VALUES if find(name) is None]
    lacking += [f"{name}({', '.join(each)})" for name, each in _NEEDED_CALLS.items() if not takes(find(name), each)]
    if not lacking:
        return None
    return f"{PACKAGE} {metadata.version(PACKAGE)} has no {', '.join(lacking)} in k8s_sandbox._helm, as {VERSION} has"


def wrap(library: Any) -> None:
    """Wrap the Helm calls and the time limit of `library`, the module `k8s_sandbox._helm` that has just loaded."""
    unwrapped, give_up = library._run_subprocess, library.Release._raise_not_ready_error

    async def run_subprocess(cmd: str, args: list[str], capture_output: bool, *more: object, **options: object) -> Any:
        def run(cmd: str, args: list[str], capture_output: bool) -> Any:
            return unwrapped(cmd, args, capture_output, *more, **options)

        install = Install.in_arguments(args) if cmd == "helm" else None
        if install is None:
            return await run(cmd, args, capture_output)
        sandbox = install.sandbox()
        cluster = await asyncio.to_thread(_cluster, install.context)
        runner = await asyncio.to_thread(read_runner, cluster, sandbox)
        if not queue_labels_of(runner):
            return await run(cmd, args, capture_output)
        install.require_standard(library.DEFAULT_CHART, sandbox)
        rendering = await run(cmd, install.to_render(), capture_output=True)
        if not rendering.success:
            return rendering
        with tempfile.TemporaryDirectory() as chart:
            await asyncio.to_thread(_write_chart, Path(chart), cluster, sandbox, rendering.stdout, runner)
            return await run(cmd, install.from_chart(chart), capture_output)

    async def give_up_unless_queued(release: Any, *arguments: object, **options: object) -> None:
        """Give up on a sandbox only if its time has run out since it was given quota.

        The library asks after each poll once its time is up, and polls on if this returns.
        """
        if time.time() - await asyncio.to_thread(_limit_counts_from, release) > library._get_timeout():
            await give_up(release, *arguments, **options)

    library._run_subprocess, library.Release._raise_not_ready_error = run_subprocess, give_up_unless_queued
    # As a container's first process, Python would ignore SIGTERM. On SIGINT Inspect saves its log and cleans up.
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


@dataclass(frozen=True)
class Install:
    """The library's `helm install`, taken apart."""

    command: list[str]
    name: str
    chart: str
    values: list[str]
    """The arguments that give values."""
    others: list[str]

    @classmethod
    def in_arguments(cls, arguments: list[str]) -> Self | None:
        command = next(
            (each for each in (["install"], ["upgrade", "--install"]) if arguments[: len(each)] == each), None
        )
        if command is None:
            return None
        name, chart, *flags = arguments[len(command) :]
        values: list[str] = []
        others: list[str] = []
        for before, flag in zip(["", *flags], flags, strict=False):
            (values if "--values" in (before, flag) or flag.startswith(_VALUE_FLAGS) else others).append(flag)
        return cls(command, name, chart, values, others)

    @property
    def context(self) -> str | None:
        return next(iter(_after("--kube-context", self.others)), None)

    def sandbox(self) -> Sandbox:
        """Describe the sandbox, from these arguments and the job's names that `submit` put into the environment."""
        job_id, deployment, prefix, domain = (
            os.environ[f"GATEHOUSE_{name}"] for name in ("JOB_ID", "DEPLOYMENT", "NAMESPACE_PREFIX", "LABEL_DOMAIN")
        )
        files = [read_data_file(path, "The sandbox's values file") for path in _after("--values", self.values)]
        # A host name that is not the Pod's would make the janitor take this sandbox for a dead runner's.
        pod = re.fullmatch(rf"{job_id}-[a-z0-9]{{5}}", socket.gethostname())
        site, values = Site(deployment, prefix, JobLabels(domain)), reduce(merged, files, JSON())
        return Sandbox(site, job_id, self.name, values, runner_pod=pod[0] if pod else None)

    def require_standard(self, standard_chart: Path, sandbox: Sandbox) -> None:
        if Path(self.chart).resolve() != standard_chart.resolve():
            raise InvalidInput(
                f"The sandbox has a chart of its own, {self.chart}. Only the standard one is admitted; remove it."
            )
        if f"--namespace={sandbox.namespace}" not in self.others:
            raise InvalidInput(
                f"A sandbox must be in {sandbox.namespace}. Leave INSPECT_K8S_DEFAULT_NAMESPACE as it is."
            )

    def to_render(self) -> list[str]:
        namespace = [flag for flag in self.others if flag.startswith("--namespace=")]
        return ["template", self.name, self.chart, *namespace, *self.values]

    def from_chart(self, folder: str) -> list[str]:
        return [*self.command, self.name, folder, *self.others, *INSTALL_FLAGS]


def _after(flag: str, arguments: list[str]) -> list[str]:
    return [value for before, value in pairwise(arguments) if before == flag]


@cache
def _cluster(context: str | None) -> Cluster:
    return Cluster({"context": context})


def _write_chart(folder: Path, cluster: Cluster, sandbox: Sandbox, text: str, runner: JSON) -> None:
    rendered = parse_documents(text, f"What the values of sandbox {sandbox.name} render")
    # The library gives each sandbox a new name, so its name is enough to tell installs apart.
    objects = objects_to_install(cluster, sandbox, rendered, runner, attempt="hook")
    for added in added_resources(rendered, objects):
        _warn_once(added_text(added))
    StaticChart(SANDBOX_CHART, VERSION, objects).write_to(folder)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("k8s_sandbox").warning(message)


def _limit_counts_from(release: Any) -> float:
    """Look at the sandbox's Pods, and say from when its time limit counts. A failed look changes nothing."""
    before = vars(release).get("gatehouse_wait")
    try:
        labels = {INSTANCE_LABEL: release.release_name}
        pods = [*_cluster(release.context_name).list(POD, release.namespace, labels=labels)]
        wait = wait_of(pods, before, time.time())
    except ClusterError:
        wait = before or Wait(Admitted.NONE, time.time())
    release.gatehouse_wait = wait
    return wait.since
