"""The commands that next steps name. Each leads to the task's own cluster, and is quoted for the shell."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar

from .addressing import Addressing, InventoryHost

RESTORE_CONTROLLER = "run gatehouse.kueue.recover for the owner"
REINSTALL = "run gatehouse.kueue.rollout for the owner with -e kueue_rollout_stage=install"
IDS_IN_A_COMMAND = 20
# The default of kueue_jobs_at_most, so that a printed command is not refused.
JOBS_AT_MOST = 10
WITH_JOBS = "with the playbook gatehouse.kueue.jobs"
_COMMANDS = 3

# Gives the addressing of the task that is running. It gives None before that task has a cluster.
addressing: ContextVar[Callable[[], Addressing | None]] = ContextVar("addressing", default=lambda: None)


def kubectl_command(*arguments: str) -> str:
    return _tool(["kubectl", *arguments], "--context", "--server")


def helm_command(*arguments: str) -> str:
    return _tool(["helm", *arguments], "--kube-context", "--kube-apiserver")


def first_commands(commands: Iterable[str], *, is_cut: bool = False) -> str:
    """Join the first few of some like commands. `is_cut` says that even these do not cover everything."""
    unique = [*dict.fromkeys(commands)]
    return " ; ".join(unique[:_COMMANDS]) + (" ; and likewise the rest" if is_cut or unique[_COMMANDS:] else "")


def kubectl(verb: str, kind: str, name: str, namespace: str | None, *arguments: str) -> str:
    """A kubectl command for one object."""
    scope = ["--namespace", namespace] if namespace else []
    return kubectl_command(verb, kind.lower(), name, *scope, *arguments)


def listing(kinds: str, namespace: str) -> str:
    return kubectl_command("get", kinds.lower(), "--namespace", namespace)


def logs(deployment: str, namespace: str, *arguments: str) -> str:
    return kubectl_command("logs", "-n", namespace, f"deployment/{deployment}", *arguments)


def patch_spec(kind: str, name: str, namespace: str | None, field: str, value: str) -> str:
    """Set one field of a spec. The patch is YAML, because Ansible would print JSON's quotes with backslashes."""
    return kubectl("patch", kind, name, namespace, "--type", "merge", "-p", f"spec: {{{field}: {value}}}")


def relabel(kind: str, name: str, namespace: str | None, labels: Mapping[str, str]) -> str:
    return kubectl("label", kind, name, namespace, "--overwrite", *(f"{key}={value}" for key, value in labels.items()))


def playbook(name: str, deployments: str | Sequence[str], *arguments: str) -> str:
    """Run one of the collection's playbooks for the hosts of one deployment, or of several."""
    names, target = [deployments] if isinstance(deployments, str) else [*deployments], addressing.get()()
    return _playbook_on(name, target.hosts_of(names) if target else names, arguments)


def reinstall(owner: str | None) -> str | None:
    return playbook("rollout", owner, "-e", "kueue_rollout_stage=install") if owner else None


def recover(owner: str | None) -> str | None:
    return playbook("recover", owner) if owner else None


def delete_job_command(deployment: str, job_ids: Sequence[str]) -> str:
    return playbook("delete_job", deployment, "-e", f"kueue_job_ids={','.join(job_ids[:IDS_IN_A_COMMAND])}")


def jobs_command(action: str, ids: Sequence[str], deployment: str | None, priority: str | None = None) -> str:
    """Take an action of the playbook jobs on the first few of this work, each named as namespace/name.

    It runs for the work's deployment, or else for the task's own host. Where there is neither, the module does it.
    """
    # YAML without quotes, which Ansible would print with backslashes.
    select = ["-e", f"{{kueue_jobs_select: {{ids: [{', '.join(ids[:JOBS_AT_MOST])}]}}}}"]
    options = {"action": action} | ({"priority": priority} if priority else {})
    variables = [word for name, value in options.items() for word in ("-e", f"kueue_jobs_{name}={value}")]
    own = target.inventory_host() if (target := addressing.get()()) else InventoryHost()
    if own.sources and deployment not in own.hosts:
        return _playbook_on("jobs", [own.name], [*variables, *select])
    if deployment:
        return playbook("jobs", deployment, *variables, *select)
    arguments = " ".join(f"{name}={value}" for name, value in options.items())
    return _module_call("jobs", f"{arguments} select={{{{kueue_jobs_select}}}}", *select)


def open_queue(name: str, deployment: str | None) -> str:
    """Open a held queue. Where the cluster has no deployment to run the playbook for, the module does it."""
    if deployment is None:
        return _module_call("queue_hold", f"name={name} state=open")
    return playbook("hold", deployment, "-e", "kueue_hold=false", "-e", f"kueue_hold_queues={name}")


def gated_job(kind: str, name: str, namespace: str, arguments: str) -> str:
    return _module_call("gated_job", f"kind={kind} namespace={namespace} name={name} {arguments}")


def _playbook_on(name: str, hosts: list[str], arguments: Sequence[str]) -> str:
    addressed = target.for_ansible(hosts) if (target := addressing.get()()) else []
    return shlex.join(
        ["ansible-playbook", f"gatehouse.kueue.{name}", "--limit", ",".join(hosts), *arguments, *addressed]
    )


def _tool(words: list[str], context_flag: str, server_flag: str) -> str:
    target = addressing.get()()
    return shlex.join(target.for_tool(words, context_flag, server_flag) if target else words)


def _module_call(module: str, arguments: str, *more: str) -> str:
    host, addressed = "localhost", []
    if target := addressing.get()():
        host = target.inventory_host().name
        addressed = target.for_ansible([host])
    # Like the playbooks' own connection, this one gives way to the inventory's.
    return shlex.join(
        ["ansible", host, "-c", "local", "-m", f"gatehouse.kueue.{module}", "-a", arguments, *more, *addressed]
    )
