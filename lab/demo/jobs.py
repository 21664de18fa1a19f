"""The demo's Jobs, and what becomes of them."""

from typing import Any

from lab.demo.terminal import Terminal
from lab.waiting import wait_until

Json = dict[str, Any]


def pod_template(seconds: int) -> Json:
    """Three CPUs, so that one fills the lab's queue. The annotation tells the lab's nodes what `sleep` would do."""
    container = {
        "name": "work",
        "image": "busybox",
        "command": ["sleep", str(seconds)],
        "resources": {"requests": {"cpu": "3", "memory": "1Gi"}},
    }
    return {
        "metadata": {"annotations": {"lab.gatehouse/ends-after": f"{seconds}s"}},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }


def submission(name: str, priority: str, seconds: int) -> Json:
    return {"id": name, "type": "scan", "subject": "a-user", "priority": priority, "template": pod_template(seconds)}


def plain_job(name: str, namespace: str, seconds: int) -> Json:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": pod_template(seconds)}}


def show_when(terminal: Terminal, **expected: str) -> None:
    """Wait until the named Jobs are in those states, then show them all. The demo fails if they never are."""
    rows: dict[str, list[str]] = {}

    def as_expected() -> bool:
        rows.clear()
        rows.update({job["metadata"]["name"]: _row(job) for job in terminal.items("jobs")})
        return all(name in rows and rows[name][-1] in states.split(" or ") for name, states in expected.items())

    wait_until(as_expected, f"the Jobs to be {expected}", timeout=120)
    print()
    for row in (["JOB", "NAMESPACE", "QUEUED", "CLASS", "STATE"], *rows.values()):
        print("  {:<10}{:<18}{:<8}{:<13}{}".format(*row), flush=True)


def _row(job: Json) -> list[str]:
    metadata = job["metadata"]
    queued = "yes" if "kueue.x-k8s.io/queue-name" in metadata["labels"] else "no"
    state = "done" if job["status"].get("succeeded") else "waiting" if job["spec"]["suspend"] else "running"
    priority = metadata["labels"].get("kueue.x-k8s.io/priority-class", "-")
    return [metadata["name"], metadata["namespace"], queued, priority, state]
