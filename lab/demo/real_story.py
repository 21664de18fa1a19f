"""The story on the real node: two Inspect evaluations wait, run in the order of their class, and print a score."""

from pathlib import Path

from lab import LabError
from lab.demo.jobs import Json, show_when
from lab.demo.terminal import Terminal
from lab.setup import images
from lab.waiting import wait_until

_FILES = Path(__file__).with_name("evaluation")
# The whole of the runners' queue, so that one runs at a time.
_REQUESTS = {"requests": {"cpu": "500m", "memory": "512Mi"}}
_CLASS = "kueue.x-k8s.io/priority-class"


def evaluation(name: str, priority: str, linger_seconds: int = 0) -> Json:
    """A job file. The task comes in a ConfigMap, as one of the job's own objects."""
    files = {path.name: path.read_text() for path in _FILES.iterdir() if path.is_file()}
    runner = {
        "name": "runner",
        "image": images.RUNNER,
        "command": ["python3", "/task/task.py"],
        "env": [{"name": "LINGER_SECONDS", "value": str(linger_seconds)}, {"name": "HOME", "value": "/tmp"}],
        "resources": _REQUESTS,
        "volumeMounts": [{"name": "task", "mountPath": "/task"}],
    }
    return {
        "id": name,
        "type": "eval-set",
        "subject": "a-user",
        "priority": priority,
        "template": {"containers": [runner], "volumes": [{"name": "task", "configMap": {"name": "task"}}]},
        "resources": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "task"}, "data": files}],
    }


def tell_on_the_real_node(terminal: Terminal) -> None:
    terminal.chapter("Roll out", "Kueue runs as a container on a real kubelet, and so do the canary's Pods.")
    terminal.playbook("rollout")

    terminal.chapter("Two evaluations wait", "A long job fills the queue. The urgent evaluation is submitted last.")
    sleeper = {"name": "work", "image": images.SHELL, "resources": _REQUESTS}
    template = {"containers": [sleeper], "terminationGracePeriodSeconds": 1}
    long = {"id": "long", "type": "scan", "subject": "a-user", "template": template}
    for job in (long, evaluation("routine", "low"), evaluation("urgent", "high", linger_seconds=2)):
        terminal.playbook("submit", "-e", f"kueue_job_file={terminal.write(str(job['id']) + '.json', job)}")
    show_when(terminal, long="running", routine="waiting", urgent="waiting")

    terminal.chapter("The urgent one goes first", "Its runner installs a sandbox, which is admitted in the same class.")
    terminal.playbook("stop_job", "-e", "kueue_job_ids=long")
    show_when(terminal, urgent="running", routine="waiting")
    _show_sandbox(terminal, "inspect-urgent-s", "hawk-high")

    terminal.chapter("Roll back, and drain", "What was queued keeps its place, and runs to its end.")
    terminal.playbook("rollback")
    terminal.playbook("drain", "-e", "kueue_drain_timeout=300")
    show_when(terminal, urgent="done", routine="done")
    for name in ("urgent", "routine"):
        if "accuracy 1.0" not in terminal.kubectl("logs", f"job/{name}", "-n", f"inspect-{name}"):
            raise LabError(f"the evaluation {name} did not score 1.0")

    terminal.chapter("Take Kueue out", "Remove the jobs, and uninstall.")
    terminal.playbook("delete_job", "-e", "kueue_job_ids=long,routine,urgent")
    terminal.playbook("uninstall", "-e", "kueue_uninstall_confirm=staging")


def _show_sandbox(terminal: Terminal, namespace: str, priority_class: str) -> None:
    services: list[Json] = []

    def exists() -> bool:
        services[:] = (each["metadata"] for each in terminal.items("statefulsets"))
        return any(each["namespace"] == namespace for each in services)

    wait_until(exists, "the sandbox")
    for service in services:
        print(f"\n  Sandbox {service['namespace']}/{service['name']} has the class {service['labels'].get(_CLASS)}.")
        if service["labels"].get(_CLASS) != priority_class:
            raise LabError(f"the sandbox does not have the class {priority_class}")
