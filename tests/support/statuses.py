"""Made-up status reports, of more teams than the lab has time for."""

from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.queues import queue_result
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import ClusterQueue

from .teams import GPU


def work_of(namespace, name, cause="waiting_for_quota"):
    """A row of the page, with texts as long as real ones."""
    return {
        "kind": "PyTorchJob",
        "namespace": namespace,
        "name": f"{name}-llama-70b-finetune-lr3e-4-seed-17-x7k2p",
        "job_id": None,
        "submitter": "auth0|65f1c2ab9d3e4f0012ab34cd",
        "cluster_queue": f"hawk-{namespace}",
        "state": "queued",
        "priority": 1000,
        "requests": {"cpu": "192", "memory": "1536Gi", "ephemeral-storage": "500Gi", GPU: "16"},
        "seconds": 93_000,
        "position": 12,
        "starts_in": {"earliest": 4000, "expected": 9000, "latest": 50_000, "basis": "By 40 runs."},
        "cause": cause,
        "fault": cause != "waiting_for_quota",
        "why": f"It needs 16 of {GPU}, and all that hawk-{namespace} has is 8.",
        "next": "submit it again with smaller requests",
        "command": f"kubectl --context arn:aws:eks:eu-west-1:123456789012:cluster/gpus delete pytorchjob {name}",
        "count": 1,
    }


def _team(number, *, is_broken):
    name, gpus = f"team-{number}", {"hawk-h100": (8, number % 9), "hawk-l4": (4, 0)}
    flavors = [{"name": each, "resources": [{"name": GPU, "nominalQuota": gpus[each][0]}]} for each in gpus]
    reserved = [{"name": each, "resources": [{"name": GPU, "total": gpus[each][1]}]} for each in gpus]
    counts = {"pendingWorkloads": number % 7, "reservingWorkloads": number % 9, "admittedWorkloads": number % 9}
    status = {"conditions": [{"type": "Active", "status": str(not is_broken)}]}
    live = {
        "metadata": {"name": f"hawk-{name}"},
        "spec": {"resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}]},
        "status": status if is_broken else status | counts | {"flavorsReservation": reserved},
    }
    causes = {0: "exceeds_budget"}.get(number % 5, "pod_pending" if number == 498 else None)
    faults = [work_of(name, "train", causes)] if causes else []
    details = {"holders": [], "holder_count": 0, "oldest": faults, "causes": {}, "faults": faults, "partition": name}
    return queue_result(ClusterQueue.from_json(live)) | details


def cluster_of_teams(count, name="gpus"):
    """Every fifth team has a job above its budget. Of 500, one has another fault and one a queue that is broken."""
    return {
        "deployment": name,
        "cluster": f"{name} (https://{name}.example.org)",
        "cluster_id": name,
        "read_at": "2027-01-02T12:00:00Z",
        "admission_enabled": True,
        "queues": [_team(number, is_broken=number == 499) for number in range(count)],
        **dict.fromkeys(("jobs", "changes")),
        **{key: [] for key in ("missing_queues", "exempt_services", "outside_quota", "unseen", "files")},
    }
