"""The commands that next steps name. Every word from a cluster is quoted for the shell."""

import shlex
from collections.abc import Mapping, Sequence

from .names import RECORD_NAMESPACE


def kubectl(verb: str, kind: str, name: str, namespace: str | None, *arguments: str) -> str:
    scope = ["--namespace", namespace] if namespace else []
    return shlex.join(["kubectl", verb, kind.lower(), name, *scope, *arguments])


def listing(kinds: str, namespace: str) -> str:
    return shlex.join(["kubectl", "get", kinds.lower(), "--namespace", namespace])


def patch_spec(kind: str, name: str, namespace: str | None, field: str, value: str) -> str:
    """In YAML, because Ansible would print each of JSON's quotes with a backslash."""
    return kubectl("patch", kind, name, namespace, "--type", "merge", "-p", f"spec: {{{field}: {value}}}")


def relabel(kind: str, name: str, namespace: str | None, labels: Mapping[str, str]) -> str:
    return kubectl("label", kind, name, namespace, "--overwrite", *(f"{key}={value}" for key, value in labels.items()))


def playbook(name: str, deployment: str, *arguments: str) -> str:
    return shlex.join(["ansible-playbook", f"gatehouse.kueue.{name}", "--limit", deployment, *arguments])


def reinstall(owner: str | None) -> str | None:
    return playbook("rollout", owner, "-e", "kueue_rollout_stage=install") if owner else None


def recover(owner: str | None) -> str | None:
    return playbook("recover", owner) if owner else None


def open_queue(name: str) -> str:
    return _module_call("queue_hold", f"name={name} state=open")


def gated_job(kind: str, name: str, namespace: str, arguments: str) -> str:
    return _module_call("gated_job", f"kind={kind} namespace={namespace} name={name} {arguments}")


def wake_queue(selected_labels: Mapping[str, str]) -> str:
    """Kueue tries waiting work again when a namespace gains the labels that its queue selects."""
    unlabel = kubectl("label", "namespace", RECORD_NAMESPACE, None, *(f"{key}-" for key in selected_labels))
    return f"{relabel('namespace', RECORD_NAMESPACE, None, selected_labels)} && {unlabel}"


def _module_call(module: str, arguments: str) -> str:
    return shlex.join(["ansible", "localhost", "-m", f"gatehouse.kueue.{module}", "-a", arguments])


RESTORE_CONTROLLER = "run gatehouse.kueue.recover for the owner"
REINSTALL = "run gatehouse.kueue.rollout for the owner with -e kueue_rollout_stage=install"
IDS_IN_A_COMMAND = 20


def delete_job_command(deployment: str, job_ids: Sequence[str]) -> str:
    return playbook("delete_job", deployment, "-e", f"kueue_job_ids={','.join(job_ids[:IDS_IN_A_COMMAND])}")
